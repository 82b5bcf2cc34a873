"""A matrix as a recipe: a source, the columns to take, and steps that each need only their own rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distperm.runtime.refs import Ref
from distperm.stats.jit import kernel
from distperm.stats.rounding import DOUBLE_PRECISION, SINGLE_PRECISION

Rows = slice | np.ndarray
"""A range of rows, or their ascending indices."""

FACTS = np.dtype(
    [
        ("magnitude", float),
        ("precision", float),
        ("constant", bool),
        ("filtered", bool),
        ("infinite", int),
        ("unloggable", int),
        ("logged", int),
    ]
)
"""What reading and the steps learn about a gene. `magnitude` and `precision` are as `GeneBatch.prepare` takes them."""


@dataclass
class Block:
    values: np.ndarray
    """float64, NaN where missing. The reader owns it, so steps work in place."""
    facts: np.ndarray


Step = Callable[[Block, Rows], None]


@dataclass(frozen=True)
class LazyMatrix:
    """Genes x samples, read by rows. One that holds references can be read only by a task."""

    source: Any
    columns: np.ndarray
    """The source's column for each sample, or several in a row if `starts` is set."""
    starts: np.ndarray | None = None
    """Where each sample's columns start, if some are to be averaged."""
    steps: tuple[Step, ...] = ()
    facts: Ref[np.ndarray] | None = None
    """Carried over, once the source is no longer the input."""

    @classmethod
    def whole(cls, source: Any, facts: Ref[np.ndarray] | None = None) -> "LazyMatrix":
        return cls(source, np.arange(source.shape[1]), facts=facts)

    @classmethod
    def of_samples(cls, source: Any, groups: list[list[int]]) -> "LazyMatrix":
        columns = np.concatenate(groups)
        return cls(source, columns, np.cumsum([0, *map(len, groups[:-1])]) if len(columns) > len(groups) else None)

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape[0], len(self.columns if self.starts is None else self.starts)

    @property
    def is_single(self) -> bool:
        """Whether the source's values, or some of them, were rounded to float32."""
        return bool(getattr(self.source, "is_single", getattr(self.source, "dtype", None) == np.float32))

    def then(self, step: Step) -> "LazyMatrix":
        return replace(self, steps=(*self.steps, step))

    def read(self, rows: Rows) -> Block:
        raw = self.source[rows]
        raw = np.ascontiguousarray(raw, np.float32 if raw.dtype == np.float32 else float)
        block = Block(np.empty((len(raw), len(self.columns))), np.zeros(len(raw), FACTS))
        read_only = raw.view()
        read_only.flags.writeable = False  # One compiled version then serves all inputs.
        _gather(read_only, self.columns.astype(np.uint32), self.is_single, block.values, block.facts)
        if self.starts is not None:
            present = ~np.isnan(block.values)
            counts = np.add.reduceat(present, self.starts, axis=1, dtype=float)
            sums = np.add.reduceat(np.where(present, block.values, 0), self.starts, axis=1)
            block.values = sums / np.where(counts > 0, counts, np.nan)
        if self.facts is not None:
            block.facts = self.facts.get()[rows].copy()
        for step in self.steps:
            step(block, rows)
        return block

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return self.read(rows).values


@kernel
def _gather(raw: np.ndarray, columns: np.ndarray, is_single: bool, values: np.ndarray, facts: np.ndarray) -> None:
    for gene in range(len(raw)):
        source, row = raw[gene], values[gene]
        for j in range(len(columns)):
            row[j] = source[columns[j]]
        infinite = 0
        for j in range(len(row)):
            infinite += abs(row[j]) == np.inf
            row[j] = np.nan if abs(row[j]) == np.inf else row[j]
        facts[gene].infinite, facts[gene].constant = infinite, is_constant(row)
        rounded = False  # Counts are exact in float32.
        for j in range(len(row) if is_single else 0):
            rounded |= (np.floor(row[j]) < row[j]) | (abs(row[j]) > 2.0**24)
        facts[gene].precision = SINGLE_PRECISION if rounded else DOUBLE_PRECISION


@kernel
def is_constant(row: np.ndarray) -> bool:
    """Tell whether a gene has two or more values, all the same."""
    first, count = np.nan, 0
    for value in row:
        if value == value:
            if count and value != first:
                return False
            first, count = value, count + 1
    return count > 1


@dataclass(frozen=True)
class Reordered:
    """A matrix's rows in another order; a negative index gives a row of NaN."""

    matrix: LazyMatrix
    index: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), self.matrix.shape[1]

    @property
    def is_single(self) -> bool:
        return self.matrix.is_single

    def __getitem__(self, rows: Rows) -> np.ndarray:
        index = self.index[rows]
        values = np.full((len(index), self.shape[1]), np.nan)
        needed, places = np.unique(index[index >= 0], return_inverse=True)
        if len(needed):
            values[index >= 0] = self.matrix[needed][places]
        return values


@dataclass(frozen=True)
class SideBySide:
    matrices: tuple[LazyMatrix, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrices[0].shape[0], sum(matrix.shape[1] for matrix in self.matrices)

    @property
    def is_single(self) -> bool:
        return any(matrix.is_single for matrix in self.matrices)

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return np.hstack([matrix[rows] for matrix in self.matrices])
