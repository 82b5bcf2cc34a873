"""The permutation test of a batch of genes, in any direction. Both analyses run on it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from distperm.stats.catalog import Statistic
from distperm.stats.genes import GeneBatch
from distperm.stats.null import NullDistribution
from distperm.stats.pvalues import Method, Sampling, doubled, upper_p_values

SIGNS = {"greater": [1], "less": [-1], "two-sided": [1, -1]}


@dataclass(frozen=True)
class Tested:
    """One entry per gene of the batch. Untested genes have a NaN score."""

    score: np.ndarray
    less: np.ndarray
    """Whether the lower side is the one reported."""
    p_values: np.ndarray
    calls: np.ndarray | None
    """(genes, samples), in the samples' own order."""
    attainable: np.ndarray
    """Rows of (labelings, hits, how many labelings of the enumerated genes have that p-value)."""
    failure: str | None


def permutation_test(
    genes: GeneBatch,
    testable: np.ndarray,
    statistic: Statistic,
    alternative: str,
    sampling: Sampling,
    *,
    list_attainable: bool = False,
) -> Tested:
    """Test the genes marked `testable`. The lower side is the upper side of the negated values."""
    signs = SIGNS[alternative]
    nulls = [statistic.null(genes if sign > 0 else genes.negated()) for sign in signs]
    testable = testable & ~np.isnan([null.observed for null in nulls]).any(axis=0)
    sides = [upper_p_values(null, np.flatnonzero(testable), sampling) for null in nulls]

    side = (sides[-1]["log10_p"] < sides[0]["log10_p"]).astype(int)
    found = np.where(side, sides[-1], sides[0])
    if len(sides) == 2:
        found = doubled(found)
    score = np.choose(side, [sign * null.observed for sign, null in zip(signs, nulls, strict=True)])

    calls = None
    if statistic.calls_function:
        by_side = [statistic.calls(null) for null in nulls]
        calls = genes.in_sample_order(np.where(side[:, None], by_side[-1], by_side[0]) & testable[:, None])
    enumerated = np.flatnonzero((found["method"] == Method.EXACT) & list_attainable)
    return Tested(
        score=np.where(testable, score + statistic.baseline, np.nan),
        less=np.take(signs, side) < 0,
        p_values=found,
        calls=calls,
        attainable=_attainable(nulls, enumerated),
        failure=nulls[0].failure or nulls[-1].failure,
    )


def _attainable(nulls: list[NullDistribution], rows: np.ndarray) -> np.ndarray:
    """Tally the p-value that each labeling of each gene would have had."""
    tallies: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(1, np.int64))
    for pattern, members in nulls[0].genes.by_pattern(rows):
        masks, labelings = pattern.every_masks(), pattern.count()
        for row in rows[members]:
            hits = np.full(labelings, labelings)
            for null in nulls:
                scores = null.scores(row, masks)[:labelings]
                ranking = np.argsort(scores)
                scores = scores[ranking]
                reached = labelings - np.searchsorted(scores, scores - null.slack(scores, row))
                hits[ranking] = np.minimum(hits[ranking], len(nulls) * reached)
            tallies[labelings] = tallies[labelings] + np.bincount(hits, minlength=labelings + 1)
    entries = [
        np.column_stack([np.full(np.count_nonzero(tally), labelings), np.flatnonzero(tally), tally[tally > 0]])
        for labelings, tally in tallies.items()
    ]
    return np.concatenate([np.empty((0, 3), np.int64), *entries])
