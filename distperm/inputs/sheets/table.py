"""A sample sheet once it is read: its columns' values, and the rows that describe each sample."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.sheets import COUNTER_TITLES, ID_TITLES, PLACEHOLDERS, SAMPLE_TITLES
from distperm.inputs.samples.ids import match_samples
from distperm.inputs.text.numbers import NumberParser
from distperm.options.sheets import SheetOptions

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)? ?%?")
_MOST_NUMBERED_LEVELS = 4


def _unpooled(value: str) -> str:
    """A library pooled from several pieces has each piece's value, as in `Tumor, Tumor`."""
    first, *rest = (part.strip() for part in re.split("[,;]", value))
    return first if set(rest) == {first} and first and not _NUMBER.fullmatch(first) else value


@lru_cache(1 << 16)
def level_key(value: str) -> str:
    """`Tumour`, `tumour.` and `Tumour, Tumour` are `tumour`, and `1.0` is `1`."""
    visible = "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFKC", value).casefold().split())))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", _unpooled(visible)).removesuffix(".")


def _placeholder_key(value: str) -> str:
    return level_key(value).strip("[]").replace("_", " ")


def counts_rows(title: str, cells: Sequence[str]) -> bool:
    return plain(title) in COUNTER_TITLES and all(map(str.isdigit, filter(None, cells)))


@dataclass(frozen=True)
class Sheet:
    """Columns of text, with "" where a value is missing."""

    name: str
    table: pd.DataFrame
    by_position: bool = False
    """Its rows stand for the matrix's columns, in order."""
    options: SheetOptions | None = None
    """With none, every value is taken as it stands."""
    decimal: str | None = None
    notes: tuple[str, ...] = ()
    samples: Sequence[tuple[str, Sequence[int]]] | None = None
    """After `take`, each sample's id and rows. A column then has one value for each sample."""

    def position(self, wanted: str) -> int:
        titles = list(self.table.columns)
        found = [title for title in titles if title == wanted] or [t for t in titles if plain(t) == plain(wanted)]
        if len(found) != 1:
            problem = "several columns named" if found else "no column"
            likely_first = sorted(filter(None, titles), key=lambda title: plain(wanted) not in plain(title))
            raise InputError(f"{self.name} has {problem} {wanted!r}. Its columns are {examples(likely_first, 40)}.")
        return titles.index(found[0])

    @cached_property
    def _placeholders(self) -> set[str]:
        if self.options is None:
            return {""}
        kept = set(map(_placeholder_key, self.options.keep_values))
        return (set(map(_placeholder_key, PLACEHOLDERS)) - kept) | set(
            map(_placeholder_key, self.options.missing_values)
        )

    def _cells(self, column: str) -> list[str]:
        return self.table.iloc[:, self.position(column)].tolist()

    def is_missing(self, cell: str) -> bool:
        return not cell or _placeholder_key(cell) in self._placeholders

    def column(self, wanted: str) -> np.ndarray:
        cells = self._cells(wanted)
        values = {cell: "" if self.is_missing(cell) else _unpooled(cell) for cell in set(cells)}
        cells = [values[cell] for cell in cells]
        if self.samples is not None:
            cells = [
                cells[rows[0]] if len(rows) == 1 else self._agreed(wanted, cells, s, rows) for s, rows in self.samples
            ]
        return np.array(cells, object)

    def _agreed(self, column: str, cells: list[str], sample: str, rows: Sequence[int]) -> str:
        """Give the one value that a sample's rows have, apart from missing ones."""
        stated = {level_key(cells[row]): cells[row] for row in rows if cells[row]}
        if len(stated) <= 1:
            return next(iter(stated.values()), "")
        own = self.table.iloc[list(rows)]
        others = [title for title, values in own.items() if values.nunique() > 1 and plain(str(title)) != plain(column)]
        choice = f"Choose among them with --where COLUMN=VALUE (they also differ in {examples(others)}), or keep"
        raise InputError(
            f"{self.name} has differing rows for the sample {sample!r}: in rows {examples(own.index)}, {column!r} is "
            f"{examples(stated.values())}. {choice if others else 'Keep'} one of them."
        )

    def describe(self, column: str) -> list[str]:
        """Say which of a column's values are not taken as they stand."""
        cells, notes = self._cells(column), []
        used = set(cells) if self.samples is None else {cells[row] for _, rows in self.samples for row in rows}
        if missing := sorted(filter(self.is_missing, used - {""})):
            notes.append(
                f"In {column!r}, these are missing values, unless named in --keep-values: {examples(missing)}."
            )
        if pooled := sorted(cell for cell in used if _unpooled(cell) != cell and not self.is_missing(cell)):
            notes.append(f"In {column!r}, a value that is repeated counts once: {examples(pooled)}.")
        return notes

    def levels(self, column: str) -> np.ndarray:
        return np.array(list(map(level_key, self.column(column))), object)

    def listed(self, column: str, text: str) -> list[str]:
        """Split `A,B` into its values, except at a comma that is part of one of the column's values."""
        present, parts, values = set(map(level_key, self._cells(column))), text.split(","), []
        while parts:
            length = next((n for n in range(len(parts), 1, -1) if level_key(",".join(parts[:n])) in present), 1)
            values.append(",".join(parts[:length]).strip())
            del parts[:length]
        return values

    def equals(self, column: str, *values: str) -> np.ndarray:
        """Mark the samples that have one of the values, each of which must occur."""
        levels = self.levels(column)
        for value in values:
            if not value.strip() or level_key(value) not in levels:
                present = examples(sorted(set(self.column(column)) - {""}), 20) or "no values"
                hint = f" {value!r} is a missing value, unless named in --keep-values." * bool(
                    value and self.is_missing(value)
                )
                raise InputError(
                    f"No sample has {value!r} in the column {column!r} of {self.name}. It has {present}.{hint}"
                )
        return np.isin(levels, list(map(level_key, values)))

    def numbers(self, column: str) -> np.ndarray | None:
        """Read a column as numbers, or return None if it holds categories, of which a few may be numbers."""
        cells = self.column(column).tolist()
        numbers = list(filter(_NUMBER.fullmatch, cells))
        if 2 * len(numbers) <= sum(map(bool, cells)) and len(set(numbers)) <= _MOST_NUMBERED_LEVELS:
            return None
        lines = self.table.index if self.samples is None else self.table.index[[rows[0] for _, rows in self.samples]]
        parser = NumberParser(self.decimal)
        values = parser.parse_cells(cells, lambda row: f"{self.name}, row {lines[row]}, column {column!r}")
        parser.finish()
        return np.where(np.isfinite(values), values, np.nan)

    def take(self, ids: Sequence[str], rows: Sequence[Sequence[int]]) -> "Sheet":
        """Give the sheet of these samples, from the rows of each."""
        return replace(self, samples=list(zip(ids, rows, strict=True)))

    def rows_of(self, samples: list[str]) -> tuple[list[list[int]], pd.Series]:
        """Give each sample's rows, and the sheet's column of ids."""
        if self.options and self.options.sample_column:
            ids = self.table.iloc[:, self.position(self.options.sample_column)]
            return match_samples(samples, ids.tolist(), self.options), ids
        column, rows = self._id_column(samples)
        return rows, self.table.iloc[:, column]

    def _id_column(self, samples: list[str]) -> tuple[int, list[list[int]]]:
        """Choose among the columns that name many of the samples: one called `sample` first, row numbers last."""
        found, standing, titles = {}, {}, list(map(plain, self.table.columns))
        for column in sorted(range(len(titles)), key=lambda column: titles[column] not in SAMPLE_TITLES):
            title, ids = titles[column], self.table.iloc[:, column].tolist()
            if title in ID_TITLES or column == 0 or 2 * len(set(ids)) > min(len(ids), len(samples)):
                found[column] = match_samples(samples, ids, self.options)
                standing[column] = (title in SAMPLE_TITLES) - counts_rows(title, ids), sum(map(bool, found[column]))
                if standing[column] == (1, len(samples)):
                    return column, found[column]
        most = max(count for _, count in standing.values())
        best = max((column for column in found if 2 * standing[column][1] > most - 1), key=standing.__getitem__)
        for rival in found:
            if standing[rival] == standing[best] and found[rival] != found[best]:
                raise InputError(
                    f"In {self.name}, both {examples(self.table.columns[[best, rival]])} could hold the samples' ids. "
                    "Name the right one with --sample-column."
                )
        return best, found[best]
