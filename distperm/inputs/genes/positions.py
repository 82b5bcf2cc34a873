"""Chromosomes' names and positions on them, as files spell them."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from distperm.inputs.layouts.names import MISSING

_GROUPED = re.compile(r"\d{1,3}([.,'\s]\d{3})+")
_CHROMOSOME = re.compile(r"(?i)chr\w+|\d\d?|[XYM]|MT")
_POSITION = re.compile(r"\d[\d.,]*([eE]\+?\d+)?")
_HUMAN_ACCESSION = re.compile(r"^NC_0000([01]\d|2[0-4])\.\d+$")
_LETTERED = {"23": "X", "24": "Y", "25": "MT"}
_PAST_HUMAN = frozenset(map(str, range(27, 100)))
"""PLINK numbers up to 26."""


def as_positions(cells: Sequence[str], fractions: bool = False) -> np.ndarray:
    """Read positions, NaN where a cell is not one. Here 1.500 can only group thousands.

    With `fractions`, a position may lie between two bases, as a breakpoint halfway between two probes does.
    """
    cells = [cell if cell.isdigit() else _ungrouped(cell) for cell in cells]
    numbers = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").to_numpy(float)
    return np.where((fractions | (np.floor(numbers) == numbers)) & (np.abs(numbers) < 2**33), numbers, np.nan)


def _ungrouped(cell: str) -> str:
    return re.sub(r"\D", "", cell) if _GROUPED.fullmatch(cell) else cell.replace(",", ".")


def locus_column(row: Sequence[str]) -> int | None:
    """Find where a row of data has its chromosome, start and end: first, or after an id."""
    for first in (1, 0):
        cells = row[first : first + 3]
        if len(cells) == 3 and _CHROMOSOME.fullmatch(cells[0]) and all(map(_POSITION.fullmatch, cells[1:])):
            return first
    return None


def bare_name(name: str) -> str:
    """`chr17` and RefSeq's `NC_000017.11` are `17`, and `chrM` is `MT`."""
    bare = _HUMAN_ACCESSION.sub(r"\1", name.partition(";")[0].strip().upper())
    bare = bare.removeprefix("CHR").removesuffix(".0").lstrip("0")
    return "" if bare.lower() in MISSING else "MT" if bare == "M" else bare


def letters_for_numbers(present: Collection[str]) -> dict[str, str]:
    """23, 24 and 25 stand for X, Y and MT, unless the genome has such chromosomes of its own, as a dog's has."""
    is_taken = any(number in present and letter in present for number, letter in _LETTERED.items())
    return {} if is_taken or not _PAST_HUMAN.isdisjoint(present) else _LETTERED


def chromosome_names(names: Sequence[str]) -> list[str]:
    """Spell all the chromosomes of one file in the usual way."""
    bare = {name: bare_name(name) for name in set(names)}
    letters = letters_for_numbers(set(bare.values()))
    return [letters.get(bare[name], bare[name]) for name in names]
