"""The linear model of each gene's expression on its causes, over its complete samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distperm.stats.correlation.catalog import CorrelationStatistic
from distperm.stats.correlation.pairs import Pairs
from distperm.stats.correlation.scores import scores_of
from distperm.stats.design import Design
from distperm.stats.regression import residual_products

_COLLINEAR_BELOW = 1e-9
"""Of a cause's variance. Less than this can be the rounding of a file's decimals."""


class Model(NamedTuple):
    """Genes in rows, and the design's positions in the last axis."""

    causes: np.ndarray
    """(genes, causes, positions): as the statistic sees them, centred within strata, of length 1, 0 where unusable."""
    expression: np.ndarray
    normal: np.ndarray
    """The expression's normal scores, NaN where unusable."""
    n: np.ndarray
    freedom: np.ndarray
    """What the strata and the covariates leave of the degrees of freedom."""
    products: np.ndarray
    """(genes, causes + 1, causes + 1): sums of products of what the covariates leave, with the expression last."""
    value_products: np.ndarray
    """The same for the values as given, which were divided by their `lengths`."""
    lengths: np.ndarray

    @classmethod
    def fit(
        cls, expression: np.ndarray, causes: Sequence[np.ndarray], design: Design, statistic: CorrelationStatistic
    ) -> "Model":
        values = [np.asarray(side, float).take(design.order, axis=1) for side in (*causes, expression)]
        missing = np.logical_or.reduce([np.isnan(side) for side in values])
        for side in values:
            side[missing] = np.nan
        normal = scores_of(values[-1])
        scores = [scores_of(side, statistic.cause) for side in values[:-1]]
        scores.append(
            normal if statistic.expression == "normal-scores" else scores_of(values[-1], statistic.expression)
        )

        labels, count = -missing.astype(np.int8), len(values)
        pairs = [Pairs.prepare(score, value, design.strata) for score, value in zip(scores, values, strict=True)]
        sides = np.stack([pair.x for pair in pairs] + [pair.y for pair in pairs], axis=1)
        products, ranks = residual_products(sides, labels, design.strata, design.covariates)
        n = pairs[0].n
        return cls(
            causes=sides[:, : count - 1],
            expression=sides[:, count - 1],
            normal=normal,
            n=n,
            freedom=n - np.logical_or.reduceat(~missing, design.strata[:-1], axis=1).sum(axis=1) - ranks,
            products=products[:, :count, :count],
            value_products=products[:, count:, count:],
            lengths=np.column_stack([pair.scales[:, 1] for pair in pairs]),
        )

    def only(self, genes: np.ndarray) -> "Model":
        return self if genes.all() else Model(*(field[genes] for field in self))

    def useless(self) -> np.ndarray:
        """Mark, as (genes, causes), those that add nothing to the strata, the covariates and the earlier causes."""
        left, marks = self.products, []
        for cause in range(self.causes.shape[1]):
            marks.append(left[:, cause, cause] < _COLLINEAR_BELOW)
            left = _without(left, cause)
        return np.column_stack(marks)

    def partial_r(self) -> np.ndarray:
        """Correlate each cause with the expression, given the others. It is 0 where they leave nothing to explain."""
        with_expression, own, unexplained = _given_the_others(self.products)
        r = with_expression / np.sqrt(own * np.where(unexplained < _COLLINEAR_BELOW, np.inf, unexplained))
        return np.clip(r, -1, 1)

    def slopes(self) -> np.ndarray:
        with_expression, own, _ = _given_the_others(self.value_products)
        return (
            with_expression
            / np.where(own < _COLLINEAR_BELOW, np.nan, own)
            * self.lengths[:, -1:]
            / self.lengths[:, :-1]
        )


def _without(products: np.ndarray, cause: int) -> np.ndarray:
    """Regress one cause out of all the sums of products."""
    row, own = products[:, cause], products[:, cause, cause]
    return products - row[:, :, None] * row[:, None] / np.where(own < _COLLINEAR_BELOW, np.inf, own)[:, None, None]


def _given_the_others(products: np.ndarray) -> np.ndarray:
    """Give (3, genes, causes): the sums of cause times expression, cause squared and expression squared."""
    count = products.shape[1] - 1
    sums = np.empty((3, len(products), count))
    for cause in range(count):
        left = products
        for other in (*range(cause), *range(cause + 1, count)):
            left = _without(left, other)
        sums[:, :, cause] = left[:, cause, -1], left[:, cause, cause], left[:, -1, -1]
    return sums
