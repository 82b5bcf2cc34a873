"""The preprocessing steps that need only a gene's own values. Missing values are skipped, never imputed."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from distperm.data.lazy import Block, LazyMatrix, Rows, is_constant
from distperm.stats.jit import kernel
from distperm.stats.robust import row_quantiles
from distperm.stats.rounding import bulk_magnitude


def row_medians(values: np.ndarray) -> np.ndarray:
    """Sort the rows in place, and give their medians. SIMD sorting beats `np.nanmedian` several times over."""
    values.sort(axis=1)
    return row_quantiles(values, values.shape[1] - np.isnan(values).sum(axis=1), 0.5)


def mask_where_below(companions: Sequence[LazyMatrix], limit: float, block: Block, rows: Rows) -> None:
    block.values[np.logical_and.reduce([companion[rows] < limit for companion in companions])] = np.nan


def divide_by(reference: LazyMatrix, block: Block, rows: Rows) -> None:
    divisor = reference[rows]
    block.values /= np.where(divisor > 0, divisor, np.nan)
    block.facts["constant"] = False


def _log2(offset: float, block: Block, _: Rows) -> None:
    values = block.values
    values += offset
    unloggable = values <= 0
    block.facts["unloggable"] += unloggable.sum(axis=1)
    block.facts["logged"] = values.shape[1] - np.isnan(values).sum(axis=1)
    values[unloggable] = np.nan
    np.log2(values, out=values)
    block.facts["magnitude"] = 0


def _floor(limit: float, block: Block, _: Rows) -> None:
    np.maximum(block.values, limit, out=block.values)


def _drop_low(limit: float, samples: float, block: Block, _: Rows) -> None:
    low = (block.values < limit).sum(axis=1) >= samples
    block.facts["filtered"] |= low
    block.values[low] = np.nan


@kernel
def _note_rows(values: np.ndarray, facts: np.ndarray) -> None:
    """Centring hides a gene's rounding error, and a step by samples lends a constant gene the samples' differences."""
    for gene in range(len(values)):
        row, fact = values[gene], facts[gene]
        fact.magnitude = max(fact.magnitude, bulk_magnitude(row, fact.precision))
        fact.constant |= is_constant(row)


def note_before_offsets(block: Block, _: Rows) -> None:
    _note_rows(block.values, block.facts)


def _center_genes(block: Block, rows: Rows) -> None:
    note_before_offsets(block, rows)
    block.values -= row_medians(block.values.copy())[:, None]


BY_GENES: dict[str, Callable[..., None]] = {
    "log2": partial(_log2, 0.0),
    "log2p1": partial(_log2, 1.0),
    "floor": _floor,
    "drop-low": _drop_low,
    "center-genes": _center_genes,
}
"""Each takes the step's numbers, a block and its rows."""
