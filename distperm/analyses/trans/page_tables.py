"""The tables of the page of `trans`, which link hotspots to genes and patients."""

from dataclasses import replace

import numpy as np
import pandas as pd

from distperm.analyses.cis.terms import title_of
from distperm.analyses.trans.views import hotspot_names, locus_names
from distperm.comparison import page
from distperm.comparison.patients import PATIENT
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.report.content import Column, Table
from distperm.stats.trans.scan import NOMINAL_P

_MOST_ROWS = 100_000
REASONS = page.REASONS | {
    "too_few_samples": "missing in over half of the samples",
    "too_sparse": "at its minimum in over half of the samples",
    "unmatched": "no position, or no locus on another chromosome",
    "collinear": "determined by what is regressed out",
}
_HOTSPOT = Column("Hotspot", "Its number. Each is found after allowing for those before it.", link="hotspot")
_PLACE = Column("Place", "The hotspot's cytoband or chromosome, and the first gene at its peak.")
_R = Column("r", "The correlation of the gene's expression with that copy number. Below 0, more DNA means less RNA.")


def _with_loci(result: Result, rows: pd.DataFrame) -> pd.DataFrame:
    loci = result.tables["loci"]
    return rows.assign(place=rows["locus_row"].map(pd.Series(locus_names(loci), loci.index)))


def _with_places(result: Result, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(place=np.array(hotspot_names(result.tables["hotspots"]), object)[rows["hotspot"] - 1])


def genes(result: Result) -> Table:
    columns = {
        "place": Column("Best locus", "The stretch of another chromosome that it follows best, by its first gene."),
        "score": _R,
        "log10_p": Column("p", "How often chance alone would give the gene so good a locus anywhere.", "log10_p"),
        "q_value": Column("q", "The share of false hits to expect among genes with so strong an r.", "p"),
    }
    table = page.gene_table(result, columns, REASONS)
    return replace(table, rows=_with_loci(result, table.rows))


def pairs(result: Result) -> Table:
    every = result.tables["pairs"]
    hits = every[every["q_value"] < HIT_Q]
    columns = {
        **page.GENE,
        "chromosome": Column("Chr", "The gene's chromosome."),
        "place": Column("Locus", "The gene's best locus on one other chromosome, by its first gene."),
        "locus_chromosome": Column("Locus's chr", "The locus's chromosome."),
        "locus_start": Column("Locus's start", "Its first base. A neighbour may do nearly as well."),
        "score": _R,
        "q_value": Column("q", "The share of false hits to expect among pairs with so strong an r.", "p"),
    }
    caption = f"Each gene with every other chromosome that it follows at q < {HIT_Q}."
    rows = _with_loci(result, page.without_repeats(hits.head(_MOST_ROWS)))
    return Table("Pairs of a gene and a locus", rows, columns, caption, "pairs.tsv", len(hits))


def hotspots(result: Result) -> Table:
    columns = {
        "hotspot": _HOTSPOT,
        "place": _PLACE,
        "p_value": Column("p", "How often chance alone would give any locus so many targets.", "p"),
        "n_genes": Column("Targets", f"The genes on other chromosomes that follow it at p < {NOMINAL_P}."),
        "n_up": Column("Rising", "The targets whose expression rises with its copy number."),
        "top_targets": Column("Strongest targets", "Up to 8, by the size of r.", "list", "gene"),
        "genes": Column("Genes at its peak", "They mark a region, and need not be the ones that act.", "list", "gene"),
        "start": Column("Start", "The first base of those genes."),
        "end": Column("End", "Their last base."),
    }
    caption = "Loci whose copy number goes with more distant genes than chance allows. Click one to see it."
    return Table("Hotspots", _with_places(result, result.tables["hotspots"]), columns, caption, "hotspots.tsv")


def targets(result: Result) -> Table:
    every = result.tables["targets"]
    columns = {**page.GENE, "chromosome": page.CHROMOSOME, "hotspot": _HOTSPOT, "place": _PLACE, "score": _R}
    caption = "The genes that follow each hotspot, strongest first. About 1 in 1,000 genes is listed by chance."
    rows = _with_places(result, page.without_repeats(every.head(_MOST_ROWS)))
    return Table("Targets", rows, columns, caption, "targets.tsv", len(every))


def copy_numbers(result: Result, values: np.ndarray) -> Table:
    """List each patient's value at each hotspot, from a matrix of hotspots by patients."""
    order = np.argsort(-values, kind="stable")
    rows = pd.DataFrame(
        {
            "sample": np.array(result.samples, object)[order.ravel()],
            "hotspot": np.repeat(np.arange(len(values)) + 1, values.shape[1]),
            "value": np.take_along_axis(values, order, axis=1).ravel(),
        }
    )
    value = Column(title_of(result, "copy_number"), "The patient's, at the hotspot's peak.")
    columns = {"sample": PATIENT, "hotspot": _HOTSPOT, "place": _PLACE, "value": value}
    shown = _with_places(result, rows.head(_MOST_ROWS))
    return Table("Copy number at the hotspots", shown, columns, "Highest first.", total=len(rows))
