"""The one formula behind every sum statistic.

    score = (slope * sum + offset) / (sqrt(own * SS + rest * SS') + sqrt(apart * SS') + constant)

The sum and SS are those of the group that is added up, and SS' is the other group's.
"""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import inline
from distperm.stats.rounding import EPSILON
from distperm.stats.scoring import ratio, scorer
from distperm.stats.simd import LANES, load, maximum, splat, sqrt, to_bits, to_mask, total, where


class Form(NamedTuple):
    """A gene's coefficients: arrays over genes in Python, and scalars or lanes in kernels."""

    slope: Any
    offset: Any
    own: Any
    rest: Any
    apart: Any
    constant: Any
    size: Any
    inverse_size: Any
    inverse_rest_size: Any
    total: Any
    total_squares: Any
    floor: Any
    """Sums of squares below this are rounding error."""
    bulk: Any
    bulk_per_square: Any
    """With the sum of squares, these bound the total size of the numerator's terms."""


N_COEFFICIENTS = len(Form._fields)


@inline
def form_of(c: np.ndarray) -> Form:
    return Form(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9], c[10], c[11], c[12], c[13])


@inline
def lane_form(tile: np.ndarray) -> Form:
    """Load the forms of 16 genes from a (coefficients, 16) array."""
    return Form(
        load(tile, 0), load(tile, 16), load(tile, 32), load(tile, 48), load(tile, 64), load(tile, 80),
        load(tile, 96), load(tile, 112), load(tile, 128), load(tile, 144), load(tile, 160), load(tile, 176),
        load(tile, 192), load(tile, 208),
    )  # fmt: skip


@inline
def _denominator(form: Form, own: Any, rest: Any) -> Any:
    own, rest = maximum(own, 0.0), maximum(rest, 0.0)
    return sqrt(form.own * own + form.rest * rest) + sqrt(form.apart * rest) + form.constant


@inline
def _terms(form: Form, summed: Any, squares: Any, error: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
    """Give the numerator and the two groups' SS, each followed by how far it can be off."""
    numerator, slip = form.slope * summed + form.offset, error * form.bulk + error * form.bulk_per_square * squares
    rest_sum = form.total - summed
    own = squares - summed * summed * form.inverse_size
    rest = form.total_squares - squares - rest_sum * rest_sum * form.inverse_rest_size
    return numerator, slip, own, 3 * error * squares + form.floor, rest, 6 * error * form.total_squares + form.floor


@inline
def score_parts(form: Form, summed: Any, squares: Any, error: Any, linear: bool) -> tuple[Any, Any, Any, Any]:
    """Bracket the score, given sums whose additions have at most this relative rounding error.

    Returns the least and the greatest numerator, then the denominator that goes with each. `linear`
    says that the denominator is only the constant.
    """
    numerator, slip, own, own_slip, rest, rest_slip = _terms(form, summed, squares, error)
    low, high = numerator - slip, numerator + slip
    if linear:
        return low, high, form.constant + 0 * low, form.constant + 0 * low
    most = _denominator(form, own + own_slip, rest + rest_slip)
    least = _denominator(form, own - own_slip, rest - rest_slip)
    return low, high, where(low > 0, most, least), where(high > 0, least, most)


@inline
def rough_parts(
    form: Form, summed: Any, squares: Any, error: Any, linear: bool, share: Any
) -> tuple[Any, Any, Any, int]:
    """Give the least and the greatest numerator, and one denominator, which saves square roots.

    The bits tell in which lanes that is off by less than `share`, which is at most a half.
    """
    numerator, slip, own, own_slip, rest, rest_slip = _terms(form, summed, squares, error)
    if linear:
        return numerator - slip, numerator + slip, form.constant, 0xFFFF
    is_close = to_bits((own_slip <= share * own) & (rest_slip <= share * rest))
    return numerator - slip, numerator + slip, _denominator(form, own, rest), is_close


@inline
def highest_score(form: Form, summed: Any, squares: Any) -> Any:
    """Score float64 sums, giving rounding the benefit of the doubt so that no tie is lost."""
    n = form.size + 1 / form.inverse_rest_size
    _, numerator, _, denominator = score_parts(form, summed, squares, (n + 8) * EPSILON, False)
    return numerator / denominator


@inline
def literal_score(form: Form, values: np.ndarray, labels: np.ndarray, group: int) -> float:
    """Score in two passes, which loses nothing to cancellation. `group` is the label that the form adds up."""
    own_sum = rest_sum = own = rest = splat(0.0, values)
    for j in range(0, len(values), LANES):
        x, label = load(values, j), load(labels, j)
        own_sum = where(label == group, own_sum + x, own_sum)
        rest_sum = where(label == 1 - group, rest_sum + x, rest_sum)
    own_mean, rest_mean = total(own_sum) * form.inverse_size, total(rest_sum) * form.inverse_rest_size
    for j in range(0, len(values), LANES):
        x, label = load(values, j), load(labels, j)
        own = where(label == group, own + (x - own_mean) * (x - own_mean), own)
        rest = where(label == 1 - group, rest + (x - rest_mean) * (x - rest_mean), rest)
    own_ss, rest_ss = total(own), total(rest)
    denominator = _denominator(form, own_ss * (own_ss > form.floor), rest_ss * (rest_ss > form.floor))
    return ratio(form.slope * total(own_sum) + form.offset, denominator)


class Sums(NamedTuple):
    """Any sum statistic; its constants are a `Form` for group 1."""


@scorer(Sums)
def _score(kind: Sums, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    summed = squares = splat(0.0, values)
    for rank in range(len(values)):
        member, value = to_mask(words[rank]), values[rank]
        summed, squares = where(member, summed + value, summed), where(member, squares + value * value, squares)
    return highest_score(form_of(constants), summed, squares)
