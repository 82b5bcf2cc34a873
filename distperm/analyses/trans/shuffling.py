"""Cutting the shuffles into tasks over genes and draws, so that neither memory nor receipts grow with the draws."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from distperm.analyses.trans.tasks import Scanner, Tally, Thresholds, merge
from distperm.runtime import records
from distperm.runtime.plan import Plan
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices
from distperm.runtime.stage import Split

_MOST_DRAWS = 128
"""Whose counts at every locus a task holds until all genes are in."""
_MOST_PARTS, _MOST_RECEIPTS = 16, 32


@dataclass(frozen=True)
class _Shuffling:
    shuffle: Callable[[slice, slice], tuple[Tally, np.ndarray]]
    draws: list[slice]
    parts: list[slice]

    def cell(self, number: slice) -> tuple[Tally, np.ndarray]:
        """Take one part of the genes under one block of draws."""
        block, part = divmod(number.start, len(self.parts))
        return self.shuffle(self.draws[block], self.parts[part])

    def all_genes(self, draws: slice) -> Tally:
        tallies: list[Tally] = []
        for batch in slices(draws.stop, _MOST_DRAWS, draws.start):
            tallies = [records.combine(None, *tallies, merge([self.shuffle(batch, slice(0, self.parts[-1].stop))]))]
        return tallies[0]


def plan_shuffles(plan: Plan, scanner: Scanner, observed: Ref[Thresholds], permutations: int, seed: int) -> Ref[Tally]:
    genes, tasks = len(scanner.chromosome), 2 * plan.sizes.slots
    parts = slices(genes, max(plan.sizes.chunk_genes, -(-genes // _MOST_PARTS)))
    blocks = np.clip(-(-permutations // _MOST_DRAWS), -(-tasks // len(parts)), max(_MOST_RECEIPTS, tasks))
    draws = slices(permutations, -(-permutations // int(blocks)))
    work = _Shuffling(partial(scanner.shuffle, observed, seed), draws, parts)
    if draws[0].stop > _MOST_DRAWS:  # Then the draws alone give every worker enough tasks.
        return plan.stage("shuffle", "Testing", work.all_genes, draws, Tally)
    cells = slices(len(draws) * len(parts), len(parts))
    return plan.stage("shuffle", "Testing", work.cell, cells, Tally, Split(1, merge))
