"""From the chunks' results to the ranked table."""

from collections.abc import Collection
from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd

from distperm.comparison.columns import GENES
from distperm.comparison.options import ComparisonOptions, PermutationOptions
from distperm.data.summary import Summary
from distperm.inputs.genes.ids import AMBIGUOUS, UNMATCHED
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
    COLLINEAR = 7
    TOO_SPARSE = 8


_STORED_NUMBERS = ["rank", "score", "p_value", "log10_p", "log10_p_se", "q_value", "p_fwer", "alpha", "slope", "share"]
_STORED_WORDS = ["status", "method", "direction"]
_GENE_COLUMNS = ["gene", "symbol", "chromosome", "start", "end"]
_ONLY_IF_TESTED = ("rank", "n_resamples", "n_outliers", "n_beyond_controls")


def status_in_other(seen: Summary, rows: np.ndarray, is_ambiguous: np.ndarray) -> np.ndarray:
    """Give each gene's status from its row in an explanatory matrix, and that matrix's summary."""
    return np.select(
        [(rows == AMBIGUOUS) | is_ambiguous, rows == UNMATCHED, seen.facts["filtered"][np.maximum(rows, 0)]],
        [Status.AMBIGUOUS_ID, Status.UNMATCHED, Status.FILTERED],
        Status.OK,
    ).astype(np.int8)


def _longest(texts: list[np.ndarray]) -> np.ndarray:
    return max(texts, key=lambda text: len(text.item()))


class TestedGenes(NamedTuple):
    """What the testing tasks give. Up to `attainable` there is a row per gene, from `score` on with each statistic."""

    status: Joined
    n_group1: Joined
    n_group0: Joined
    mean_group1: Joined
    mean_group0: Joined
    score: Joined
    less: Joined
    p_values: Joined
    n_outliers: Joined
    n_beyond_controls: Joined
    attainable: Joined
    """Rows of a statistic's number and of what the engine lists for `fdr: discrete`."""
    n_marked: Summed
    """Each sample's labels, or its calls by the first statistic."""
    n_infinite: Summed
    failure: Annotated[np.ndarray, _longest]


def statistic_columns(genes: TestedGenes, index: int, options: ComparisonOptions, *, has_calls: bool) -> Columns:
    """Gather one statistic's results, and adjust its p-values over the tested genes."""
    score, status = genes.score[:, index], genes.status
    columns = {name: getattr(genes, name) for name in ("n_group1", "n_group0", "mean_group1", "mean_group0")}
    columns |= {"score": score, "less": genes.less[:, index]}
    if has_calls:
        columns["n_outliers"] = genes.n_outliers[:, index]
        columns["n_beyond_controls"] = genes.n_beyond_controls[:, index]
    status = np.where((status == Status.OK) & np.isnan(score), Status.STATISTIC_FAILED, status)
    attainable = genes.attainable[genes.attainable[:, 0] == index, 1:]
    return columns | p_value_columns(genes.p_values[:, index], status, options, attainable)


def p_value_columns(
    found: np.ndarray, status: np.ndarray, options: PermutationOptions, attainable: np.ndarray | None = None
) -> Columns:
    """Spread the engine's records into columns, and adjust the p-values over the tested genes."""
    columns = {name: found[name] for name in found.dtype.names or () if name != "alpha" or options.method == "fixed"}
    tested = status == Status.OK
    p = found["p_value"][tested]
    if options.fdr == "discrete":
        assert attainable is not None
        q = multiple.discrete_step_up(p, int((found["method"][tested] != Method.EXACT).sum()), attainable)
    else:
        q = multiple.benjamini_hochberg(p) if options.fdr == "bh" else multiple.benjamini_yekutieli(p)
    for name, values in ({"q_value": q} | ({"p_fwer": multiple.holm(p)} if options.fwer else {})).items():
        columns[name] = np.full(len(found), np.nan)
        columns[name][tested] = values
    return columns | {"status": status}


def _words(names: list[str], codes: np.ndarray, present: np.ndarray | bool = True) -> pd.Series:
    return pd.Series(names).reindex(np.where(present, codes, -1)).reset_index(drop=True)


def ranked_table(
    genes: pd.DataFrame,
    names: list[str],
    baselines: list[float],
    by_statistic: list[Columns],
    layer: str = "statistic",
    shown: Collection[str] = GENES,
) -> pd.DataFrame:
    """Rank by p-value, then by the more extreme score, then by input order. Untested genes come last.

    Each of the `names` has its own ranking, and goes in the column `layer`. `shown` orders the columns.
    """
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

    table: dict[str, object] = {**values, "row": rows, layer: _words(names, order // n)}
    table["status"] = _words([status.name.lower() for status in Status], values["status"])
    if "method" in values:
        methods = [method.name.lower().replace("_", "-") for method in Method]
        table["method"] = _words(methods, values["method"], tested)
    table["direction"] = _words(["greater", "less"], values["less"].astype(int), tested)
    for name in values.keys() & _ONLY_IF_TESTED:
        table[name] = pd.arrays.IntegerArray(values[name].astype(np.int64), ~tested)
    for name in genes.columns.intersection(_GENE_COLUMNS):
        column = genes[name].iloc[rows].reset_index(drop=True)
        is_position = name in ("start", "end")
        table[name] = column.round().astype("Int64") if is_position else column.where((column != "") | (name == "gene"))
    return pd.DataFrame({name: table[name] for name in shown if name in table})


def table_arrays(table: pd.DataFrame, names: list[str], layer: str = "statistic") -> dict[str, SmallArray]:
    """Give the test results as (layer, gene) arrays in the input's order, with their coordinates."""
    ordered = table.iloc[np.lexsort((table["row"], pd.Index(names).get_indexer(table[layer])))]
    arrays = {
        "gene": SmallArray(ordered["gene"].to_numpy()[: len(table) // len(names)], ("gene",)),
        layer: SmallArray(names, (layer,)),
    }
    for columns, kind, missing in ((_STORED_NUMBERS, float, np.nan), (_STORED_WORDS, object, "")):
        for column in table.columns.intersection(columns):
            values = ordered[column].to_numpy(kind, na_value=missing)
            arrays[column] = SmallArray(values.reshape(len(names), -1), (layer, "gene"))
    return arrays
