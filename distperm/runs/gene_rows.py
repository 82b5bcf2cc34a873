"""Finding a result's genes by row number, id or symbol."""

import difflib
from collections.abc import Set
from typing import Any

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples


def find_rows(genes: pd.DataFrame, wanted: Any) -> np.ndarray:
    """Give the values of `row` for row numbers, ids and symbols, in the order asked for.

    A name that several rows share gives them all.
    """
    items = np.ravel(np.array(list(wanted) if isinstance(wanted, Set) else wanted, object)).tolist()
    names = {item for item in items if isinstance(item, str)}
    columns, known = genes.columns.intersection(["gene", "symbol"]), set(genes["row"].tolist())
    rows_of: dict[str, set[int]] = {}
    for column in columns if names else ():
        for name, row in genes.loc[genes[column].isin(names), [column, "row"]].itertuples(index=False):
            rows_of.setdefault(name, set()).add(row)
    rows: list[int] = []
    for item in items:
        if isinstance(item, str):
            if item not in rows_of:
                raise InputError(f"This result has no gene {item!r}. {_suggest(item, genes[columns])}")
            rows += sorted(rows_of[item])
        elif isinstance(item, int | np.integer) and not isinstance(item, bool) and item in known:
            rows.append(int(item))
        else:
            raise InputError(
                f"`rows` takes gene ids, symbols, or numbers from the table's `row` column "
                f"({min(known, default=0)} to {max(known, default=0)}), not {item!r}."
            )
    return np.array(rows, int)


def _suggest(wanted: str, names: pd.DataFrame) -> str:
    spelt = {name.upper(): name for column in names for name in names[column].dropna()}
    close = [spelt[name] for name in difflib.get_close_matches(wanted.upper(), spelt)]
    return f"The closest are {examples(close)}." if close else f"It has {examples(spelt.values())}."
