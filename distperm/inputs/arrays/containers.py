"""Binary matrix files: Parquet, h5ad and other people's Zarr."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import zarr

from distperm.errors import InputError, require
from distperm.inputs.arrays.objects import (
    choose_anndata_layer,
    choose_layer,
    from_anndata,
    from_named_dimensions,
    raw_note,
)
from distperm.inputs.tables.frames import Frames
from distperm.inputs.tables.suspects import finish_table
from distperm.inputs.text.files import open_binary
from distperm.options.matrices import Reading
from distperm.store.arrays import zarr_store
from distperm.store.matrices import Matrix, check_size, finish_matrix, write_values
from distperm.store.paths import StorePath

_BLOCK_CELLS = 1 << 22


def ingest_parquet(place: StorePath, reading: Reading, target: StorePath) -> Matrix:
    name = str(place)
    try:
        with open_binary(place) as stream:
            file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            rows, width = file.metadata.num_rows, file.metadata.num_columns
            check_size(name, max(rows, width), min(rows, width))
            batches = file.iter_batches(max(_BLOCK_CELLS // max(width, 1), 1), use_threads=False)
            parts = (batch.to_pandas(use_threads=False) for batch in batches)
            if (first := next(parts, None)) is None:
                raise InputError(f"{name} has a header but no rows of data.")
            frames = Frames(first, name, reading)
            names, transposed = frames.columns.names, frames.columns.transposed
            if not frames.columns.labels or not names:
                raise InputError(f"{place} has no {'column or index of ids' if names else 'columns of values'}.")
            check_size(name, *((width, rows) if transposed else (rows, width)))
            write_values(target, name, map(frames.values, chain([first], parts)), len(names), transposed=transposed)
    except pa.ArrowInvalid as error:
        raise InputError(f"{place} is truncated, or is not Parquet ({error}).") from None
    return finish_table(target, frames.describe(), reading, transposed=transposed)


def copy_matrix(matrix: Matrix, target: StorePath, *, by_samples: bool = False) -> Matrix:
    """Stream a matrix into a store, by blocks of genes or, where its source is laid out so, of samples."""
    length, width = matrix.values.shape[::-1] if by_samples else matrix.values.shape
    step = max(_BLOCK_CELLS // width, 1)
    parts = (slice(start, min(start + step, length)) for start in range(0, length, step))
    blocks = (matrix.values[:, part].T if by_samples else matrix.values[part] for part in parts)
    floats = (block if block.dtype == np.float32 else block.astype(float, copy=False) for block in blocks)
    write_values(target, matrix.name, floats, width, transposed=by_samples)
    return finish_matrix(target, matrix)


@contextmanager
def open_h5ad(place: StorePath) -> Iterator[Any]:
    require("anndata", "h5ad")
    with open_binary(place) as stream:
        try:
            file = require("h5py", "h5ad").File(stream)
        except OSError as error:
            raise InputError(f"{place} is truncated, or is not an h5ad file ({error}).") from None
        with file:
            if "obs" not in file or "var" not in file:
                raise InputError(f"{place} is HDF5, but not AnnData: it has no obs and var.")
            yield file


def ingest_anndata(group: Any, name: str, reading: Reading, target: StorePath) -> Matrix:
    """Read an open h5ad file or AnnData Zarr group."""
    io = require("anndata.io", "h5ad")
    raw: Any = group["raw"] if "raw/X" in group else None
    values = choose_anndata_layer(group.get("X"), group.get("layers", {}), raw, reading, name)
    values, var = (values["X"], values["var"]) if values is raw else (values, group["var"])
    encoding = values.attrs.get("encoding-type")
    values = io.sparse_dataset(values) if encoding in ("csr_matrix", "csc_matrix") else values
    check_size(name, *values.shape[::-1])
    matrix = from_anndata(name, values, io.read_elem(group["obs"]), io.read_elem(var))
    if raw is not None:
        matrix.notes += raw_note(len(matrix.genes), len(io.read_elem(raw["var"])), reading)
    return copy_matrix(matrix, target, by_samples=encoding != "csc_matrix")


def open_foreign_zarr(place: StorePath, reading: Reading, target: StorePath) -> Matrix:
    """Use a bare array or an xarray group where it lies; AnnData is copied."""
    name, node = str(place), zarr.open(zarr_store(place), mode="r")
    if isinstance(node, zarr.Array):
        return from_named_dimensions(name, node, (), {}, reading)
    if "obs" in node and "var" in node and node.attrs.get("encoding-type") == "anndata":
        return ingest_anndata(node, name, reading, target)
    arrays = dict(node.arrays())
    layers = {key: array for key, array in arrays.items() if array.ndim == 2}
    values = choose_layer(layers, reading, name)
    dimensions = getattr(values.metadata, "dimension_names", None) or values.attrs.get("_ARRAY_DIMENSIONS", ())
    return from_named_dimensions(name, values, dimensions, arrays, reading)
