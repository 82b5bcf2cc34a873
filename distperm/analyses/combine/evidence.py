"""What one cohort's test says of each gene, with the gene's probes taken together."""

import numpy as np
import pandas as pd

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.combine.arithmetic import CENSORED_ABOVE, censored_z, fisher_z, r_interval, simes, z_of_two_sided
from distperm.analyses.combine.cohorts import Cohort
from distperm.comparison.designs import stored_adjustment
from distperm.comparison.regions import HIT_Q

OPPOSITE = {"greater": "less", "less": "greater"}
_SPEARMAN_VARIANCE = 1.06
"""Of Fisher's z, as a multiple of that for Pearson's r."""


def has_correlations(cohort: Cohort, test: str) -> bool:
    return cohort.command == "cis" and test != JOINT


def evidence_of(cohort: Cohort, test: str, gene_of_row: np.ndarray) -> pd.DataFrame:
    """Give a row for each gene that the cohort tested, indexed by its number.

    For each side there are its one-sided `log_p_`, its `z_`, and whether it is a `hit_` or a `bound_`.
    """
    rows = cohort.result.ranked(test).reset_index(drop=True)
    gene, log_p = pd.Series(gene_of_row[rows["row"]]), rows["log10_p"] * np.log(10)
    if cohort.command == "cis":
        samples = size = rows["n_samples"]
    else:
        samples = rows["n_group1"] + rows["n_group0"]
        size = rows["n_group1"] * rows["n_group0"] / samples
    probes = rows.assign(n_samples=samples, size=size).groupby(gene)
    found = probes.agg(
        id=("gene", "first"),
        n_probes=("row", "size"),
        n_samples=("n_samples", "mean"),
        size=("size", "mean"),
        score=("score", "mean"),
        direction=("direction", "first"),
        method=("method", "first"),
        q_value=("q_value", "min"),
    ).assign(log10_p=simes(log_p, gene) / np.log(10))

    is_two_sided = cohort.alternative(test) == "two-sided"
    for side in OPPOSITE:
        is_reported = rows["direction"].fillna("greater") == side
        # A two-sided p of 1 was capped, so its half says nothing.
        one_sided = (log_p - np.log(2) * is_two_sided).where(is_reported & (log_p < 0), 0)
        found[f"log_p_{side}"] = simes(one_sided, gene)
        found[f"hit_{side}"] = (is_reported & (rows["q_value"] < HIT_Q)).groupby(gene).any()
        found[f"bound_{side}"] = (is_reported & (rows["method"] == "bound")).groupby(gene).any()
    for side, other in OPPOSITE.items():
        own, opposite = (found[f"log_p_{each}"].to_numpy() for each in (side, other))
        # The outlier sum is 0, with p = 1, in about half of all null genes.
        above = 0.5 if test == "os" else CENSORED_ABOVE
        found[f"z_{side}"] = z_of_two_sided(own, opposite) if is_two_sided else censored_z(own, above)

    if has_correlations(cohort, test):
        found["fisher_z"] = pd.Series(fisher_z(rows["score"].to_numpy())).groupby(gene).mean()
        found["precision"] = found["n_samples"] - 3 - _terms_fitted(cohort)
        found["precision"] /= _SPEARMAN_VARIANCE if cohort.options["statistic"] == "spearman" else 1
        found["score"] = found["score"].where(found["n_probes"] == 1, np.tanh(found["fisher_z"]))
        found["r_low"], found["r_high"] = r_interval(found["fisher_z"].to_numpy(), found["precision"].to_numpy())
    return found


def _terms_fitted(cohort: Cohort) -> int:
    """Count what was regressed out of a partial correlation: other causes, strata and covariates."""
    adjustment = stored_adjustment(cohort.result)
    factors = [
        *adjustment.covariates[adjustment.is_categorical],
        *[adjustment.strata] * (adjustment.strata is not None),
    ]
    levels = sum(pd.Series(factor).nunique() - 1 for factor in factors)
    return int(len(cohort.result.run["alternatives"]) - 1 + np.count_nonzero(~adjustment.is_categorical) + levels)
