"""Weighing a gene's causes in one linear model: each given the others, all together, and their shares."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from distperm.stats.bins import mostly_zero
from distperm.stats.correlation.adjusted import NEGLIGIBLE, Residuals, partial_test
from distperm.stats.correlation.catalog import CORRELATIONS, CorrelationStatistic
from distperm.stats.correlation.engine import correlation_test
from distperm.stats.correlation.joint_model import Model
from distperm.stats.correlation.joint_null import joint_test
from distperm.stats.correlation.shares import explained, shapley_shares
from distperm.stats.design import Design
from distperm.stats.labelings import alike
from distperm.stats.pvalues import Sampling, untested

FEWEST_FOR_SPARSE = 40
"""The samples that a mostly-zero gene needs for a test with covariates, or given other causes."""
_CELLS_AT_ONCE = 1 << 20


class Problem(IntEnum):
    """Why a row has no p-value."""

    NONE = 0
    ABSENT = 1
    TOO_FEW_SAMPLES = 2
    CONSTANT = 3
    COLLINEAR = 4
    TOO_SPARSE = 5


class Causes(NamedTuple):
    """Arrays of (genes, rows): a row for each cause and, if there are several, a last one for the joint test."""

    score: np.ndarray
    """The partial r or, in the joint row, R squared. NaN if the row was not tested."""
    less: np.ndarray
    p_values: np.ndarray
    slope: np.ndarray
    """The cause's coefficient in the least-squares fit of the expression, in their own units."""
    share: np.ndarray
    """The Shapley share of adjusted R squared or, in the joint row, their total."""
    n_samples: np.ndarray
    problem: np.ndarray

    @classmethod
    def blank(cls, genes: int, rows: int) -> "Causes":
        score, slope, share = np.full((3, genes, rows), np.nan)
        less, n_samples, problem = (np.zeros((genes, rows), kind) for kind in (bool, np.int64, np.int8))
        return cls(score, less, untested(genes * rows).reshape(genes, rows), slope, share, n_samples, problem)


def weigh_causes(
    expression: np.ndarray,
    causes: Sequence[np.ndarray],
    design: Design,
    statistic: CorrelationStatistic | str,
    alternatives: Sequence[str],
    sampling: Sampling,
) -> Causes:
    """Test each gene against its causes. All are (genes, samples), and NaN where missing.

    A cause that has under half as many samples as the gene's fullest one would cost the others most of their
    power. It stays out of their model, is tested given them on its own samples, and gets no share.
    """
    statistic = CORRELATIONS[statistic] if isinstance(statistic, str) else statistic
    count = len(causes)
    found, weigher = (
        Causes.blank(len(expression), count + (count > 1)),
        _Weigher(expression, causes, design, statistic, alternatives, sampling),
    )
    has_value = ~np.isnan(expression)
    for index, cause in enumerate(causes):
        present = ~np.isnan(cause)
        found.n_samples[:, index] = np.count_nonzero(present & has_value, axis=1)
        found.problem[~present.any(axis=1), index] = Problem.ABSENT
        if count > 1:  # A cause that is of no use even alone must not cost the others any samples.
            weigher.screen(found, index)
    chosen = found.problem[:, :count] == Problem.NONE
    sizes = np.where(chosen, found.n_samples[:, :count], 0)
    thin = chosen & (2 * sizes < sizes.max(axis=1, keepdims=True))
    weigher.weigh(found, chosen & ~thin, list(range(count + (count > 1))))
    for index in np.flatnonzero(thin.any(axis=0)).tolist():
        apart, in_model = Causes.blank(*found.score.shape), (found.problem[:, :count] == Problem.NONE) & ~thin
        weigher.weigh(apart, (in_model | (np.arange(count) == index)) & thin[:, [index]], [index])
        apart.share[:] = np.nan
        for whole, part in zip(found, apart, strict=True):
            whole[thin[:, index], index] = part[thin[:, index], index]
    if count > 1:
        no_model = np.isnan(found.score[:, -1]) & (found.problem[:, -1] == Problem.NONE)
        found.problem[no_model, -1] = found.problem[no_model, :-1].max(axis=1)
        found.n_samples[no_model, -1] = found.n_samples[no_model, :-1].max(axis=1)
    return found


class _Weigher(NamedTuple):
    expression: np.ndarray
    causes: Sequence[np.ndarray]
    design: Design
    statistic: CorrelationStatistic
    alternatives: Sequence[str]
    sampling: Sampling

    def screen(self, found: Causes, index: int) -> None:
        """Mark the genes for which this cause is constant, or has too few samples."""
        cause, starts = self.causes[index][:, self.design.order], self.design.strata[:-1]
        cause = np.where(np.isnan(self.expression)[:, self.design.order], np.nan, cause)
        varies = (np.fmax.reduceat(cause, starts, axis=1) > np.fmin.reduceat(cause, starts, axis=1)).any(axis=1)
        problem = found.problem[:, index]
        problem[(problem == Problem.NONE) & (found.n_samples[:, index] < 3)] = Problem.TOO_FEW_SAMPLES
        problem[(problem == Problem.NONE) & ~varies] = Problem.CONSTANT

    def weigh(self, found: Causes, chosen: np.ndarray, wanted: list[int]) -> None:
        """Fill the `wanted` rows, from a model of each gene's `chosen` (genes, causes)."""
        step = max(1, _CELLS_AT_ONCE // max(self.expression.shape[1], 1))
        for size in range(len(self.causes), 0, -1):  # A gene that loses a cause is met again.
            members = np.flatnonzero(chosen.sum(axis=1) == size)
            for group in alike(chosen[members]):
                columns = np.flatnonzero(chosen[members[group[0]]])
                if len(self.causes) == 1 and not len(self.design.covariates):
                    self._test_alone(found, members[group], 0)
                    continue
                for start in range(0, len(group), step):
                    genes = members[group[start : start + step]]
                    model = Model.fit(
                        self.expression[genes],
                        [self.causes[c][genes] for c in columns.tolist()],
                        self.design,
                        self.statistic,
                    )
                    sound = self._mark_problems(found, chosen, genes, columns, model)
                    if sound.any():
                        self._test(found, genes[sound], columns, model.only(sound), wanted)

    def _mark_problems(
        self, found: Causes, chosen: np.ndarray, genes: np.ndarray, columns: np.ndarray, model: Model
    ) -> np.ndarray:
        """Drop each gene's first useless cause, or give the gene up. Tell which genes' models are sound."""
        useless, few = model.useless(), model.freedom <= len(columns)
        flat = model.products[:, -1, -1] < NEGLIGIBLE
        rows = np.flatnonzero(useless.any(axis=1) & ~few & ~flat)
        first = useless[rows].argmax(axis=1)
        found.n_samples[genes[:, None], columns] = model.n[:, None]
        found.problem[genes[rows], columns[first]] = np.where(
            model.causes[rows, first].any(axis=1), Problem.COLLINEAR, Problem.CONSTANT
        )
        chosen[genes[rows], columns[first]] = False
        found.problem[genes[flat, None], columns] = Problem.CONSTANT
        found.problem[genes[few, None], columns] = Problem.TOO_FEW_SAMPLES
        return ~(useless.any(axis=1) | few | flat)

    def _test_alone(self, found: Causes, genes: np.ndarray, column: int) -> None:
        rows = slice(None) if len(genes) == len(self.expression) else genes
        expression, cause = self.expression[rows], self.causes[column][rows]
        test = correlation_test(
            expression, cause, self.design, self.statistic, self.alternatives[column], self.sampling
        )
        freedom = test.n_samples - 1
        if len(self.design.strata) > 2:
            usable = ~(np.isnan(expression) | np.isnan(cause))[:, self.design.order]
            freedom = test.n_samples - np.logical_or.reduceat(usable, self.design.strata[:-1], axis=1).sum(axis=1)
        at = rows, column
        found.score[at], found.less[at], found.p_values[at] = test.score, test.less, test.p_values
        found.slope[at], found.n_samples[at] = test.slope, test.n_samples
        found.share[at] = 1 - (1 - test.score**2) * freedom / np.where(freedom > 1, freedom - 1, np.nan)
        reason = np.where(test.n_samples < 3, Problem.TOO_FEW_SAMPLES, Problem.CONSTANT)
        found.problem[at] = np.where(np.isnan(test.score), reason, Problem.NONE)

    def _test(self, found: Causes, genes: np.ndarray, columns: np.ndarray, model: Model, wanted: list[int]) -> None:
        joint, every = len(self.causes), tuple(range(len(columns)))
        shares, scores, slopes = shapley_shares(model.products, model.freedom), model.partial_r(), model.slopes()
        usable = ~np.isnan(model.normal)
        sparse = mostly_zero(np.where(usable, model.normal, 0), usable.astype(np.int8) - 1)
        sparse &= model.n < FEWEST_FOR_SPARSE

        def adjust(row: int, tested: Sequence[int]) -> tuple[Residuals, np.ndarray]:
            given = np.delete(model.causes, tested, axis=1)
            left = Residuals.of(model.causes[:, tested], model.expression, model.normal, given, self.design)
            valid = ~sparse | (left.taken < NEGLIGIBLE)  # Within cells of like covariates, the test is exact.
            found.problem[genes[~valid], row] = Problem.TOO_SPARSE
            return left.only(valid), valid

        for index, column in enumerate(columns.tolist()):
            if column in wanted and len(columns) + len(self.design.covariates) == 1:
                self._test_alone(found, genes, column)
            elif column in wanted:
                left, valid = adjust(column, [index])
                at = genes[valid], column
                found.less[at], found.p_values[at] = partial_test(left, self.alternatives[column], self.sampling)
                found.score[at], found.slope[at] = scores[valid, index], slopes[valid, index]
                found.share[at] = shares[valid, index]
        if joint in wanted:
            left, valid = adjust(joint, list(every))
            at = genes[valid], joint
            found.p_values[at], found.n_samples[genes, joint] = joint_test(left, self.sampling), model.n
            found.score[at], found.share[at] = explained(model.products, every)[valid], shares[valid].sum(axis=1)
