"""The preprocessing steps. Missing values are skipped, never imputed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from distperm.clusters.job import Arrays, Job, joined
from distperm.errors import InputError
from distperm.options.syntax import Term
from distperm.prepare.grid import Block, Grid, Rows, is_constant
from distperm.prepare.passes import materialise, summarise_samples, transform_samples
from distperm.stats.jit import kernel
from distperm.stats.order.robust import row_quantiles
from distperm.stats.rounding import bulk_magnitude

_MOST_UNLOGGABLE = 0.05
_FLOOR_SHARE = 0.001
"""With this share of all values at a floor, the data has silent genes."""
COLUMN_PASSES = {"center-samples": 1, "cpm": 1, "quantile": 2}
"""How many passes over strips of samples a step makes."""
COSTLY = ("log2", "log2p1", "center-genes")


def row_medians(values: np.ndarray) -> np.ndarray:
    """Sort the rows in place, and give their medians. SIMD sorting beats `np.nanmedian` several times over."""
    values.sort(axis=1)
    return row_quantiles(values, values.shape[1] - np.isnan(values).sum(axis=1), 0.5)


def mask_where_below(companions: Sequence[Grid], limit: float, block: Block, rows: Rows) -> None:
    block.values[np.logical_and.reduce([companion[rows] < limit for companion in companions])] = np.nan


def divide_by(reference: Grid, block: Block, rows: Rows) -> None:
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
def _note_before_offsets(values: np.ndarray, facts: np.ndarray) -> None:
    """Centring hides a gene's rounding error, and a step by samples lends a constant gene the samples' differences."""
    for gene in range(len(values)):
        row, fact = values[gene], facts[gene]
        fact.magnitude = max(fact.magnitude, bulk_magnitude(row, fact.precision))
        fact.constant |= is_constant(row)


def _note(block: Block, _: Rows) -> None:
    _note_before_offsets(block.values, block.facts)


def _center_genes(block: Block, rows: Rows) -> None:
    _note(block, rows)
    block.values -= row_medians(block.values.copy())[:, None]


def _subtract(offsets: np.ndarray, block: Block, _: Rows) -> None:
    block.values -= offsets


def _per_million(totals: np.ndarray, block: Block, _: Rows) -> None:
    block.values /= totals
    block.values *= 1e6
    block.facts["magnitude"] = 0


def _medians_and_floors(strip: np.ndarray) -> Arrays:
    medians = row_medians(strip)
    return {"median": medians, "least": strip[:, 0].copy(), "at_least": (strip == strip[:, :1]).sum(axis=1)}


def _totals(strip: np.ndarray) -> Arrays:
    return {"total": np.nansum(strip, axis=1), "negative": (strip < 0).sum(axis=1)}


def _sum_of_quantiles(genes: int, strip: np.ndarray) -> Arrays:
    strip.sort(axis=1)
    total, samples = np.zeros(genes), 0
    for sample, count in zip(strip, (~np.isnan(strip)).sum(axis=1), strict=True):
        if count:
            stretched = count < genes
            total += (
                np.interp(np.linspace(0, count - 1, genes), np.arange(count), sample[:count])
                if stretched
                else sample[:count]
            )
            samples += 1
    return {"total": total, "samples": np.array(samples)}


def _to_quantiles(target: np.ndarray, strip: np.ndarray) -> np.ndarray:
    for sample in strip:
        missing = np.isnan(sample)
        sample[missing] = np.inf  # NumPy only uses its SIMD argsort where there is no NaN.
        _assign_by_midrank(sample, np.argsort(sample)[: len(sample) - missing.sum()], target)
        sample[missing] = np.nan
    return strip


@kernel
def _assign_by_midrank(sample: np.ndarray, order: np.ndarray, target: np.ndarray) -> None:
    first = 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or sample[order[stop]] != sample[order[first]]:
            place = (
                (first + stop - 1) / 2 * (len(target) - 1) / (len(order) - 1)
                if len(order) > 1
                else (len(target) - 1) / 2
            )
            below = int(place)
            value = target[below] + (place - below) * (target[min(below + 1, len(target) - 1)] - target[below])
            for rank in range(first, stop):
                sample[order[rank]] = value
            first = stop


class Preprocessor:
    """Applies steps to one matrix: `role` is "expression" or "explanatory"."""

    def __init__(self, job: Job, role: str, name: str) -> None:
        self._job, self._role, self._name = job, role, name
        self._floors = {0.0}

    def apply(self, grid: Grid, steps: Sequence[Term]) -> Grid:
        """Run what needs the whole matrix. Cheap steps after that stay in the grid, for its readers to apply."""
        by_rows: dict[str, Callable[..., None]] = {
            "log2": partial(_log2, 0.0),
            "log2p1": partial(_log2, 1.0),
            "floor": _floor,
            "drop-low": _drop_low,
            "center-genes": _center_genes,
        }
        by_samples = {"center-samples": self._center_samples, "cpm": self._cpm, "quantile": self._quantile}
        costly = False
        for index, step in enumerate(steps):
            stage = f"{self._role}-{index}"
            if step.name in by_rows:
                grid, costly = grid.then(partial(by_rows[step.name], *step.numbers)), costly or step.name in COSTLY
                self._track_floors(step)
            else:
                tiled = self._settle(stage, grid.then(_note), tiled=True)
                grid, costly = by_samples[step.name](f"{stage}-{step.name}", tiled), False
        if costly:
            grid = self._settle(self._role, grid, tiled=False)
        if grid.facts is not None and (lost := grid.facts["unloggable"].sum()):
            self._job.narrator.note(f"{lost:,} values of {self._name} have no logarithm, and count as missing.")
        return grid

    def _track_floors(self, step: Term) -> None:
        """Follow the values at which a silent gene would now lie."""
        if step.name == "floor":
            self._floors |= set(step.numbers)
        elif step.name.startswith("log2"):
            shifted = (floor + (step.name == "log2p1") for floor in self._floors)
            self._floors = {0.0, *(float(np.log2(floor)) for floor in shifted if floor > 0)}

    def _settle(self, stage: str, grid: Grid, *, tiled: bool) -> Grid:
        grid = materialise(self._job, stage, grid, tiled=tiled)
        assert grid.facts is not None
        lost, logged = grid.facts["unloggable"].sum(), grid.facts["logged"].sum()
        if lost > _MOST_UNLOGGABLE * logged:
            raise InputError(
                f"{lost / max(logged, lost):.0%} of the values in {self._name} are too low to have a logarithm. "
                "Put floor:X before log2, use log2p1 for counts, or leave the step out if the values are "
                "already logged."
            )
        return grid

    def _center_samples(self, stage: str, grid: Grid) -> Grid:
        results = summarise_samples(self._job, stage, grid, _medians_and_floors)
        least, at_least = joined(results, "least"), joined(results, "at_least")
        floor = np.fmin.reduce(least)
        count = at_least[least == floor].sum()
        is_floor = any(np.isclose(floor, known, rtol=1e-12, atol=0) for known in self._floors)
        if self._role == "expression" and is_floor and count > max(1, _FLOOR_SHARE * np.prod(grid.shape)):
            raise InputError(
                f"{count:,} values of {self._name} lie at its floor of {floor:g}. center-samples would hand each "
                "sample's offset to the silent genes and make them hits. Use cpm or quantile instead."
            )
        return grid.then(partial(_subtract, joined(results, "median")))

    def _cpm(self, stage: str, grid: Grid) -> Grid:
        results = summarise_samples(self._job, stage, grid, _totals)
        if negative := joined(results, "negative").sum():
            raise InputError(f"cpm needs counts, and {self._name} has {negative:,} negative values.")
        totals = joined(results, "total")
        return grid.then(partial(_per_million, np.where(totals > 0, totals, np.nan)))

    def _quantile(self, stage: str, grid: Grid) -> Grid:
        assert grid.facts is not None
        genes = int((~grid.facts["filtered"]).sum())
        results = summarise_samples(self._job, f"{stage}-target", grid, partial(_sum_of_quantiles, genes))
        target = np.sum([result["total"] for result in results], axis=0) / max(sum(r["samples"] for r in results), 1)
        return replace(grid, source=transform_samples(self._job, stage, grid, partial(_to_quantiles, target)))
