"""The methods paragraph of `combine`, from what the run really did."""

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.combine.arithmetic import CENSORED_ABOVE
from distperm.analyses.combine.views import words_for
from distperm.comparison.result import Result

_STEP_UP = {"bh": "Benjamini and Hochberg 1995", "by": "Benjamini and Yekutieli 2001"}


def describe_methods(result: Result) -> list[str]:
    run, options, sides = result.run, result.run["options"], result.run["alternatives"]
    cohorts = result.tables["cohorts"].drop_duplicates("cohort")
    sizes = ", ".join(
        f"{name} ({n:,} samples)" for name, n in zip(cohorts["cohort"], cohorts["n_samples"], strict=True)
    )
    tests = ", ".join(f"{words_for(result, name)} (alternative: {side})" for name, side in sides.items())
    size = "n" if run["analysis"] == "cis" else "n1 n0 / n, for its two groups"
    sentences = [
        f"Results of its {run['analysis']} analysis in the cohorts {sizes} were combined for {tests}.",
        "Each gene's one-sided permutation p-values were turned into z and summed (Stouffer's method), with each "
        f"cohort weighted by the square root of {size}.",
        f"P-values of {CENSORED_ABOVE} or more{', or 0.5 for os,' * ('os' in sides)} were given the mean z of that "
        "part of the null distribution.",
    ]
    if run["has_two_sided"]:
        sentences.append(
            "Two-sided p-values were halved for their own side, and counted for the other side with their negated z "
            "or −0.8, whichever was lower."
        )
    if "two-sided" in sides.values():
        sentences.append("The smaller of the two sides' combined p-values was doubled.")
    if (result.tables["by_cohort"]["n_probes"] > 1).any():
        sentences.append("The probes of one gene in a cohort were first joined by the test of Simes 1986.")
    if (result.genes["n_cohorts"] == 1).any():
        sentences.append("A gene that only one cohort tested kept its p-value.")
    if run["analysis"] == "cis" and set(sides) != {JOINT}:
        sentences.append(
            "Correlations were pooled on Fisher's scale by their inverse variances (a fixed-effect model), and tested "
            "for heterogeneity by Q (Cochran 1954)."
        )
    if options["distinct_samples"]:
        sentences.append("Samples with the same id in different cohorts were declared to be different patients.")
    return [*sentences, f"False discovery rates were estimated per {result.layer} as in {_STEP_UP[options['fdr']]}."]
