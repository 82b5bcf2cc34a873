"""From the cohorts' evidence to the combined tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.combine.arithmetic import log_q_values, pool_correlations, unit_weights
from distperm.analyses.combine.cohorts import Cohort
from distperm.analyses.combine.columns import BY_COHORT, GENES
from distperm.analyses.combine.evidence import evidence_of, has_correlations
from distperm.analyses.combine.matching import Matched
from distperm.comparison.regions import HIT_Q
from distperm.comparison.table import Columns, Status, ranked_table

_LN10 = np.log(10)


class _Test(NamedTuple):
    """One statistic or cause, combined."""

    columns: Columns
    by_cohort: pd.DataFrame


def _probability(log10_p: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(10.0**log10_p, np.finfo(float).tiny))


def _combine(cohorts: list[Cohort], matched: Matched, test: str, alternative: str, fdr: str) -> _Test:
    n_genes, evidence = len(matched.genes), dict[str, pd.DataFrame]()
    status = np.full(n_genes, Status.UNMATCHED, np.int8)
    for cohort, gene_of_row in reversed(list(zip(cohorts, matched.gene_of_row, strict=True))):
        if test in cohort.result.layers:
            evidence = {cohort.name: evidence_of(cohort, test, gene_of_row), **evidence}
            rows = cohort.result.rows_of(test)
            status[gene_of_row[rows["row"]]] = rows["status"].map({each.name.lower(): each for each in Status})

    def across(name: str) -> np.ndarray:
        return np.column_stack([own[name].astype(float).reindex(range(n_genes)) for own in evidence.values()])

    weights = unit_weights(across("size"))
    n_cohorts = np.count_nonzero(weights > 0, axis=1)
    up, down = (np.nansum(weights * across(f"z_{side}"), axis=1) for side in ("greater", "less"))
    less = down > up if alternative == "two-sided" else np.full(n_genes, alternative == "less")

    def on_side(name: str, is_less: np.ndarray = less) -> np.ndarray:
        return np.where(is_less[:, None], across(f"{name}_less"), across(f"{name}_greater"))

    z, sign = np.where(n_cohorts, np.where(less, down, up), np.nan), np.where(less, -1, 1)
    log_p = np.where(n_cohorts == 1, np.nansum(on_side("log_p"), axis=1), log_ndtr(-z))
    log_p = np.minimum(log_p + np.log(2) * (alternative == "two-sided"), 0)
    log10_p, log10_q = log_p / _LN10, log_q_values(log_p, fdr) / _LN10
    columns = {
        "status": np.where(n_cohorts, Status.OK, status),
        "less": less,
        "score": sign * z,
        "p_value": _probability(log10_p),
        "q_value": _probability(log10_q),
        "log10_p": log10_p,
        "log10_q": log10_q,
        "n_cohorts": n_cohorts,
        "n_significant": (on_side("hit") == 1).sum(axis=1),
        "n_opposite": (on_side("hit", ~less) == 1).sum(axis=1),
        "is_bound": (on_side("bound") == 1).any(axis=1),
    }
    if has_correlations(cohorts[0], test):
        columns |= pool_correlations(across("fisher_z"), across("precision"))._asdict()
    else:
        columns |= dict.fromkeys(("r", "r_low", "r_high", "p_heterogeneity"), np.full(n_genes, np.nan))
    parts = [
        own.assign(row=own.index, cohort=name, z=own_z[own.index], weight=weight[own.index])
        for (name, own), own_z, weight in zip(evidence.items(), sign * on_side("z").T, weights.T, strict=True)
    ]
    return _Test(columns, pd.concat([part for part in parts if len(part)] or parts).assign(test=test))


def combined_tables(
    cohorts: list[Cohort], matched: Matched, tests: dict[str, str], fdr: str
) -> dict[str, pd.DataFrame]:
    """`tests` has the side on which each statistic or cause is combined."""
    layer = cohorts[0].result.layer
    found = [_combine(cohorts, matched, test, side, fdr) for test, side in tests.items()]
    left_out = () if cohorts[0].command == "cis" else ("r", "r_low", "r_high")
    shown = [name for name in GENES if name not in left_out]
    by_test = [test.columns for test in found]
    genes = ranked_table(matched.genes, list(tests), [0] * len(tests), by_test, layer, [*shown, "is_bound"])
    genes["method"] = genes["is_bound"].map({False: "stouffer", True: "bound"}).where(genes["status"] == "ok")
    genes["direction"] = genes["direction"].mask(genes[layer] == JOINT)

    evidence = pd.concat([test.by_cohort for test in found if len(test.by_cohort)]).rename(columns={"test": layer})
    keys = genes.columns.intersection(["gene", "symbol", "row", layer, "n_cohorts"])
    by_cohort = genes[keys].merge(evidence, on=["row", layer])
    by_cohort["p_value"] = _probability(by_cohort["log10_p"].to_numpy())
    by_cohort["n_samples"] = by_cohort["n_samples"].round().astype(int)
    return {
        "genes": genes[[name for name in shown if name in genes]],
        "by_cohort": by_cohort[[name for name in BY_COHORT if name in by_cohort]],
        "cohorts": _overview(cohorts, list(tests), by_cohort),
    }


def _overview(cohorts: list[Cohort], tests: list[str], by_cohort: pd.DataFrame) -> pd.DataFrame:
    layer, rows = cohorts[0].result.layer, []
    for test in tests:
        for name, result in cohorts:
            if test in result.layers:
                own = by_cohort[(by_cohort[layer] == test) & (by_cohort["cohort"] == name)]
                counts = len(result.samples), len(own), (own["n_cohorts"] > 1).sum(), (own["q_value"] < HIT_Q).sum()
                rows.append((name, test, result.question(), *counts, result.run.get("run_id")))
    titles = ["cohort", layer, "question", "n_samples", "n_tested", "n_shared", "n_hits", "run_id"]
    return pd.DataFrame(rows, columns=titles)
