"""Sample sheets: TSV, CSV, xlsx, Parquet, CLS, cBioPortal clinical files, AnnData's obs, or a DataFrame."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples, require
from distperm.inputs.containers import open_h5ad
from distperm.inputs.files import extension, open_binary, read_whole
from distperm.inputs.gene_table import as_text
from distperm.inputs.layouts import MISSING_LEVEL, SAMPLE_COLUMNS, plain
from distperm.inputs.numbers import NumberParser
from distperm.inputs.objects import is_anndata
from distperm.inputs.sample_ids import match_samples
from distperm.inputs.text import open_text
from distperm.options.sheets import SheetOptions
from distperm.store.place import Place
from distperm.store.tables import read_parquet

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)? ?%?")
_SURE_NAMES = set(SAMPLE_COLUMNS) - {"id", "patientid"}
_MOST_NUMBERED_LEVELS = 4
_MOST_CLS_BYTES, _MOST_PARQUET_BYTES = 1 << 23, 1 << 29


def level_key(value: str) -> str:
    """`Tumour` and `tumour.` are `tumour`, and `1.0` is `1`."""
    visible = "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFKC", value).casefold().split())))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", visible).removesuffix(".")


@dataclass(frozen=True)
class Sheet:
    """Columns of text, with "" where a value is missing."""

    name: str
    table: pd.DataFrame
    by_position: bool = False
    """Its rows stand for the matrix's columns, in order."""
    decimal: str | None = None

    def column(self, wanted: str) -> np.ndarray:
        titles = list(self.table.columns)
        found = [title for title in titles if title == wanted] or [t for t in titles if plain(t) == plain(wanted)]
        if len(found) != 1:
            problem = "several columns named" if found else "no column"
            raise InputError(
                f"{self.name} has {problem} {wanted!r}. Its columns are {examples(filter(None, titles), 40)}."
            )
        return np.array(["" if cell.lower() in MISSING_LEVEL else cell for cell in self.table[found[0]]], object)

    def levels(self, column: str) -> np.ndarray:
        return np.array(list(map(level_key, self.column(column))), object)

    def equals(self, column: str, *values: str) -> np.ndarray:
        """Mark the rows that hold one of the values, each of which must occur."""
        levels = self.levels(column)
        for value in values:
            if not value.strip() or level_key(value) not in levels:
                present = examples(sorted(set(self.column(column)) - {""}), 20) or "no values"
                raise InputError(f"No sample has {value!r} in the column {column!r} of {self.name}. It has {present}.")
        return np.isin(levels, list(map(level_key, values)))

    def numbers(self, column: str, decimal: str | None = None) -> np.ndarray | None:
        """Read a column as numbers, or return None if it holds categories, of which a few may be numbers."""
        cells = self.column(column).tolist()
        numbers = list(filter(_NUMBER.fullmatch, cells))
        if 2 * len(numbers) <= sum(map(bool, cells)) and len(set(numbers)) <= _MOST_NUMBERED_LEVELS:
            return None
        parser = NumberParser(decimal or self.decimal)
        values = parser.parse_cells(cells, lambda row: f"{self.name}, row {self.table.index[row]}, column {column!r}")
        parser.finish()
        return np.where(np.isfinite(values), values, np.nan)

    def take(self, rows: Any) -> "Sheet":
        return replace(self, table=self.table.iloc[rows])

    def _id_column(self, samples: list[str]) -> tuple[int, list[list[int]]]:
        """Choose among the columns that name many of the samples: one called `sample` first, row numbers last."""
        found, standing = {}, {}
        for column, title in enumerate(map(plain, self.table.columns)):
            ids = self.table.iloc[:, column].tolist()
            if title in SAMPLE_COLUMNS or column == 0 or 2 * len(set(ids)) > len(ids):
                found[column] = match_samples(samples, ids)
                counts_rows = title in ("", "x", "no", "index", "unnamed0") and all(map(str.isdigit, ids))
                standing[column] = (title in _SURE_NAMES) - counts_rows, sum(map(bool, found[column]))
                if standing[column] == (1, len(samples)):
                    return column, found[column]
        most = max(count for _, count in standing.values())
        best = max((column for column in found if 2 * standing[column][1] > most - 1), key=standing.__getitem__)
        for rival in found:
            if standing[rival] == standing[best] and found[rival] != found[best]:
                raise InputError(
                    f"In {self.name}, both {examples(self.table.columns[[best, rival]])} could hold the samples' ids. "
                    "Name the right column `sample`."
                )
        return best, found[best]

    def find(self, samples: list[str]) -> tuple[np.ndarray, pd.Series]:
        """Give each sample's row, or -1, and the sheet's column of ids."""
        column, matches = self._id_column(samples)
        for sample, rows in zip(samples, matches, strict=True):
            if len(rows) > 1 and len(self.table.iloc[rows].drop_duplicates()) > 1:
                raise InputError(
                    f"{self.name} has differing rows for the sample {sample!r}: rows "
                    f"{examples(self.table.index[rows])}. Keep one of them."
                )
        return np.array([rows[0] if rows else -1 for rows in matches]), self.table.iloc[:, column]


def _from_frame(frame: pd.DataFrame, name: str) -> Sheet:
    is_numbered = frame.index.dtype.kind in "iu" or "sample" in frame
    titles = [str(frame.index.name or ("" if is_numbered else "sample")), *as_text(frame.columns)]
    columns = [frame.index, *(frame.iloc[:, column] for column in range(frame.shape[1]))]
    table = pd.DataFrame(dict(enumerate(map(as_text, columns))), np.arange(1, len(frame) + 1), dtype=object)
    if titles[0] in titles[1:]:
        titles[0] = ""
    return Sheet(name, table.set_axis(titles, axis=1))


def _read_cls(place: Place) -> Sheet:
    with open_binary(place) as stream:
        content = read_whole(stream, place, _MOST_CLS_BYTES).decode("utf-8-sig")
    lines = list(filter(None, map(str.strip, content.splitlines())))
    if len(lines) < 3 or not re.fullmatch(r"\d+\s+\d+\s+1", lines[0]) or not lines[1].startswith("#"):
        raise InputError(
            f"{place} is not a categorical CLS file: its lines are 'SAMPLES CLASSES 1', '# NAMES', labels."
        )
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    seen = list(dict.fromkeys(labels))
    if [len(labels), len(names)] != list(map(int, lines[0].split()[:2])) or len(seen) > len(names):
        raise InputError(
            f"{place} starts with {lines[0]!r}, but has {len(labels)} labels and names {len(names)} classes."
        )
    if not set(seen) <= set(names):
        if all(map(str.isdigit, seen)) and seen != sorted(seen, key=int):
            raise InputError(
                f"{place} starts with the label {seen[0]}, which GSEA reads as {names[0]!r} and GenePattern does not. "
                "Write the classes' names on line 3."
            )
        labels = [names[seen.index(label)] for label in labels]
    return Sheet(
        str(place), pd.DataFrame({"class": labels}, np.arange(1, len(labels) + 1), dtype=object), by_position=True
    )


def read_sheet(options: SheetOptions) -> Sheet:
    return replace(_read(options.samples), decimal=getattr(options, "decimal", None))


def _read(source: Any) -> Sheet:
    if is_anndata(source) or isinstance(source, pd.DataFrame | pd.Series):
        return _from_frame(pd.DataFrame(source.obs if is_anndata(source) else source), "the sample sheet")
    if not isinstance(source, str):
        raise InputError(f"The sample sheet must be a path or a DataFrame, not {type(source).__name__}.")
    place = Place.of(source)
    match extension(place):
        case "cls":
            return _read_cls(place)
        case "h5ad":
            with open_h5ad(place) as file:
                return _from_frame(require("anndata.io", "h5ad").read_elem(file["obs"]), str(place))
        case "parquet" | "pq":
            with open_binary(place) as stream:
                try:
                    return _from_frame(read_parquet(read_whole(stream, place, _MOST_PARQUET_BYTES)), str(place))
                except ValueError as error:
                    raise InputError(f"{place} is truncated, or is not Parquet ({error}).") from None
    with open_text(place) as text:
        return Sheet(str(place), text.frame())
