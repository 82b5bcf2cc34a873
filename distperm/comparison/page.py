"""The parts that the pages of all ranked tables of genes share."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache
from math import prod
from typing import Any, cast

import numpy as np
import pandas as pd

from distperm.comparison import charts
from distperm.comparison.patients import kept_suspects
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.chart import Chart
from distperm.report.content import Column, Excerpt, Table
from distperm.report.gene_plots import GenePanel, GenePlots
from distperm.report.paths import folder_remover

_MOST_TABLE_ROWS, _TOP = 100_000, 10
_MANY_UNTESTED = 0.2
_MOST_HELD_BYTES = 1 << 26
REASONS = {
    "ok": "tested",
    "too_few_samples": "too few samples in a group",
    "constant": "the same value in all samples",
    "filtered": "left out for low expression",
    "unmatched": "not in the explanatory matrix",
    "ambiguous_id": "a repeated id with differing values",
    "statistic_failed": "the function gave no score",
}
GENE = {
    "gene": Column("Gene", link="gene"),
    "symbol": Column("Symbol", link="gene"),
}
P_AND_Q = {
    "log10_p": Column("p", "How often chance alone would give so strong a result.", "log10_p"),
    "q_value": Column("q", "The share of false hits to expect in the list down to here.", "p"),
    "p_fwer": Column("Family-wise p", "The chance of even one false hit in the list down to here.", "p"),
}
DIRECTION = Column("Direction", "Whether its expression is higher or lower.", words=charts.SIDES)
RANK = Column("Rank", "By p, with 1 the best.")
CHROMOSOME = Column("Chr", "The chromosome.")


def in_memory(result: Result) -> Result:
    """Give a copy that holds its smaller arrays and its rankings, since a page takes rows from them many times."""
    held: Any = copy(result)
    held.genome, held.rows_of, held.ranked = result.genome, cache(result.rows_of), cache(held.ranked)
    held.arrays = {
        name: array[...] if prod(array.shape) * np.dtype(array.dtype).itemsize <= _MOST_HELD_BYTES else array
        for name, array in result.arrays.items()
    }
    return cast(Result, held)


def without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the symbols if they are the ids, and a statistic or cause that all rows share."""
    repeats = [name for name in ("statistic", "cause") if name in rows and rows[name].nunique() == 1]
    return rows.drop(
        columns=repeats + ["symbol"] * ("symbol" in rows and bool((gene_names(rows) == rows["gene"]).all()))
    )


def gene_table(result: Result, own: Mapping[str, Column], reasons: Mapping[str, str] = REASONS) -> Table:
    """List every gene. `own` has the columns between the gene's name and its chromosome."""
    genes = result.genes
    if len(genes) > _MOST_TABLE_ROWS:
        # The first ranking keeps every gene that fits, so that a search finds it.
        is_first = genes[result.layer] == result.layers[0]
        share = max(_MOST_TABLE_ROWS - is_first.sum(), _MOST_TABLE_ROWS // 10) // max(len(result.layers) - 1, 1)
        genes = genes[genes.groupby(result.layer).cumcount() < np.where(is_first, _MOST_TABLE_ROWS, share)]
    status = Column("Status", "Whether it was tested, or why not.", words=reasons)
    columns = {"rank": RANK, **GENE, **own, "chromosome": CHROMOSOME, "status": status}
    caption = "Click a heading to sort, or a gene to see its values."
    return Table("Genes", without_repeats(genes), columns, caption, "genes.tsv", len(result.genes))


def top_genes(result: Result, table: Table, layer: str | None = None, title: str = "The top genes") -> Excerpt:
    rows = table.rows.loc[table.rows.index.intersection(result.ranked(layer).index[:_TOP])]
    return Excerpt(title, table, rows.drop(columns=["status", result.layer], errors="ignore"))


def fates(result: Result, reasons: Mapping[str, str] = REASONS, headings: Mapping[str, str] | None = None) -> Table:
    """Count the genes that were tested, and those that were not by their reason."""
    counts = result.genes.groupby(["status", result.layer]).size().unstack(fill_value=0)[result.layers]
    counts = counts.loc[[status for status in reasons if status in counts.index]].reset_index()
    columns = {name: Column((headings or {}).get(name, f"Genes, by {name}")) for name in result.layers}
    return Table("What was tested", counts, {"status": Column("Status", words=reasons), **columns})


def facts(result: Result, layer: str | None = None) -> dict[str, str]:
    total, ranked = result.run["counts"]["genes"], result.ranked(layer)
    return {
        "samples": f"{result.run['counts']['samples']:,}",
        f"of {total:,} genes tested": f"{len(ranked):,}",
        f"hits (q < {HIT_Q})": f"{(ranked['q_value'] < HIT_Q).sum():,}",
    }


def cautions(result: Result, reasons: Mapping[str, str] = REASONS, layer: str | None = None) -> list[str]:
    """Say what was kept although it looked broken, what was left out, and where the test is not exact."""
    run, statuses = result.run, result.rows_of(layer)["status"]
    sentences = [f"Warning: {note}" for note in kept_suspects(result)]
    untested = statuses[statuses != "ok"].value_counts()
    if len(untested):
        share = untested.sum() / len(statuses)
        sentences.append(
            f"{untested.sum():,} genes ({share:.{0 if share > 0.01 else 1}%}) could not be tested, mostly for this "
            f"reason: {reasons[untested.index[0]]}."
            + " A gene's absence from the hits says nothing about these."
            * bool(share > _MANY_UNTESTED)
        )
    if left_out := run["counts"]["samples_left_out"]:
        counts = ", ".join(f"{len(ids):,} {reason}" for reason, ids in left_out.items())
        sentences.append(folder_remover(run)(f"Samples left out: {counts}."))
    if run["options"]["covariates"]:
        sentences.append(f"The allowance for {', '.join(run['options']['covariates'])} is approximate.")
    return sentences


def expression_title(result: Result) -> str:
    steps = result.run["options"]["preprocess"]
    return "Expression (log2)" if any(step.startswith("log2") for step in steps) else "Expression"


def rows_reader(result: Result, name: str, layer: int | None = None) -> Callable[[np.ndarray], np.ndarray]:
    """Give a function that reads rows of a matrix, in any order."""

    def read(rows: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(rows, return_inverse=True)
        return np.asarray(result.array(name)[distinct if layer is None else (layer, distinct)])[places]

    return read


def gene_plots(result: Result, panels: Sequence[GenePanel], caption: str) -> GenePlots:
    """Order the genes by their best rank in any statistic or cause."""
    genes = result.genes.sort_values("rank", kind="stable").drop_duplicates("row")
    genes = genes[["row", "gene"]].assign(name=gene_names(genes))
    return GenePlots(
        genes, result.samples, rows_reader(result, "expression"), expression_title(result), panels, caption
    )


def verdicts_of(result: Result, layer: str | None) -> Callable[[np.ndarray], list[str]]:
    """Give a function that words the tests of some genes."""
    tests = result.rows_of(layer).set_index("row")
    return lambda rows: charts.verdicts(tests.loc[rows])


def genes_chart(result: Result, plots: GenePlots, genes: Sequence[str] | None, layer: str | None) -> Chart:
    if (chosen := charts.chosen_genes(result, genes, layer)).empty:
        raise InputError("There is no gene to draw. Name some.")
    return plots.chart(chosen["row"].tolist(), "The values behind the top genes")


def p_value_checks(result: Result) -> list[Chart]:
    each = [charts.p_values(result, name) for name in result.statistics]
    return each + ([charts.agreement(result)] if len(each) > 1 else [])
