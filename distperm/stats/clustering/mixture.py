"""Classes as a mixture of Gaussians: whether there are any, how many, and which are distinct."""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy.special import bdtr, entr, softmax

from distperm.stats.clustering.components import whiten
from distperm.stats.clustering.em import RIDGE, best_fit

STARTS, NULLS, GROUPS_P, DISTINCT_P = 8, 199, 0.01, 0.05
LEAST_CASES, MOST_TESTED = 12, 1000
_TESTED_CLASSES, _MOST_CLASSES = 6, 12


def most_classes(cases: int) -> int:
    """The limit, also of the components. It passes six where classes can average 25 cases."""
    return min(cases // 6, max(_TESTED_CLASSES, cases // 25), _MOST_CLASSES)


def shapes(components: int, classes: int) -> list[tuple[int, int]]:
    """List the numbers of components and of classes to try."""
    return [(d, k) for d in range(1, min(components, classes) + 1) for k in range(2, min(classes, d + 2) + 1)]


def fit(scores: np.ndarray, shape: tuple[int, int], *seed: int) -> tuple[float, np.ndarray]:
    """Give the gain over one Gaussian and the (classes, cases) memberships."""
    uniforms = np.random.default_rng([*seed, *shape]).random((STARTS, shape[1]))
    gain, members = best_fit(scores[: shape[0]], uniforms, max(4.0, 0.03 * scores.shape[1]))
    return gain, members


def merit(scores: np.ndarray, shape: tuple[int, int], seed: int) -> float:
    """The integrated completed likelihood, by which the shape is chosen."""
    (gain, members), (d, k) = fit(scores, shape, seed), shape
    return gain - (k - 1) * (d + 1) * np.log(scores.shape[1]) / 2 - entr(members).sum() if gain else -np.inf


def gains(scores: np.ndarray, seed: int, replicate: int) -> np.ndarray:
    """Give each tested shape's gain: of the cases for replicate 0, and otherwise of as many from one Gaussian.

    A large cohort is tested on a random part, whose whitened scores have the same null distribution.
    """
    rng, n = np.random.default_rng([seed, replicate, 1]), min(scores.shape[1], MOST_TESTED)
    scores = scores[:_TESTED_CLASSES]
    points = whiten(rng.standard_normal((len(scores), n)) if replicate else rng.permutation(scores, axis=1)[:, :n])
    tested = shapes(len(points), min(most_classes(n), _TESTED_CLASSES))
    return np.array([fit(points, shape, seed, replicate, 2)[0] for shape in tested])


def p_of_groups(all_gains: np.ndarray) -> float:
    """Compare the first row's largest standardised gain with those of all rows, which are exchangeable if null."""
    maxima = ((all_gains - all_gains.mean(axis=0)) / np.maximum(all_gains.std(axis=0), 1e-9)).max(axis=1)
    return float((maxima >= maxima[0]).mean())


class Mixture(NamedTuple):
    shares: np.ndarray
    means: np.ndarray
    """(classes, components)"""
    covariance: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, members: np.ndarray) -> Self:
        sizes, n = members.sum(axis=1), scores.shape[1]
        means = members @ scores.T / sizes[:, None]
        return cls(sizes / n, means, (scores @ scores.T - means.T * sizes @ means) / n + RIDGE * np.eye(len(scores)))

    def distances(self, scores: np.ndarray) -> np.ndarray:
        """Give the squared Mahalanobis distances, as (classes, cases)."""
        offsets = scores - self.means[:, :, None]
        return np.asarray((offsets * (np.linalg.inv(self.covariance) @ offsets)).sum(axis=1))

    def memberships(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(np.log(self.shares)[:, None] - self.distances(scores) / 2, axis=0))

    def p_of_gaps(self, scores: np.ndarray) -> np.ndarray:
        """For each class, test that fewer cases lie midway to another class than at either. Give its largest p."""
        labels, p_values = self.memberships(scores).argmax(axis=0), np.zeros(len(self.shares))
        for one, other in combinations(range(len(self.shares)), 2):
            step = self.means[other] - self.means[one]
            axis = np.linalg.solve(self.covariance, step)
            places = axis @ (scores[:, np.isin(labels, (one, other))] - self.means[one, :, None]) / (axis @ step)
            first, middle, last = (int((abs(places - at) <= 0.25).sum()) for at in (0, 0.5, 1))
            p_values[[one, other]] = np.maximum(p_values[[one, other]], bdtr(middle, middle + min(first, last), 0.5))
        return p_values


def largest_first(scores: np.ndarray, members: np.ndarray) -> Mixture:
    return Mixture.of(scores, members[np.argsort(-members.sum(axis=1).round(3), kind="stable")])
