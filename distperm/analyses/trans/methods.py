"""The methods paragraph of `trans`, written from what a run really did."""

from distperm.analyses.cis.scales import treatment
from distperm.comparison.methods import describe_cohort, describe_preparation
from distperm.comparison.result import Result
from distperm.stats.correlation.catalog import CORRELATIONS
from distperm.stats.trans.scan import NOMINAL_P

_ADJUSTED = {
    "cis": "the gene's own copy number",
    "instability": "the sample's instability (the normal score of its mean absolute deviation from the loci's medians)",
}


def describe_methods(result: Result) -> list[str]:
    options, counts = result.run["options"], result.run["counts"]
    sentences = [*describe_cohort(result), describe_preparation(options, "", "Expression")]
    if any(options[f"copy_number_{step}"] for step in ("preprocess", "reference", "quality_mask")):
        sentences.append(describe_preparation(options, "copy_number_", "Copy-number"))
    sentences += [
        f"Copy number was given as {treatment(result.run['copy_number_scale'])}. Neighbouring genes with the same "
        f"values formed one locus, which gave {counts['loci']:,} loci.",
        f"Gaps in copy number ({counts['copy_number_gaps']:,}) took the sample's nearest value on the chromosome."
        * bool(counts["copy_number_gaps"]),
        f"Missing expression values ({counts['expression_gaps']:,}) were set to the gene's middle."
        * bool(counts["expression_gaps"]),
        "Genes that were missing, or at their minimum, in over half of the samples were left out."
        * bool(result.genes["status"].isin(["too_few_samples", "too_sparse"]).any()),
        f"Each of {len(result.ranked()):,} genes was scored against every locus on "
        f"the other chromosomes by {CORRELATIONS[options['statistic']].words}.",
    ]
    given = [*(_ADJUSTED[name] for name in options["adjust"] if name != "none"), *options["covariates"]]
    if given:
        sentences.append(f"Regressed out of both sides, and again after each shuffle, were {', '.join(given)}.")
    if options["strata"]:
        sentences.append(f"Values were centred, and shuffled, within the strata of {options['strata']}.")
    sentences.append(
        f"The loci's samples were shuffled {options['permutations']:,} times (seed {options['seed']}), alike for all "
        "genes. A gene's largest |r| was compared with its own in the shuffles. For genes, and for the best locus per "
        "gene and chromosome, the false discovery rate at a threshold was the mean shuffled count past it over the "
        f"observed count. A locus's count of genes at a nominal two-sided p < {NOMINAL_P} was compared with each "
        "shuffle's largest count."
    )
    if len(result.tables["hotspots"]):
        is_cut_short = any("The search stopped" in warning for warning in result.run.get("warnings", ()))
        sentences.append(
            "Of the loci with p < 0.05, the one with the largest sum of r² over those genes was called a hotspot and "
            "regressed out, and the scan was repeated until "
            + (f"{len(result.tables['hotspots'])} were found." if is_cut_short else "none was left.")
        )
    return list(filter(None, sentences))
