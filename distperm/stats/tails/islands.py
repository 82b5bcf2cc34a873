"""A search for the islands in the tail of a heavily tied gene.

A robust score leaps where a median falls exactly between two tied values, or a split moves to the next
one. The labelings that do so can be far likelier than all other hits, yet have no high scores around
them to climb by. So many scattered proposals are tried, and each likely hit that the learnt proposals
would seldom draw gets a proposal of its own.

The *cost* of a labeling is minus the logarithm of the chance of straying as far from the null, roughly.
"""

import math

import numpy as np

from distperm.stats.jit import kernel
from distperm.stats.simd import LANES
from distperm.stats.tails.adaptive import RELEVANT, Learner, Proposal

_SCATTERED, _DRAWS_EACH = 256, 64
_GENERATIONS, _NEAR_MISSES, _DRAWS_PER_MISS, _VARIANTS = 2, 12, 512, 96
_MOST_ISLANDS = 8
_ISLAND_DRAWS = (512, 32_768)
_COVERED, _NEGLIGIBLE = 4.0, 3.0
"""In nats from the known tail: the weight of a hit that is drawn often enough, and the mass of an idle island."""


class Scout(Learner):
    _final_draws = (2048, 8192, 65_536)

    def _costs(self, counts: np.ndarray) -> np.ndarray:
        return _divergences(np.ascontiguousarray(counts.T, np.float32), self._sizes, self._null_counts)

    def _varied(self, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Give one class of each row wholly to one group, since the other's median then leaps over it."""
        chosen = rng.choice(len(self._sizes), len(centres), p=np.sqrt(self._sizes) / np.sqrt(self._sizes).sum())
        in_group = rng.random(len(centres)) < self._null_counts[chosen] / self._sizes[chosen]
        return np.where(np.arange(len(self._sizes)) == chosen[:, None], in_group[:, None] * self._sizes, centres)

    def _scattered(self, cost: float, rng: np.random.Generator) -> np.ndarray:
        """Give odds that lead up to this cost from the null: towards known hits, or towards whole classes."""
        sizes, usual = self._sizes, self._null_counts
        turns = rng.random((_SCATTERED // 2, len(sizes)))
        corners = np.clip(usual.sum() - (turns[:, :, None] > turns[:, None, :]) @ sizes, 0, sizes)
        known = [self._by_class(self._problem.members), *(proposal.counts for proposal in self._proposals)]
        ends = np.vstack([corners, rng.choice(known, _SCATTERED // 2)])
        steps = np.sqrt(rng.random(_SCATTERED) * cost / np.maximum(self._costs(ends), cost))
        centres = usual + steps[:, None] * (ends - usual)
        centres[::2] = self._varied(centres[::2], rng)
        variances = centres * (1 - centres / sizes) + 0.5
        aside = 2 * cost * rng.random((_SCATTERED, 1)) ** 2 / len(sizes)
        return self._odds_for(centres) + rng.normal(size=centres.shape) * np.sqrt(aside / variances)

    def _pooled(self, mixture: np.ndarray, draws: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Draw under each row of odds. Give the scores, the costs, and the counts as (draws, classes)."""
        scores, counts, _ = self._sample(np.ascontiguousarray(mixture), [draws] * len(mixture))
        return scores, self._costs(counts.T), counts.T

    def _stray_hits(self, cost: float) -> np.ndarray:
        rng = np.random.default_rng(self._stream)
        scores, costs, counts = self._pooled(self._scattered(cost, rng), _DRAWS_EACH)
        for _ in range(_GENERATIONS):
            # A miss that outscores every likelier one may lie on an island's shore.
            misses = np.flatnonzero((scores < self._problem.target) & (costs < cost) & np.isfinite(scores))
            misses = misses[np.argsort(costs[misses], kind="stable")]
            records = misses[np.diff(np.maximum.accumulate(scores[misses]), prepend=-np.inf) > 0]
            if len(records):
                near = self._pooled(self._odds_for(counts[records[-_NEAR_MISSES:]]), _DRAWS_PER_MISS)
                variants = self._varied(counts[rng.choice(records, _VARIANTS)], rng)
                varied = self._pooled(self._odds_for(variants), _DRAWS_EACH)
                scores, costs, counts = map(np.concatenate, zip((scores, costs, counts), near, varied, strict=True))
        return counts[scores >= self._problem.target]

    def search(self, floor: float) -> None:
        """Add a proposal for each island that may hold as much as the known tail, or as exp(floor)."""
        level = max(self.best, floor)
        hits = self._stray_hits(-level)
        known = [proposal.odds for proposal in self._proposals if proposal.log_p > level - RELEVANT]
        tried = [(odds, self._sample(odds[None], [0]).log_means[0]) for odds in known]
        learnt = len(tried)
        for _ in range(_MOST_ISLANDS):
            costs = self._costs(hits)
            stranded = -costs > level - _NEGLIGIBLE
            for index, (odds, log_mean) in enumerate(tried):
                # An island's own proposal cannot be bettered for the hits near its centre.
                unavoidable = -np.inf if index < learnt else 2 - costs
                stranded &= log_mean - hits @ odds > np.maximum(level + _COVERED, unavoidable)
            if not stranded.any():
                return
            hits = hits[stranded][np.argsort(costs[stranded], kind="stable")]
            centre, log_weight, odds = hits[0], -costs[stranded].min(), self._odds_for(hits[0])
            scores, counts, (log_mean,) = self._sample(odds[None], [_draws_to_notice(log_weight, level)])
            found = counts.T[scores >= self._problem.target]
            hits = np.vstack([hits[1:], found])
            tried.append((odds, log_mean))
            log_p = np.logaddexp.reduce(log_mean - np.vstack([found, centre]) @ odds) - math.log(len(scores))
            if log_p > level - _NEGLIGIBLE:
                level = max(level, log_p)
                self._proposals.append(Proposal(odds, centre, log_p, _draws_to_notice(log_weight, level)))


def _draws_to_notice(log_weight: float, level: float) -> int:
    """Give the draws after which an island with a mass of exp(level) has been hit some eight times."""
    return int(np.clip(8 * math.exp(min(log_weight - level, 20)), *_ISLAND_DRAWS)) // LANES * LANES


@kernel
def _divergences(counts: np.ndarray, sizes: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Give the cost of each column of `counts`. A class's part is remembered, since few counts occur."""
    costs = np.zeros(counts.shape[1])
    for column, size in enumerate(sizes):
        last, part = np.zeros(size + 1), np.zeros(size + 1)
        for draw in range(len(costs)):
            held = np.float64(counts[column, draw])
            slot, rest = min(int(held), size), max(size - held, 0.0)
            if last[slot] != held + 1:
                last[slot], part[slot] = held + 1, held * np.log((held + 1e-9) / (usual[column] + 1e-9))
                part[slot] += rest * np.log((rest + 1e-9) / (size - usual[column] + 1e-9))
            costs[draw] += part[slot]
    return costs
