"""The tables and the words that describe the classes."""

from typing import Any

import numpy as np
import pandas as pd

from distperm.comparison.regions import gene_names
from distperm.errors import examples
from distperm.narration import counted
from distperm.stats.clustering.classes import SIGNIFICANT, assign, coverages

_LEAST_SUPPORT = 0.1
"""A subtree that hardly ever comes back is one of many ways to cut a continuum."""


def case_table(
    cases: list[str], names: list[str], calls: np.ndarray, cores: list[list[int]], signatures: list[Any]
) -> pd.DataFrame:
    subtype = [names[number] if number >= 0 else None for number in assign(calls, cores, signatures)]
    core = np.isin(np.arange(len(cases)), [case for own in cores for case in own])
    columns = {f"coverage_{name}": column for name, column in zip(names, coverages(calls, signatures).T, strict=True)}
    return pd.DataFrame({"sample": cases, "subtype": pd.array(subtype, "string"), "core": core, **columns})


def class_names(count: int) -> list[str]:
    return [f"C{number + 1}" for number in range(count)]


def class_table(classes: list[dict[str, Any]]) -> pd.DataFrame:
    empty = pd.DataFrame({"subtype": pd.array([], "string"), "size": np.empty(0, int), "distinct": np.empty(0, bool)})
    return pd.DataFrame(classes) if classes else empty


def tallies(shown: pd.DataFrame, inside: np.ndarray, core: pd.Series) -> dict[str, str]:
    def tally(values: pd.Series) -> str:
        return ", ".join(f"{count} {value or 'missing'}" for value, count in values.value_counts().items())

    return {
        **{f"{column} in the core": tally(shown[column][inside & core]) for column in shown},
        **{f"{column} in all": tally(shown[column][inside]) for column in shown},
    }


def describe_class(subtree: pd.Series, samples: pd.DataFrame, shown: pd.DataFrame) -> dict[str, Any]:
    inside = (samples["subtype"] == subtree["subtype"]).to_numpy(bool, na_value=False)
    return {
        "subtype": subtree["subtype"],
        "size": int(inside.sum()),
        "distinct": bool(subtree["p_gaussian"] < SIGNIFICANT and subtree["support"] >= _LEAST_SUPPORT),
        "core": int(subtree["size"]),
        "assigned": int(inside.sum() - subtree["size"]),
        "signature": int(subtree["shared"]),
        **{name: float(subtree[name]) for name in ("support", "p_value", "p_gaussian")},
        **tallies(shown, inside, samples["core"]),
    }


def mixture_findings(classes: list[dict[str, Any]], p_value: float, markers: pd.DataFrame) -> list[str]:
    if not classes:
        return [f"No class is significant: co-expression alone can explain how the patients lie (p = {p_value:.2g})."]

    def described(found: dict[str, Any]) -> str:
        own = markers[markers["subtype"] == found["subtype"]]
        own = own[own["direction"].isin(own["direction"][:1])].head(3)
        side = "higher" if (own["direction"] == "greater").all() else "lower"
        genes = f", with {side} {examples(gene_names(own))}" if len(own) else ""
        return f"{found['subtype']} has {counted(found['size'], 'patient')}{genes}."

    distinct, parts = ([found for found in classes if found["distinct"] == wanted] for wanted in (True, False))
    count = counted(len(distinct), "distinct subtype") if distinct else "no distinct subtype"
    grouped = f"The patients are more grouped than co-expression alone explains (p = {p_value:.2g})."
    count += f", and {counted(len(parts), 'class')} of a continuum" * bool(parts)
    sentences = [f"Found {count}. {grouped}", *map(described, distinct)]
    if parts:
        sizes = ", ".join(f"{found['subtype']} ({counted(found['size'], 'patient')})" for found in parts)
        sentences.append(f"Parts of a continuum, with no clear gap to some other class: {sizes}.")
    return sentences


def findings(classes: list[dict[str, Any]], genes: int) -> list[str]:
    if not genes:
        return ["No gene is selected, so there is nothing to cluster."]
    if not classes:
        return [
            "No class is significant: no group of up to four fifths of the patients shares more outlier genes than "
            "shuffled calls would."
        ]
    sentences = [
        f"Found {counted(len(classes), 'class')} of patients that share more outlier genes than shuffled calls would."
    ]
    for found in classes:
        verdict = (
            "It is a distinct group: co-expression alone does not explain it"
            if found["distinct"]
            else "Its support is too low for a distinct group, although co-expression alone does not explain it"
            if found["p_gaussian"] < SIGNIFICANT
            else "It could be part of a continuum: co-expression alone can explain it"
        )
        sentences.append(
            f"{found['subtype']} has {counted(found['core'], 'core patient')} that share "
            f"{counted(found['signature'], 'gene')} "
            f"(p = {found['p_value']:.2g}, support {found['support']:.0%}), and {found['assigned']} more assigned. "
            f"{verdict} (p = {found['p_gaussian']:.2g})."
        )
    return sentences


def newick(subtrees: pd.DataFrame, cases: list[str]) -> str:
    """Label inner nodes `support/p/Gaussian p`. Clusters that share nothing hang side by side from the root."""
    texts = ["'" + case.replace("'", "''") + "'" for case in cases]
    for node in subtrees.to_dict("records"):
        children = f"{texts[int(node['left'])]},{texts[int(node['right'])]}"
        label = f"{node['support']:.3g}/{node['p_value']:.3g}/{node['p_gaussian']:.3g}"
        texts.append(f"({children}){'' if np.isnan(node['support']) else label}" if node["shared"] else children)
    return (texts[-1] if subtrees["shared"].iloc[-1] else f"({texts[-1]})") + ";\n"
