"""From the chunks' results to the ranked table."""

from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd

from distperm.comparison.columns import GENES
from distperm.comparison.options import ComparisonOptions
from distperm.runs.outcome import SmallArray
from distperm.runtime.records import Joined, Summed
from distperm.stats import multiple
from distperm.stats.pvalues import Method

Columns = dict[str, np.ndarray]
"""A table's columns, by name."""


class Status(IntEnum):
    OK = 0
    TOO_FEW_SAMPLES = 1
    CONSTANT = 2
    FILTERED = 3
    UNMATCHED = 4
    AMBIGUOUS_ID = 5
    STATISTIC_FAILED = 6


_STORED_NUMBERS = ["rank", "score", "p_value", "log10_p", "log10_p_se", "q_value", "p_fwer", "alpha"]
_STORED_WORDS = ["status", "method", "direction"]
_ONLY_IF_TESTED = ("rank", "n_resamples", "n_outliers")


def _longest(texts: list[np.ndarray]) -> np.ndarray:
    return max(texts, key=lambda text: len(text.item()))


class TestedGenes(NamedTuple):
    """What the testing tasks give. Up to `details` there is a row per gene, from `score` on with each statistic."""

    status: Joined
    n_group1: Joined
    n_group0: Joined
    mean_group1: Joined
    mean_group0: Joined
    score: Joined
    less: Joined
    p_values: Joined
    n_outliers: Joined
    details: Joined
    """Further fields that the analysis keeps."""
    attainable: Joined
    """Rows of a statistic's number and of what the engine lists for `fdr: discrete`."""
    n_marked: Summed
    """Each sample's labels, or its calls by the first statistic."""
    n_infinite: Summed
    failure: Annotated[np.ndarray, _longest]


def statistic_columns(genes: TestedGenes, index: int, options: ComparisonOptions, *, has_calls: bool) -> Columns:
    """Gather one statistic's results, and adjust its p-values over the tested genes."""
    found, score, status = genes.p_values[:, index], genes.score[:, index], genes.status
    columns = {name: getattr(genes, name) for name in ("n_group1", "n_group0", "mean_group1", "mean_group0")}
    columns |= {name: found[name] for name in found.dtype.names or () if name != "alpha" or options.method == "fixed"}
    columns |= {"score": score, "less": genes.less[:, index]}
    if has_calls:
        columns["n_outliers"] = genes.n_outliers[:, index]
    columns["status"] = np.where((status == Status.OK) & np.isnan(score), Status.STATISTIC_FAILED, status)

    tested = columns["status"] == Status.OK
    p = found["p_value"][tested]
    if options.fdr == "discrete":
        sampled = int((found["method"][tested] != Method.EXACT).sum())
        adjusted = {
            "q_value": multiple.discrete_step_up(p, sampled, genes.attainable[genes.attainable[:, 0] == index, 1:])
        }
    else:
        adjusted = {
            "q_value": (multiple.benjamini_hochberg if options.fdr == "bh" else multiple.benjamini_yekutieli)(p)
        }
    for name, values in (adjusted | ({"p_fwer": multiple.holm(p)} if options.fwer else {})).items():
        columns[name] = np.full(len(score), np.nan)
        columns[name][tested] = values
    return columns


def _words(names: list[str], codes: np.ndarray, present: np.ndarray | bool = True) -> pd.Series:
    return pd.Series(names).reindex(np.where(present, codes, -1)).reset_index(drop=True)


def ranked_table(
    genes: pd.DataFrame, names: list[str], baselines: list[float], by_statistic: list[Columns]
) -> pd.DataFrame:
    """Rank by p-value, then by the more extreme score, then by input order. Untested genes come last."""
    orders, n = [], len(genes)
    for index, (baseline, columns) in enumerate(zip(baselines, by_statistic, strict=True)):
        extremity = np.where(columns["less"], -1, 1) * (columns["score"] - baseline)
        order = np.lexsort((-extremity, columns["log10_p"]))
        columns["rank"] = np.argsort(order) + 1
        orders.append(order + index * n)
    order = np.concatenate(orders)
    stacked = {name: np.concatenate([columns[name] for columns in by_statistic]) for name in by_statistic[0]}
    order = order[np.argsort(stacked["status"][order] != Status.OK, kind="stable")]
    values = {name: column[order] for name, column in stacked.items()}
    tested, rows = values["status"] == Status.OK, order % n

    table: dict[str, object] = {**values, "row": rows, "statistic": _words(names, order // n)}
    table["status"] = _words([status.name.lower() for status in Status], values["status"])
    table["method"] = _words([method.name.lower().replace("_", "-") for method in Method], values["method"], tested)
    table["direction"] = _words(["greater", "less"], values["less"].astype(int), tested)
    for name in values.keys() & _ONLY_IF_TESTED:
        table[name] = pd.arrays.IntegerArray(values[name].astype(np.int64), ~tested)
    for name in genes.columns.intersection(list(GENES)):
        column = genes[name].iloc[rows].reset_index(drop=True)
        is_position = name in ("start", "end")
        table[name] = column.round().astype("Int64") if is_position else column.where((column != "") | (name == "gene"))
    return pd.DataFrame({name: table[name] for name in GENES if name in table})


def table_arrays(table: pd.DataFrame, names: list[str]) -> dict[str, SmallArray]:
    """Give the test results as (statistic, gene) arrays in the input's order, with their coordinates."""
    ordered = table.iloc[np.lexsort((table["row"], pd.Index(names).get_indexer(table["statistic"])))]
    arrays = {
        "gene": SmallArray(ordered["gene"].to_numpy()[: len(table) // len(names)], ("gene",)),
        "statistic": SmallArray(names, ("statistic",)),
    }
    for columns, kind, missing in ((_STORED_NUMBERS, float, np.nan), (_STORED_WORDS, object, "")):
        for column in table.columns.intersection(columns):
            values = ordered[column].to_numpy(kind, na_value=missing)
            arrays[column] = SmallArray(values.reshape(len(names), -1), ("statistic", "gene"))
    return arrays
