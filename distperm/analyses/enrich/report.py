"""The report of `enrich`."""

from typing import Any

import numpy as np

from distperm.analyses.enrich.charts import RUNNING_SUM, running_sum, running_sums, top_sets
from distperm.comparison.regions import HIT_Q
from distperm.report.chart import Chart
from distperm.report.content import Block, Column, Content, Excerpt, Table, View
from distperm.report.explorer import Report

_MOST_DRAWN, _MOST_DRAWN_GENES, _TOP = 500, 50_000, 10
_SETS = {
    "set": Column("Set", "Its name in the file of sets.", link="set"),
    "direction": Column("Direction", "Whether its genes go up or down, on average."),
    "size": Column("Genes", "Its genes that were tested."),
    "score": Column("Score", "How far its mean r lies from that of a random set, in standard errors."),
    "p_value": Column("p", "The larger of the two tests' p-values, since a set must pass both.", "p"),
    "q_value": Column("q", "The share of false hits to expect in the list down to here.", "p"),
    "leading_genes": Column("Leading genes", "Those that drive it, strongest first.", "list", "gene"),
    "p_samples": Column("p, shuffled samples", "How often shuffled samples move the set as far.", "p"),
    "p_genes": Column("p, random sets", "How often a random set of its size moves as far.", "p"),
    "mean_r": Column("Mean r", "Its genes' mean correlation with what was tested."),
    "es": Column("Enrichment score", "The extreme of its running sum, as in GSEA. It is not tested."),
}
_GENES = {
    "rank": Column("Rank", "By r, with 1 the highest."),
    "gene": Column("Gene", "Its view lists the sets of which it is a leading gene.", link="gene"),
    "score": Column("r", "Its correlation with what was tested."),
}


def _views(result: Any) -> tuple[dict[tuple[str, str], View], str]:
    """Give each set's view, and a sentence on which of them have a figure."""
    sets, views = result.sets, {}
    edges = np.r_[0, sets["size"].cumsum()]
    drawn = int(np.clip((edges[1:] <= _MOST_DRAWN_GENES).sum(), 1, _MOST_DRAWN))
    members = result.array("members")[: edges[drawn]]
    limit = f"The first {drawn:,} sets have a figure here, and distperm plot --set draws any." * (drawn < len(sets))
    for at, (name, score) in enumerate(zip(sets["set"], sets["score"], strict=True)):
        if at < drawn:
            panel = running_sum(result.ranking, members[edges[at] : edges[at + 1]], score > 0)
            views["set", name] = View(name, [Chart("Running sum", RUNNING_SUM, [panel], width=3.5)])
        else:
            views["set", name] = View(name, text=limit)
    return views, limit


def _cautions(result: Any) -> list[str]:
    covariates = ", ".join(result.run["adjusted"]["covariates"])
    expressed = "Here r rises with a gene's level, so sets of highly expressed genes tend to be up."
    return [
        "A hit stands out both from shuffled samples and from random sets. A large score alone proves nothing.",
        "Sets overlap, so several hits can be one finding. Compare their leading genes.",
        "A set whose genes move in opposite directions is missed.",
        *[expressed] * (result.run["source"]["command"] == "cis"),
        *[f"The allowance for {covariates} is approximate."] * bool(covariates),
    ]


def _content(result: Any) -> Content:
    counts, (views, limit) = result.run["counts"], _views(result)
    rows = result.sets.assign(direction=np.where(result.sets["score"] > 0, "up", "down"))
    sets = Table("Sets and their leading genes", rows, _SETS, f"The surest come first. {limit}", "sets.tsv")
    ranked = result.ranking.assign(rank=np.arange(len(result.ranking)) + 1)
    genes = Table("Genes", ranked, _GENES, f"By their correlation with {result.run['against']}.", "ranking.tsv")
    top = rows.head(_TOP)[["set", "direction", "size", "q_value", "leading_genes"]]
    facts = {
        "samples": f"{counts['samples']:,}",
        "genes": f"{counts['genes']:,}",
        "sets tested": f"{counts['sets']:,}",
        f"hits (q < {HIT_Q})": f"{(rows['q_value'] < HIT_Q).sum():,}",
    }
    overview: list[Block] = [top_sets(result), Excerpt("The surest sets", sets, top), running_sums(result)]
    return Content(facts, _cautions(result), {"Overview": overview, "Sets": [sets], "Genes": [genes]}, views)


def _methods(result: Any) -> list[str]:
    run = result.run
    options, counts, adjusted = run["options"], run["counts"], run["adjusted"]
    most = int(result.sets["n_resamples"].max())
    sentences = [
        f"In {counts['samples']:,} samples, each of {counts['genes']:,} genes was scored by the correlation of its "
        f"normal scores with {run['against']}, averaged over any probes.",
        f"The samples and their preprocessing were those of the run of {run['source']['command']}.",
    ]
    if adjusted["strata"]:
        sentences.append("Values were centred, and permuted, within strata.")
    if adjusted["covariates"]:
        sentences.append(
            f"Both sides were adjusted for {', '.join(adjusted['covariates'])}, and the residuals were permuted, "
            "which is approximate."
        )
    if adjusted["own_covariate"]:
        sentences.append("Each gene's own copy number was regressed out of its expression.")
    return [
        *sentences,
        f"For each of {counts['sets']:,} sets with {options['min_size']:,} to {options['max_size']:,} of these genes, "
        "the mean score, less the mean over all genes, was tested twice (Tian et al. 2005): against "
        f"{options['permutations']:,} permutations of the samples that all genes shared, and against as many random "
        f"sets of its size (seed {options['seed']}).",
        *[f"Sets with few hits in both tests got up to {most:,}."] * (most > options["permutations"]),
        "Both tests were two-sided, and the larger p-value was adjusted for the false discovery rate "
        "(Benjamini and Hochberg 1995).",
        "Enrichment scores and leading genes are those of GSEA's running sum (Subramanian et al. 2005), and were not "
        "tested.",
    ]


REPORT = Report({"sets": top_sets, "running-sums": running_sums}, _content, _methods)
