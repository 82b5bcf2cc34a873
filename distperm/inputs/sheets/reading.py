"""Reading sample sheets: TSV, CSV, xlsx, Parquet, CLS, a GEO series matrix, AnnData's obs, or a DataFrame."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples, require
from distperm.inputs.arrays.containers import open_h5ad
from distperm.inputs.arrays.objects import is_anndata
from distperm.inputs.genes.table import as_text
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.sheets import GEO_FIELD, GEO_IDS, GEO_TRAITS
from distperm.inputs.sheets.joins import join_sheets
from distperm.inputs.sheets.table import Sheet
from distperm.inputs.text.delimited import MOST_TABLE_COLUMNS, Text, open_text, trimmed
from distperm.inputs.text.files import extension, open_binary, read_whole
from distperm.options.base import as_list
from distperm.options.sheets import SheetOptions
from distperm.store.paths import StorePath
from distperm.store.tables import read_parquet

_MOST_CLS_BYTES, _MOST_PARQUET_BYTES = 1 << 23, 1 << 29
_MOST_GEO_CELLS = 100_000_000


def _from_frame(frame: pd.DataFrame, name: str) -> Sheet:
    is_numbered = frame.index.dtype.kind in "iu" or "sample" in frame
    titles = [str(frame.index.name or ("" if is_numbered else "sample")), *as_text(frame.columns)]
    columns = [frame.index, *(frame.iloc[:, column] for column in range(frame.shape[1]))]
    table = pd.DataFrame(dict(enumerate(map(as_text, columns))), np.arange(1, len(frame) + 1), dtype=object)
    if titles[0] in titles[1:]:
        titles[0] = ""
    return Sheet(name, table.set_axis(titles, axis=1))


def _read_cls(place: StorePath) -> Sheet:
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


def _traits(cell: str, field: str) -> list[tuple[str, str]]:
    """Read GEO's `name: value`, of which older series put several in a cell. Text with no name keeps its field's."""
    parts = re.split(r"[;,] (?=[^:;,]+: )", cell) if cell.count(": ") > 1 else [cell]
    channel = "" if field.endswith("ch1") else ":" + field.removeprefix(GEO_TRAITS)
    named = (part.partition(":") for part in parts if part)
    return [(name.strip() + channel, value.strip()) if colon else (field, name) for name, colon, value in named]


def _read_geo(text: Text) -> Sheet | None:
    """Turn a series matrix's `!Sample_` lines into columns. A trait can be on another line for each sample."""
    lines = [
        (number, trimmed(text.split(line)))
        for number, line in enumerate(text.head, 1)
        if line.lstrip(b'"').startswith(GEO_FIELD.encode())
    ]
    ids = next((cells[1:] for _, cells in lines if cells[0] == GEO_FIELD + GEO_IDS), None)
    if ids is None:
        return None
    fields: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    traits: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    spellings: dict[str, str] = {}
    for number, (title, *cells) in lines:
        if len(cells) > len(ids):
            raise text.error(number, f"{len(cells):,} values, for {len(ids):,} samples.")
        field = title.removeprefix(GEO_FIELD)
        for sample, cell in enumerate(cells):
            if field.startswith(GEO_TRAITS):
                for name, value in _traits(cell, field):
                    traits[spellings.setdefault(name.casefold(), name)][sample].append(value)
            else:
                fields[field][sample].append(cell)
    if len(fields) + len(traits) > min(MOST_TABLE_COLUMNS, _MOST_GEO_CELLS // max(len(ids), 1)):
        raise InputError(
            f"{text.place} is past the limit of {MOST_TABLE_COLUMNS:,} columns or {_MOST_GEO_CELLS:,} cells."
        )
    # GEO has a `status` and a `type` of its own, and a study's are the ones that users mean.
    taken = set(map(plain, traits))
    columns = {GEO_IDS: fields.pop(GEO_IDS), **traits}
    columns |= {GEO_FIELD[1:] * (plain(field) in taken) + field: cells for field, cells in fields.items()}
    table = {
        title: ["; ".join(filter(None, cells[row])) for row in range(len(ids))] for title, cells in columns.items()
    }
    note = f"{text.place} is read as a GEO series matrix, whose samples have {examples(traits, 12) or 'no traits'}."
    return Sheet(str(text.place), pd.DataFrame(table, np.arange(1, len(ids) + 1), dtype=object), notes=(note,))


def read_sheet(options: SheetOptions) -> Sheet:
    """Read the sheets in `samples`, as one. Their numbers have the expression's decimal mark, where one is given."""
    sources, decimal = as_list(options.samples), getattr(options, "decimal", None)
    names = [f"sample sheet {n + 1}" for n in range(len(sources))] if len(sources) > 1 else ["the sample sheet"]
    sheets = [_read(source, name, options.worksheet) for source, name in zip(sources, names, strict=True)]
    return join_sheets([replace(sheet, options=options, decimal=decimal) for sheet in sheets])


def _read(source: Any, name: str, worksheet: str | None) -> Sheet:
    if is_anndata(source) or isinstance(source, pd.DataFrame | pd.Series):
        return _from_frame(pd.DataFrame(source.obs if is_anndata(source) else source), name)
    if not isinstance(source, str):
        raise InputError(f"The sample sheet must be a path or a DataFrame, not {type(source).__name__}.")
    place = StorePath.of(source)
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
    with open_text(place, worksheet) as text:
        return _read_geo(text) or Sheet(str(place), text.frame(), notes=tuple(text.notes))
