"""Classes by a mixture of Gaussians on the cases' principal components."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.subtypes.cases import Cases
from distperm.analyses.subtypes.markers import marker_table, shares_carried
from distperm.analyses.subtypes.stored_model import store_classifier
from distperm.analyses.subtypes.tables import class_names, mixture_findings, tallies
from distperm.narration import counted
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.runtime.sizes import slices
from distperm.stats.clustering import mixture as mix
from distperm.stats.clustering.components import principal_components
from distperm.stats.clustering.placement import LEAST_FOUND, Classifier

_CORE = 0.95


class _Numbers(NamedTuple):
    numbers: Joined


def _gains(scores: np.ndarray, seed: int, block: slice) -> _Numbers:
    return _Numbers(np.array([mix.gains(scores, seed, replicate) for replicate in range(block.start, block.stop)]))


def _merits(scores: np.ndarray, shapes: list[tuple[int, int]], seed: int, block: slice) -> _Numbers:
    return _Numbers(np.array([mix.merit(scores, shape, seed) for shape in shapes[block]]))


def _search(plan: Plan, scores: np.ndarray, seed: int) -> tuple[float, mix.Mixture | None]:
    """Test for groups and, if there are any, fit them. Every fit has a seed of its own."""

    def spread(name: str, label: str, task: Any, count: int) -> np.ndarray:
        blocks = slices(count, max(count // (4 * plan.sizes.slots), 1))
        return plan.compute(plan.stage(name, label, task, blocks, _Numbers)).numbers

    p_value = mix.p_of_groups(spread("gains", "Testing for groups", partial(_gains, scores, seed), 1 + mix.NULLS))
    if p_value > mix.GROUPS_P:
        return p_value, None
    shapes = mix.shapes(len(scores), mix.most_classes(scores.shape[1]))
    merits = spread("merits", "Counting classes", partial(_merits, scores, shapes, seed), len(shapes))
    shape = shapes[merits.argmax()]
    gain, members = mix.fit(scores, shape, seed)
    return p_value, mix.largest_first(scores[: shape[0]], members) if gain else None


def _usable(plan: Plan, cases: Cases) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Give the genes that vary, their values, and the places of the cases that have enough of them."""
    genes, values = cases.read()
    places = np.flatnonzero((~np.isnan(values)).sum(axis=0) >= LEAST_FOUND * len(values))
    if lost := len(cases.ids) - len(places):
        plan.note(f"No class is given to {counted(lost, 'case')} with under {LEAST_FOUND:.0%} of the genes' values.")
    values = values[:, places]
    varies = np.fmax.reduce(values, axis=1, initial=-np.inf) > np.fmin.reduce(values, axis=1, initial=np.inf)
    genes = genes[varies].filter(["gene", "symbol", "row"]).reset_index(drop=True)
    return genes, np.ascontiguousarray(values[varies]), places


def classes_by_mixture(plan: Plan, cases: Cases, seed: int) -> Outcome:
    genes, values, places = _usable(plan, cases)
    samples = pd.DataFrame({"sample": cases.ids, "subtype": pd.array([None] * len(cases.ids), "string"), "core": False})
    facts: dict[str, Any] = {"counts": {"genes": len(genes)}, "classes": []}
    outcome = Outcome({"samples": samples, "signatures": marker_table(genes, values, [], places)}, facts)
    if not len(genes):
        facts["findings"] = ["No gene is selected, so there is nothing to cluster."]
        return outcome
    if len(places) < mix.LEAST_CASES:
        facts["findings"] = [f"No class is significant: a mixture needs {mix.LEAST_CASES} cases, not {len(places)}."]
        return outcome

    components, scores = principal_components(values, mix.most_classes(len(places)))
    plan.note(f"Fitting mixtures to {counted(len(scores), 'principal component')} of {counted(len(genes), 'gene')}.")
    p_value, mixture = _search(plan, scores, seed)
    facts["groups"] = {"p_value": p_value, "components": len(scores), "nulls": mix.NULLS}
    outcome.tables["scores"] = (
        pd.DataFrame(scores.T, places).rename(columns=lambda d: f"PC{d + 1}").reindex(samples.index)
    )
    if mixture is not None:
        d = mixture.means.shape[1]
        components = components._replace(loadings=components.loadings[:, :d])
        store_classifier(outcome, genes, Classifier.of(values, components, scores[:d], mixture))
        _describe(outcome, cases, genes, components.prepared(values), places, mixture, scores[:d])
    facts["findings"] = mixture_findings(facts["classes"], p_value, outcome.tables["signatures"])
    return outcome


def _describe(
    outcome: Outcome,
    cases: Cases,
    genes: pd.DataFrame,
    prepared: np.ndarray,
    places: np.ndarray,
    mixture: mix.Mixture,
    scores: np.ndarray,
) -> None:
    """Fill in the cases' classes, the markers and the facts of each class."""
    samples, members = outcome.tables["samples"], mixture.memberships(scores)
    names, labels = class_names(len(members)), members.argmax(axis=0)
    markers = outcome.tables["signatures"] = marker_table(genes, prepared, names, labels)
    marked = prepared[pd.Index(genes["row"]).get_indexer(markers["row"])]
    samples.loc[places, "subtype"], samples.loc[places, "core"] = np.array(names)[labels], members.max(axis=0) >= _CORE
    for prefix, rows in (("membership", members), ("coverage", shares_carried(markers, marked, names, labels))):
        for name, row in zip(names, rows, strict=True):
            samples[f"{prefix}_{name}"] = pd.Series(row, places)
    if len(markers):
        in_all_cases = pd.DataFrame(marked, columns=places).reindex(columns=samples.index)
        outcome.arrays["markers"] = SmallArray(in_all_cases.to_numpy(np.float32), ("marker", "sample"))
    for name, p_gap in zip(names, mixture.p_of_gaps(scores).tolist(), strict=True):
        inside = samples["subtype"].isin([name]).to_numpy()
        size, core = int(inside.sum()), int(samples["core"][inside].sum())
        outcome.facts["classes"].append(
            {"subtype": name, "size": size, "distinct": p_gap <= mix.DISTINCT_P, "core": core, "assigned": size - core}
            | {"signature": int((markers["subtype"] == name).sum()), "p_value": outcome.facts["groups"]["p_value"]}
            | {"p_gap": p_gap, **tallies(cases.shown, inside, samples["core"])}
        )
