"""The null distributions and the outlier calls that the catalog names."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from distperm.stats.custom import FunctionNull
from distperm.stats.genes import LEAST_TOLERANCE, GeneBatch
from distperm.stats.null import NullDistribution
from distperm.stats.order.null import OrderNull
from distperm.stats.order.scorers import Copa, Lsoss, Most, Ort
from distperm.stats.sums.null import Spread, SumNull


def _freedom(size: np.ndarray) -> np.ndarray:
    """Return n - 1. A single value has an SD of 0, whatever it is divided by."""
    return np.maximum(size - 1, 1)


def snr(genes: GeneBatch) -> NullDistribution:
    def spread(size: np.ndarray, rest: np.ndarray) -> Spread:
        return Spread(own=1 / _freedom(size), apart=1 / _freedom(rest))

    return SumNull(genes, genes.values, spread, quadratic=True)


def welch(genes: GeneBatch) -> NullDistribution:
    def spread(size: np.ndarray, rest: np.ndarray) -> Spread:
        return Spread(own=1 / (size * _freedom(size)), rest=1 / (rest * _freedom(rest)))

    return SumNull(genes, genes.values, spread, quadratic=True)


def student(genes: GeneBatch) -> NullDistribution:
    def spread(size: np.ndarray, rest: np.ndarray) -> Spread:
        weight = (1 / size + 1 / rest) / _freedom(size + rest - 1)
        return Spread(own=weight, rest=weight)

    return SumNull(genes, genes.values, spread)


def mean_difference(genes: GeneBatch) -> NullDistribution:
    scale = genes.facts["scale"]
    return SumNull(genes, genes.values, lambda *_: Spread(constant=1 / scale), unit=genes.facts["sd"] * scale)


def rank_sum(genes: GeneBatch) -> NullDistribution:
    """U / (n1 n0) - 1/2 is the difference between the groups' mean ranks, over n."""
    tolerance = np.full(len(genes), LEAST_TOLERANCE)  # Ranks carry none of the values' rounding error.
    return SumNull(genes, genes.midranks(), lambda size, rest: Spread(constant=size + rest), tolerance=tolerance)


def outlier_sum(genes: GeneBatch) -> NullDistribution:
    descending, columns = genes.descending
    median, scale, fence = np.array(genes.pooled)[:, :, None]
    past = (descending > fence + genes.facts["noise"][:, None]) & (np.arange(columns.shape[1]) < genes.usable[:, None])
    terms = np.zeros_like(descending)
    rows, ranks = np.nonzero(past)
    terms[rows, columns[rows, ranks]] = (descending[rows, ranks] - median[rows, 0]) / scale[rows, 0]
    return SumNull(
        genes, terms, lambda *_: Spread(constant=1.0), plain_sum=True, tolerance=genes.tolerance(scale[:, 0])
    )


@lru_cache(maxsize=1024)
def _most_kind(cases: int) -> Most:
    from distperm.stats.order.normal_sums import top_sum_moments  # Keeps SciPy out of other jobs' start-up.

    mean, sd = top_sum_moments(cases)
    return Most(1 / sd, mean / sd)


def ort(genes: GeneBatch) -> OrderNull:
    return OrderNull(genes, lambda _: Ort())


def own_calls(_: GeneBatch, null: Any) -> np.ndarray:
    return null.calls()


def terms_in_sum(genes: GeneBatch, null: Any) -> np.ndarray:
    return (genes.labels == 1) & (null.values > 0)


def copa(genes: GeneBatch, copa_quantile: float = 0.9) -> NullDistribution:
    return OrderNull(genes, lambda _: Copa(copa_quantile), whole_ties=True)


def most(genes: GeneBatch) -> NullDistribution:
    return OrderNull(genes, _most_kind)


def lsoss(genes: GeneBatch) -> NullDistribution:
    return OrderNull(genes, lambda _: Lsoss())


def calls_of_ort(genes: GeneBatch, _: NullDistribution) -> np.ndarray:
    return ort(genes).calls()


def of_function(genes: GeneBatch, function: Callable[..., Any]) -> NullDistribution:
    return FunctionNull(genes, function)
