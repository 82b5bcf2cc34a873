"""A short route to the tail of a gene with few ties, whose score rises smoothly towards its hits.

Proposals are learnt in short rounds from the same starts as in the full search. The null itself stands in for
splitting, since learning from there also follows the score upwards. Finer classes then sharpen them. Whatever
this leaves in doubt goes to the full search.
"""

import math

import numpy as np

from distperm.stats.null import Tail
from distperm.stats.tails.adaptive import GOOD_EFFECTIVE_SIZE, LEARNT_SCATTER, Learner, Pace
from distperm.stats.tails.general import search_floor, starts
from distperm.stats.tails.problem import Problem
from distperm.stats.tails.splitting import split
from distperm.stats.tails.tied import heavily_tied

_SMALL_GROUP, _FEW_LABELINGS = 7, 1e10
"""With so few, single samples move a median far enough to make islands, as ties do."""
_BRISK = Pace(draws=128, elite=20)
_STAGES = (2048, 1024, 2048, 4096, 8192, 16_384)
_SHARPENING_DRAWS = 1024
_WANTED_EFFECTIVE_SIZE = 90
_PARTICLES = 32
_LN10 = math.log(10)


def smooth_tail(problem: Problem, seed: int, depth: float) -> Tail | None:
    """Estimate the chance that a score reaches the target, bound it by 10**-depth, or leave it to the full search."""
    cases = int(problem.pattern.ones.sum())
    is_small = min(cases, len(problem.values) - cases) <= _SMALL_GROUP or problem.pattern.count() < _FEW_LABELINGS
    if is_small or heavily_tied(problem.values):
        return None
    stream, floor = np.array([~np.uint64(seed)]), search_floor(problem, depth)
    learner, draws = Learner(problem, stream), 0
    learner.learn(np.vstack([starts(problem), problem.null_shares()]), floor, _BRISK)
    if learner.best < floor - _LN10:
        # No sample confirms a bound, so splitting has to.
        climbed, survivors = split(problem, floor, _PARTICLES, stream)
        learner.learn(survivors[None], floor, _BRISK)
        draws = climbed.draws
        if learner.best < floor - _LN10:
            confirmed = climbed.log_p < floor < -depth * _LN10
            return Tail(-depth, math.nan, draws + learner.draws) if confirmed else None
    learner.halve_classes()
    learner.sharpen(_SHARPENING_DRAWS)

    log_masses, log_squares, spent = -math.inf, -math.inf, 0
    for stage in _STAGES:
        # Every stage counts, so that a heavy hit is never dropped for spoiling its stage.
        log_p, effective = learner.sharpen(stage)
        spent += stage
        if effective > 0:
            log_mass = log_p + math.log(stage)
            log_masses = np.logaddexp(log_masses, log_mass)
            log_squares = np.logaddexp(log_squares, 2 * log_mass - math.log(effective))
            error = math.exp(log_squares / 2 - log_masses)
            if error**-2 >= (GOOD_EFFECTIVE_SIZE if stage == _STAGES[-1] else _WANTED_EFFECTIVE_SIZE):
                log_p, draws = log_masses - math.log(spent), draws + learner.draws
                if log_p < floor < -depth * _LN10:
                    return Tail(-depth, math.nan, draws)
                return Tail(log_p / _LN10, LEARNT_SCATTER * error / _LN10, draws)
    return None
