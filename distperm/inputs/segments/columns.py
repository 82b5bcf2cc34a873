"""Recognising a table of segments, and which of its columns is which."""

from collections.abc import Sequence

import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.genes.positions import locus_column
from distperm.inputs.genes.table import is_row_number
from distperm.inputs.layouts.names import is_id_column, plain
from distperm.inputs.layouts.segments import LOG2_VALUES, SEGMENT_ROLES, VAGUE_VALUES, VALUES, find_roles
from distperm.options.matrices import Reading

LOCUS = ("chromosome", "start", "end")
_SEG_ORDER = ("sample", *LOCUS)
_SEG_WIDTH = 6
_SAMPLE_OR_GENE = ("id", "name")
_FEWEST_BASES = 1000
"""A segment that long tells positions from the values of a matrix."""


def are_bare_segments(rows: list[list[str]]) -> bool:
    """Tell SEG's five or six columns, with no header, from a matrix with none."""
    if not all(len(row) in (_SEG_WIDTH - 1, _SEG_WIDTH) and locus_column(row) == 1 for row in rows):
        return False
    spans = [int(row[3]) - int(row[2]) for row in rows if row[2].isdecimal() and row[3].isdecimal()]
    return _repeat([row[0] for row in rows]) and min(spans, default=0) >= 0 and max(spans, default=0) >= _FEWEST_BASES


def _repeat(ids: Sequence[str]) -> bool:
    return 0 < 2 * len(set(ids)) <= len(ids)


def names_locus(titles: list[str]) -> bool:
    return set(LOCUS) <= set(find_roles(titles, SEGMENT_ROLES))


def names_segments(titles: list[str], rows: list[list[str]]) -> bool:
    """Tell segments, by the header and the first rows, from a table of genes that gives their positions."""
    if not names_locus(titles):
        return False
    roles, names = find_roles(titles, SEGMENT_ROLES), list(map(plain, titles))
    has_value = "probes" in roles or any(set(value) <= set(names) and value[0] not in VAGUE_VALUES for value in VALUES)
    names_samples = "sample" in roles and names[roles["sample"]] != "id"
    for index, name in enumerate(names[: roles["chromosome"]]):
        if name in _SAMPLE_OR_GENE and _repeat([row[index] for row in rows if len(row) > index]):
            return has_value or any(vague in names for vague in VAGUE_VALUES) or len(names) <= _SEG_WIDTH
        if name != "id" and is_id_column(name):
            return names_samples and has_value
    return names_samples or has_value


def _named(titles: list[str], wanted: str, option: str, name: str) -> int:
    for spell in (str, plain):
        if spell(wanted) in (spelt := list(map(spell, titles))):
            return spelt.index(spell(wanted))
    raise InputError(f"{name} has no column {wanted!r} for {option}. It has {examples(titles, 20)}.")


def role_columns(frame: pd.DataFrame, name: str, reading: Reading) -> dict[str, int]:
    """Find the sample and the locus by their names or, failing that, in SEG's order."""
    titles = list(frame.columns)
    roles = find_roles(titles, SEGMENT_ROLES)
    if not names_locus(titles):
        first = locus_column(frame.iloc[0].tolist())
        ordered = {} if first is None else {role: index for index, role in enumerate(LOCUS, first)}
        if not ordered or any(roles.get(role, index) != index for role, index in ordered.items()):
            raise InputError(
                f"{name} has no columns of segments among {examples(titles, 12)}. Name them "
                f"{', '.join(_SEG_ORDER)}, or move the file away if it holds no segments."
            )
        roles |= ordered
    if reading.id_column is not None:
        roles["sample"] = _named(titles, reading.id_column, reading.flag("id_column"), name)
    elif "sample" not in roles and roles["chromosome"] == 1 and not is_row_number(frame.iloc[:, 0].tolist()):
        roles["sample"] = 0
    return roles


def value_columns(frame: pd.DataFrame, roles: dict[str, int], name: str, reading: Reading) -> list[int]:
    """Find the column that holds the value, or the two alleles that add up to it."""
    titles, flag = list(frame.columns), reading.flag("layer")
    if reading.layer is not None:
        parts = [reading.layer] if reading.layer in titles else reading.layer.split("+")
        return [_named(titles, part, flag, name) for part in parts]
    names = list(map(plain, titles))
    known = [list(map(names.index, value)) for value in VALUES if set(value) <= set(names)]
    if reading.segment_scale not in (None, "log2"):
        known.sort(key=lambda columns: names[columns[0]] in LOG2_VALUES)
    if known:
        return known[0]
    spare = [index for index in range(len(titles)) if index not in roles.values() and titles[index]]
    if is_row_number(titles) and _ends_with_mean(frame, spare):
        return spare[-1:]
    if not spare:
        raise InputError(
            f"{name} has no column of values, such as Segment_Mean, among {examples(titles, 12)}. Export it again "
            "with each segment's log2 ratio or copy number."
        )
    raise InputError(
        f"{name} holds segments, and it is not clear which column has their log2 ratio or total copy number: "
        f"{examples([titles[index] for index in spare], 20)}. Name it with {flag} COLUMN, or add up two alleles with "
        f"{flag} MAJOR+MINOR."
    )


def _ends_with_mean(frame: pd.DataFrame, spare: list[int]) -> bool:
    """With no header, the last column is the value if it cannot be a count, and only a count comes before it."""
    fractional = [frame.iloc[:, index].str.contains(r"^-\d|[.,]\d*[1-9]").any() for index in spare]
    return fractional in ([True], [False, True])
