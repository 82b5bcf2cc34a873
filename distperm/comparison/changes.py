"""What changed between two ranked tables."""

import numpy as np
import pandas as pd

from distperm.errors import examples
from distperm.inputs.genes.ids import match_genes
from distperm.inputs.genes.table import gene_table

_COMPARED = ["rank", "p_value", "log10_p", "q_value"]
_IN_BOTH = ("gained", "lost", "moved")
_IN_ONE = ("newly_tested", "no_longer_tested")


def _ids(genes: pd.DataFrame) -> pd.DataFrame:
    """Rebuild the input's gene table from a ranked one."""
    once = genes.drop_duplicates("row").sort_values("row")
    return gene_table(once["gene"].tolist(), {"symbol": once["symbol"].tolist()} if "symbol" in once else None)


def _counterparts(old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """Give each old gene's row among the new, or a negative number. The rows of a repeated id pair up in order."""
    old_keys, new_keys = (
        pd.MultiIndex.from_arrays([ids["gene"], ids.groupby("gene").cumcount()]) for ids in (old, new)
    )
    same_id = new_keys.get_indexer(old_keys)
    rows = np.where(same_id >= 0, same_id, match_genes(old, new).rows)
    contested = pd.Series(rows).duplicated(keep=False).to_numpy()
    return np.where(contested, same_id, rows)


def _layer(genes: pd.DataFrame) -> str:
    return "cause" if "cause" in genes else "statistic"


def _rank_once(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Two results of one ranking each can be compared even if their statistics or causes differ."""
    return old[_layer(old)].nunique() == new[_layer(new)].nunique() == 1


def are_comparable(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    return _layer(old) == _layer(new) or _rank_once(old, new)


def compare(old: pd.DataFrame, new: pd.DataFrame, max_q: float = 0.05) -> pd.DataFrame:
    """List the hits that were gained, lost, moved, or tested in only one run, each kind's largest change first."""
    shared = [] if _rank_once(old, new) else [_layer(new)]
    old = old.assign(row=_counterparts(_ids(old), _ids(new))[old["row"]])
    columns = ["row", "gene", *shared, *_COMPARED]
    both = old[columns].merge(new[columns], "outer", ["row", *shared], suffixes=("_old", "_new"))

    was, now = both["q_value_old"] < max_q, both["q_value_new"] < max_q
    places = (both["rank_new"] - both["rank_old"]).abs().to_numpy(float, na_value=np.nan)
    in_both = ~np.isnan(places)
    kinds = [in_both & now & ~was, in_both & was & ~now, was & now & (places > 0), ~in_both & now, ~in_both & was]
    kind = np.select(kinds, list(range(len(kinds))), -1)
    evidence = (both["log10_p_new"].fillna(0) - both["log10_p_old"].fillna(0)).abs()
    order = np.lexsort((-evidence, -np.where(was & now, places, 0), kind))

    both = both.assign(change=np.array(_IN_BOTH + _IN_ONE)[kind], gene=both["gene_new"].fillna(both["gene_old"]))
    compared = [f"{name}_{run}" for run in ("old", "new") for name in _COMPARED]
    return both.iloc[order[kind[order] >= 0]][["change", "gene", *shared, *compared]].reset_index(drop=True)


def describe_changes(changes: pd.DataFrame, max_q: float = 0.05) -> str:
    parts = []
    for change in _IN_BOTH + _IN_ONE:
        if len(genes := changes.loc[changes["change"] == change, "gene"]):
            parts.append(f"{len(genes):,} {change.replace('_', ' ')} ({examples(genes)})")
        elif change in _IN_BOTH:
            parts.append(f"0 {change}")
    return f"of the genes at q < {max_q:g}, {', '.join(parts)}."
