"""COPA's exact tail, where labels move freely among all samples.

The score interpolates between two neighbouring cases, so it is enough to count the labelings by where those two lie.
"""

import math

import numpy as np

from distperm.stats.null import Tail
from distperm.stats.order.scorers import CASES, MEDIAN, SCALE
from distperm.stats.tails.problem import Problem


def copa_tail(problem: Problem) -> Tail:
    """Add up, over each rank of the upper case, the labelings whose next case is high enough."""
    values, constants = problem.values, problem.constants
    n, cases = len(values), int(constants[CASES])
    place = (1 - problem.kind.quantile) * (cases - 1)
    above = math.floor(place + 1e-9)
    weight, below = max(place - above, 0.0), cases - above - 1
    log_factorial = np.log(np.maximum(np.arange(n + 1), 1)).cumsum()

    def log_choose(total: np.ndarray | int, chosen: int) -> np.ndarray:
        return (
            np.where(total >= chosen, log_factorial[total] - log_factorial[total - chosen], -np.inf)
            - log_factorial[chosen]
        )

    spare = values - (problem.target * constants[SCALE] + constants[MEDIAN])
    upper = np.arange(above, min(n - below, np.count_nonzero(spare >= 0)))
    log_ways = log_choose(n - upper - 1, below)
    if weight and below:
        too_low = np.searchsorted(values[::-1], values[upper] - spare[upper] / weight)
        with np.errstate(divide="ignore"):
            log_ways += np.log(-np.expm1(log_choose(np.minimum(too_low, n - upper - 1), below) - log_ways))
    log_p = np.logaddexp.reduce(log_choose(upper, above) + log_ways) - log_choose(n, cases)
    return Tail(float(log_p) / math.log(10), 0.0, 0)
