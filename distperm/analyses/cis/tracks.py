"""What the figure of a locus shows, as plain tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.cis.peak_views import peaks_of, place_names
from distperm.analyses.cis.terms import CHANGED
from distperm.comparison.regions import gene_names
from distperm.comparison.result import Result
from distperm.data.genome import Genome, Region
from distperm.errors import InputError, examples
from distperm.runs.gene_rows import find_rows

_FLANK_GENES, _MOST_SAMPLES = 15, 40
_COLUMNS = (
    "row gene symbol chromosome start status score log10_p method q_value focal_gain focal_loss peak peak_rank"
).split()


class Place(NamedTuple):
    title: str
    focus: Region
    """The peak, gene or region that was asked for."""
    window: Region
    peak: int | None


class LocusTracks(NamedTuple):
    place: Place
    bands: pd.DataFrame
    genes: pd.DataFrame
    """The window's tests of copy number, in genome order, with `name` and `in_focus`."""
    segments: pd.DataFrame
    """`lane` (in `samples`), `start`, `end` and `value`. A break lies midway between two genes."""
    samples: list[str]
    """The strongest first."""
    n_changed: int
    """How many carriers, or samples with a change, there are to show."""


@dataclass(frozen=True)
class Loci:
    """A result with copy number and positions, from which the tracks of any place are cut."""

    result: Result
    genome: Genome
    tests: pd.DataFrame
    """Of copy number, indexed by `row`."""

    @classmethod
    def of(cls, result: Result) -> "Loci":
        peaks_of(result)
        assert result.genome
        tests = result.rows_of("copy_number")
        tests = tests[tests.columns.intersection(_COLUMNS)].sort_values("row").reset_index(drop=True)
        return cls(result, result.genome, tests.assign(name=gene_names(tests)))

    def find(self, where: int | str | None) -> Place:
        """Take a peak by its number, a gene, or a region; by default the first peak."""
        if not isinstance(where, str):
            return self._peak(1 if where is None else where)
        tests, genome = self.tests, self.genome
        is_named = tests[tests.columns.intersection(["gene", "symbol"])].eq(where).any(axis=None)
        if not is_named and genome.could_be_region(where):
            region = genome.region(where)
            return Place(where, region, region, None)
        placed = genome.genes[genome.genes.index.isin(find_rows(tests, where))]
        if placed.empty:
            raise InputError(f"{where!r} has no position in this result. Name a neighbour, or a region.")
        focus, peak = Region(*placed[list(Region._fields)].iloc[0]), tests["peak"][placed.index[0]]
        title = f"{where} {genome.band(focus)}".strip()
        return Place(title, focus, self._with_flanks(focus), None if pd.isna(peak) else int(peak))

    def _peak(self, number: int) -> Place:
        peaks = self.result.tables["peaks"]
        if not 1 <= number <= len(peaks):
            raise InputError(f"This result has no peak {number}: it has {len(peaks)}. Name a gene or a region.")
        peak, (name,) = peaks.iloc[number - 1], place_names(peaks.iloc[[number - 1]])
        focus = Region(peak["chromosome"], int(peak["start"]), int(peak["end"]))
        title = f"Peak {number}: {peak['kind']} of {name}, p = {peak['p_value']:.2g}"
        return Place(title, focus, self._with_flanks(focus), number)

    def _with_flanks(self, focus: Region) -> Region:
        """Add some genes on each side, and at least half the focus's length."""
        genes, half = self.genome.genes, (focus.end - focus.start) // 2
        starts, ends = genes.loc[genes["chromosome"] == focus.chromosome, ["start", "end"]].to_numpy().T
        start = starts[starts < focus.start][-_FLANK_GENES:].min(initial=focus.start - half)
        end = ends[starts > focus.end][:_FLANK_GENES].max(initial=focus.end + half)
        return Region(focus.chromosome, int(max(start, starts.min())), int(min(end, ends.max())))

    def tracks(self, places: Sequence[Place], samples: Sequence[str] = ()) -> list[LocusTracks]:
        """Cut out some places, with one reading of the copy number.

        The samples are those named; else the carriers of the peak, or of the gene's peak; else those farthest from 0.
        """
        windows, ids = [self.genome.within(place.window) for place in places], pd.Index(self.result.samples)
        if empty := [place.title for place, genes in zip(places, windows, strict=True) if genes.empty]:
            raise InputError(f"No gene of this result lies in {empty[0]}. Name a wider region.")
        named = list(dict.fromkeys(np.atleast_1d(samples).tolist()))
        if unknown := [sample for sample in named if sample not in ids]:
            raise InputError(f"This result has no sample {examples(unknown)}. It has {examples(ids)}.")
        if not places:
            return []
        rows = np.unique(np.concatenate([genes.index for genes in windows]))
        values = pd.DataFrame(self.result.array("copy_number")[rows], rows, ids)
        each = zip(places, windows, strict=True)
        return [self._cut(place, genes, values.loc[genes.index], named) for place, genes in each]

    def _cut(self, place: Place, placed: pd.DataFrame, values: pd.DataFrame, named: list[str]) -> LocusTracks:
        in_focus = (placed["end"] >= place.focus.start) & (placed["start"] <= place.focus.end)
        genes = self.tests.loc[placed.index].assign(start=placed["start"], end=placed["end"], in_focus=in_focus)
        if named:
            changed = named
        elif place.peak is None:
            extremes = values[in_focus].abs().max().sort_values(ascending=False, kind="stable")
            changed = extremes.index[extremes > CHANGED].tolist()
        else:
            carriers = self.result.tables["carriers"]
            changed = carriers["sample"][carriers["peak"] == place.peak].tolist()
        shown = named or changed[:_MOST_SAMPLES]
        segments = _segments(values[shown].to_numpy().T, placed, place.window)
        return LocusTracks(place, self.genome.bands(place.window), genes, segments, shown, len(changed))


def _segments(values: np.ndarray, genes: pd.DataFrame, window: Region) -> pd.DataFrame:
    starts, reached = genes["start"].to_numpy(), genes["end"].cummax().to_numpy()
    breaks = (np.minimum(reached[:-1], starts[1:]) + starts[1:]) // 2
    edges = np.clip(np.r_[window.start, breaks, window.end], window.start, window.end)
    lane, first = np.nonzero(np.diff(values, prepend=np.nan) != 0)
    stop = np.nonzero(np.diff(values, append=np.nan) != 0)[1] + 1
    segments = {"lane": lane, "start": edges[first], "end": edges[stop], "value": values[lane, first]}
    return pd.DataFrame(segments).dropna()
