"""The tables and the words that describe the classes."""

from typing import Any

import numpy as np
import pandas as pd

from distperm.narration import counted
from distperm.stats.clustering.classes import SIGNIFICANT, assign, coverages


def case_table(
    cases: list[str], names: list[str], calls: np.ndarray, cores: list[list[int]], signatures: list[Any]
) -> pd.DataFrame:
    subtype = [names[number] if number >= 0 else None for number in assign(calls, cores, signatures)]
    core = np.isin(np.arange(len(cases)), [case for own in cores for case in own])
    columns = {f"coverage_{name}": column for name, column in zip(names, coverages(calls, signatures).T, strict=True)}
    return pd.DataFrame({"sample": cases, "subtype": pd.array(subtype, "string"), "core": core, **columns})


def describe_class(subtree: pd.Series, samples: pd.DataFrame, shown: pd.DataFrame) -> dict[str, Any]:
    inside = (samples["subtype"] == subtree["subtype"]).to_numpy(bool, na_value=False)

    def tally(values: pd.Series) -> str:
        return ", ".join(f"{count} {value or 'missing'}" for value, count in values.value_counts().items())

    return {
        "subtype": subtree["subtype"],
        "core": int(subtree["size"]),
        "assigned": int(inside.sum() - subtree["size"]),
        "signature": int(subtree["shared"]),
        **{name: float(subtree[name]) for name in ("support", "p_value", "p_gaussian")},
        **{f"{column} in the core": tally(shown[column][inside & samples["core"]]) for column in shown},
        **{f"{column} in all": tally(shown[column][inside]) for column in shown},
    }


def findings(classes: list[dict[str, Any]], genes: int) -> list[str]:
    if not genes:
        return ["No gene is selected, so there is nothing to cluster."]
    if not classes:
        return [
            "No class is significant: no group of up to four fifths of the cases shares more outlier genes than "
            "shuffled calls would."
        ]
    sentences = [
        f"Found {counted(len(classes), 'class')} of cases that share more outlier genes than shuffled calls would."
    ]
    for found in classes:
        verdict = (
            "It is a distinct group: co-expression alone does not explain it"
            if found["p_gaussian"] < SIGNIFICANT
            else "It could be part of a continuum: co-expression alone can explain it"
        )
        sentences.append(
            f"{found['subtype']} has {counted(found['core'], 'core case')} that share "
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
        texts.append(f"({children}){label}" if node["shared"] else children)
    return (texts[-1] if subtrees["shared"].iloc[-1] else f"({texts[-1]})") + ";\n"
