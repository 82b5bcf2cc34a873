"""The tail of any statistic, from two estimators that check each other.

Splitting follows the score upwards from the null, and can miss a part of the tail that it only
reaches by a jump, as when a median moves to the next tied value. Learnt importance sampling starts
inside the tail, from the observed labeling among others, and sees only the parts that it starts near.
Both are unbiased and fail by running low, so where they disagree the higher one is believed.
A heavily tied gene is also searched for islands of the tail, which both can miss.
"""

import math
from functools import lru_cache

import numpy as np

from distperm.stats.null import Tail
from distperm.stats.tails.adaptive import GOOD_EFFECTIVE_SIZE, LEARNT_SCATTER, Learner
from distperm.stats.tails.islands import Scout
from distperm.stats.tails.problem import Problem
from distperm.stats.tails.splitting import split
from distperm.stats.tails.tied import heavily_tied, tied_tail

_PARTICLES = 96
_BAND_CENTRES = (0.0, 0.25, 0.5, 0.85)
_LN10 = math.log(10)
_BOUND_MARGIN = 1.0
"""A bound is only stated after searching this many more powers of ten."""
_LEAST_EFFECTIVE_SIZE = 10
"""Where a tied gene's estimate rests on fewer draws, its tail has an island that no proposal covers."""


def starts(problem: Problem) -> np.ndarray:
    """Give each sample's share in group 1 under the observed labeling, and under some guesses."""
    n, k = len(problem.values), int(problem.members.sum())
    return np.vstack([problem.members, _bands(n, k)])


@lru_cache(maxsize=64)
def _bands(n: int, k: int) -> np.ndarray:
    """Guess loosely at the smaller group: at the end that raises the score, or in a band further in."""
    distances = np.abs(np.arange(n) - np.array(_BAND_CENTRES)[:, None] * n)
    bands = distances.argsort(kind="stable").argsort() < min(k, n - k)
    return (bands if 2 * k < n else ~bands[:, ::-1]) * 0.6 + 0.4 * k / n


def search_floor(problem: Problem, depth: float) -> float:
    """Give the natural logarithm of the chance under which a search may stop."""
    return max(-(depth + _BOUND_MARGIN) * _LN10, -1.2 * math.log(problem.pattern.count()) - 10)


def general_tail(problem: Problem, seed: int, depth: float) -> Tail | None:
    """Estimate the chance that a score reaches the target, or bound it by 10**-depth. Give None if neither is safe."""
    if exact := tied_tail(problem):
        return exact
    stream, floor = np.array([seed], np.uint64), search_floor(problem, depth)
    climbed, survivors = split(problem, floor, _PARTICLES, stream)
    learner = (Scout if heavily_tied(problem.values) else Learner)(problem, stream)
    learner.learn(survivors[None], floor)
    learner.learn(starts(problem), floor)
    if isinstance(learner, Scout):
        learner.search(max(floor, climbed.log_p))
    if max(climbed.log_p, learner.best) < floor and floor < -depth * _LN10:
        return Tail(-depth, math.nan, climbed.draws + learner.draws)
    learnt = learner.estimate()
    draws, doubt = climbed.draws + learnt.draws, 2.5 * math.hypot(climbed.error, min(learnt.error, 1))

    if learnt.error <= GOOD_EFFECTIVE_SIZE**-0.5 and learnt.log_p > climbed.log_p - doubt:
        log_p, error = learnt.log_p, LEARNT_SCATTER * learnt.error
    elif climbed.log_p > learnt.log_p - doubt:
        # The two have not confirmed each other, so a larger population decides.
        climbed = split(problem, floor, 4 * _PARTICLES, stream)[0]
        log_p, error, draws = climbed.log_p, climbed.error, draws + climbed.draws
        if not log_p > learnt.log_p - 2.5 * math.hypot(error, min(learnt.error, 1)):
            log_p, error = learnt.log_p, LEARNT_SCATTER * learnt.error
    else:
        log_p, error = learnt.log_p, LEARNT_SCATTER * learnt.error
    if log_p == -math.inf:
        return None
    if log_p < floor and floor < -depth * _LN10:
        return Tail(-depth, math.nan, draws)
    if isinstance(learner, Scout) and log_p == learnt.log_p and learnt.error > _LEAST_EFFECTIVE_SIZE**-0.5:
        return None
    return Tail(log_p / _LN10, error / _LN10, draws)
