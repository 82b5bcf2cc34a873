"""Passes over a whole matrix that never hold it: by chunks of genes, and by strips of samples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from distperm.data.lazy import LazyMatrix, Reordered, Rows
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices
from distperm.store.tiles import Tiles

T = TypeVar("T")

_MOST_REREADS, _CHEAP_CELLS = 4, 1 << 27


class _Written(NamedTuple):
    tile_index: Joined
    facts: Joined


@dataclass(frozen=True)
class Tiled:
    """A working copy, written by chunks of genes or, if `by_samples`, by strips. `written` has its `tile_index`."""

    tiles: Tiles
    written: Ref[Any]
    by_samples: bool = False
    is_single: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.tiles.shape[::-1] if self.by_samples else self.tiles.shape

    @property
    def chunks(self) -> tuple[int, int]:
        return self.tiles.tile[::-1] if self.by_samples else self.tiles.tile

    def __getitem__(self, rows: Rows) -> np.ndarray:
        selectors = (slice(None), rows) if self.by_samples else (rows, slice(None))
        return self.tiles.read(self.written.get().tile_index, *selectors, transposed=self.by_samples)

    def strip(self, samples: slice) -> np.ndarray:
        """Read (samples, genes) into an array that the caller may overwrite."""
        return self.tiles.read(self.written.get().tile_index, slice(None), samples, transposed=True)


def _write_chunk(matrix: LazyMatrix, tiles: Tiles, rows: slice) -> _Written:
    block = matrix.read(rows)
    return _Written(tiles.write(rows.start, block.values), block.facts)


def facts_of(record: Any) -> np.ndarray:
    return np.asarray(record.facts)


def tile(plan: Plan, matrix: LazyMatrix) -> LazyMatrix:
    """Apply the matrix's steps once, into a working copy that can also be read by strips."""
    tiles = plan.tiles(matrix.shape, (plan.sizes.chunk_genes, plan.sizes.strip_width(matrix.shape)), float)
    task = partial(_write_chunk, matrix, tiles)
    written = plan.stage("tile", "Preprocessing", task, plan.chunks(matrix.shape[0]), _Written)
    return LazyMatrix.whole(Tiled(tiles, written), plan.derive(facts_of, written))


def _on_strip(function: Callable[[np.ndarray], T], tiled: LazyMatrix, samples: slice) -> T:
    return function(tiled.source.strip(samples))


def by_samples(
    plan: Plan, name: str, tiled: LazyMatrix, function: Callable[[np.ndarray], T], returns: type[T]
) -> Ref[T]:
    """Call `function` on each (samples, genes) strip of what `tile` gave."""
    strips = slices(tiled.shape[1], tiled.source.chunks[1])
    return plan.stage(name, "Preprocessing", partial(_on_strip, function, tiled), strips, returns)


def _take_genes(tiled: LazyMatrix, index: np.ndarray, target: Tiles, samples: slice) -> _Written:
    taken = tiled.source.strip(samples).take(np.maximum(index, 0), axis=1)
    taken[:, index < 0] = np.nan
    return _Written(target.write(samples.start, taken), np.empty(0))


def reorder(plan: Plan, matrix: LazyMatrix, index: np.ndarray) -> LazyMatrix:
    """Put a matrix's rows in another order; a negative index gives a row of NaN."""
    if np.array_equal(index, np.arange(matrix.shape[0])):
        return matrix
    stored = getattr(matrix.source, "chunks", (1,))[0] if plan.workspace else 1
    rows_read = sum(len(np.unique(index[rows] // stored)) for rows in plan.chunks(len(index))) * stored
    if rows_read <= _MOST_REREADS * max(len(index), matrix.shape[0]) or rows_read * matrix.shape[1] < _CHEAP_CELLS:
        return LazyMatrix.whole(Reordered(matrix, index))
    # Every task would read most of the source. Strips hold all genes, so there the order is free.
    tiled = tile(plan, matrix)
    width = tiled.source.chunks[1]
    target = plan.tiles((matrix.shape[1], len(index)), (width, plan.sizes.chunk_genes), float)
    task = partial(_take_genes, tiled, index, target)
    written = plan.stage("reorder", "Preprocessing", task, slices(matrix.shape[1], width), _Written)
    return LazyMatrix.whole(Tiled(target, written, by_samples=True, is_single=matrix.is_single))
