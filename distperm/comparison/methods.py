"""The part of a methods paragraph that describes the test, written from the options that a run really used."""

from typing import Any

from distperm.comparison.result import Result
from distperm.report.paths import folder_remover
from distperm.stats.catalog import STATISTICS

_FDR = {
    "bh": "the step-up procedure (Benjamini and Hochberg 1995)",
    "by": "the step-up procedure for any dependence (Benjamini and Yekutieli 2001)",
    "discrete": "a step-up procedure for discrete p-values that meets the bound of Döhler et al. 2018",
}
_FIRST_FDR = _FDR | {
    "discrete": "the step-up procedure for discrete p-values (Heyse 2011), which has no proof of control"
}
_STEPS = {
    "log2": "taking log2",
    "log2p1": "taking log2(x + 1)",
    "cpm": "scaling to counts per million",
    "floor": "raising values below {} to it",
    "center-samples": "centring each sample",
    "center-genes": "centring each gene",
    "quantile": "quantile normalisation",
    "drop-low": "dropping the genes that do not reach {} in {} samples",
}


def describe_preparation(options: dict[str, Any], prefix: str, subject: str) -> str:
    steps = ["a quality mask"] * bool(options[f"{prefix}quality_mask"])
    steps += ["division by a reference"] * bool(options[f"{prefix}reference"])
    steps += [
        _STEPS[name].format(*numbers) for name, *numbers in (s.split(":") for s in options[f"{prefix}preprocess"])
    ]
    return f"{subject} values were " + (f"preprocessed by {', then '.join(steps)}." if steps else "used as given.")


def describe_cohort(result: Result) -> list[str]:
    """Say which samples and genes were used, on which build, and how any segments became genes."""
    run, counts = result.run, result.run["counts"]
    wanted = " and ".join(f"{name} was {' or '.join(values)}" for name, values in run["options"]["where"].items())
    left_out = ", ".join(f"{len(ids):,} {reason}" for reason, ids in counts["samples_left_out"].items())
    used = f"{counts['samples']:,} of {counts['samples_read']:,}" if left_out else f"{counts['samples']:,}"
    sentences = [
        f"The data were {counts['genes']:,} genes in {used} samples"
        + f", those whose {wanted}" * bool(wanted)
        + folder_remover(run)(f" (left out: {left_out})") * bool(left_out)
        + "."
    ]
    if result.genome and result.genome.build:
        sentences.append(f"Gene positions were on {result.genome.build}.")
    if has_segments(run):
        sentences.append(
            "Each gene took the mean of the copy-number segments that overlap it, weighted by the overlap."
        )
    return sentences


def has_segments(run: dict[str, Any]) -> bool:
    return any("overlap-weighted mean" in note for note in run["notes"])


def describe_test(result: Result) -> list[str]:
    options = result.run["options"]
    sentences = []
    scores = [
        STATISTICS[name].words.format(**options)
        if name in STATISTICS and "<" not in options["statistic"]
        else f"the function {name}"
        for name in result.statistics
    ]
    sentences.append(
        f"Genes with at least {options['min_group']} samples in each group were scored by {', '.join(scores)}, and "
        f"tested by permuting the labels (alternative: {options['alternative']}; seed {options['seed']}), "
        "with ties counted as extreme."
    )
    if options["strata"]:
        sentences.append(f"Values were centred, and labels permuted, within the strata of {options['strata']}.")
    if options["covariates"]:
        sentences.append(
            f"{', '.join(options['covariates'])} were regressed out, and labels permuted within bins of like "
            f"{'' if result.is_first_algorithm else 'fitted '}values. This test is approximate."
        )
    ways = {
        "monte-carlo": "by sampling until about 80 labelings were as extreme (Besag and Clifford 1991)",
        "tail": "by importance sampling or multilevel splitting of the tail",
    }
    return sentences + describe_p_values(result, ways, "labelings")


def describe_p_values(result: Result, own_ways: dict[str, str], draws: str) -> list[str]:
    """Say how the p-values were found and adjusted. `own_ways` has the test's words for `monte-carlo` and `tail`."""
    run, options, sentences = result.run, result.run["options"], []
    used = set(result.genes["method"].dropna())
    ways = {
        "exact": "by complete enumeration",
        **own_ways,
        "bound": "as upper bounds, past the depth that was searched",
    }
    if options["method"] == "fixed":
        ways = {"monte-carlo": f"from {options['permutations']:,} random {draws}, as (1 + hits) / (1 + {draws})"}
    sentences.append(f"P-values were found {', or '.join(way for method, way in ways.items() if method in used)}.")
    procedure = (_FIRST_FDR if result.is_first_algorithm else _FDR)[options["fdr"]]
    sentences.append(f"False discovery rates were estimated per {result.layer} by {procedure}.")
    names = {
        "max-t": "step-down max-T (Westfall and Young 1993)",
        "holm": "the step-down Bonferroni method (Holm 1979)",
    }
    for method in dict.fromkeys(run["fwer"].values()):
        statistics = ", ".join(name for name, own in run["fwer"].items() if own == method)
        sentences.append(f"Family-wise error for {statistics} was controlled by {names[method]}.")
    return sentences
