"""Hashing a matrix object, and storing a Dask array, where its values are: on the workers, if there are any."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import dask
import numpy as np
import xxhash

from distperm.clusters.executor import Executor
from distperm.errors import DistpermError
from distperm.inputs.arrays.objects import Lazy
from distperm.store.arrays import DamageError, StoredArray
from distperm.store.matrices import Matrix, finish_matrix, genes_per_chunk
from distperm.store.paths import StorePath

_computed: WeakKeyDictionary[Executor, dict[str, Any]] = WeakKeyDictionary()
"""The Dask arrays that a run's workers hold, by name, between hashing and storing them."""
_MEMORY_SHARE = 0.25
"""Our workers do not spill to disk, so a larger array is computed again rather than held."""


def _is_for_workers(values: Any, executor: Executor) -> bool:
    if executor.in_process or not (isinstance(values, Lazy) and values.is_dask):
        return False
    if values.client:  # Only the cluster that holds it can reach it.
        with executor.as_default():
            return bool(values.client.scheduler.address == dask.config.get("scheduler").scheduler.address)
    try:
        # Buffers stay out of the pickle, so an array in the graph is not copied.
        cloudpickle.dumps(values.array, protocol=5, buffer_callback=lambda _: None)
    except (TypeError, pickle.PicklingError):  # It reads an open HDF5 file, for example.
        return False
    return True


def _map_blocks(values: Lazy, executor: Executor, function: Callable[[int, np.ndarray], Any]) -> list[Any]:
    """Have the workers call a function with the first row and the values of each block of genes."""
    array, step = values.array, genes_per_chunk(values.shape[1])
    call = dask.delayed(partial(_call_with_values, function, Lazy(None, values.transposed, values.coding)))
    with executor.as_default():
        held = _computed.setdefault(executor, {})
        if array.name not in held:
            fits = array.nbytes <= _MEMORY_SHARE * executor.memory_per_slot * executor.slots
            held[array.name] = array.persist() if fits else array
        blocks = held[array.name].rechunk((-1, step) if values.transposed else (step, -1), method="tasks")
        return list(dask.compute(*(call(at * step, block) for at, block in enumerate(blocks.to_delayed().ravel()))))


def _call_with_values(function: Callable[[int, np.ndarray], Any], reader: Lazy, start: int, block: Any) -> Any:
    return function(start, reader.decode(block))


def _hash_block(_start: int, block: np.ndarray) -> bytes:
    block = np.ascontiguousarray(block)
    return block.dtype.str.encode() + xxhash.xxh3_128_digest(block.ravel().view(np.uint8).data)


def hash_values(values: Any, executor: Executor | None = None) -> str:
    """Equal values hash alike, whatever holds them and however it is chunked."""
    if executor is not None and _is_for_workers(values, executor):
        hashes = _map_blocks(values, executor, _hash_block)
    else:
        genes, step = values.shape[0], genes_per_chunk(values.shape[1])
        hashes = [_hash_block(start, values[start : min(start + step, genes)]) for start in range(0, genes, step)]
    return xxhash.xxh3_128_hexdigest(b"".join(hashes))


def _store_block(target: StoredArray, start: int, block: np.ndarray) -> None:
    target[start : start + len(block)] = block.astype(target.dtype, copy=False)


def store_from_workers(matrix: Matrix, target: StorePath, executor: Executor) -> Matrix | None:
    """Have the workers write a Dask array's values to a store, or give None if only this process can read them."""
    values = matrix.values
    if not _is_for_workers(values, executor):
        return None
    chunks = min(genes_per_chunk(values.shape[1]), values.shape[0]), values.shape[1]
    dtype = np.float32 if values.dtype == np.float32 else float
    stored = StoredArray.create(target / "values", values.shape, chunks, dtype, ("gene", "sample"))
    try:
        _map_blocks(values, executor, partial(_store_block, stored))
    except DamageError:
        raise DistpermError(
            f"A worker cannot see {target}. Check that the store is up, and that all workers reach --out and --scratch."
        ) from None
    del _computed[executor][values.array.name]
    return finish_matrix(target, matrix)
