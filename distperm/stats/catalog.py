"""Every built-in statistic, declared once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from distperm.stats.custom import FunctionNull
from distperm.stats.genes import LEAST_TOLERANCE, Genes
from distperm.stats.null import Null
from distperm.stats.order.null import OrderNull
from distperm.stats.order.scorers import Copa, Lsoss, Most, Ort
from distperm.stats.sums.null import Spread, SumNull


@dataclass(frozen=True)
class Statistic:
    name: str
    null: Callable[[Genes], Null]
    calls: Callable[[Genes, Null], np.ndarray] | None = None
    """Marks the outliers in group 1, (genes, positions)."""
    baseline: float = 0.0
    """Added to the score that is tested, to give the one that is reported."""
    has_max_t: bool = False
    """Whether the score is Student's t, which max-T can compare between genes."""


def _freedom(size: np.ndarray) -> np.ndarray:
    """Return n - 1. A single value has an SD of 0, whatever it is divided by."""
    return np.maximum(size - 1, 1)


def _snr(genes: Genes) -> Null:
    def spread(size: np.ndarray, rest: np.ndarray) -> Spread:
        return Spread(own=1 / _freedom(size), apart=1 / _freedom(rest))

    return SumNull(genes, genes.values, spread, quadratic=True)


def _welch(genes: Genes) -> Null:
    def spread(size: np.ndarray, rest: np.ndarray) -> Spread:
        return Spread(own=1 / (size * _freedom(size)), rest=1 / (rest * _freedom(rest)))

    return SumNull(genes, genes.values, spread, quadratic=True)


def _student(genes: Genes) -> Null:
    def spread(size: np.ndarray, rest: np.ndarray) -> Spread:
        weight = (1 / size + 1 / rest) / _freedom(size + rest - 1)
        return Spread(own=weight, rest=weight)

    return SumNull(genes, genes.values, spread)


def _mean_difference(genes: Genes) -> Null:
    scale = genes.facts["scale"]
    return SumNull(genes, genes.values, lambda *_: Spread(constant=1 / scale), unit=genes.facts["sd"] * scale)


def _rank_sum(genes: Genes) -> Null:
    """U / (n1 n0) - 1/2 is the difference between the groups' mean ranks, over n."""
    tolerance = np.full(len(genes), LEAST_TOLERANCE)  # Ranks carry none of the values' rounding error.
    return SumNull(genes, genes.midranks(), lambda size, rest: Spread(constant=size + rest), tolerance=tolerance)


def _outlier_sum(genes: Genes) -> Null:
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


def _ort(genes: Genes) -> OrderNull:
    return OrderNull(genes, lambda _: Ort())


def _own_calls(_: Genes, null: Any) -> np.ndarray:
    return null.calls()


def _terms_in_sum(genes: Genes, null: Any) -> np.ndarray:
    return (genes.labels == 1) & (null.values > 0)


def lookup(statistic: str | Callable[..., Any], copa_quantile: float = 0.9) -> Statistic:
    """Find a built-in statistic by name, or wrap a user's function."""
    if callable(statistic):
        return Statistic(getattr(statistic, "__name__", "custom"), partial(FunctionNull, function=statistic))
    copa = partial(OrderNull, kind_for=lambda _: Copa(copa_quantile), whole_ties=True)
    return {
        entry.name: entry
        for entry in (
            Statistic("snr", _snr),
            Statistic("mean-difference", _mean_difference),
            Statistic("welch", _welch),
            Statistic("rank-sum", _rank_sum, baseline=0.5),
            Statistic("t", _student, calls=lambda genes, _: _ort(genes).calls(), has_max_t=True),
            Statistic("copa", copa, _own_calls),
            Statistic("os", _outlier_sum, _terms_in_sum),
            Statistic("ort", _ort, _own_calls),
            Statistic("most", partial(OrderNull, kind_for=_most_kind), _own_calls),
            Statistic("lsoss", partial(OrderNull, kind_for=lambda _: Lsoss()), _own_calls),
        )
    }[statistic]
