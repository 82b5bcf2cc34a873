"""How much rounding error a gene's values may carry."""

import numpy as np

from distperm.stats.jit import helper

EPSILON = 2.0**-52
DOUBLE_PRECISION = 16 * EPSILON
"""The relative error allowed for in float64 values, which includes some arithmetic."""
SINGLE_PRECISION = 2.0**-21
"""The same for values that were once rounded to float32: eight times the most that this can change one."""


@helper
def bulk_magnitude(row: np.ndarray, precision: float) -> float:
    """Give the largest absolute value, passing over huge ones, whose rounding error says nothing about the rest.

    Values are huge where a quarter or more of those that are not 0 lie below them by half the precision's digits.
    """
    top = 0.0
    for value in row:
        top = abs(value) if abs(value) > top else top
    while True:
        limit, next_top, small, nonzero = top * np.sqrt(precision), 0.0, 0, 0
        for value in row:
            size = abs(value)
            small, nonzero = small + ((size > 0) & (size < limit)), nonzero + ((size > 0) & (size <= top))
        if small == 0 or 4 * small < nonzero:
            return top
        for value in row:
            next_top = abs(value) if next_top < abs(value) < limit else next_top
        top = next_top
