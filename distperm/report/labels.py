"""Fitting many points, and the names of a few, into a panel."""

import numpy as np

from distperm.report.chart import Labels, Link, Numbers
from distperm.report.style import INK, shortened

Limits = tuple[float, float]
_ANGLES = np.radians([90, 180, 0, 135, 45, 225, 315, 270])
_GRID = 300, 120
"""About the number of small points that fit across a figure, and up it."""


def padded(values: Numbers, low: float = 0.05, high: float = 0.05) -> Limits:
    """Give limits that hold the finite values, with these shares of their range to spare."""
    finite = np.asarray(values, float)[np.isfinite(np.asarray(values, float))]
    least, most = (finite.min(), finite.max()) if len(finite) else (0, 0)
    span = most - least or 10
    return float(least - low * span), float(most + high * span)


def named_points(
    x: Numbers,
    y: Numbers,
    link: Link,
    limits: tuple[Limits, Limits],
    inches: tuple[float, float],
    size: float = 7,
    colour: str = INK,
    crowd: tuple[Numbers, Numbers] = ((), ()),
) -> Labels:
    """Put each name at the nearest place in the panel that is clear of the others and, if it can be, of the `crowd`."""
    texts, room = [shortened(str(name)) for name in link.ids], 72 * np.array(inches)
    low, high = np.transpose(limits)
    places, others = ((np.array(points, float).T - low) / (high - low) * room for points in ((x, y), crowd))
    taken, halves, moves = [*places], [np.full(2, 1.5)] * len(places), []
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    for place, text in zip(places, texts, strict=True):
        half = np.array([0.36 * size * len(text), 0.68 * size])
        tried = np.concatenate([directions * (half + gap) for gap in (3, 9, 16, 24, 34, 46, 60)])
        clashes = (abs(place + tried[:, None] - taken) < half + halves).all(axis=2).sum(axis=1)
        outside = ((place + tried < half) | (place + tried > room - half)).any(axis=1)
        near = others[(abs(others - place) < abs(tried).max(axis=0) + half).all(axis=1)]
        covered = (abs(place + tried[:, None] - near) < half).all(axis=2).sum(axis=1)
        moves.append(
            tried[np.argmin(1000 * (clashes + 2 * outside) + covered.clip(max=20) + np.arange(len(tried)) / 12)]
        )
        taken.append(place + moves[-1])
        halves.append(half)
    dx, dy = np.reshape(moves, (-1, 2)).T
    return Labels(x, y, texts, "on", dx, dy, leader=True, size=size, colour=colour, link=link)


def in_sight(x: Numbers, y: Numbers) -> np.ndarray:
    """Give the indices of the points that no earlier one hides, which keeps a page and a vector file quick."""
    cells = np.zeros(len(x), int)
    for values, steps in zip((np.asarray(x, float), np.asarray(y, float)), _GRID, strict=True):
        low, high = padded(values)
        cells = cells * steps + (np.nan_to_num(values, nan=low).clip(low, high) - low) // ((high - low) / (steps - 1))
    return np.sort(np.unique(cells, return_index=True)[1])
