"""What a few cells say about their row or column: whether it is text, a second header, or no header at all."""

import re
from collections.abc import Iterable
from itertools import islice

from distperm.inputs.genes.table import is_row_number
from distperm.inputs.layouts.names import MISSING_NUMBER, is_known_column

WORD = re.compile(r"(?i)(?![+-]?(inf|infinity|true|false)$)(?![^a-z]?[\d.,]+(e[+-]?\d+)?$)(.*[a-z;]|\+$)")
FRACTION_OR_NEGATIVE = re.compile(r"-\d*[.,]?\d+|\d*[.,]\d+")
_NUMBER = re.compile(r"(?i)[+-]?[\d.,]+(e[+-]?\d+)?")
_TITLE = re.compile(
    r"(?i)(?!ens[a-z]*\d).*(gene|probe|symbol|sample|patient|feature|protein|transcript|name|\bid\b|_id)"
)


def present(cells: Iterable[str]) -> Iterable[str]:
    return (cell for cell in cells if cell.lower() not in MISSING_NUMBER)


def is_text(cells: Iterable[str]) -> bool:
    """Tell a column of words from one of values. A few numbers can be symbols that a spreadsheet took for dates."""
    rest = iter(present(cells))
    first = list(islice(rest, 2))
    if not any(map(WORD.match, first)):
        return False
    every = [*first, *rest]
    words = list(filter(WORD.match, every))
    return len(words) > 1 and len(set(words)) >= 4 * (len(every) - len(words))


def is_second_header(row: list[str], below: list[list[str]]) -> bool:
    """Tell whether a row has only words above the columns of numbers, and is no gene with mistyped values."""
    if not any(map(WORD.match, present(row[-1:] + row[len(row) // 2 :][:9]))):
        return False
    numeric = [column for column in range(1, len(row)) if _NUMBER.fullmatch(_last_present(below, column))]
    words = list(present(row[column] for column in numeric))
    is_titled = not row[0] or is_known_column(row[0])
    return 2 * len(words) > len(numeric) and all(map(WORD.match, words)) and (is_titled or len(set(words)) < len(words))


def _last_present(rows: list[list[str]], column: int) -> str:
    return next(iter(present(row[column] for row in reversed(rows))), "")


def look_like_values(corner: str, names: list[str]) -> bool:
    """Tell whether a header is a row of data. Whole numbers can be ids, under a corner that is a title."""
    if 2 * sum(FRACTION_OR_NEGATIVE.fullmatch(name) is not None for name in names) > len(names):
        return True
    if not corner or is_known_column(corner) or _TITLE.match(corner) or is_row_number(names):
        return False
    return all(map(_NUMBER.fullmatch, present(names))) and any(present(names))
