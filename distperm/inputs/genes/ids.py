"""Matching the genes of two tables."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

UNMATCHED, AMBIGUOUS = -1, -2
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec"
_DATE = re.compile(
    rf"(?i)\d{{1,2}}[-/. ]+({_MONTH})([-/. ]+\d+)?|({_MONTH})-\d{{1,2}}|\d{{4}}-\d\d-\d\d( .*)?|"
    rf"\d\d?[/.]\d\d?[/.]\d{{2,4}}"
)
_SECOND_IDS = ("ensembl", "entrez")


class GeneMatch(NamedTuple):
    rows: np.ndarray
    """For each gene on the left, its row on the right, UNMATCHED or AMBIGUOUS."""
    candidates: dict[int, list[int]]
    """The rows that each ambiguous gene could be."""


def date_like(ids: pd.Series) -> list[str]:
    """List the symbols that a spreadsheet has turned into dates."""
    return list(filter(_DATE.fullmatch, ids.tolist()))


def _keys(genes: pd.DataFrame) -> dict[str, list[str]]:
    """Give each kind of key, the surest first. A date could have been several genes, so it is no key."""
    ids, dates = genes["gene"].tolist(), set(date_like(genes["gene"]))
    own = ["" if gene in dates else gene for gene in ids]
    symbols = ["" if symbol in dates else symbol for symbol in genes["symbol"].tolist()] if "symbol" in genes else own
    names = [symbol or gene for symbol, gene in zip(symbols, own, strict=True)]
    if "ensembl" in genes:  # The symbol of a pseudoautosomal gene means its copy on X, which gets all the reads.
        names = [
            "" if gene.endswith("_PAR_Y") else name for name, gene in zip(names, genes["ensembl"].tolist(), strict=True)
        ]
    return {
        "gene": own,
        **{kind: genes[kind].tolist() for kind in _SECOND_IDS if kind in genes},
        "symbol": names,
        "folded": list(map(str.upper, names)),
    }


def match_genes(left: pd.DataFrame, right: pd.DataFrame) -> GeneMatch:
    """Find each left gene on the right. Several left rows may find the same one."""
    shared = [column for column in ("gene", *_SECOND_IDS) if column in left and column in right]
    if len(left) == len(right) and all(left[column].tolist() == right[column].tolist() for column in shared):
        return GeneMatch(np.arange(len(left)), {})

    left_keys, right_keys = _keys(left), _keys(right)
    # A bare number can be an Entrez id, and a symbol can stand in the other table's id column.
    pairs = [(kind, kind) for kind in left_keys if kind in right_keys] + [("gene", "symbol"), ("symbol", "gene")]
    pairs += [(a, b) for a, b in (("gene", "entrez"), ("entrez", "gene")) if _is_entrez(left_keys, right_keys, a, b)]
    rows = np.full(len(left), UNMATCHED)
    candidates: dict[int, list[int]] = {}
    seconds = [(left_keys[kind], right_keys[kind]) for kind in _SECOND_IDS if kind in shared]
    # Between two tables of the same probes, another probe of the same gene is no match.
    same_ids = ("symbol" in left or "symbol" in right) and 2 * left["gene"].isin(right["gene"]).sum() > min(
        len(left), len(right)
    )
    for left_kind, right_kind in pairs:
        waiting = np.flatnonzero(rows < 0).tolist()
        if not waiting:
            break
        if same_ids and {left_kind, right_kind} & {"symbol", "folded"}:
            continue
        index = defaultdict(list)
        for row, key in enumerate(right_keys[right_kind]):
            index[key].append(row)
        index.pop("", None)
        for row in waiting:
            found = index.get(left_keys[left_kind][row], [])
            if left_kind not in _SECOND_IDS:
                for ours, theirs in seconds:
                    found = [other for other in found if not ours[row] or theirs[other] in ("", ours[row])]
            if row in candidates:
                found = [other for other in found if other in candidates[row]] if left_kind in _SECOND_IDS else []
            if len(found) == 1:
                rows[row] = found[0]
                candidates.pop(row, None)
            elif found:
                rows[row], candidates[row] = AMBIGUOUS, found
    return GeneMatch(rows, candidates)


def _is_entrez(left: dict[str, list[str]], right: dict[str, list[str]], left_kind: str, right_kind: str) -> bool:
    """Tell Entrez ids in an id column from row numbers, which run on without gaps."""
    if left_kind not in left or right_kind not in right:
        return False
    numbers = [int(key) for key in (left if left_kind == "gene" else right)["gene"] if key.isdecimal()]
    return bool(numbers) and max(numbers) > 3 * len(numbers)
