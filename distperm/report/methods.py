"""A methods paragraph, written from the options that a run really used."""

from typing import Any

from distperm.results import Finished, Result

_WORKS = {
    "Hautaniemi et al. 2002": (
        "A strategy for identifying putative causes of gene expression variation in human cancer. GENSIPS."
    ),
    "Wang and Rekaya 2010": "LSOSS: detection of cancer outlier differential gene expression. Biomarker Insights 5:69.",
    "Tomlins et al. 2005": (
        "Recurrent fusion of TMPRSS2 and ETS transcription factor genes in prostate cancer. Science 310:644."
    ),
    "Tibshirani and Hastie 2007": "Outlier sums for differential gene expression analysis. Biostatistics 8:2.",
    "Wu 2007": "Cancer outlier differential gene expression detection. Biostatistics 8:566.",
    "Lian 2008": "MOST: detecting cancer differential gene expression. Biostatistics 9:411.",
    "Besag and Clifford 1991": "Sequential Monte Carlo p-values. Biometrika 78:301.",
    "Benjamini and Hochberg 1995": "Controlling the false discovery rate. J R Stat Soc B 57:289.",
    "Benjamini and Yekutieli 2001": (
        "The control of the false discovery rate in multiple testing under dependency. Ann Stat 29:1165."
    ),
    "Heyse 2011": "A false discovery rate procedure for categorical data. In Recent Advances in Biostatistics.",
    "Döhler et al. 2018": "New FDR bounds for discrete and heterogeneous tests. Electron J Stat 12:1867.",
    "Holm 1979": "A simple sequentially rejective multiple test procedure. Scand J Stat 6:65.",
    "Westfall and Young 1993": "Resampling-Based Multiple Testing. Wiley.",
}
_STATISTICS = {
    "snr": "the signal-to-noise ratio (Hautaniemi et al. 2002)",
    "mean-difference": "the difference of means",
    "welch": "Welch's t",
    "rank-sum": "the Mann-Whitney statistic",
    "t": "Student's t",
    "copa": "COPA at the {copa_quantile:g} quantile (Tomlins et al. 2005)",
    "os": "the outlier sum (Tibshirani and Hastie 2007)",
    "ort": "the outlier robust t (Wu 2007)",
    "most": "MOST (Lian 2008)",
    "lsoss": "LSOSS (Wang and Rekaya 2010)",
}
_FDR = {
    "bh": "the step-up procedure (Benjamini and Hochberg 1995)",
    "by": "the step-up procedure for any dependence (Benjamini and Yekutieli 2001)",
    "discrete": "a step-up procedure for discrete p-values that meets the bound of Döhler et al. 2018",
}
_FIRST_FDR = _FDR | {
    "discrete": "the step-up procedure for discrete p-values (Heyse 2011), which has no proof of control"
}
_ABOVE_CHANCE = (
    " if that share was clearly above chance (a noncentral hypergeometric p under 0.05 divided by the number of "
    "classes, and a quarter of the way from the background rate to full coverage), and otherwise to none."
)


def _is_first_algorithm(result: Finished) -> bool:
    """A stored result is described by the methods that made it."""
    return bool(result.run["versions"]["algorithm"] == 1)


def _preparation(options: dict[str, Any], prefix: str, subject: str) -> str:
    steps = ["a quality mask"] * bool(options[f"{prefix}quality_mask"])
    steps += ["division by a reference"] * bool(options[f"{prefix}reference"]) + options[f"{prefix}preprocess"]
    return f"{subject} values were " + (f"preprocessed by {', '.join(steps)}." if steps else "used as given.")


def _testing(result: Result) -> list[str]:
    run, options = result.run, result.run["options"]
    sentences = [_preparation(options, "", "Expression")]
    if run["command"] == "explain":
        sentences += [_preparation(options, "by_", "Explanatory"), f"Group 1 was the {run['labels']['description']}."]
    else:
        sentences.append(f"{run['counts']['cases']:,} cases were compared with {run['counts']['controls']:,} controls.")
    scores = [
        _STATISTICS[name].format(**options)
        if name in _STATISTICS and "<" not in options["statistic"]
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
            f"{'' if _is_first_algorithm(result) else 'fitted '}values. This test is approximate."
        )
    used = set(result.genes["method"].dropna())
    ways = {
        "exact": "by complete enumeration",
        "monte-carlo": "by sampling until about 80 labelings were as extreme (Besag and Clifford 1991)",
        "tail": "by importance sampling or multilevel splitting of the tail",
        "bound": "as upper bounds, past the depth that was searched",
    }
    if options["method"] == "fixed":
        ways = {"monte-carlo": f"from {options['permutations']:,} random labelings, as (1 + hits) / (1 + labelings)"}
    sentences.append(f"P-values were found {', or '.join(way for method, way in ways.items() if method in used)}.")
    procedure = (_FIRST_FDR if _is_first_algorithm(result) else _FDR)[options["fdr"]]
    sentences.append(f"False discovery rates were estimated per statistic by {procedure}.")
    names = {
        "max-t": "step-down max-T (Westfall and Young 1993)",
        "holm": "the step-down Bonferroni method (Holm 1979)",
    }
    for method in dict.fromkeys(run["fwer"].values()):
        statistics = ", ".join(name for name, own in run["fwer"].items() if own == method)
        sentences.append(f"Family-wise error for {statistics} was controlled by {names[method]}.")
    return sentences


def _clustering(result: Finished) -> list[str]:
    options, counts = result.run["options"], result.run["counts"]
    limit = f"q < {options['max_q']:g}" if options["max_q"] else f"p < {options['max_p'] or 0.05:g}"
    score = _STATISTICS[options["statistic"]].format(**result.run["source"]["options"])
    return [
        f"The outlier calls of the {counts['genes']:,} genes with {limit} by {score} were used to cluster "
        f"{counts['cases']:,} cases, by merging those that share the most outlier genes (Wang and Rekaya 2010).",
        f"Support comes from {options['bootstraps']:,} bootstrap samples of the genes (seed {options['seed']}).",
        f"Each subtree was tested against {options['shuffles']:,} trees of calls shuffled with fixed gene "
        "and case totals, "
        "and as many of cases drawn from one Gaussian with the covariance of the genes' normal scores, adjusting for "
        "the choice of subtree by the maximum over sizes.",
        "Classes are disjoint subtrees of at most 80% of the cases with p < 0.05 under shuffling, taken in "
        "order of members times shared genes, rarer ones weighing more. "
        "Other cases were assigned to the signature that they cover best"
        + ("." if _is_first_algorithm(result) else _ABOVE_CHANCE),
    ]


def methods(result: Finished) -> tuple[str, list[str]]:
    """Give the paragraph, and the works that it cites."""
    sentences = _testing(result) if isinstance(result, Result) else _clustering(result)
    paragraph = " ".join([f"The analysis used distperm {result.run['versions']['distperm']}.", *sentences])
    return paragraph, [f"{key}. {work}" for key, work in sorted(_WORKS.items()) if key in paragraph]
