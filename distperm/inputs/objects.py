"""Matrices that are already objects: DataFrames, AnnData, and NumPy, Dask, Zarr or xarray arrays."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.coding import Coding
from distperm.inputs.gene_table import as_text, gene_table, numbered
from distperm.inputs.layouts import GENE_COLUMNS, SAMPLE_COLUMNS, is_id_column, plain
from distperm.inputs.numbers import NumberParser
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


def frame_parts(frame: pd.DataFrame, name: str) -> tuple[dict[str, Any], list[str], np.ndarray]:
    """Split a frame into its label columns (the index first, if it has ids), its other names and their values."""
    if isinstance(frame.columns, pd.MultiIndex):
        raise InputError(f"{name} has several levels of column names. Keep only the ids.")
    titles = as_text(frame.columns)
    labels: dict[str, Any] = {}
    # Sorting or filtering leaves an unnamed index of integers, which is no id if a column holds them.
    is_leftover = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    has_id_column = any(map(is_id_column, titles)) or (titles and getattr(frame.dtypes.iloc[0], "kind", "O") == "O")
    if not isinstance(frame.index, pd.RangeIndex) and not (is_leftover and has_id_column):
        labels = {
            str(title or ""): frame.index.get_level_values(level) for level, title in enumerate(frame.index.names)
        }
    is_number = [getattr(dtype, "kind", "O") in "fiub" for dtype in frame.dtypes]
    is_label = [plain(title) in GENE_COLUMNS for title in titles]
    if titles and not labels and not is_number[0]:
        is_label[0] = True
    labels |= {titles[column]: frame.iloc[:, column] for column in np.flatnonzero(is_label)}
    columns = [column for column, label in enumerate(is_label) if not label]
    values = frame.iloc[:, columns] if any(is_label) else frame
    if all(is_number[column] for column in columns):
        plain_dtypes = all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in set(values.dtypes))
        array = values.to_numpy() if plain_dtypes else values.to_numpy(float, na_value=np.nan)
    else:
        parser, width = NumberParser(None), len(columns)

        def locate(cell: int) -> str:
            return f"{name}, row {frame.index[cell // width]!r}, column {titles[columns[cell % width]]!r}"

        array = parser.parse_cells(as_text(values.to_numpy(object).ravel()), locate).reshape(values.shape)
        parser.finish()
    return labels, [titles[column] for column in columns], array


def name_axes(name: str, labels: dict[str, Any], names: list[str], rows: int, transposed: bool) -> Matrix:
    """Give a table's ids their meaning, as a matrix that has no values yet."""
    title, *others = labels or [""]
    ids = as_text(labels[title]) if labels else numbered(rows)
    if transposed:
        return Matrix(name, None, gene_table(names), ids)
    return Matrix(name, None, gene_table(ids, {other: labels[other] for other in others}, title), names)


def choose_layer(layers: Any, layer: str | None, name: str) -> Any:
    if layer not in layers:
        asked = "several matrices" if layer is None else f"no layer {layer!r}"
        raise InputError(f"{name} has {asked}. Choose with --layer or --by-layer among: {examples(layers, 12)}.")
    return layers[layer]


def from_anndata(name: str, values: Any, obs: pd.DataFrame, var: pd.DataFrame) -> Matrix:
    genes = gene_table(as_text(var.index), {str(column).removesuffix("s"): var[column] for column in var})
    return Matrix(name, _values(values, name, transposed=True), genes, as_text(obs.index))


def from_named_dimensions(name: str, values: Any, dimensions: Any, coordinates: Any, reading: Reading) -> Matrix:
    """Read an xarray-like array: `coordinates` maps a dimension to its ids, where it has any."""
    transposed = reading.samples_in_rows or (len(dimensions) == 2 and plain(str(dimensions[0])) in _SAMPLE_DIMENSIONS)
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
        values = source.X if reading.layer is None else choose_layer(source.layers, reading.layer, name)
        return from_anndata(name, values, source.obs, source.var)
    if hasattr(source, "data_vars"):
        layers = {key: array for key, array in source.data_vars.items() if array.ndim == 2}
        source = choose_layer(layers, reading.layer or (next(iter(layers)) if len(layers) == 1 else None), name)
    elif reading.layer is not None:
        raise InputError(f"{name} has no layers, so it has no {reading.layer!r}.")
    if isinstance(source, pd.DataFrame):
        labels, names, values = frame_parts(source, name)
        matrix = name_axes(name, labels, names, len(values), reading.samples_in_rows)
        matrix.values = values.T if reading.samples_in_rows else values
        matrix.has_ids = bool(labels) or not isinstance(source.columns, pd.RangeIndex)
        return matrix
    if hasattr(source, "dims"):
        return from_named_dimensions(name, source, source.dims, dict(source.indexes), reading)
    return from_named_dimensions(name, source, (), {}, reading)
