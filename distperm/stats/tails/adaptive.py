"""Importance sampling for any statistic, with proposals that are learnt by the cross-entropy method.

Neighbouring values form classes, and a proposal gives each class its odds of joining group 1. From
a starting guess, each round moves the odds towards the hits that are likeliest under the null.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from distperm.stats.scoring import score_masks
from distperm.stats.simd import LANES
from distperm.stats.tails.cross_entropy import DRAWN, HITS, SETTLED, WANTED, distinct, improve, weigh
from distperm.stats.tails.problem import Estimate, Problem
from distperm.stats.tails.sequential import MOST_LOG_ODDS, Cells, draw_masks

_FEW_VALUES = 24
_MOST_ROUNDS = 12
GOOD_EFFECTIVE_SIZE = 60
LEARNT_SCATTER = 1.4
"""The scatter of learnt estimates against exact answers, over what their weights suggest."""
_CAUTION = 0.9
"""Odds that are a little weaker than the learnt ones leave fewer hits with a heavy weight."""
RELEVANT = 7.0
"""Proposals whose part of the tail is this many nats under the best are dropped."""


class Pace(NamedTuple):
    """How carefully proposals are learnt."""

    draws: int
    elite: int
    """A round learns from at least this many of its draws, in effect."""


THOROUGH = Pace(draws=512, elite=40)


class _Sample(NamedTuple):
    scores: np.ndarray
    counts: np.ndarray
    """(classes, draws): members of group 1."""
    log_means: np.ndarray
    """What makes each proposal's odds a density."""


class Proposal(NamedTuple):
    odds: np.ndarray
    counts: np.ndarray
    """How many members it expects in each class."""
    log_p: float
    least_draws: int = 0


@lru_cache(maxsize=1024)
def _even_edges(n: int) -> np.ndarray:
    from_end = np.r_[2.0 ** np.arange(np.log2(n / 10)), np.arange(1, 6) * n / 10].astype(int)
    return np.r_[0, from_end, n - from_end, n]


def _class_edges(runs: np.ndarray) -> np.ndarray:
    """Cut the sorted values into classes that are narrow at both ends and never part the `runs` of equal values."""
    if len(runs) <= _FEW_VALUES + 1:
        return runs
    n, chosen = int(runs[-1]), np.zeros(len(runs), bool)
    long_runs = runs[1:] - runs[:-1] > n / 20
    chosen[runs.searchsorted(_even_edges(n))] = True
    chosen[1:] |= long_runs
    chosen[:-1] |= long_runs
    return runs[chosen]


class Learner:
    _final_draws: tuple[int, ...] = (2048, 8192)

    def __init__(self, problem: Problem, stream: np.ndarray) -> None:
        self._problem, self._stream, self.draws = problem, stream, 0
        self._proposals: list[Proposal] = []
        self._positions = problem.blocks.argsort(kind="stable").argsort(kind="stable")
        self._runs = np.concatenate([[True], problem.values[1:] != problem.values[:-1], [True]]).nonzero()[0]
        self._use_classes(_class_edges(self._runs))

    def _use_classes(self, edges: np.ndarray) -> None:
        problem, self._edges, self._sizes = self._problem, edges, edges[1:] - edges[:-1]
        self._cells = Cells.of(problem.blocks, np.arange(len(self._sizes)).repeat(self._sizes), problem.pattern.ones)
        self._null_counts = self._by_class(problem.null_shares())

    def _by_class(self, shares: np.ndarray) -> np.ndarray:
        return np.add.reduceat(shares, self._edges[:-1], axis=-1, dtype=float)

    def _log_odds(self, counts: np.ndarray) -> np.ndarray:
        return np.log((counts + 0.2) / (np.maximum(self._sizes - counts, 0) + 0.2))

    def _odds_for(self, counts: np.ndarray) -> np.ndarray:
        """Give odds under which group 1 has about these counts."""
        return self._log_odds(counts) - self._log_odds(self._null_counts)

    def _sample(self, mixture: np.ndarray, draws: list[int]) -> _Sample:
        """Draw under each row of odds in turn. Odds past what the sampler takes are cut back, in place."""
        mixture.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS, out=mixture)
        problem, total = self._problem, sum(draws)
        masks = np.empty((total // LANES, len(problem.values)), np.uint16)
        counts, self.draws = np.empty((len(self._sizes), total), np.float32), self.draws + total
        log_means = draw_masks(mixture, np.array(draws), self._cells, self._stream, masks, counts)
        scores = score_masks(problem.kind, problem.constants, problem.values, self._positions, masks)
        return _Sample(scores, counts, log_means)

    def learn(self, starts: np.ndarray, floor: float, pace: Pace = THOROUGH) -> None:
        """Add a proposal for each row of `starts`, which gives each sample's share in group 1.

        A start is given up if it nears another proposal, or if its mass lies far below exp(floor).
        """
        odds, rivals = self._odds_for(self._by_class(starts)), self._rivals()
        for round_number in range(_MOST_ROUNDS):
            sample, used = self._sample(odds, [pace.draws] * len(odds)), odds.copy()
            counts, found = improve(odds, *sample, self._sizes, self._problem.target, pace.elite)
            # An early round may be far from the optimum, so it has to fall further short.
            least = max(floor, self.best - RELEVANT) * (1 + 2 / (1 + round_number) ** 1.5)
            going = []
            for row in distinct(used, counts[DRAWN], found, least, rivals).tolist():
                if (found[row, SETTLED] and round_number > 0) or round_number == _MOST_ROUNDS - 1:
                    self._proposals.append(Proposal(odds[row], counts[WANTED, row], float(found[row, HITS])))
                    rivals = self._rivals()
                else:
                    going.append(row)
            if not going:
                return
            odds = odds.take(going, axis=0)

    def _rivals(self) -> np.ndarray:
        return np.array([(known.odds, known.counts) for known in self._proposals]).reshape(-1, 2, len(self._sizes))

    @property
    def best(self) -> float:
        """The logarithm of the largest mass that a proposal has found."""
        return max((proposal.log_p for proposal in self._proposals), default=-math.inf)

    def _relevant(self) -> list[Proposal]:
        least = self.best - RELEVANT
        return [proposal for proposal in self._proposals if proposal.log_p > least]

    def halve_classes(self) -> None:
        """Cut the wide classes in two, which lets the odds follow a median or a quartile more closely."""
        edges, sizes = self._edges, self._sizes
        middles = (edges[:-1] + sizes // 2)[sizes > edges[-1] // 20]
        self._use_classes(np.union1d(edges, self._runs[self._runs.searchsorted(middles)]))
        parents = edges.searchsorted(self._edges[:-1], "right") - 1
        self._proposals = [
            Proposal(known.odds[parents], (known.counts / sizes)[parents] * self._sizes, known.log_p)
            for known in self._relevant()
        ]

    def sharpen(self, total: int) -> tuple[float, float]:
        """Sample all proposals, and learn from the draws. Give the log of their estimate, and their effective hits."""
        mixture = _CAUTION * np.array([proposal.odds for proposal in self._proposals])
        draws = [total // len(mixture) // LANES * LANES] * len(mixture)
        sample = self._sample(mixture, draws)
        estimate = weigh(mixture, np.array(draws), *sample, self._problem.target)
        counts, found = improve(mixture, *sample, self._sizes, self._problem.target, THOROUGH.elite)
        self._proposals = list(map(Proposal, mixture, counts[WANTED], found[:, HITS]))
        return estimate

    def estimate(self) -> Estimate:
        """Sample afresh from a mixture of the proposals that matter."""
        chosen = self._relevant()
        mixture = np.array([proposal.odds for proposal in chosen])
        log_p, error = -math.inf, math.inf
        for total in self._final_draws if chosen else ():
            draws = [max(total // len(chosen), each.least_draws) // LANES * LANES for each in chosen]
            log_mass, effective = weigh(mixture, np.array(draws), *self._sample(mixture, draws), self._problem.target)
            if effective > 0:
                log_p, error = log_mass, 1 / math.sqrt(effective)
            if effective >= GOOD_EFFECTIVE_SIZE:
                break
        return Estimate(log_p, error, self.draws)
