"""The stages that find focal peaks of gain and loss."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.cis.peak_tables import Listed, Peaks
from distperm.comparison.regions import HIT_Q
from distperm.data.genome import LEFT_OUT_CHROMOSOMES, Genome
from distperm.data.lazy import LazyMatrix, Rows
from distperm.data.passes import by_samples, tile
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined, Summed
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices
from distperm.stats.peaks.events import Loci, misplaced, sample_runs
from distperm.stats.peaks.recurrence import BRIDGED, Runs, background, peel, rotated_maxima
from distperm.stats.peaks.scores import focal_scores

KINDS = "gain", "loss"
LISTED_P = 0.25
ROTATIONS, _FIRST_ROTATIONS = 2_000, 200


class _Strip(NamedTuple):
    medians: Joined
    n_runs: Joined
    runs: Joined
    lone: Summed


class _Maxima(NamedTuple):
    maxima: Joined
    """(rotation, kind); -1 where the rotation was not needed."""


class _Piles(NamedTuple):
    runs: tuple[Runs, ...]
    piles: np.ndarray
    """(kind, locus)"""
    n_samples: int


class _Listing(NamedTuple):
    listed: list[Listed]
    piles: np.ndarray
    thresholds: np.ndarray
    """The pile of each kind past which p < 0.05."""
    n_samples: int


def _find_runs(loci: Loci, strip: np.ndarray) -> _Strip:
    lone = np.zeros((loci.arms[-1], 2), np.int32)
    medians, runs = zip(*(sample_runs(values, loci, lone) for values in strip), strict=True)
    return _Strip(np.array(medians), np.array(list(map(len, runs))), np.concatenate(runs), lone)


def _arm_medians(found: _Strip) -> np.ndarray:
    """Give (arm, sample), with a last row of NaN for the genes on no arm."""
    return np.vstack([found.medians.T, np.full(len(found.medians), np.nan)])


def _pile_up(found: _Strip) -> _Piles:
    measured = max(int((~np.isnan(found.medians)).any(axis=1).sum()), 1)
    sample = np.repeat(np.arange(len(found.n_runs), dtype=np.int32), found.n_runs)
    start, stop, height = found.runs.T
    is_kept = ~misplaced(found.lone, measured)[start] | (stop - start > BRIDGED + 1)
    runs = tuple(Runs(sample, start, stop, np.abs(height)).take(is_kept & (sign * height > 0)) for sign in (1, -1))
    return _Piles(runs, np.array([kind.pile(len(found.lone)) for kind in runs]), measured)


def _rotate(piled: Ref[_Piles], earlier: Ref[_Maxima] | None, seed: int, draws: slice) -> _Maxima:
    """Rotate each kind, unless the first rotations put its highest pile at twice the p-value that is listed."""
    (runs, piles, _), maxima = piled.get(), np.full((draws.stop - draws.start, len(KINDS)), -1)
    for kind, pile in enumerate(piles):
        if earlier is None or (earlier.get().maxima[:, kind] >= pile.max()).mean() < LISTED_P:
            maxima[:, kind] = rotated_maxima(runs[kind], len(pile), seed, draws.start, len(maxima))
    return _Maxima(maxima)


def _list_peaks(piled: _Piles, arms: np.ndarray, *rotations: _Maxima) -> _Listing:
    listed, thresholds = [], []
    drawn = np.vstack([part.maxima for part in rotations]).T
    for kind, runs, pile, maxima in zip(KINDS, piled.runs, piled.piles, drawn, strict=True):
        maxima = np.sort(maxima[maxima >= 0])[::-1]
        # By the number of rotations that reach a pile. Doubled, since gains and losses are both searched.
        p_values = len(KINDS) * (np.arange(len(maxima) + 1) + 1) / (len(maxima) + 1)
        thresholds.append(maxima[(p_values < HIT_Q).sum() - 1])
        for peak in peel(runs, arms, maxima[(p_values <= LISTED_P).sum() - 1]):
            reached = (maxima >= peak.pile.max() - background(pile, arms, peak.start + int(peak.pile.argmax()))).sum()
            listed += [Listed(p_values[reached], kind, peak)] if p_values[reached] <= LISTED_P else []
    listed.sort(key=lambda entry: (entry.p_value, -entry.peak.pile.max()))
    return _Listing(listed, piled.piles, np.array(thresholds), piled.n_samples)


@dataclass(frozen=True, eq=False)
class Focal:
    """The planned search for peaks."""

    arm: np.ndarray
    """Each gene's, or -1."""
    medians: Ref[np.ndarray]
    listing: Ref[_Listing]
    genome: Genome
    locus: np.ndarray

    def scores(self, rows: Rows, copy_number: np.ndarray, normal_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give `focal_gain` and `focal_loss`, as means over the samples that have both values. Only a task can."""
        gain, loss = focal_scores(copy_number, normal_scores, self.medians.get(), self.arm[rows])
        return gain, loss

    def peaks(self, plan: Plan) -> Peaks:
        """Give what was found. It comes with the plan's first graph."""
        return Peaks(self.genome, self.locus, *plan.compute(self.listing))


def _loci(genes: pd.DataFrame) -> Loci:
    firsts = np.flatnonzero(~genes.duplicated())
    arms = np.flatnonzero(~genes["arm"].iloc[firsts].duplicated())
    is_whole = (genes["arm"] == genes["chromosome"]).to_numpy()[firsts[arms]]
    rows = np.array(genes.index, np.uint32)
    return Loci(rows, np.append(firsts, len(rows)).astype(np.uint32), np.append(arms, len(firsts)), is_whole)


def _baseline_note(build: str | None) -> str:
    if build:
        return f"Focal changes are measured against each chromosome arm, on {build}."
    return "Focal changes are measured against whole chromosomes, since the genes are not clearly on hg19 or hg38."


def plan_peaks(plan: Plan, genes: pd.DataFrame, copy_number: LazyMatrix, build: str | None, seed: int) -> Focal | None:
    """Add the stages, if any gene has a position. `copy_number` has floored log2 ratios or GISTIC's calls."""
    genome = Genome.of(genes, build)
    if genome is None or (searched := genome.genes[~genome.genes["chromosome"].isin(LEFT_OUT_CHROMOSOMES)]).empty:
        return None
    loci = _loci(searched)
    locus = np.full(len(genes), -1)
    locus[loci.rows] = np.repeat(np.arange(loci.arms[-1]), np.diff(loci.firsts))

    found = by_samples(plan, "events", tile(plan, copy_number), partial(_find_runs, loci), _Strip)
    piled, label = plan.derive(_pile_up, found), "Finding peaks"
    first = plan.stage("rotate", label, partial(_rotate, piled, None, seed), slices(_FIRST_ROTATIONS, 50), _Maxima)
    draws = slices(ROTATIONS, _FIRST_ROTATIONS, _FIRST_ROTATIONS)
    rest = plan.stage("rotate", label, partial(_rotate, piled, first, seed), draws, _Maxima)
    listing = plan.derive(_list_peaks, piled, loci.arms, first, rest)
    plan.note(_baseline_note(genome.build), listing)
    return Focal(
        np.searchsorted(loci.arms, locus, "right") - 1, plan.derive(_arm_medians, found), listing, genome, locus
    )
