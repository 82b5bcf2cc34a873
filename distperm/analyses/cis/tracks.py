"""What the figures along the genome show, as plain tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.comparison.regions import gene_names
from distperm.data.genome import Genome, Region, centromeres
from distperm.errors import InputError, examples
from distperm.runs.gene_rows import find_rows
from distperm.runs.result import BaseResult

_FLANK_GENES, _MOST_SAMPLES = 15, 40
_CHANGED = 0.3


class GenomeTracks(NamedTuple):
    """`x` counts bases along the chromosomes, laid end to end."""

    chromosomes: pd.DataFrame
    """`x`, `length` and `centromere` (an x), by name."""
    amplitudes: pd.DataFrame
    """`x`, `gain` and `loss` of each gene that was searched."""
    peaks: pd.DataFrame
    """The table of peaks, with the `x` and `height` of the highest gene of each."""
    thresholds: np.ndarray
    """The least amplitudes of gain and of loss that can have p < 0.05."""


class LocusTracks(NamedTuple):
    title: str
    window: Region
    focus: Region
    """The peak, gene or region that was asked for."""
    bands: pd.DataFrame
    genes: pd.DataFrame
    """The window's rows of the table of genes, in genome order, with `name` and `in_focus`."""
    segments: pd.DataFrame
    """`sample`, `start`, `end` and `value`, with the strongest sample first. A break lies midway between two genes."""
    samples: list[str]
    n_changed: int
    """How many carriers, or samples with a change, there are to show."""


def _placed(result: BaseResult) -> tuple[pd.DataFrame, Genome]:
    """Give the genes' rows for copy number, indexed by `row`, and their genome."""
    if "peaks" not in result.tables:
        raise InputError("This figure needs copy number and the genes' positions. Run `cis` with both.")
    genes = result.tables["genes"]
    genes = genes[genes["cause"] == "copy_number"].sort_values("row").reset_index(drop=True)
    genome = Genome.of(genes, result.run["build"])
    assert genome is not None
    return genes, genome


def place_name(peak: pd.Series) -> str:
    """Give a peak's band or, on an unknown build, its chromosome and megabase."""
    return str(peak["band"] or f"chr{peak['chromosome']}:{peak['start'] / 1e6:.0f} Mb")


def genome_tracks(result: BaseResult) -> GenomeTracks:
    _, genome = _placed(result)
    amplitudes = pd.DataFrame(result.array("focal_amplitude")[:], columns=["gain", "loss"])
    genes = genome.genes.join(amplitudes).dropna(subset="gain")
    lengths = genome.lengths[genes["chromosome"].unique()]
    offsets = lengths.cumsum() - lengths
    genes["x"] = genes["start"] + genes["chromosome"].map(offsets)
    middles = offsets + pd.Series(centromeres(genome.build), dtype=float).reindex(offsets.index)

    peaks, summits = result.tables["peaks"].fillna({"band": "", "candidates": ""}), []
    for kind, *region in peaks[["kind", *Region._fields]].itertuples(index=False):
        own = genes.loc[genome.within(Region(*region)).index]
        summits.append(own[["x", kind]].to_numpy(float)[own[kind].argmax()])
    x, height = np.reshape(summits, (-1, 2)).T
    return GenomeTracks(
        pd.DataFrame({"x": offsets, "length": lengths, "centromere": middles}),
        genes[["x", "gain", "loss"]],
        peaks.assign(x=x, height=height),
        result.array("focal_threshold")[:],
    )


def locus_tracks(result: BaseResult, where: int | str | None = None, samples: Sequence[str] = ()) -> LocusTracks:
    """Take a peak by its number, a gene, or a region; by default the first peak.

    The samples are those named; else the carriers of the peak, or of the gene's peak; else those farthest from 0.
    """
    table, genome = _placed(result)
    title, focus, window, peak = _find(result, table, genome, where)
    placed = genome.within(window)
    if placed.empty:
        raise InputError(f"No gene of this result lies in {title}. Name a wider region.")
    genes = table.loc[placed.index].assign(start=placed["start"], end=placed["end"])
    genes = genes.assign(name=gene_names(genes), in_focus=genes.index.isin(genome.within(focus).index))
    ids, rows = pd.Index(result.array("sample")[:].tolist()), np.sort(genes.index)
    values = pd.DataFrame(result.array("copy_number")[rows], rows, ids).loc[genes.index]

    if len(samples):
        changed = list(dict.fromkeys(np.atleast_1d(samples).tolist()))
        if unknown := [sample for sample in changed if sample not in ids]:
            raise InputError(f"This result has no sample {examples(unknown)}. It has {examples(ids)}.")
    elif peak is None:
        extremes = values[genes["in_focus"]].abs().max().sort_values(ascending=False, kind="stable")
        changed = extremes.index[extremes > _CHANGED].tolist()
    else:
        changed = result.tables["carriers"].query(f"peak == {peak}")["sample"].tolist()
    shown = changed if len(samples) else changed[:_MOST_SAMPLES]
    segments = _segments(values[shown], genes, window)
    return LocusTracks(title, window, focus, genome.bands(window), genes, segments, shown, len(changed))


def _find(
    result: BaseResult, genes: pd.DataFrame, genome: Genome, where: int | str | None
) -> tuple[str, Region, Region, int | None]:
    """Give the title, the focus, the window and any peak's number."""
    if not isinstance(where, str):
        peaks, number = result.tables["peaks"].fillna({"band": ""}).set_index("peak"), 1 if where is None else where
        if number not in peaks.index:
            raise InputError(f"This result has no peak {number}: it has {len(peaks)}. Name a gene or a region.")
        peak = peaks.iloc[number - 1]
        focus = Region(peak["chromosome"], int(peak["start"]), int(peak["end"]))
        title = f"Peak {number}: {peak['kind']} of {place_name(peak)}, p = {peak['p_value']:.2g}"
        return title, focus, _with_flanks(genome, focus), number
    is_named = genes[genes.columns.intersection(["gene", "symbol"])].eq(where).any(axis=None)
    if not is_named and genome.could_be_region(where):
        region = genome.region(where)
        return where, region, region, None
    placed = genome.genes[genome.genes.index.isin(find_rows(genes, where))]
    if placed.empty:
        raise InputError(f"{where!r} has no position in this result. Name a neighbour, or a region.")
    focus = Region(*placed[list(Region._fields)].iloc[0])
    own = genes["peak"][placed.index[0]]
    title = f"{where} {genome.band(focus)}".strip()
    return title, focus, _with_flanks(genome, focus), None if pd.isna(own) else int(own)


def _with_flanks(genome: Genome, focus: Region) -> Region:
    """Add some genes on each side, and at least half the focus's length."""
    genes, half = genome.genes[genome.genes["chromosome"] == focus.chromosome], (focus.end - focus.start) // 2
    before = genes["start"][genes["start"] < focus.start].tail(_FLANK_GENES)
    after = genes["end"][genes["start"] > focus.end].head(_FLANK_GENES)
    start, end = min([focus.start - half, *before]), max([focus.end + half, *after])
    return Region(focus.chromosome, max(start, genes["start"].min()), min(end, genes["end"].max()))


def _segments(values: pd.DataFrame, genes: pd.DataFrame, window: Region) -> pd.DataFrame:
    starts, reached = genes["start"].to_numpy(), genes["end"].cummax().to_numpy()
    breaks = (np.minimum(reached[:-1], starts[1:]) + starts[1:]) // 2
    edges = np.clip(np.r_[window.start, breaks, window.end], window.start, window.end)
    records = []
    for sample, levels in zip(values, values.to_numpy().T, strict=True):
        firsts = np.flatnonzero(np.r_[True, levels[1:] != levels[:-1]])
        for first, stop in zip(firsts, [*firsts[1:], len(levels)], strict=True):
            records.append((sample, edges[first], edges[stop], levels[first]))
    return pd.DataFrame(records, columns=["sample", "start", "end", "value"]).dropna()
