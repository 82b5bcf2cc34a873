"""What the search for outliers without controls needs of a cohort."""

import numpy as np

from distperm.analyses.outliers.options import FEWEST_CASES
from distperm.comparison.table import Status
from distperm.comparison.testing import nothing_tested
from distperm.data.samples import Selection
from distperm.errors import InputError
from distperm.narration import counted
from distperm.stats import rare

FEWEST_VALUES, FEWEST_DENSE = 30, 200
_MOST_LOGARITHM, _MOST_SKEW = 50, 1.4
_CASES_PER_PATTERN = 5
_USE_CONTROLS = "compare the cases with controls, by --samples, --group and --case"


def known_patterns(samples: Selection) -> np.ndarray:
    """Give orthonormal rows that span the constant, the strata and the covariates. Refuse too few cases for them."""
    design, cases = samples.design(), len(samples.ids)
    if cases < FEWEST_CASES:
        raise InputError(
            f"With no --group, outliers are found from the cases alone. That takes {FEWEST_CASES} cases, since fewer "
            f"give false calls, and this run has {cases:,}. Add cases, or {_USE_CONTROLS}."
        )
    count = len(design.strata) - 2 + len(design.covariates)
    if count * _CASES_PER_PATTERN > cases:
        raise InputError(
            f"The strata and covariates come to {counted(count, 'term')}, and {cases:,} cases can bear "
            f"{cases // _CASES_PER_PATTERN:,}. Merge small groups, or leave some columns out."
        )
    strata = np.repeat(np.eye(len(design.strata) - 1), np.diff(design.strata), axis=1)
    return rare.orthonormal(np.vstack([strata, design.covariates])[:, np.argsort(design.order)])


def check_genes(profiles: np.ndarray, status: np.ndarray, name: str) -> None:
    """Refuse values that are no logarithms, and too few genes to learn the samples' patterns from."""
    tested = profiles[status == Status.OK]
    if not len(tested):
        raise nothing_tested(status, f"With no controls, a gene needs {FEWEST_VALUES} values that are not all alike.")
    dense = tested[rare.is_dense(tested)]
    top, skews = np.quantile(tested["top"], 0.99), dense["skew"][~np.isnan(dense["skew"])]
    skew = np.median(skews) if len(skews) and tested["least"].min() >= 0 else 1
    if top > _MOST_LOGARITHM or skew > _MOST_SKEW:
        sign = (
            f"its top genes reach {top:,.0f}"
            if top > _MOST_LOGARITHM
            else f"no value is negative, and the typical gene reaches {skew:.1f} times as far up as down"
        )
        raise InputError(
            f"{name} does not look logged: {sign}. Outliers without controls need a log scale. Add --preprocess "
            "cpm,log2p1 for raw counts, log2p1 for TPM or normalised counts, or log2 for intensities and ratios."
        )
    if len(dense) < FEWEST_DENSE:
        raise InputError(
            "With no --group, the samples' patterns are learnt from the genes that are expressed in nine tenths of "
            f"them. That takes {FEWEST_DENSE}, and {name} has {len(dense):,}. Give the whole matrix, or "
            f"{_USE_CONTROLS}."
        )


def no_spread(name: str) -> InputError:
    return InputError(
        f"Most genes of {name} hardly vary apart from a few values or patterns, so nothing can be called unusual. "
        f"Give continuous values on a log scale, or {_USE_CONTROLS}."
    )
