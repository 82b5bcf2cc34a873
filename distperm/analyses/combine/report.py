"""The report of `combine`."""

from collections import defaultdict

import pandas as pd

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.combine.figures import agreement, forest_chart, forest_panels, forests, has_pooled_r, volcano
from distperm.analyses.combine.methods import describe_methods
from distperm.analyses.combine.views import hits_of, words_for
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.narration import counted
from distperm.report.content import Block, Column, Content, Excerpt, Table, View
from distperm.report.explorer import Report

_TOP, _MOST_VIEWS, _MOST_ROWS = 10, 2_000, 100_000
_SIDES = {"greater": "higher", "less": "lower"}


def _columns(result: Result) -> tuple[dict[str, Column], dict[str, Column], dict[str, Column]]:
    """Word the tables of genes, of genes in each cohort, and of cohorts."""
    words = {name: words_for(result, name) for name in result.layers}
    test = {result.layer: Column(result.layer.capitalize(), words=words)} if len(words) > 1 else {}
    gene = {"symbol": Column("Gene", link="gene"), "gene": Column("Id", link="gene")}
    if "symbol" not in result.genes or gene_names(result.genes).equals(result.genes["gene"]):
        gene = {"gene": gene["symbol"]}
    interval = {
        "r_low": Column("r from", "The lower end of the 95% interval of r."),
        "r_high": Column("r to", "Its upper end."),
    }
    direction = Column("Expression", "The direction that was tested, or the better of the two.", words=_SIDES)
    genes = {
        "rank": Column("Rank"),
        **gene,
        **test,
        "direction": direction,
        "log10_p": Column("p", "The chance of so much evidence, if no cohort has an effect.", "log10_p"),
        "log10_q": Column("q", "The share of false hits to expect, if the list is cut here.", "log10_p"),
        "n_cohorts": Column("Tested in", "The number of cohorts that could test the gene."),
        "n_significant": Column("Hit in", f"Those in which it has q < {HIT_Q} on its own, in this direction."),
    }
    if result.genes["n_opposite"].any():
        genes["n_opposite"] = Column("Opposite in", "Those in which it is a hit in the other direction.")
    if has_pooled_r(result.genes):
        genes |= {"r": Column("r", "The cohorts' correlations, pooled: from −1 to 1."), **interval}
        genes["p_heterogeneity"] = Column("Heterogeneity p", "It is small if the cohorts' correlations differ.", "p")
    genes |= {
        "score": Column("z", "The combined evidence, in standard deviations."),
        "chromosome": Column("Chromosome"),
    }
    by_cohort = {
        **gene,
        "cohort": Column("Cohort"),
        **test,
        "n_samples": Column("Samples"),
        "score": Column("Score", "The cohort's own statistic. For a single cause it is the correlation r."),
        **interval,
        "direction": direction,
        "log10_p": Column("p", "In this cohort alone.", "log10_p"),
        "q_value": Column("q", "In this cohort alone.", "p"),
        "z": Column("z", "Its evidence, as it entered the sum."),
        "weight": Column("Weight", "How much its z counts. A gene's squared weights add up to 1."),
    }
    if (result.tables["by_cohort"]["n_probes"] > 1).any():
        by_cohort["n_probes"] = Column("Probes", "The rows that stand for the gene in this cohort.")
    cohorts = {
        "cohort": Column("Cohort"),
        **test,
        "n_samples": Column("Samples"),
        "n_tested": Column("Genes tested"),
        "n_shared": Column("Shared", "Those that another cohort tested too."),
        "n_hits": Column("Hits alone", f"Those with q < {HIT_Q} in this cohort."),
        "question": Column("Its question"),
    }
    return genes, by_cohort, cohorts


def _with_views(result: Result) -> pd.DataFrame:
    """Give the tested rows of the best hits, taking the statistics or causes in turns, and always the top genes."""
    tested = result.genes[result.genes["status"] == "ok"]
    best = tested[(tested["q_value"] < HIT_Q) | (tested["rank"] <= _TOP)].sort_values("rank", kind="stable")
    return tested[tested["row"].isin(best["row"].unique()[:_MOST_VIEWS])]


def _views(result: Result, genes: pd.DataFrame) -> dict[tuple[str, str], View]:
    panels = defaultdict(list)
    for name, panel in zip(gene_names(genes), forest_panels(result, genes), strict=True):
        panels[name].append(panel)
    return {("gene", name): View(name, [forest_chart("In each cohort", own)]) for name, own in panels.items()}


def _cautions(result: Result) -> list[str]:
    cautions = [
        "A small combined p says that some cohort has an effect, not that all do. A finding is replicated if it is "
        "a hit in two or more cohorts on their own. Any bias that the cohorts share adds up too."
    ]
    for name in result.layers:
        hits, words = hits_of(result, name), words_for(result, name)
        counts = {
            "could be tested in only one cohort": hits["n_cohorts"] == 1,
            "went significantly the other way in some cohort": hits["n_opposite"] > 0,
            "had correlations that differ between the cohorts (heterogeneity p < 0.05)": hits["p_heterogeneity"] < 0.05,
        }
        if parts := [f"{marked.sum():,} {what}" for what, marked in counts.items() if marked.any()]:
            cautions.append(f"Of the {counted(len(hits), 'hit')} for {words}, {', and '.join(parts)}.")
    if JOINT in result.layers:
        cautions.append(
            "The test of all causes together has no direction, so the cohorts may agree on it for different reasons."
        )
    return cautions


def _best_rows(rows: pd.DataFrame, layer: str) -> pd.DataFrame:
    return rows.groupby(layer, sort=False).head(_MOST_ROWS // rows[layer].nunique())


def _content(result: Result) -> Content:
    columns, own_columns, cohort_columns = _columns(result)
    tested, drawn = result.genes[result.genes["status"] == "ok"], _with_views(result)
    caption = (
        f"Every gene that some cohort tested. Click one for its results in each cohort. The best "
        f"{drawn['row'].nunique():,} also have a forest plot, and “distperm plot RESULT --gene ID "
        "--out gene.pdf” draws any other."
    )
    rows, own_rows = (_best_rows(each, result.layer) for each in (tested, result.tables["by_cohort"]))
    if "symbol" in rows:
        rows, own_rows = (each.assign(symbol=gene_names(each)) for each in (rows, own_rows))
    genes = Table("Combined", rows, columns, caption, "genes.tsv", len(tested))
    caption = "Each gene's result in each cohort that tested it."
    by_cohort = Table("By cohort", own_rows, own_columns, caption, "by_cohort.tsv", len(result.tables["by_cohort"]))
    cohorts = Table("Cohorts", result.tables["cohorts"], cohort_columns, file="cohorts.tsv")

    overview: list[Block] = []
    brief = rows.columns.difference(["direction", "r_low", "r_high", "score", "chromosome", result.layer])
    for name in result.layers:
        if len(top := rows[rows[result.layer] == name].head(_TOP)):
            overview += [Excerpt(f"The top genes for {words_for(result, name)}", genes, top[brief])]
            overview += [draw(result, statistic=name) for draw in (forests, agreement, volcano)]
    overview.append(Excerpt("The cohorts", cohorts, result.tables["cohorts"].drop(columns="question")))
    facts = {
        "cohorts": len(result.run["cohorts"]),
        "samples": result.run["counts"]["samples"],
        "genes tested": tested["row"].nunique(),
        "of them in two or more cohorts": tested.loc[tested["n_cohorts"] > 1, "row"].nunique(),
    }
    tabs: dict[str, list[Block]] = {"Overview": overview, "Genes": [genes], "Cohorts": [cohorts, by_cohort]}
    return Content(
        {name: f"{count:,}" for name, count in facts.items()}, _cautions(result), tabs, _views(result, drawn)
    )


REPORT = Report({"genes": forests, "agreement": agreement, "volcano": volcano}, _content, describe_methods)
