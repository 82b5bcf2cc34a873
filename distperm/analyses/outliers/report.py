"""The report of `outliers`."""

import shlex
from collections.abc import Callable

import numpy as np

from distperm.analyses.outliers import charts as own_charts
from distperm.analyses.outliers.charts import group_names, has_controls
from distperm.analyses.outliers.methods import methods
from distperm.analyses.outliers.options import FEWEST_CASES
from distperm.comparison import charts, genome_charts, page
from distperm.comparison.genome_charts import PlacedGenes
from distperm.comparison.patients import PATIENT
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.report.chart import Chart
from distperm.report.content import Block, Column, Content, Excerpt, Note, Table
from distperm.report.explorer import Report

_MOST_CALLS, _TOP_CALLS = 100_000, 12
_MANY_SAMPLES = 2_000
"""Past this, eight plots of genes would make the first screen slow."""
_STATISTIC = Column("Statistic", "The way in which the gene was scored; see Methods.")
_Z_MEANING = "How many standard deviations it lies from the value expected of that patient."


def _gene_columns(result: Result) -> dict[str, Column]:
    if not has_controls(result):
        return {
            "direction": Column("Direction", "The side on which it stands out most.", words=charts.SIDES),
            "n_outliers": Column("Outliers", "The patients in whom it is an outlier, on either side."),
            "score": Column("Furthest value (z)", _Z_MEANING),
            "log10_p": Column("p", "The chance of values so far out, by a model fitted to like genes.", "log10_p"),
            "q_value": Column("q", "That of its surest value, allowing for all values of all genes.", "p"),
            "mean_group1": Column("Mean", "Its mean expression."),
            "n_group1": Column("Patients", "Those with a value."),
        }
    cases, controls = group_names(result)
    return {
        "statistic": _STATISTIC,
        "direction": page.DIRECTION,
        "score": Column("Score", "The statistic's value; see Methods."),
        **page.P_AND_Q,
        "n_outliers": Column("Outliers", f"The {cases} samples that the statistic sets apart."),
        "n_beyond_controls": Column(f"Past all {controls}", f"The outliers that lie past every {controls} sample."),
        "mean_group1": Column(f"Mean, {cases}", "Their mean expression."),
        "mean_group0": Column(f"Mean, {controls}", "Their mean expression."),
        "n_group1": Column(f"Samples, {cases}", "Those with a value."),
        "n_group0": Column(f"Samples, {controls}", "Those with a value."),
    }


def _call_table(result: Result) -> Table:
    controls = group_names(result)[1] if has_controls(result) else ""
    rows = result.tables["calls"].head(_MOST_CALLS)
    ranks = result.genes[["statistic", "row", "rank"]]
    rows = page.without_repeats(rows.merge(ranks, "left", ["statistic", "row"]))
    columns = {
        **page.GENE,
        "sample": PATIENT,
        "statistic": _STATISTIC,
        "direction": Column("Outlier", "Whether the value is high or low.", words={"greater": "high", "less": "low"}),
        "value": Column(page.expression_title(result), "The gene's value in that patient."),
        "z": Column("z", _Z_MEANING),
        "beyond_controls": Column(
            f"Past all {controls}", f"Whether it lies past every {controls} sample.", words={True: "yes", False: "no"}
        ),
        "rank": Column("Gene's rank", page.RANK.meaning),
    }
    caption = "The patients in whom each hit is an outlier, the furthest first."
    return Table("Who carries which hit", rows, columns, caption, "calls.tsv", len(result.tables["calls"]))


def _against_controls(result: Result) -> list[str]:
    options, counts, (cases, controls) = result.run["options"], result.run["counts"], group_names(result)
    sentences = []
    if "lsoss" in result.statistics:
        sentences.append(
            f"LSOSS always splits the {cases} samples in two, so some of its outliers can lie among the {controls} "
            "samples. A gene that is shifted in all of them is a hit too."
        )
    if (counts.get("detectable") or 0) > 1:
        sentences.append(f"At these group sizes it takes {counts['detectable']:,} outliers to reach p < 0.05 alone.")
    where = shlex.quote(f"{options['group']}={options['case']}")
    remedy = f"To find such genes, run outliers with --where {where} in place of --group and --case."
    if (count := counts["cases"]) < FEWEST_CASES:
        remedy = f"A run with no --group finds such genes, but takes {FEWEST_CASES} cases, and there are {count:,}."
    return [*sentences, f"A test against controls can miss a gene that is extreme in a few patients. {remedy}"]


_ALONE = [
    "No samples were shuffled: the p-values come from a fitted model, so more than 5% of the calls may be false.",
    "An outlier can be a fusion, an amplification or a deletion, but also a trace of other tissue in the sample.",
    "A programme of many genes that several patients share is allowed for, and so is not called.",
]


def _content(result: Result) -> Content:
    checks, plots, placed = own_charts.checks(result), own_charts.gene_plots(result), PlacedGenes.of(result)
    table, facts = page.gene_table(result, _gene_columns(result)), page.facts(result)
    first = result.ranked()["gene"][:2].tolist() if len(result.samples) > _MANY_SAMPLES else None
    overview: list[Block] = [page.genes_chart(result, plots, first, None), page.top_genes(result, table)]
    patients: list[Block] = [own_charts.calls(result)] if (result.ranked()["q_value"] < HIT_Q).any() else []
    if "calls" in result.tables:
        patients.append(calls := _call_table(result))
        if not has_controls(result) and len(calls.rows):
            overview.append(Excerpt("Who carries the top genes", calls, calls.rows.head(_TOP_CALLS)))
    else:
        patients.append(Note("Who carries which hit", "This older result has no such table. Each gene names its own."))
    overview += [own_charts.volcano(result), *([placed.whole()] if placed else [])]
    if has_controls(result):
        counts, (cases, controls) = result.run["counts"], group_names(result)
        facts = {
            f"samples: {counts['cases']:,} {cases}, {counts['controls']:,} {controls}": facts.pop("samples")
        } | facts
        group = Column("Group", f"By the column “{result.run['options']['group']}” of the sample sheet.")
        patients.append(checks.table({group: np.where(result.array("is_case")[:], cases, controls)}))
    else:
        facts["outlying values"] = f"{len(result.tables['calls']):,}"
        patients.append(checks.table())
    cautions = [*page.cautions(result), *checks.cautions()]
    cautions += _against_controls(result) if has_controls(result) else _ALONE
    if len(result.statistics) > 1:
        cautions.append(f"The counts and figures are by {result.statistics[0]}. The tables have every statistic.")
    p_values = page.p_value_checks(result) if has_controls(result) else []
    tabs: dict[str, list[Block]] = {"Overview": overview, "Genes": [table], "Patients": patients}
    tabs["Checks"] = [checks.chart(), *p_values, page.fates(result)]
    return Content(facts, cautions, tabs, gene_plots=plots)


_FIGURES: dict[str, Callable[..., Chart]] = {
    "genes": own_charts.genes,
    "volcano": own_charts.volcano,
    "calls": own_charts.calls,
    "genome": genome_charts.genome,
    "locus": genome_charts.locus,
    "samples": lambda result: own_charts.checks(result).chart(),
}
_OF_PERMUTATIONS: dict[str, Callable[..., Chart]] = {
    "p-values": own_charts.p_values,
    "agreement": charts.agreement,
}
WITH_CONTROLS = Report(_FIGURES | _OF_PERMUTATIONS, _content, methods)
WITHOUT_CONTROLS = Report(_FIGURES, _content, methods)
