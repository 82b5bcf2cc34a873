"""Matrices that are already objects: DataFrames, AnnData, and NumPy, Dask, Zarr or xarray arrays."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.arrays.coding import Coding
from distperm.inputs.genes.table import as_text, gene_table, numbered
from distperm.inputs.layouts.names import SAMPLE_COLUMNS, plain
from distperm.inputs.tables.frames import Frames
from distperm.inputs.tables.suspects import suspect_columns
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, check_size

_SAMPLE_DIMENSIONS = (*SAMPLE_COLUMNS[:3], "samples", "obs", "patient", "patients")


@dataclass(frozen=True)
class Lazy:
    """Rows of a sparse, Dask, HDF5 or Zarr array, made dense when they are asked for."""

    array: Any
    transposed: bool
    coding: Coding | None = None

    @property
    def is_dask(self) -> bool:
        return hasattr(self.array, "dask")

    @cached_property
    def client(self) -> Any:
        """The Dask client whose workers hold a persisted array's chunks, if any."""
        distributed = sys.modules.get("distributed")
        futures = distributed.futures_of(self.array) if distributed and self.is_dask else []
        return futures[0].client if futures else None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape[::-1] if self.transposed else self.array.shape)

    @property
    def dtype(self) -> Any:
        return self.decode(np.empty((0, 0), self.array.dtype)).dtype

    @property
    def chunks(self) -> tuple[int, ...]:
        sizes = getattr(self.array, "chunksize", None) or getattr(self.array, "chunks", None) or (1, 1)
        return tuple(sizes[::-1] if self.transposed else sizes)

    def __getitem__(self, key: Any) -> np.ndarray:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        block = self.array[columns, rows] if self.transposed else self.array[rows, columns]
        return self.decode(block.compute(scheduler=self.client or "synchronous") if self.is_dask else block)

    def decode(self, block: Any) -> np.ndarray:
        """Turn a part of the array into values, with genes in rows."""
        block = block.toarray() if hasattr(block, "toarray") else _unmasked(block)
        block = self.coding.decode(block) if self.coding else block
        return block.T if self.transposed else block


def _unmasked(array: Any) -> np.ndarray:
    return np.ma.filled(array.astype(float), np.nan) if isinstance(array, np.ma.MaskedArray) else np.asarray(array)


def is_anndata(source: Any) -> bool:
    return hasattr(source, "obs") and hasattr(source, "var")


def _values(array: Any, name: str, transposed: bool) -> Any:
    if len(getattr(array, "shape", ())) != 2 or np.dtype(array.dtype).kind not in "fiub":
        found = f"{array.dtype} values of shape {array.shape}" if hasattr(array, "dtype") else type(array).__name__
        raise InputError(f"{name} must be a path or a two-dimensional table of numbers, not {found}.")
    coding = Coding.of(array, name)
    array = array.data if hasattr(array, "coords") and hasattr(array, "dims") else array
    if isinstance(array, np.ndarray):
        return Lazy(None, transposed, coding).decode(array)
    if hasattr(array, "tocsc"):
        array = array.tocsc() if transposed else array.tocsr()
    return Lazy(array, transposed, coding)


def choose_layer(layers: Any, reading: Reading, name: str) -> Any:
    """Give the layer that is asked for, or else the only one."""
    layer = reading.layer or (next(iter(layers)) if len(layers) == 1 else None)
    if layer not in layers:
        asked = "several matrices" if layer is None else f"no layer {layer!r}"
        raise InputError(f"{name} has {asked}. Choose with {reading.flag('layer')} among: {examples(layers, 12)}.")
    return layers[layer]


def choose_anndata_layer(main: Any, layers: Any, raw: Any, reading: Reading, name: str) -> Any:
    """Choose among X, the layers and `raw`, any of which may be absent."""
    if main is not None and reading.layer is None:
        return main
    whole = {title: values for title, values in (("X", main), ("raw", raw)) if values is not None}
    return choose_layer(whole | {title: layers[title] for title in layers}, reading, name)


def from_anndata(name: str, values: Any, obs: pd.DataFrame, var: pd.DataFrame) -> Matrix:
    genes = gene_table(as_text(var.index), {str(column).removesuffix("s"): var[column] for column in var})
    return Matrix(name, _values(values, name, transposed=True), genes, as_text(obs.index))


def raw_note(read: int, raw: int, reading: Reading) -> list[str]:
    """Point to `raw` where it has more genes: scanpy leaves only the variable ones in X, and scales them."""
    return [f"Read {read:,} genes. {reading.flag('layer')} raw has {raw:,}."] if raw > read else []


def _from_frame(frame: pd.DataFrame, name: str, reading: Reading) -> Matrix:
    frames = Frames(frame, name, reading)
    values, matrix = frames.values(frame), frames.describe()
    matrix.values = values.T if frames.columns.transposed else values
    matrix.has_ids = bool(frames.columns.labels) or not isinstance(frame.columns, pd.RangeIndex)
    if not frames.columns.transposed:
        matrix.suspect_columns = suspect_columns(values, matrix.samples, reading.keep_columns)
    return matrix


def from_named_dimensions(name: str, values: Any, dimensions: Any, coordinates: Any, reading: Reading) -> Matrix:
    """Read an xarray-like array: `coordinates` maps a dimension to its ids, where it has any."""
    is_named = len(dimensions) == 2 and plain(str(dimensions[0])) in _SAMPLE_DIMENSIONS
    transposed = reading.samples_in_rows or (is_named and not reading.genes_in_rows)
    values = _values(values, name, transposed)
    dimensions = list(dimensions[::-1] if transposed else dimensions) or [None, None]
    check_size(name, *values.shape)
    ids, samples = (
        as_text(np.asarray(coordinates[dimension][:])) if dimension in coordinates else numbered(size)
        for dimension, size in zip(dimensions, values.shape, strict=True)
    )
    genes = gene_table(ids) if dimensions[0] in coordinates else pd.DataFrame({"gene": ids})
    matrix = Matrix(name, values, genes, samples, has_ids=any(name in coordinates for name in dimensions))
    if isinstance(values, Lazy) and values.coding and values.coding.missing:
        marks = " and ".join(f"{mark:g}" for mark in dict.fromkeys(values.coding.missing))
        matrix.notes.append(f"{name} declares {marks} to mean a missing value.")
    return matrix


def from_object(source: Any, name: str, reading: Reading) -> Matrix:
    if is_anndata(source):
        raw = getattr(source, "raw", None)
        values = choose_anndata_layer(source.X, source.layers, raw, reading, name)
        if values is raw:
            return from_anndata(name, raw.X, source.obs, raw.var)
        matrix = from_anndata(name, values, source.obs, source.var)
        matrix.notes += raw_note(len(source.var), 0 if raw is None else len(raw.var), reading)
        return matrix
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, name, reading)
    if hasattr(source, "data_vars"):
        source = choose_layer({key: array for key, array in source.data_vars.items() if array.ndim == 2}, reading, name)
    elif reading.layer is not None:
        raise InputError(f"{name} has no layers, so it has no {reading.layer!r}.")
    if hasattr(source, "dims"):
        return from_named_dimensions(name, source, source.dims, dict(source.indexes), reading)
    return from_named_dimensions(name, source, (), {}, reading)
