"""Importance sampling for any statistic, with proposals that are learnt by the cross-entropy method.

Neighbouring values form classes, and a proposal gives each class its odds of joining group 1. From
a starting guess, each round moves the odds towards the hits that are likeliest under the null.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import kernel
from distperm.stats.labelings import Pattern
from distperm.stats.scoring import score_masks
from distperm.stats.simd import LANES, load, splat, store, to_mask, where
from distperm.stats.tails.conditional import Draws, dealt_order, draw_groups
from distperm.stats.tails.problem import Estimate, Problem
from distperm.stats.tails.tilts import fit_intercept, make_cloud

_FEW_VALUES = 24
_ROUND_DRAWS, _MOST_ROUNDS = 512, 12
_LEAST_ELITE = 40
"""A round learns from at least this many draws, in effect."""
GOOD_EFFECTIVE_SIZE = 60
_OVERLAP = 4.0
RELEVANT = 7.0
"""Proposals whose part of the tail is this many nats under the best are dropped."""


class _Sample(NamedTuple):
    scores: np.ndarray
    counts: np.ndarray
    """(classes, draws): members of group 1."""
    log_mean: float


class Proposal(NamedTuple):
    odds: np.ndarray
    counts: np.ndarray
    """How many members it expects in each class."""
    log_p: float
    least_draws: int = 0


def _apart(known: Proposal, odds: np.ndarray, counts: np.ndarray) -> float:
    """Add up two proposals' divergences from each other."""
    return float(((known.odds - odds) * (known.counts - counts)).sum())


def _log_mean(log_weights: np.ndarray) -> float:
    return float(np.logaddexp.reduce(log_weights, initial=-math.inf)) - math.log(_ROUND_DRAWS)


def _class_edges(values: np.ndarray) -> np.ndarray:
    """Cut the sorted values into classes that are narrow at both ends and never part equal values."""
    n, runs = len(values), np.r_[0, np.flatnonzero(np.diff(values)) + 1, len(values)]
    if len(runs) <= _FEW_VALUES + 1:
        return runs
    from_end = np.unique(np.r_[2.0 ** np.arange(np.log2(n / 10)), np.arange(1, 6) * n / 10].astype(int))
    after = np.searchsorted(runs, np.r_[0, from_end, n - from_end, n])
    long_runs = np.flatnonzero(np.diff(runs) > n / 20)
    return runs[np.unique(np.r_[after, long_runs, long_runs + 1])]


def _weights(log_weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Give normalised weights and their effective number."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    return weights, 1 / np.square(weights).sum()


class Learner:
    _final_draws: tuple[int, ...] = (2048, 8192)

    def __init__(self, problem: Problem, stream: np.ndarray) -> None:
        self._problem, self._stream, self.draws = problem, stream, 0
        self._proposals: list[Proposal] = []
        self._edges = _class_edges(problem.values)
        self._sizes = np.diff(self._edges)
        order = dealt_order(problem.blocks)
        self._positions, self._classes = np.argsort(order), np.repeat(np.arange(len(self._sizes)), self._sizes)[order]
        self._null_counts = self._by_class(
            (problem.pattern.ones / np.maximum(problem.pattern.sizes, 1))[problem.blocks]
        )

    def _by_class(self, shares: np.ndarray) -> np.ndarray:
        return np.add.reduceat(shares.astype(float), self._edges[:-1])

    def _log_odds(self, counts: np.ndarray, prior: float) -> np.ndarray:
        return np.log((counts + prior) / (np.maximum(self._sizes - counts, 0) + prior))

    def _odds_for(self, counts: np.ndarray) -> np.ndarray:
        """Give odds under which group 1 has about these counts."""
        return self._log_odds(counts, 0.2) - self._log_odds(self._null_counts, 0.2)

    def _sample(self, odds: np.ndarray, count: int) -> _Sample:
        problem, self.draws = self._problem, self.draws + count
        masks, counts, log_mean = _draw(odds, self._classes, problem.pattern, count, self._stream)
        if math.isnan(log_mean):
            return _Sample(np.full(count, -np.inf), counts, log_mean)
        scores = score_masks(problem.kind, problem.constants, problem.values, self._positions, masks)
        return _Sample(scores, counts, log_mean)

    def learn(self, shares: np.ndarray, floor: float) -> None:
        """Add a proposal, starting from each sample's share in group 1.

        Learning stops early if it nears a known proposal, or if its mass lies far below exp(floor).
        """
        odds = self._odds_for(self._by_class(shares))
        floor = max(floor, self.best - RELEVANT)
        for round_number in range(_MOST_ROUNDS):
            scores, counts, log_mean = self._sample(odds, _ROUND_DRAWS)
            drawn = counts.mean(axis=1)
            if math.isnan(log_mean) or any(_apart(known, odds, drawn) < _OVERLAP for known in self._proposals):
                return
            log_weights, hits = log_mean - np.einsum("c,cd->d", odds, counts), scores >= self._problem.target
            elite = hits if hits.sum() >= 8 else scores >= np.partition(scores, -_LEAST_ELITE)[-_LEAST_ELITE]
            # An early round may be far from the optimum, so it has to fall further short.
            if _log_mean(log_weights[elite]) < floor * (1 + 2 / (1 + round_number) ** 1.5):
                return
            # Far from the optimum a few draws have all the weight. Tempering takes a shorter, surer step.
            power = 1.0
            while (weighed := _weights(power * log_weights[elite]))[1] < min(_LEAST_ELITE, elite.sum() / 2):
                power *= 0.7
            wanted = np.einsum("cd,d->c", counts[:, elite], weighed[0])
            odds = odds + self._log_odds(wanted, 0.02) - self._log_odds(drawn, 0.02)
            # A class that all hits share keeps some doubt, for the rarer hits that lack it.
            odds = odds + self._log_odds(wanted, 0.05) - self._log_odds(wanted, 0.02)
            if elite is hits and power == 1 and round_number > 0:
                break
        self._proposals.append(Proposal(odds, wanted, _log_mean(log_weights[hits])))

    @property
    def best(self) -> float:
        """The logarithm of the largest mass that a proposal has found."""
        return max((proposal.log_p for proposal in self._proposals), default=-math.inf)

    def estimate(self) -> Estimate:
        """Sample afresh from a mixture of the proposals that matter."""
        chosen = [proposal for proposal in self._proposals if proposal.log_p > self.best - RELEVANT]
        mixture = np.array([proposal.odds for proposal in chosen])
        log_p, error = -math.inf, math.inf
        for total in self._final_draws if chosen else ():
            draws = [max(total // len(chosen), proposal.least_draws) // LANES * LANES for proposal in chosen]
            scores, counts, log_means = zip(*map(self._sample, mixture, draws), strict=True)
            hits = np.hstack(counts)[:, np.concatenate(scores) >= self._problem.target]
            if not hits.size or np.isnan(log_means).any():
                continue
            densities = np.einsum("pc,cd->pd", mixture, hits) + (np.log(draws) - log_means)[:, None]
            log_weights = -np.logaddexp.reduce(densities, axis=0)
            effective = _weights(log_weights)[1]
            log_p, error = np.logaddexp.reduce(log_weights), 1 / math.sqrt(effective)
            if effective >= GOOD_EFFECTIVE_SIZE:
                break
        return Estimate(log_p, error, self.draws)


@kernel
def _draw(
    odds: np.ndarray, classes: np.ndarray, pattern: Pattern, count: int, stream: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Any]:
    tilt = np.empty(len(classes))
    for position in range(len(classes)):
        tilt[position] = odds[classes[position]]
    cloud = make_cloud(tilt, pattern.sizes, pattern.ones, np.bool_(False))
    for block in range(len(pattern.sizes)):
        cloud.intercepts[block] = fit_intercept(cloud, block, 1.0, 0.0)
    masks, counts = np.zeros((count // LANES, len(classes)), np.uint16), np.zeros((len(odds), count))
    log_mean = draw_groups(tilt, tilt, cloud.intercepts, pattern, stream, Draws(np.zeros((count, 2)), masks))
    for word in range(0 if np.isnan(log_mean) else len(masks)):
        held = splat(0.0, counts)
        for position in range(len(classes)):
            held = where(to_mask(masks[word, position]), held + 1, held)
            if position + 1 == len(classes) or classes[position + 1] != classes[position]:
                place = classes[position] * count + word * LANES
                store(counts, place, load(counts, place) + held)
                held = splat(0.0, counts)
    return masks, counts, log_mean
