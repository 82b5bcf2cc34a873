"""Labelling rules: each explanatory value becomes 1, 0 or -1 (missing)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distperm.data.lazy import LazyMatrix
from distperm.data.passes import by_samples, tile
from distperm.data.quantiles import exact_quantiles
from distperm.data.summary import Summary
from distperm.errors import InputError
from distperm.options.syntax import Term
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.runtime.refs import Ref
from distperm.stats.jit import kernel
from distperm.stats.robust import pooled_summaries

_SHARES = ("top", "bottom")


@dataclass(frozen=True)
class Labeller:
    """A rule with everything that it needs from the whole matrix worked out."""

    rule: Term
    cuts: np.ndarray
    """Per sample. Group 1 lies strictly beyond it, on the rule's side."""
    neutral: tuple[float, float]
    description: str
    stated_cuts: list[float]
    """For run.json: one cut, or one per stratum."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        sign, offsets = self.rule.sign, np.zeros(len(values))
        if self.rule.name.startswith("cluster"):
            offsets = _two_means_cuts(np.sort(sign * values, axis=1), self.rule.numbers[0])
        labels = np.empty(values.shape, np.int8)
        _label(values, float(sign), sign * self.cuts, offsets, *self.neutral, labels)
        return labels


@kernel
def _label(
    values: np.ndarray, sign: float, cuts: np.ndarray, offsets: np.ndarray, low: float, high: float, labels: np.ndarray
) -> None:
    for gene in range(len(values)):
        row, label, offset = values[gene], labels[gene], offsets[gene]
        for j in range(len(row)):
            label[j] = 1 if sign * row[j] > cuts[j] + offset else ((row[j] >= low) & (row[j] <= high)) - 1


@kernel
def _two_means_cuts(ascending: np.ndarray, least_gap: float) -> np.ndarray:
    """Give the top of each gene's lower cluster, or infinity where the clusters' means are too close."""
    cuts = np.full(len(ascending), np.inf)
    for gene, row in enumerate(ascending):
        n, total = 0, 0.0
        while n < len(row) and row[n] == row[n]:
            n, total = n + 1, total + (row[n] - row[0])
        best, lower = 0.0, 0.0
        for k in range(1, n):
            lower += row[k - 1] - row[0]
            gap = (total - lower) / (n - k) - lower / k
            if row[k] > row[k - 1] and gap * gap * k * (n - k) > best * (1 + 1e-12):
                best, cuts[gene] = gap * gap * k * (n - k), row[k - 1] if gap >= least_gap * (1 - 1e-12) else np.inf
    return cuts


class _Centres(NamedTuple):
    median: Joined
    scale: Joined


def _robust_centres(strip: np.ndarray) -> _Centres:
    strip.sort(axis=1)
    return _Centres(*pooled_summaries(strip, (~np.isnan(strip)).sum(axis=1))[:2])


def _share_below_cut(rule: Term) -> float | None:
    return {"top": 1 - rule.numbers[0], "bottom": rule.numbers[0]}[rule.name] if rule.name in _SHARES else None


def fit_labeller(
    plan: Plan,
    name: str,
    matrix: LazyMatrix,
    summary: Ref[Summary],
    rule: Ref[Term],
    asked: Term | None,
    strata: np.ndarray,
    neutral: tuple[float, float] | None,
) -> Ref[Labeller]:
    """Add the passes that a rule needs. `asked` is the rule if the user gave one; else the values choose it."""
    quantiles = centres = None
    if asked is None or asked.name in _SHARES:
        quantiles = exact_quantiles(plan, matrix, summary, strata, plan.derive(_share_below_cut, rule))
    elif asked.name.startswith("z-"):
        centres = by_samples(plan, "centres", tile(plan, matrix), _robust_centres, _Centres)
    # 0.3 stored in float32 is above 0.3, unless the limit is rounded the same way.
    precision = np.float32 if matrix.is_single and not matrix.steps else float
    return plan.derive(_labeller, name, rule, summary, quantiles, centres, strata, neutral, precision)


def _labeller(
    name: str,
    rule: Term,
    seen: Summary,
    quantiles: np.ndarray,
    centres: _Centres,
    strata: np.ndarray,
    neutral: tuple[float, float] | None,
    precision: type,
) -> Labeller:
    side, (number, *_) = "above" if rule.sign > 0 else "below", rule.numbers or (0.5,)
    cuts, stated = np.full(len(strata), float(precision(number))), [number]
    description = f"values {side} {number:g}"
    if rule.name in ("given", "equals"):
        if not (seen.is_whole and seen.least.min() >= 0 and seen.most.max() <= 1):
            found = f"from {seen.least.min():g} to {seen.most.max():g}" + ("" if seen.is_whole else ", not all whole")
            raise InputError(
                f"The rule `given` needs only 0 and 1, and {name} has values {found}. Choose another --label."
            )
        description, stated = f"samples with {rule.text!r}" if rule.text else "values of 1", []
    elif rule.name in _SHARES:
        extremes = np.full(len(quantiles), -np.inf)
        np.maximum.at(extremes, strata, seen.most if rule.sign > 0 else -seen.least)
        at_end = extremes == rule.sign * quantiles
        cuts = np.where(at_end, np.nextafter(quantiles, -rule.sign * np.inf), quantiles)[strata]
        stated = quantiles[~np.isnan(quantiles)].tolist()
        where = f"{'equal to' if at_end[0] else side} {stated[0]:.6g}"
        if len(quantiles) > 1:
            where = f"{side} their stratum's cut, which ranges from {min(stated):.6g} to {max(stated):.6g}"
        description = f"values {where} (the {rule.name} {100 * number:g}%)"
    elif rule.name.startswith("z-"):
        cuts, stated = centres.median + rule.sign * number * centres.scale, []
        description = f"values more than {number:g} robust SDs {side} their sample's median"
    elif rule.name.startswith("cluster"):
        cuts, stated = np.zeros(len(strata)), []
        description = (
            f"each gene's {'upper' if rule.sign > 0 else 'lower'} cluster, if it lies {number:g} or more apart"
        )
    low, high = (float(precision(end)) for end in neutral or (-np.inf, np.inf))
    description += f"; group 0 is the values from {neutral[0]:g} to {neutral[1]:g}" if neutral else ""
    return Labeller(rule, cuts, (low, high), description, stated)
