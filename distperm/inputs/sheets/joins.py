"""Joining several sample sheets, such as one of samples and one of their patients."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.sheets import ID_TITLES, PATIENT_TITLES, SAMPLE_TITLES
from distperm.inputs.samples.ids import match_samples
from distperm.inputs.sheets.table import Sheet, counts_rows, level_key

MOST_JOINED_CELLS = 100_000_000

_Link = tuple[int, int, list[list[int]]]
"""A column of each sheet, and each left row's rows on the right."""


def join_sheets(sheets: list[Sheet]) -> Sheet:
    """Put sheets with the same columns under each other, and others side by side, by ids that they share."""

    if len(sheets) > 1 and (unnamed := [sheet.name for sheet in sheets if sheet.by_position]):
        raise InputError(f"{unnamed[0]} has no sample ids, so it cannot be joined to another sheet.")
    kinds: dict[tuple[str, ...], Sheet] = {}
    for sheet in sheets:
        titles = tuple(sorted(map(plain, sheet.table.columns)))
        kinds[titles] = _stack(kinds[titles], sheet) if titles in kinds else sheet
    joined, *waiting = kinds.values()
    while waiting:
        for index, sheet in enumerate(waiting):
            if link := _find_link(joined, sheet):
                joined = _join(joined, waiting.pop(index), link)
                break
        else:
            ours, theirs = (examples(filter(None, sheet.table.columns), 10) for sheet in (joined, waiting[0]))
            raise InputError(
                f"No column of ids joins {joined.name}, which has {ours}, to {waiting[0].name}, which has {theirs}. "
                "Name the columns that hold the same ids, with --join-on COLUMN,COLUMN."
            )
    return joined


def _combined(left: Sheet, right: Sheet, table: pd.DataFrame, note: str) -> Sheet:
    return replace(left, name=f"{left.name} with {right.name}", table=table, notes=(*left.notes, *right.notes, note))


def _stack(top: Sheet, bottom: Sheet) -> Sheet:
    ours, theirs = (np.argsort(list(map(plain, sheet.table.columns)), kind="stable") for sheet in (top, bottom))
    cells = np.vstack([top.table.to_numpy(), bottom.table.to_numpy()[:, theirs[np.argsort(ours)]]])
    table = pd.DataFrame(cells, [*top.table.index, *bottom.table.index], top.table.columns, dtype=object)
    return _combined(top, bottom, table, f"{bottom.name} has the columns of {top.name}, and adds rows to it.")


def _ids(sheet: Sheet, column: int) -> list[str]:
    return ["" if sheet.is_missing(cell) else cell for cell in sheet.table.iloc[:, column]]


def _key_titles(sheet: Sheet) -> set[str]:
    """The columns that may hold ids: those so named, and the first that is no row number."""
    titles = (str(title) for title, cells in sheet.table.items() if not counts_rows(str(title), cells.tolist()))
    return {plain(next(titles, "id")), *ID_TITLES}


def _find_link(left: Sheet, right: Sheet) -> _Link | None:
    """Prefer samples' ids to patients', like titles to unlike ones, and then the columns that join most rows."""
    named = set(map(plain, left.options.join_on if left.options else []))
    keys = named or _key_titles(left) | _key_titles(right)
    candidates = [
        [
            (column, plain(title), ids)
            for column, title in enumerate(sheet.table.columns)
            if plain(title) in keys and not counts_rows(title, ids := _ids(sheet, column))
        ]
        for sheet in (left, right)
    ]
    links: list[tuple[tuple[int, int], _Link]] = []
    for (ours, our_title, our_ids), (theirs, their_title, their_ids) in product(*candidates):
        titles = {our_title, their_title}
        kinship = 3 if titles <= SAMPLE_TITLES else 2 if titles <= PATIENT_TITLES else int(len(titles) == 1)
        rows = match_samples(our_ids, their_ids, left.options)
        met = {sample for sample, found in zip(our_ids, rows, strict=True) if found}
        # Sample 7 need not be of patient 7.
        if met and (kinship or named or not all(map(str.isdigit, met))):
            links.append(((kinship, sum(map(bool, rows))), (ours, theirs, rows)))
    if not links:
        return None
    standing, best = max(links, key=lambda link: link[0])
    for rival in (link for rank, link in links if rank == standing and link[2] != best[2]):
        ways = [f"{left.table.columns[link[0]]},{right.table.columns[link[1]]}" for link in (best, rival)]
        raise InputError(
            f"{left.name} and {right.name} can be joined in two ways. Give --join-on one of {examples(ways)}."
        )
    return best


def _join(left: Sheet, right: Sheet, link: _Link) -> Sheet:
    """Keep every row of both. A column that both have becomes one, unless they disagree in it."""
    ours, theirs, found = link
    titles = list(left.table.columns)
    keys = f"{titles[ours]!r} and {right.table.columns[theirs]!r}"
    if sum(map(len, found)) * (len(titles) + right.table.shape[1]) > MOST_JOINED_CELLS:
        raise InputError(
            f"Joined by {keys}, {left.name} and {right.name} are past the limit of {MOST_JOINED_CELLS:,} cells. "
            "Name columns that tell their rows apart, with --join-on."
        )
    spare = sorted(set(range(len(right.table))).difference(*found))
    pairs = [(row, other) for row, others in enumerate(found) for other in others or [-1]] + [
        (-1, row) for row in spare
    ]
    columns, added = (
        list(np.vstack([sheet.table.to_numpy(), [""] * sheet.table.shape[1]])[list(rows)].T)
        for sheet, rows in zip((left, right), zip(*pairs, strict=True), strict=True)
    )
    if {plain(titles[ours]), plain(right.table.columns[theirs])} <= SAMPLE_TITLES:
        # Either column then names the samples of both sheets.
        for ids, others in ((columns[ours], added[theirs]), (added[theirs], columns[ours])):
            ids[ids == ""] = others[ids == ""]
    own_columns = {plain(title): column for column, title in enumerate(titles) if title}
    for column, (title, cells) in enumerate(zip(right.table.columns, added, strict=True)):
        if (twin := own_columns.get(plain(title))) is not None:
            both = list(zip(columns[twin], cells, strict=True))
            stated = [(a, b) for a, b in set(both) if not left.is_missing(a) and not left.is_missing(b)]
            if (twin, column) == (ours, theirs) or all(level_key(a) == level_key(b) for a, b in stated):
                columns[twin] = np.array([b if left.is_missing(a) and b else a for a, b in both], object)
                continue
            titles[twin], title = f"{titles[twin]} in {left.name}", f"{title} in {right.name}"
        titles.append(title)
        columns.append(cells)
    our_lines, their_lines = ([*map(str, sheet.table.index), "none"] for sheet in (left, right))
    lines = [f"{our_lines[row]} with {their_lines[other]}" for row, other in pairs]
    note = (
        f"{left.name} and {right.name} are joined by their columns {keys}, which meet in "
        f"{sum(map(bool, found)):,} of the former's {len(found):,} rows."
    )
    return _combined(left, right, pd.DataFrame(np.array(columns).T, lines, titles, dtype=object), note)
