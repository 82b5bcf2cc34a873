"""The plan of `outliers` with no controls."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from distperm.analyses.outliers.calls import call_table
from distperm.analyses.outliers.options import OutliersOptions
from distperm.analyses.outliers.rare_checks import known_patterns
from distperm.analyses.outliers.rare_passes import Found, plan_passes
from distperm.comparison.table import ranked_table
from distperm.comparison.testing import matrix_outputs, note_infinite, ranked_outcome
from distperm.data.dataset import Dataset
from distperm.narration import counted
from distperm.options.base import flag
from distperm.runs.outcome import Outcome, SmallArray
from distperm.stats.catalog import RARE
from distperm.stats.engine import SIGNS

_WORDS = {"greater": "high", "less": "low", "two-sided": "high or low"}
_OF_PERMUTATIONS = ("method", "permutations", "seed", "fdr", "fwer", "tail_depth", "min_group", "copa_quantile")


def plan_rare(data: Dataset, options: OutliersOptions) -> Callable[[], Outcome]:
    plan, alternative, known = data.plan, options.alternative or "two-sided", known_patterns(data.samples)
    cases, fields = len(data.samples.ids), OutliersOptions.model_fields
    plan.note(f"With no --group, all {counted(cases, 'sample')} are cases.")
    if idle := [flag(name) for name in _OF_PERMUTATIONS if getattr(options, name) != fields[name].default]:
        plan.note(f"Nothing is permuted without controls, so these options do not apply: {', '.join(idle)}.")
    data = data.preprocessed()
    named = "".join(f"{column}, " for column in filter(None, [options.strata, *options.covariates]))
    plan.note(
        f"Looking for values that are unusually {_WORDS[alternative]} for their gene, after taking out "
        f"{named}{'and ' * bool(named)}the patterns that many genes share."
    )
    outputs = matrix_outputs(data, {}, 1)
    passes = plan_passes(data, known, alternative, outputs)

    def finish() -> Outcome:
        with threadpool_limits(1):  # Else a task that ends would lift the limit of those that still run.
            found = plan.compute(passes)
        note_infinite(data, found.genes.n_infinite)
        genes, calls = _gene_table(data.genes, found, SIGNS[alternative]), found.calls
        outcome = ranked_outcome(data, genes, [RARE.name], outputs)
        place = np.argsort(genes["row"].to_numpy())[calls["row"]]
        outcome.tables["calls"] = call_table(
            genes, data.samples.ids, place, calls["sample"], calls["less"], value=found.values, z=calls["z"]
        )
        outcome.arrays["n_marked"] = SmallArray(np.bincount(calls["sample"], minlength=cases), ("sample",))
        outcome.facts["counts"] |= {"patterns": found.n_patterns, "panel": int(found.genes.in_panel.sum())}
        outcome.facts |= {"options": {"alternative": alternative}, "fwer": {}}
        return outcome

    return finish


def _gene_table(genes: pd.DataFrame, found: Found, signs: list[int]) -> pd.DataFrame:
    """Report each gene's stronger side. Its q-value is its values' least, so the hits are the genes with a call."""
    sides, profiles, rows = found.sides, found.genes.profiles, np.arange(len(genes))
    side = (sides.log_p[:, -1] < sides.log_p[:, 0]).astype(int)
    log_p = np.minimum(sides.log_p[rows, side] + np.log(len(signs)), 0)
    q = np.where(np.isnan(log_p), np.nan, 1)
    np.minimum.at(q, sides.candidates["row"], sides.candidates["q"])
    columns = {
        "status": found.genes.status,
        "score": sides.furthest[rows, side],
        "less": np.take(signs, side) < 0,
        "p_value": np.maximum(np.exp(log_p), np.finfo(float).tiny),
        "log10_p": log_p / np.log(10),
        "q_value": q,
        "mean_group1": profiles["mean"],
        "n_group1": profiles["count"],
        "n_outliers": np.bincount(found.calls["row"], minlength=len(genes)),
    }
    return ranked_table(genes, [RARE.name], [0.0], [columns])
