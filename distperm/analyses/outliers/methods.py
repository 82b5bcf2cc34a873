"""The methods paragraph of `outliers`."""

from distperm.analyses.outliers.charts import group_names, has_controls
from distperm.comparison.methods import describe_cohort, describe_preparation, describe_test
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result


def _without_controls(result: Result) -> list[str]:
    options, counts = result.run["options"], result.run["counts"]
    known = ", ".join(filter(None, [options["strata"], *options["covariates"]]))
    return [
        f"Outliers were sought with no controls (alternative: {options['alternative']}).",
        f"Each gene was regressed robustly on {counts['patterns']} patterns: {known and f'those of {known}, and '}the "
        f"top sample eigenvectors of {counts['panel']:,} expressed genes. Residuals were divided by a moderated robust "
        "SD, and shrunk in noisy samples.",
        "Each value's p came from an exponential tail, fitted among genes of like expression, and genes were ranked "
        "by Simes' combination of their values' p (Simes 1986).",
        f"Values were called by the step-up procedure (Benjamini and Hochberg 1995) at {HIT_Q}, over all values in "
        "each direction. These are no permutation p-values, and heavy-tailed noise can be called, so no false "
        "discovery rate is guaranteed.",
    ]


def _with_controls(result: Result) -> list[str]:
    counts, (cases, controls) = result.run["counts"], group_names(result)
    return [
        f"By the column “{result.run['options']['group']}”, {counts['cases']:,} samples ({cases}) were compared with "
        f"{counts['controls']:,} controls ({controls}).",
        *describe_test(result),
    ]


def methods(result: Result) -> list[str]:
    own = _with_controls if has_controls(result) else _without_controls
    return [*describe_cohort(result), describe_preparation(result.run["options"], "", "Expression"), *own(result)]
