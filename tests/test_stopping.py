"""When sampling gives way to a tail estimate."""

import math

import numpy as np
import pytest

from distperm.stats.design import Design
from distperm.stats.genes import GeneBatch
from distperm.stats.null import NullDistribution, Tail
from distperm.stats.pvalues import Method, Sampling, upper_p_values

SMOOTH, TIED = np.arange(200.0), np.arange(200.0) % 5


class Scripted(NullDistribution):
    """One gene, which every `period`-th draw hits, and whose estimate is as given."""

    def __init__(self, values, cases, period, log10_p):
        genes = GeneBatch.prepare(values[None], (np.arange(200) < cases)[None], Design.build(200))
        super().__init__(genes, np.ones(1), np.zeros(1))
        self.period, self.log10_p, self.estimates = period, log10_p, 0

    def count_random(self, rows, seed, first, count):
        return np.full((len(rows), 2), (first + count) // self.period - first // self.period)

    def tail(self, row, seed, depth):
        self.estimates += 1
        return Tail(self.log10_p, 0.04, 0)

    count_every = scores = None


@pytest.mark.parametrize(
    ("values", "cases", "period", "log10_p", "method", "draws"),
    [
        (SMOOTH, 50, 10**9, -9, Method.TAIL, 1024),
        (SMOOTH, 50, 30_000, -4.5, Method.TAIL, 10_000),
        (SMOOTH, 50, 1100, -3, Method.MONTE_CARLO, 125_000),
        # An estimate that missed an island meets the draws that contradict it.
        (TIED, 50, 5000, -9, Method.MONTE_CARLO, 125_000),
        (SMOOTH, 5, 5000, -9, Method.MONTE_CARLO, 125_000),
    ],
)
def test_only_a_smooth_deep_tail_is_spared_its_draws(values, cases, period, log10_p, method, draws):
    null = Scripted(values, cases, period, log10_p)
    found = upper_p_values(null, np.zeros(1, int), Sampling())[0]
    assert (found["method"], found["n_resamples"], null.estimates) == (method, draws, 1)
    assert found["log10_p"] == pytest.approx(-math.log10(period), abs=0.05)
