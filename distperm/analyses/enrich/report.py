"""The report of `enrich`."""

from typing import Any

from distperm.analyses.enrich.figures import running_sums, top_sets
from distperm.report.page import Report, Section, figure_section, table_section

_SHOWN_GENES = 10


def _sections(result: Any) -> list[Section]:
    leading = [" ".join(genes.split(",")[:_SHOWN_GENES]) for genes in result.sets["leading_genes"]]
    caption = (
        "A set must stand out both from shuffled samples and from random sets, so p_value is the larger of the two. "
        f"The first {_SHOWN_GENES} leading genes are shown; sets.tsv has them all."
    )
    return [
        figure_section("The top sets", top_sets, result),
        figure_section("Their running sums", running_sums, result),
        table_section("All sets", result.sets.drop(columns="n_resamples").assign(leading_genes=leading), caption),
    ]


def _methods(result: Any) -> list[str]:
    run = result.run
    options, counts, adjusted = run["options"], run["counts"], run["adjusted"]
    sentences = [
        f"In {counts['samples']:,} samples, each of {counts['genes']:,} genes was scored by the correlation of its "
        f"normal scores with {run['against']}, averaged over any probes."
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
        f"sets of its size (seed {options['seed']}). Sets with few hits in both tests got up to {run['most_draws']:,}.",
        "Both tests were two-sided, and the larger p-value was adjusted for the false discovery rate "
        "(Benjamini and Hochberg 1995).",
        "Enrichment scores and leading genes are those of GSEA's running sum (Subramanian et al. 2005), and were not "
        "tested.",
    ]


REPORT = Report({"sets": top_sets, "running-sums": running_sums}, _sections, _methods)
