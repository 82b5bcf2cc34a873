"""The tasks that scan genes against all loci: as they are paired, and under shuffles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from distperm.analyses.trans.loci import Measured
from distperm.comparison.table import Status
from distperm.data.lazy import Block, LazyMatrix
from distperm.runtime import records
from distperm.runtime.records import Joined, Summed
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices
from distperm.stats.correlation.catalog import Transform
from distperm.stats.correlation.scores import scores_of
from distperm.stats.trans.loci import Loci
from distperm.stats.trans.residuals import NEGLIGIBLE, Model
from distperm.stats.trans.scan import Scanned, nominal_cut, scan
from distperm.stats.trans.walk import Genes

TIE = 1e-12
"""A shuffled |r| this close below an observed one counts as extreme."""
_CELLS, _DRAWS = 1 << 22, 32
"""The values that are read, and the shuffles that are scanned, at a time."""


class Prepared(NamedTuple):
    loci: Loci
    model: Model
    chromosome: np.ndarray


def prepare(measured: Measured, model: Model, with_instability: bool) -> Prepared:
    model = model.given(measured.atlas.instability[None]) if with_instability else model
    return Prepared(Loci.of(measured.values, measured.atlas.chromosome, model), model, measured.atlas.chromosome)


class Observed(NamedTuple):
    """Up to `best_locus` there is a row per gene."""

    status: Joined
    n_samples: Joined
    best: Joined
    best_locus: Joined
    counts: Summed
    squares: Summed
    pair_score: Joined
    pair_gene: Joined
    pair_locus: Joined
    n_infinite: Summed


class Peeled(NamedTuple):
    """A peak's targets, and the scan that is left once it is regressed out."""

    target: Joined
    score: Joined
    counts: Summed
    squares: Summed


class Thresholds(NamedTuple):
    """The observed |r| that shuffles are compared with."""

    own: np.ndarray
    genes: np.ndarray
    """Ascending, as are the pairs'."""
    pairs: np.ndarray

    @classmethod
    def of(cls, observed: Observed) -> "Thresholds":
        own = np.abs(observed.best) - TIE
        return cls(own, np.sort(own[observed.status == Status.OK]), np.sort(np.abs(observed.pair_score) - TIE))


class Tally(NamedTuple):
    """What some shuffles gave. Its size does not depend on how many they were."""

    hits: Summed
    """For each gene, the shuffles that reached its own score."""
    genes: Summed
    """The shuffled genes that reached exactly the lowest 0, 1, 2... thresholds."""
    pairs: Summed
    maxima: Summed
    """The shuffles whose largest count at a locus was 0, 1, 2..."""


def _tally(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return np.diff(np.searchsorted(np.sort(scores, axis=None), thresholds), prepend=0, append=scores.size)


def merge(parts: Sequence[tuple[Tally, np.ndarray]]) -> Tally:
    """Join the parts that cover all genes under the same shuffles. Only then is a locus's count known."""
    tally: Tally = records.combine(None, *(tally for tally, _ in parts))
    largest = np.max(sum(counts for _, counts in parts), axis=1)
    return tally._replace(maxima=np.bincount(largest, minlength=len(tally.hits) + 1))


@dataclass(frozen=True)
class Scanner:
    expression: LazyMatrix
    transform: Transform
    chromosome: np.ndarray
    """Each gene's, as `CopyNumber` numbers them."""
    is_ambiguous: np.ndarray
    prepared: Ref[Prepared]
    own_locus: Ref[np.ndarray] | None
    """Set if a gene's own copy number is regressed out."""

    def cut(self, model: Model) -> float:
        return nominal_cut(model.freedom - 1 - (self.own_locus is not None))

    def _status(self, block: Block, rows: slice) -> np.ndarray:
        values, ends = block.values, self.prepared.get().chromosome[[0, -1], None]
        present = np.count_nonzero(~np.isnan(values), axis=1)
        at_least = np.count_nonzero(values == np.fmin.reduce(values, axis=1, keepdims=True), axis=1)
        reasons = {
            Status.AMBIGUOUS_ID: self.is_ambiguous[rows],
            Status.UNMATCHED: (self.chromosome[rows] == -2) | (self.chromosome[rows] == ends).all(axis=0),
            Status.FILTERED: block.facts["filtered"],
            Status.TOO_FEW_SAMPLES: 2 * present < values.shape[1],
            Status.CONSTANT: block.facts["constant"] | (at_least == present),
            Status.TOO_SPARSE: 2 * at_least > present,
        }
        return np.select(list(reasons.values()), list(reasons), Status.OK).astype(np.int8)

    def _genes(self, block: Block, rows: slice, model: Model) -> tuple[np.ndarray, np.ndarray, Genes]:
        """Give each gene's status; and the rows and residuals of those to test, by chromosome."""
        status = self._status(block, rows)
        tested = np.flatnonzero(status == Status.OK)
        tested = tested[np.argsort(self.chromosome[rows][tested], kind="stable")]
        units, own = scores_of(block.values[tested], self.transform), np.empty((0, block.values.shape[1]))
        gappy = np.flatnonzero(np.isnan(units).any(axis=1))
        middle = np.nanmean(units[gappy], axis=1, keepdims=True) if self.transform == "values" else 0.0
        units[gappy] = np.where(np.isnan(units[gappy]), middle, units[gappy])
        if self.own_locus is not None:
            loci = self.own_locus.get()[rows][tested]
            own = self.prepared.get().loci.units[loci] * (loci >= 0)[:, None]
            model.residualise(own)
        varies = model.residualise(units, own) > 0
        status[tested[~varies]] = Status.COLLINEAR
        if not varies.all():
            tested, units, own = tested[varies], units[varies], own[varies[: len(own)]]
        return status, rows.start + tested, Genes(units, own, self.chromosome[rows][tested])

    def _scan(self, genes: Genes, given: Model, shuffles: np.ndarray | None = None) -> Scanned:
        loci, model, _ = self.prepared.get()
        partners = np.arange(len(model.strata))[None] if shuffles is None else shuffles
        return scan(loci, model, given, genes, partners, self.cut(given), squares=shuffles is None)

    def observe(self, outputs: Mapping[str, Any], rows: slice) -> Observed:
        block, model = self.expression.read(rows), self.prepared.get().model
        if "expression" in outputs:
            outputs["expression"][rows] = block.values
        status, tested, genes = self._genes(block, rows, model)
        with threadpool_limits(1):  # Dask's threads already fill the cores.
            found = self._scan(genes, model)
        best, locus = np.full(len(status), np.nan), np.full(len(status), -1)
        best[tested - rows.start], locus[tested - rows.start] = found.best[0], found.best_locus[0]
        status[(status == Status.OK) & (locus < 0)] = Status.COLLINEAR
        pairs = found.pair_score, tested[found.pair_gene], found.pair_locus
        present, infinite = np.count_nonzero(~np.isnan(block.values), axis=1), block.facts["infinite"].sum()
        return Observed(status, present, best, locus, found.counts[0], found.squares, *pairs, infinite)

    def peel(self, peaks: list[int], rows: slice) -> Peeled:
        """List the last peak's targets given the others, and scan again given them all."""
        (loci, model, chromosome), block = self.prepared.get(), self.expression.read(rows)
        before, after = model.given(loci.units[peaks[:-1]]), model.given(loci.units[peaks])
        _, tested, genes = self._genes(block, rows, before)
        left = 1 - np.square((genes.own * after.basis[-1]).sum(axis=1)) if len(genes.own) else 1.0
        score = (genes.units * after.basis[-1]).sum(axis=1) / np.sqrt(np.where(left > NEGLIGIBLE, left, np.inf))
        is_target = (np.abs(score) >= self.cut(before)) & (genes.chromosome != chromosome[peaks[-1]])
        with threadpool_limits(1):
            found = self._scan(self._genes(block, rows, after)[2], after)
        return Peeled(tested[is_target], score[is_target], found.counts[0], found.squares)

    def shuffle(self, observed: Ref[Thresholds], seed: int, draws: slice, part: slice) -> tuple[Tally, np.ndarray]:
        """Tally some genes under some shuffles, and give their count at each locus in each shuffle."""
        (loci, model, _), limits = self.prepared.get(), observed.get()
        shuffles, hits = model.shuffles(seed, draws), np.zeros(len(limits.own), int)
        counts = np.zeros((len(shuffles), len(loci.units)), np.int32)
        gene_tally, pair_tally = np.zeros(len(limits.genes) + 1, int), np.zeros(len(limits.pairs) + 1, int)
        with threadpool_limits(1):
            for rows in slices(part.stop, max(_CELLS // len(model.strata), 1), part.start):
                _, tested, genes = self._genes(self.expression.read(rows), rows, model)
                found = []
                for batch in slices(len(shuffles), _DRAWS):
                    scanned = self._scan(genes, model, shuffles[batch])
                    counts[batch] += scanned.counts
                    found.append((np.abs(scanned.best), np.abs(scanned.pair_score)))
                best, pairs = map(np.concatenate, zip(*found, strict=True))
                hits[tested] = np.count_nonzero(best >= limits.own[tested], axis=0)
                gene_tally += _tally(best, limits.genes)
                pair_tally += _tally(pairs, limits.pairs)
        return Tally(hits, gene_tally, pair_tally, np.zeros(0, int)), counts
