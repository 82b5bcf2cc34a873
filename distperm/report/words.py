"""A result in words: the question, the answer, and the closing summary of a run."""

import math
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from distperm.errors import examples
from distperm.narration import counted
from distperm.regions import HIT_Q, gene_names
from distperm.results import Finished, Result
from distperm.store.folder import COPIED
from distperm.store.place import Place

_TOP = 10


def p_text(log10_p: float, method: str = "") -> str:
    """Write a p-value from its logarithm, which can hold what a float cannot."""
    exponent = math.floor(log10_p + 0.002)
    text = f"{10**log10_p:.2g}" if log10_p >= -3 else f"{10 ** (log10_p - exponent):.1f}e{exponent}"
    return f"<{text}" if method == "bound" else text


def question(result: Finished) -> str:
    options = result.run["options"]
    if result.run["command"] == "subtypes":
        return "Which cases share their outlier genes?"
    if result.run["command"] == "outliers":
        change = {"greater": "activated", "less": "repressed"}.get(options["alternative"], "activated or repressed")
        return f"Which genes are {change} in some of the samples whose {options['group']} is {options['case']}?"
    side = {"greater": "higher", "less": "lower"}.get(options["alternative"], "different")
    is_one_file = isinstance(options["by"], str) and not options["by"].startswith("<")
    source = options["by_column"] or (PureWindowsPath(options["by"]).name if is_one_file else "the explanatory matrix")
    return f"Which genes have {side} expression in group 1 of {source}: the {result.run['labels']['description']}?"


def answer(result: Any) -> list[str]:
    if not isinstance(result, Result):
        return list(result.run["findings"])
    sentences = []
    for statistic in result.statistics:
        ranked = result.ranked(statistic)
        hits, nominal = int((ranked["q_value"] < HIT_Q).sum()), int((ranked["p_value"] < 0.05).sum())
        sentences.append(
            f"By {statistic}, {hits:,} of {counted(len(ranked), 'tested gene')} {'has' if hits == 1 else 'have'} "
            f"q < {HIT_Q}. {nominal:,} {'has' if nominal == 1 else 'have'} p < 0.05, where chance alone "
            "would give up to "
            f"about {0.05 * len(ranked):,.0f}. The list starts with {examples(gene_names(ranked.head(3)))}."
        )
    return sentences


def top_genes(result: Result, statistic: str, count: int = _TOP) -> pd.DataFrame:
    top = result.ranked(statistic).head(count)
    shown = top[
        top.columns.intersection(
            ["rank", "gene", "symbol", "score", "n_outliers" if "n_outliers" in top else "n_group1"]
        )
    ]
    shown = shown[["rank", *shown.columns.drop("rank")]]
    p = list(map(p_text, top["log10_p"], top["method"]))
    return shown.assign(score=top["score"].map("{:.3g}".format), p=p, q=top["q_value"].map("{:.2g}".format))


def summary(result: Any, said: Sequence[str] = ()) -> str:
    lines = [line for line in answer(result) if line not in said]
    if isinstance(result, Result):
        untested = {status: count for status, count in result.run["counts"]["status"].items() if status != "ok"}
        if untested:
            lines.append(f"Not tested: {', '.join(f'{count:,} {status}' for status, count in untested.items())}.")
        lines += ["", top_genes(result, result.statistics[0]).to_string(index=False, na_rep=""), ""]
    if result.path is not None:
        place = Place(result.path)
        shown = [name for name in place.children() if name in COPIED and not name.endswith(".parquet")]
        lines.append(f"Results are in {place}: {', '.join(shown)}.")
    return "\n".join(lines).rstrip()
