"""The tasks of `enrich`: scoring chunks of genes, drawing random sets, and shuffling the samples for blocks of sets."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from distperm.analyses.enrich.matching import Matched
from distperm.runtime.records import Joined, Summed
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices
from distperm.stats.design import Design
from distperm.stats.gene_sets import Shuffling, profile, score_rows
from distperm.stats.gene_sets_ranked import count_random_sets
from distperm.stats.pvalues import ENOUGH_HITS
from distperm.store.tiles import Tiles

TASK_CELLS = 1 << 23


def as_numbers(against: np.ndarray) -> np.ndarray:
    return np.where(against < 0, np.nan, against) if against.dtype == np.int8 else against.astype(float)


class ScoredRows(NamedTuple):
    r: Joined
    """Each row's share of its gene's."""
    tile_index: Joined
    total: Summed
    """The profile of all genes. Its additions are exact."""


@dataclass(frozen=True)
class Scoring:
    """Writes each row's side of its correlation into the tiles, with its own variable beside it if it has one."""

    expression: Any
    against: Any
    own_covariate: Any
    shares: np.ndarray
    design: Design
    tiles: Tiles

    def __call__(self, rows: slice) -> ScoredRows:
        is_shared = len(self.against.shape) == 1
        against = as_numbers(self.against[None] if is_shared else self.against[rows])
        own = None if self.own_covariate is None else self.own_covariate[rows]
        expression = np.where(is_shared & np.isnan(against), np.nan, self.expression[rows])
        r, left, right = score_rows(expression, against, self.shares[rows], self.design, own)
        index = self.tiles.write(rows.start, left if is_shared else np.hstack([left, right]))
        with threadpool_limits(1):
            return ScoredRows(r, index, profile(left, None if is_shared else right))


class Scores(NamedTuple):
    genes: np.ndarray
    sums: np.ndarray
    """Over each set."""
    sizes: np.ndarray


def add_up(matched: Matched, scored: ScoredRows) -> Scores:
    genes = np.bincount(matched.gene_of_row + 1, scored.r)[1:]
    return Scores(genes, np.array([genes[members].sum() for members in matched.members]), matched.sizes)


class RandomHits(NamedTuple):
    hits: Summed
    """(sets, 2): the draws that were at least as high, and at least as low."""


class ShuffledHits(NamedTuple):
    hits: Joined
    draws: Joined


@dataclass(frozen=True)
class RandomSets:
    scores: Ref[Scores]
    seed: int
    permutations: int
    shuffled: Ref[ShuffledHits] | None = None
    """If given, only the sets that sampled on there are counted."""

    def __call__(self, draws: slice) -> RandomHits:
        genes, sums, sizes = self.scores.get()
        chosen = self.shuffled.get().draws > self.permutations if self.shuffled else np.ones(len(sizes), bool)
        hits, count = np.zeros((len(sizes), 2), np.int64), draws.stop - draws.start
        hits[chosen] = count_random_sets(genes, sums[chosen], sizes[chosen], self.seed, draws.start, count)
        return RandomHits(hits)


@dataclass(frozen=True)
class ShuffledSamples:
    matched: Matched
    tiles: Tiles
    scored: Ref[ScoredRows]
    random: Ref[RandomHits]
    shuffling: Shuffling
    permutations: int
    most_draws: int

    def __call__(self, sets: slice) -> ShuffledHits:
        with threadpool_limits(1):
            profiles, drawn = self._profiles(self.matched.members[sets]), self.permutations
            hits = self.shuffling.count(profiles, 0, drawn)
            draws = np.full(len(hits), drawn)
            # The larger p-value counts, so more shuffles are of no use to a set that random sets often match.
            rare = self.random.get().hits[sets].min(axis=1) < ENOUGH_HITS
            while drawn < self.most_draws and (rare := rare & (hits.min(axis=1) < ENOUGH_HITS)).any():
                count = min(drawn, self.most_draws - drawn)
                hits[rare] += self.shuffling.count(profiles[..., rare], drawn, count)
                draws[rare] = drawn = drawn + count
        return ShuffledHits(hits, draws)

    def _profiles(self, members: list[np.ndarray]) -> np.ndarray:
        """Give each set's mean profile, less that of all genes, along the last axis."""
        scored, gene_of_row = self.scored.get(), self.matched.gene_of_row
        wanted = np.flatnonzero(np.isin(gene_of_row, np.concatenate(members)))
        sums, n = np.zeros((len(members), *scored.total.shape)), len(scored.total)
        for part in slices(len(wanted), max(1, TASK_CELLS // self.tiles.shape[1])):
            block, genes = self.tiles.read(scored.tile_index, wanted[part], slice(None)), gene_of_row[wanted[part]]
            for total, own in zip(sums, members, strict=True):
                rows = block[np.isin(genes, own, kind="table")]
                total += profile(rows[:, :n], rows[:, n:] if scored.total.ndim == 2 else None)
        for total, own in zip(sums, members, strict=True):
            total[:] = total / len(own) - scored.total / len(self.matched.genes)
        return np.moveaxis(sums, 0, -1)
