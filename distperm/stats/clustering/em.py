"""Fitting Gaussians with one covariance to whitened points, which are (dimensions, cases).

The points' total scatter is the identity, so the covariance follows from the classes' means and shares.
"""

import numpy as np

from distperm.stats.jit import helper, inline, kernel
from distperm.stats.simd import LANES, load, multiply_add, to_mask, where
from distperm.stats.simd import total as add_lanes

STEPS, RIDGE = 30, 0.001


@inline
def _dot(left: np.ndarray, row: int, right: np.ndarray, other: int) -> float:
    """Add up in one order on every CPU."""
    length, total = left.shape[1], 0.0
    if length < LANES:
        for case in range(length):
            total += left[row, case] * right[other, case]
        return total
    first, second, rest = row * length, other * right.shape[1], length % LANES
    sums = where(to_mask((1 << rest) - 1), load(left, first) * load(right, second), 0.0)
    for case in range(rest, length, LANES):
        sums = multiply_add(load(left, first + case), load(right, second + case), sums)
    return add_lanes(sums)


@inline
def _exp(x: float) -> float:
    """Give exp(x) for x up to 0, within 1e-11. Unlike the library's, it runs along the SIMD lanes."""
    t = max(x, -40.0) * (1 / 256)
    y = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))
    for _ in range(8):
        y *= y
    return y


@helper
def _start(points: np.ndarray, uniforms: np.ndarray, members: np.ndarray) -> None:
    """Choose centres by k-means++, and give each case to the nearest."""
    dimensions, n = points.shape
    nearest, owner, total = np.ones(n), np.zeros(n, np.int64), float(n)
    for k in range(len(members)):
        centre, left = 0, uniforms[k] * total - nearest[0]
        while left > 0 and centre < n - 1:
            centre += 1
            left -= nearest[centre]
        total = 0.0
        for case in range(n):
            distance = 0.0
            for axis in range(dimensions):
                distance += (points[axis, case] - points[axis, centre]) ** 2
            if k == 0 or distance < nearest[case]:
                nearest[case], owner[case] = distance, k
            total += nearest[case]
    for k in range(len(members)):
        for case in range(n):
            members[k, case] = owner[case] == k


@inline
def _maximise(
    points: np.ndarray, members: np.ndarray, ones: np.ndarray, lines: np.ndarray, inverse: np.ndarray
) -> float:
    """Give each class's log density as a line, its intercept last. Return the part of the gain that all cases share."""
    (dimensions, n), classes = points.shape, len(members)
    for a in range(dimensions):
        for b in range(dimensions):
            inverse[a, b] = 1 / (1 + RIDGE) if a == b else 0.0
    determinant, means, spare = (1 + RIDGE) ** dimensions, classes, 2 * classes
    for k in range(classes):
        size = _dot(members, k, ones, 0) + 1e-9
        lines[k, dimensions] = np.log(size / n)
        for a in range(dimensions):
            lines[means + k, a] = _dot(members, k, points, a) / size
        # Take the class's mean out of the covariance, by Sherman and Morrison's formula.
        left = 1.0
        for a in range(dimensions):
            lines[spare, a] = _dot(inverse, a, lines, means + k)
            left -= size / n * lines[spare, a] * lines[means + k, a]
        determinant *= left
        for a in range(dimensions):
            scale = size / n / left * lines[spare, a]
            for b in range(dimensions):
                inverse[a, b] += scale * lines[spare, b]
    for k in range(classes):
        for a in range(dimensions):
            lines[k, a] = _dot(inverse, a, lines, means + k)
            lines[k, dimensions] -= lines[k, a] * lines[means + k, a] / 2
    shared = dimensions - np.log(determinant)
    for a in range(dimensions):
        shared -= inverse[a, a]
    return float(shared / 2)


@inline
def _expect(points: np.ndarray, lines: np.ndarray, members: np.ndarray, top: np.ndarray, total: np.ndarray) -> None:
    dimensions, n = points.shape
    for case in range(n):
        top[case], total[case] = -np.inf, 0.0
    for k in range(len(members)):
        intercept = lines[k, dimensions]
        for case in range(n):
            members[k, case] = intercept
        for axis in range(dimensions):
            slope = lines[k, axis]
            for case in range(n):
                members[k, case] += slope * points[axis, case]
        for case in range(n):
            top[case] = max(top[case], members[k, case])
    for k in range(len(members)):
        for case in range(n):
            members[k, case] = _exp(members[k, case] - top[case])
            total[case] += members[k, case]
    for case in range(n):
        total[case] = 1 / total[case]
    for k in range(len(members)):
        for case in range(n):
            members[k, case] *= total[case]


@kernel
def best_fit(points: np.ndarray, uniforms: np.ndarray, least: float) -> tuple[float, np.ndarray]:
    """Give the largest log-likelihood over one Gaussian's, and its (classes, cases) memberships.

    `uniforms` is (starts, classes). A fit with a class of under `least` cases does not count; with none, the gain is 0.
    """
    (dimensions, n), classes = points.shape, uniforms.shape[1]
    members, best, most = np.zeros((classes, n)), np.zeros((classes, n)), 0.0
    lines, inverse = np.zeros((2 * classes + 1, dimensions + 1)), np.zeros((dimensions, dimensions))
    ones, top, total = np.ones((1, n)), np.zeros(n), np.zeros(n)
    for start in range(len(uniforms)):
        _start(points, uniforms[start], members)
        gain = 0.0
        for _ in range(STEPS):
            gain = n * _maximise(points, members, ones, lines, inverse)
            _expect(points, lines, members, top, total)
        for case in range(n):
            gain += top[case] - np.log(total[case])
        for k in range(classes):
            if _dot(members, k, ones, 0) < least - 0.5:
                gain = 0.0
        if gain > most:
            most, best, members = gain, members, best
    return most, best
