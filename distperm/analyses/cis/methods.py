"""The methods paragraph of `cis`, written from what a run really did."""

from distperm.analyses.cis.catalog import CAUSES
from distperm.analyses.cis.scales import treatment
from distperm.comparison.methods import describe_cohort, describe_p_values, describe_preparation
from distperm.comparison.result import Result
from distperm.narration import counted
from distperm.stats.correlation.catalog import CORRELATIONS

_SUBJECTS = {"copy_number": "Copy-number", "methylation": "Methylation", "mutations": "Mutation", "by": "Explanatory"}
_WAYS = {
    "monte-carlo": "by sampling until about 80 shuffles were as extreme (Besag and Clifford 1991)",
    "tail": "from the tail of the permutation distribution, by a saddlepoint approximation or by sampling that tail",
}


def _inputs(result: Result) -> list[str]:
    run, options = result.run, result.run["options"]
    sentences = [describe_preparation(options, "", "Expression")]
    for name in run["alternatives"]:
        if any(options[f"{name}_{step}"] for step in ("preprocess", "reference", "quality_mask")):
            sentences.append(describe_preparation(options, f"{name}_", _SUBJECTS[name]))
    if "copy_number_scale" in run:
        sentences.append(f"Copy number was given as {treatment(run['copy_number_scale'])}.")
    if run["averaged"]:
        sentences.append("Several methylation probes of one gene were averaged.")
    if run["from_maf"]:
        kind = {"altering": "protein-altering", "truncating": "truncating"}[options["variants"]]
        sentences.append(f"A gene counted as mutated in a sample with a {kind} call.")
    if "mutations" in run["alternatives"]:
        sentences.append(f"Mutations were tested in genes with at least {counted(options['min_carriers'], 'carrier')}.")
    return sentences


def _test(result: Result) -> list[str]:
    run, options = result.run, result.run["options"]
    causes = ", ".join(f"{CAUSES[name].words} (alternative: {side})" for name, side in run["alternatives"].items())
    sentences = [
        f"Each gene was scored against {causes} by "
        f"{CORRELATIONS[options['statistic']].words}, over the samples with both values, and tested by permuting its "
        f"expression (seed {options['seed']}), with ties counted as extreme."
    ]
    if options["strata"]:
        sentences.append(f"Values were centred, and permuted, within the strata of {options['strata']}.")
    if several := len(run["alternatives"]) > 1:
        sentences.append(
            "The causes entered one linear model, whose R² was tested by permutation and, after adjustment for its "
            "degrees of freedom, divided among them by Shapley values."
        )
    if given := [*["the other causes"] * several, *options["covariates"]]:
        sentences.append(
            f"For each cause's test, {', '.join(given)} were regressed out, and the residuals permuted within bins of "
            "like fitted values. This test is approximate."
        )
    return sentences + describe_p_values(result, _WAYS, "shuffles")


def _peaks(result: Result) -> list[str]:
    build = result.run["build"]
    stretch = f"chromosome arm ({build})" if build else "chromosome"
    ranking = (
        " A peak's genes were ranked as candidates by whether they followed their copy number (q < 0.05), then by "
        "amplitude and correlation."
    )
    return [
        f"Focal changes were measured against each sample's medians on the {stretch}, on both flanks and over the "
        "genome. A gene's amplitude was the mean over samples of the change past 0.3, counting at most 2. Peaks were "
        "taken in turn, each as the genes with at least 75% of the highest amplitude. Less any raised local "
        "background, that was tested against the genome-wide maximum after up to 2,000 rotations of each sample's "
        "genome by a random offset (Walter et al. 2011), and p was doubled for the two directions."
        + ranking
        * bool(len(result.tables["peaks"]))
    ]


def describe_methods(result: Result) -> list[str]:
    peaks = _peaks(result) if "peaks" in result.tables else []
    return [*describe_cohort(result), *_inputs(result), *_test(result), *peaks]
