"""Parsing the numbers that most large files hold, several times as fast as a parser of all numbers.

A whole number below 2^53 and a power of ten up to 10^22 are both exact in float64, so their product or quotient is
correctly rounded (Clinger 1990).
"""

from typing import Any

import numpy as np

from distperm.stats.jit import inline, kernel

_POWERS = np.array([float(10**power) for power in range(23)])
_MOST_DIGITS = 19
"""More could overflow 64 bits."""
_ZERO, _TEN, _ONE, _MOST_EXACT = map(np.uint64, (ord("0"), 10, 1, 1 << 53))
_NEWLINE, _MINUS, _PLUS, _POINT, _E, _N, _A = b"\n-+.ena"
_LOWER_CASE = 32


def parse_plain(text: bytes, separator: int, width: int) -> np.ndarray | None:
    """Give the cells of lines of `width` cells, or None unless each is a short decimal number, NA, NaN or empty."""
    data = np.frombuffer(text, np.uint8)
    cells = np.count_nonzero(data == _NEWLINE) * width
    if cells > len(text) or not text.endswith(b"\n") or (separator == _NEWLINE and width > 1):
        return None
    values = np.empty(cells)
    return values if _fill(data, separator, width, values) else None


@inline
def _add_digits(text: np.ndarray, at: Any, whole: Any) -> tuple[Any, Any]:
    """Append a run of digits to a number. Give where the run ends, and the number."""
    while np.uint64(text[at]) - _ZERO < _TEN:
        whole, at = whole * _TEN + (np.uint64(text[at]) - _ZERO), at + _ONE
    return at, whole


@kernel
def _fill(text: np.ndarray, separator: int, width: int, values: np.ndarray) -> bool:
    """The text has a newline for each `width` values, and ends in one, which stops every loop."""
    at, left = np.uint64(0), width
    for cell in range(len(values)):
        start, is_negative = at, text[at] == _MINUS
        first = start + np.uint64(is_negative)
        point, whole = _add_digits(text, first, np.uint64(0))
        fraction = point + np.uint64(text[point] == _POINT)
        at, whole = _add_digits(text, fraction, whole)
        value, power = np.nan, -np.int64(at - fraction)
        if 0 < np.int64(point - first) - power <= _MOST_DIGITS:
            if text[at] | _LOWER_CASE == _E:
                sign = text[at + _ONE]
                first = at + _ONE + np.uint64((sign == _MINUS) | (sign == _PLUS))
                at, exponent = _add_digits(text, first, np.uint64(0))
                if not 0 < np.int64(at - first) <= 3:
                    return False
                power += np.int64(exponent) * (-1 if sign == _MINUS else 1)
            if whole > _MOST_EXACT or abs(power) >= len(_POWERS):
                return False
            scale = _POWERS[np.uint64(abs(power))]
            value = np.int64(whole) / scale if power <= 0 else np.int64(whole) * scale
        elif at != start:
            return False
        elif text[at] | _LOWER_CASE == _N and text[at + _ONE] | _LOWER_CASE == _A:
            at += _ONE + _ONE
            at += np.uint64(text[at] | _LOWER_CASE == _N)
        values[cell], left = value * (1 - 2 * is_negative), left - 1
        if text[at] != (separator if left else _NEWLINE):
            return False
        at, left = at + _ONE, left if left else width
    return True
