"""The report of `cis`."""

from collections.abc import Callable

import pandas as pd

from distperm.analyses.cis import calls, figures, peak_page
from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.cis.genome_figure import focal_chart, genome
from distperm.analyses.cis.locus_figure import locus
from distperm.analyses.cis.methods import describe_methods
from distperm.analyses.cis.peak_views import first_candidates, significant_peaks
from distperm.analyses.cis.terms import WORDS, title_of
from distperm.analyses.cis.tracks import Loci
from distperm.comparison import page
from distperm.comparison.genome_charts import PlacedGenes
from distperm.comparison.patients import SampleChecks
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.report.chart import Chart
from distperm.report.content import Block, Column, Content, Excerpt, Table, View
from distperm.report.explorer import Report

_TOP_PEAKS = 10
_REASONS = page.REASONS | {
    "too_few_samples": "too few samples with both values, or too few carriers of a mutation",
    "constant": "the expression or the cause is the same in all samples",
    "unmatched": "the gene is not in that file, as a MAF lacks those never mutated",
    "collinear": "the other causes and the covariates determine this one",
    "too_sparse": "mostly zeros, in too small a cohort to adjust for other causes or covariates",
}


def _checks(result: Result) -> SampleChecks:
    titles = {cause: title_of(result, cause) for cause in result.run["alternatives"] if cause != "mutations"}
    return SampleChecks.of(result, {"expression": page.expression_title(result), **titles})


def _gene_table(result: Result) -> Table:
    several = JOINT in result.layers
    score = "The correlation of its expression with the cause"
    columns = {
        "cause": Column("Cause", "What its expression was tested against.", words=WORDS),
        "score": Column("r", score + ", given the others. For all causes together it is R²" * several + "."),
        **page.P_AND_Q,
        "alpha": Column("α", "The share of the shuffles with a higher score."),
        "slope": Column("Slope", "The change in expression for each unit of the cause."),
        "share": Column("Explained", "The share of the variation in its expression that is the cause's.", "percent"),
        "n_samples": Column("Patients", "Those whom the test used."),
        **peak_page.FOCAL,
    }
    return page.gene_table(result, columns, _REASONS)


def _facts(result: Result) -> dict[str, str]:
    facts, causes = page.facts(result), result.run["alternatives"]
    if len(causes) > 1:
        facts = {"samples": facts["samples"], "genes": f"{result.run['counts']['genes']:,}"}
        for cause in causes:
            q = result.ranked(cause)["q_value"]
            facts[f"hits for {WORDS[cause]}, of {len(q):,} tested"] = f"{(q < HIT_Q).sum():,}"
    if "peaks" in result.tables:
        facts[f"focal peaks (p < {HIT_Q})"] = f"{len(significant_peaks(result)):,}"
    return facts


def _cautions(result: Result) -> list[str]:
    (first, *others), options = result.run["alternatives"], result.run["options"]
    sentences = [
        f"For {WORDS[first]}, {sentence}" if others and "could not be tested" in sentence else sentence
        for sentence in page.cautions(result, _REASONS)
    ]
    for cause in others:
        statuses = result.rows_of(cause)["status"]
        if len(untested := statuses[statuses != "ok"].value_counts()):
            sentences.append(
                f"For {WORDS[cause]}, {untested.sum():,} of the {len(statuses):,} genes could not be tested, mostly "
                f"for this reason: {_REASONS[untested.index[0]]}."
            )
    if others:
        sentences.append("Each cause is tested allowing for the others, and that allowance is approximate.")
    if first == "copy_number":
        sentences.append(
            "Many genes follow their copy number as mere passengers of a broad gain or loss. "
            + (
                "Look for drivers among the peaks' candidates, though neighbours are hard to tell apart."
                if len(result.tables.get("peaks", ()))
                else "A hit alone does not make a gene a driver."
            )
        )
        if "peaks" not in result.tables:
            sentences.append("The genes have no positions, so no focal peaks were sought.")
    if not options["covariates"] and not options["strata"]:
        sentences.append("Purity and subtype were not allowed for, and they can move both a gene and its DNA.")
    return sentences


def _peak_counts(result: Result) -> dict[Column, object]:
    carriers = result.tables["carriers"].merge(significant_peaks(result)[["peak", "kind"]], on="peak")
    counts = pd.crosstab(carriers["sample"], carriers["kind"]).reindex(result.samples, columns=["gain", "loss"])
    meaning = f"The peaks with p < {HIT_Q} at which the patient has a focal"
    return {Column(f"Peaks of {kind}", f"{meaning} {kind}."): counts[kind].fillna(0).to_numpy(int) for kind in counts}


def _content(result: Result) -> Content:
    result = page.in_memory(result)
    checks, plots, table = _checks(result), figures.gene_plots(result), _gene_table(result)
    tested = [name for name in result.layers if len(result.ranked(name))]
    tabs: dict[str, list[Block]] = {"Overview": [], "Genes": [table], "Peaks": [], "Patients": [], "Checks": []}
    overview, views, counts = tabs["Overview"], dict[tuple[str, str], View](), None
    if "peaks" in result.tables:
        overview.append(focal_chart(result))
    elif placed := PlacedGenes.of(result, tested[0]):
        overview.append(placed.whole())
    if len(result.tables.get("peaks", ())):
        loci = Loci.of(result)
        peaks, views, counts = peak_page.peak_table(loci), peak_page.peak_views(loci), _peak_counts(result)
        overview.append(Excerpt("The top peaks", peaks, peaks.rows.head(_TOP_PEAKS).drop(columns=["start", "end"])))
        overview += [figures.candidates(result, plots)] if len(first_candidates(result)) else []
        tabs["Peaks"] += [peaks, peak_page.peak_gene_table(loci)]
        tabs["Patients"] += [calls.peak_map(result), peak_page.carrier_table(loci)]
    for cause in tested:
        drawn: list[Block] = [figures.top_genes(result, cause, plots)]
        if cause == JOINT:
            tabs["Genes"] += drawn
            continue
        top = page.top_genes(result, table, cause, f"The top genes for {WORDS[cause]}")
        overview.append(top._replace(rows=top.rows.drop(columns=[*peak_page.FOCAL, "alpha"], errors="ignore")))
        # The overview keeps to a few figures, so that the page opens quickly.
        tabs["Overview" if cause == tested[0] and not views else "Genes"] += [*drawn, figures.volcano(result, cause)]
        if cause == "mutations" or (cause == "copy_number" and not views):
            tabs["Patients"].append(calls.gene_map(result, cause=cause))
    tabs["Patients"].append(checks.table(counts))
    fates = page.fates(result, _REASONS, {name: f"Genes, for {words}" for name, words in WORDS.items()})
    tabs["Checks"] = [checks.chart(), *(figures.p_values(result, cause) for cause in tested), fates]
    filled = {name: blocks for name, blocks in tabs.items() if blocks}
    return Content(_facts(result), [*checks.cautions(), *_cautions(result)], filled, views, plots)


FIGURES: dict[str, Callable[..., Chart]] = {
    "genes": figures.genes,
    "candidates": lambda result: figures.candidates(result),
    "volcano": figures.volcano,
    "genome": genome,
    "locus": locus,
    "calls": calls.calls,
    "samples": lambda result: _checks(result).chart(),
    "p-values": figures.p_values,
}
REPORT = Report(FIGURES, _content, describe_methods)
