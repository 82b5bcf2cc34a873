"""A file that holds one sample: telling its layout, and reading its column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distperm.errors import InputError, examples
from distperm.inputs.genes.table import gene_table, is_row_number
from distperm.inputs.layouts.names import (
    GENE_COLUMNS,
    MISSING_NUMBER,
    SAMPLE_COLUMNS,
    SUMMARY_ROWS,
    is_id_column,
    is_known_column,
    plain,
)
from distperm.inputs.layouts.samples import ANY_TABLE, SAMPLE_LAYOUTS, SampleLayout
from distperm.inputs.tables.long import long_columns
from distperm.inputs.text.columns import cut_columns
from distperm.inputs.text.delimited import MOST_TABLE_ROWS, Text, open_text
from distperm.options.matrices import Reading
from distperm.store.paths import StorePath

_MOST_COLUMNS = 40
_SAMPLE_COLUMNS = set(SAMPLE_COLUMNS) - set(GENE_COLUMNS)
_NUMBER = re.compile(r"(?i)[-+]?([\d.,]*\d(e[-+]?\d+)?|inf|infinity)")


@dataclass(frozen=True)
class SampleFile:
    place: StorePath
    layout: SampleLayout
    header: list[str]
    start: int
    """The line after which its rows start."""
    id_column: int
    choices: list[str]
    """The columns that could be the values."""
    has_header: bool = True

    def value_column(self, reading: Reading) -> int:
        if reading.layer is None and (self.layout.values or len(self.choices) == 1):
            return self.header.index(self.choices[0])
        if column := self.column_named(reading.layer or ""):
            return self.header.index(column)
        problem = f"has no column of values called {reading.layer!r}" if reading.layer else "has several columns"
        remedy = f"Choose with {reading.flag('layer')} among {examples(self.choices, 12)}"
        raise InputError(
            f"{self.place} {problem}. {remedy if self.has_header or self.layout.values else 'It has no header'}."
        )

    def column_named(self, name: str) -> str | None:
        return next((choice for choice in self.choices if plain(choice) == plain(name)), None)


def _holds_numbers(rows: list[list[str]], column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row) and row[column].lower() not in MISSING_NUMBER]
    return 2 * sum(_NUMBER.fullmatch(cell) is not None for cell in cells) > len(cells)


def recognise(text: Text, reading: Reading) -> SampleFile | None:
    """Describe a table as one sample's. Almost any table fits ANY_TABLE, so that takes other files to confirm."""
    rows = text.first_rows(0)
    if len(rows[0]) > _MOST_COLUMNS or text.worksheet is not None:
        return None
    start, width = text.first_full_row()
    if reading.header == "no" or (reading.header is None and _starts_with_data(rows, width)):
        return _without_header(text, start, width)
    header, rows = text.header, text.first_rows(text.header_line)
    if len(header) > _MOST_COLUMNS or long_columns(header) or reading.samples_in_rows:
        return None
    names = list(map(plain, header))
    # A column of samples' names shows that the table holds several. One of numbers may well be called `sample`.
    if any(name in _SAMPLE_COLUMNS and not _holds_numbers(rows, column) for column, name in enumerate(names)):
        return None
    layout = next(each for each in SAMPLE_LAYOUTS if not each.first_id and set(map(plain, each.columns)) <= set(names))
    if reading.id_column is not None and plain(reading.id_column) not in names:
        return None
    named = reading.id_column or next(iter(layout.columns), None) or next(filter(is_id_column, header[:2]), None)
    id_column = _first_with_ids(rows) if named is None else names.index(plain(named))
    ignored = {"", *map(plain, reading.ignore_columns)}
    others = [
        name
        for column, name in enumerate(header)
        if column != id_column
        and names[column] not in GENE_COLUMNS
        and names[column] not in ignored
        and not names[column].endswith("length")
        and _holds_numbers(rows, column)
    ]
    usual = [header[names.index(plain(name))] for name in layout.values if plain(name) in names]
    choices = list(dict.fromkeys(usual + others))
    if len(choices) > 1 and not layout.values:
        layout = ANY_TABLE
    return SampleFile(text.place, layout, header, text.header_line, id_column, choices) if choices else None


def _starts_with_data(rows: list[list[str]], width: int) -> bool:
    """Tell whether a number comes before any word in the last column."""
    cells = (row[width - 1] for row in rows if len(row) >= width and row[width - 1].lower() not in MISSING_NUMBER)
    corner = rows[0][_first_with_ids(rows) if len(rows[0]) > 1 else 0]
    return bool(corner) and not is_known_column(corner) and _NUMBER.fullmatch(next(cells, "")) is not None


def _first_with_ids(rows: list[list[str]]) -> int:
    """Pass over an empty first column, or one that counts the rows: by it, files in any order would seem to agree."""
    cells = [row[0] for row in rows]
    return int(not any(cells) or (min(map(len, rows)) > 2 and is_row_number(cells)))


def _without_header(text: Text, start: int, width: int) -> SampleFile | None:
    rows = text.first_rows(start)
    for layout in SAMPLE_LAYOUTS:
        if layout.first_id == rows[0][0] and len(layout.columns) == width:
            return SampleFile(text.place, layout, list(layout.columns), start, 0, list(layout.values), False)
    own = _first_with_ids(rows)
    if [column for column in range(own + 1, width) if _holds_numbers(rows, column)] != [width - 1]:
        return None
    # HTSeq puts any further attributes, usually the symbol, between the id and the count.
    header = [*[""] * own, "id", *["gene"] * (width - own - 2), "value"]
    return SampleFile(text.place, ANY_TABLE, header, start, own, ["value"], False)


def _cells(text: Text, file: SampleFile, wanted: list[int]) -> tuple[list[pa.Array], Sequence[int]]:
    lines: list[bytes] = []
    for _, block in text.blocks(file.start):
        lines += block
        if len(lines) > MOST_TABLE_ROWS:
            raise InputError(f"{file.place} is past the limit of {MOST_TABLE_ROWS:,} rows for one sample's file.")
    columns, numbers = cut_columns(text, file.start + 1, lines, len(file.header), wanted)
    if not numbers:
        raise InputError(f"{file.place} has a header but no rows of data.")
    return columns, numbers


def _as_lines(cells: pa.Array) -> bytes:
    one_row = pa.ListArray.from_arrays([0, len(cells)], pc.replace_substring(cells, "\n", " "))
    return bytes(pc.binary_join(one_row, "\n")[0].as_buffer()) + b"\n"


def _is_gene(ids: pa.Array) -> np.ndarray:
    return ~pc.match_substring_regex(ids, f"^(?:{SUMMARY_ROWS.pattern})$").to_numpy(zero_copy_only=False)


def read_genes(file: SampleFile) -> tuple[pa.Array, pd.DataFrame]:
    """Give one file's ids as it writes them, and its gene table, without the rows that count unassigned reads."""
    titles = {column: file.layout.labels.get(name, name) for column, name in enumerate(file.header)}
    labels = [column for column, name in titles.items() if plain(name) in GENE_COLUMNS and column != file.id_column]
    with open_text(file.place) as text:
        columns, _ = _cells(text, file, [file.id_column, *labels])
    kept = _is_gene(columns[0])
    if file.layout.splits_genes:
        kept &= ~pd.Index(columns[0].to_pylist()).duplicated()
    ids, *others = (column.filter(kept).to_pylist() for column in columns)
    if not ids:
        raise InputError(f"{file.place} has no rows of genes.")
    described = dict(zip((titles[column] for column in labels), others, strict=True))
    return columns[0].filter(kept), gene_table(ids, described, titles[file.id_column])


def read_values(genes: pa.Array, model: StorePath, reading: Reading, file: SampleFile) -> np.ndarray:
    """Read a file as a block of one sample. It must list `genes`, those of the file `model`, in any order."""
    column = file.value_column(reading)
    with open_text(file.place) as text:
        (ids, cells), lines = _cells(text, file, [file.id_column, column])
    numbers = text.number_parser(reading.decimal)
    values = numbers.parse(_as_lines(cells), ord("\n"), text.locator(lines, [file.header[column]]))
    assert values is not None
    numbers.finish()
    kept = _is_gene(ids)
    ids, values = ids.filter(kept), values[kept]
    return (values if ids.equals(genes) else _in_order(file, ids, values, genes, model))[np.newaxis]


def _in_order(file: SampleFile, ids: pa.Array, values: np.ndarray, genes: pa.Array, model: StorePath) -> np.ndarray:
    rows = pc.index_in(ids, genes).fill_null(-1).to_numpy()
    extra, lacking = ids.filter(rows < 0), genes.filter(pc.invert(pc.is_in(genes, ids)))
    if len(extra) or len(lacking):
        found = [
            f"{verb} {examples(names.to_pylist(), 3)}" for verb, names in (("lacks", lacking), ("adds", extra)) if names
        ]
        raise InputError(
            f"{file.place} lists other genes than {model}: it {', and '.join(found)}. One of them may be truncated, "
            "or no sample's file. If they are of two annotations, sort the files into two folders, and give both."
        )
    counts = np.bincount(rows, minlength=len(genes))
    if (counts != 1).any() and not file.layout.splits_genes:
        raise InputError(
            f"{file.place} lists its genes in another order than {model}, and the rows of "
            f"{examples(pc.unique(genes.filter(counts != 1)).to_pylist(), 3)} cannot be paired, since the id repeats. "
            "Give each row an id of its own."
        )
    return np.bincount(rows, values, len(genes))
