"""Text matrices with one row per gene (or sample), streamed into Zarr."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import compress
from typing import Any

import numpy as np

from distperm.errors import InputError, examples
from distperm.inputs.layouts.names import GCT_VERSIONS, GEO_LAST, is_known_column, plain
from distperm.inputs.layouts.wide import WIDE_LAYOUTS
from distperm.inputs.tables.cells import is_second_header, look_like_values
from distperm.inputs.tables.columns import Columns, Table
from distperm.inputs.tables.measures import is_measure
from distperm.inputs.tables.suspects import finish_table
from distperm.inputs.text.delimited import Text, trimmed
from distperm.inputs.text.lines import COMMENTS, FILLER
from distperm.inputs.text.numbers import NumberParser
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, check_size, write_values
from distperm.store.place import Place


def _in_parallel(function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], threads: int) -> Iterator[Any]:
    """Map in order, reading only a little ahead so that memory stays flat."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Any]] = deque()
        for job in jobs:
            pending.append(pool.submit(function, *job))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class Wide:
    """Which columns of a file hold values, where its rows start, and how many it promises."""

    def __init__(self, text: Text, reading: Reading, only: str | None = None) -> None:
        """`only` names the one column of values to read."""
        self.text, self.notes = text, list(text.notes)
        self.labels: list[list[str]] = []
        self._promised_rows: int | None = None
        marked = (layout.markers for layout in WIDE_LAYOUTS if layout.markers)
        self._end_marker = next(
            (last for first, last in marked if any(line.startswith(first) for line in text.head)), b""
        )
        self._ended = False
        self._columns = self._find_columns(reading, only)
        self.label_columns, self.value_columns = self._columns.labels, self._columns.values
        self.names, self.transposed = self._columns.names, self._columns.transposed
        self._check_names(reading)
        check_size(str(text.place), *((len(self.names), 0) if self.transposed else (0, len(self.names))))
        self._numbers = NumberParser(reading.decimal, commas_expected=text.separator == ";")
        cell = rb'(?:"(?:[^"]|"")*"|[^%s"]*)%s' % ((re.escape(text.separator.encode()),) * 2)
        self._trails = any(len(row) > len(self.header) for row in text.first_rows(self.start)[:1])
        self._leading = re.compile(b"(?:%s){%d}" % (cell, self.value_columns[0]))

    def _find_columns(self, reading: Reading, only: str | None) -> Columns:
        text, second_row = self.text, None
        labels = self._declared_label_columns() or None
        if labels is None and reading.header == "no":
            self.start, width = text.first_full_row()
            self.header = ["", *(f"column {number}" for number in range(2, width + 1))]
            self.notes.append("It has no header, so its columns are named by their numbers.")
        elif labels is None:
            self.header, self.start = text.header, text.header_line
            second_row = self._pass_further_headers() if only is None else None
        if only is not None:
            labels = [column for column, name in enumerate(self.header) if plain(name) != plain(only)]
            reading = Reading.check({"genes_in_rows": True})
        rows = [row for row in text.first_rows(self.start) if len(row) >= len(self.header)]

        def cells(column: int) -> Iterator[str]:
            return (row[column] for row in rows)

        table = Table(str(text.place), self.header, cells, self._error, labels, labels is not None, second_row)
        columns = Columns(table, reading, None if reading.layer == text.worksheet else reading.layer)
        if only is not None:
            columns.notes.clear()
        return columns

    def _error(self, problem: str) -> InputError:
        return self.text.error(max(self.start, 1), problem)

    def _pass_further_headers(self) -> list[str] | None:
        """Move past rows of words under the header, and return the one that may tell a sample's columns apart."""
        width, kinds = len(self.header), None
        rows = [row[:width] for row in self.text.first_rows(self.start)]
        while len(rows) > 1 and len(rows[0]) == width:
            row, rows = rows[0], rows[1:]
            titles_ids = kinds is not None and is_known_column(row[0]) and not any(row[1:])
            if not titles_ids and not is_second_header(row, [below for below in rows if len(below) == width]):
                break
            self.start = self.text.line_of_row_after(self.start)
            repeats, repeats_above = (len(set(cells[1:])) < width - 1 for cells in (row, self.header))
            if repeats_above and (not repeats or (is_measure(self.header[-1]) and not is_measure(row[-1]))):
                self.header, row = row, self.header
            if not titles_ids:
                self.notes.append(f"The row of {examples(dict.fromkeys(filter(None, row[1:])), 3)} is a second header.")
                kinds = row if kinds is None or is_measure(row[-1]) else kinds
        return kinds

    def _declared_label_columns(self) -> list[int]:
        """Read GCT's second line: the rows, the columns and, in 1.3, how many of each are metadata."""
        lines = [(index, line) for index, line in enumerate(self.text.head) if line.strip(FILLER)][:3]
        if len(lines) < 3 or lines[0][1].strip(FILLER).decode() not in GCT_VERSIONS:
            return []
        sizes = [int(number) for number in re.findall(rb"\d+", lines[1][1])]
        self.header, self.start = trimmed(self.text.split(lines[2][1])), lines[2][0] + 1
        self._promised_rows, columns, row_metadata, column_metadata = [*sizes, 1, 0, 0, 0][:4]
        if len(self.header) != 1 + row_metadata + columns:
            found = len(self.header) - 1 - row_metadata
            raise self.text.error(lines[1][0] + 1, f"it promises {columns:,} samples, and the header has {found:,}.")
        self.start += column_metadata
        return list(range(1 + row_metadata))

    def _check_names(self, reading: Reading) -> None:
        if not self.names or not self.label_columns:
            raise self._error(f"found no columns of {'ids' if self.names else 'values'} among {examples(self.header)}.")
        if reading.header is None and self._promised_rows is None and look_like_values(self.header[0], self.names):
            raise self._error(
                f"{examples(self.names, 3)} look like values, so there may be no header. Add one with sample ids, "
                f"or {reading.flag('header')} no to go by position. If these are ids, add {reading.flag('header')} yes."
            )
        if "" in self.names:
            raise self._error(f"column {self.value_columns[self.names.index('')] + 1:,} has values but no name.")

    def _parse(self, first: int, lines: list[bytes]) -> tuple[list[list[str]], np.ndarray]:
        if self._end_marker and any(line.startswith(self._end_marker) for line in lines):
            self._ended = True
        return self._parse_tidy(first, lines) or self._parse_any(first, lines)

    def _parse_tidy(self, first: int, lines: list[bytes]) -> tuple[list[list[str]], np.ndarray] | None:
        """Hand the values to the parser uncut, if the labels lead and every line is regular."""
        leading = self.value_columns[0]
        if leading + len(self.value_columns) != len(self.header):
            return None
        separator, labels, parts = self.text.separator.encode(), [], []
        for line in lines:
            match = self._leading.match(line)
            if match is None or line.startswith(COMMENTS) or line.find(b'"', match.end()) >= 0:
                return None
            cells = self.text.split(line[: match.end() - 1])
            if len(cells) != leading or not any(cells):
                return None
            labels.append([cells[column] for column in self.label_columns])
            stop = len(line) - line.endswith(b"\n") - line.endswith(b"\r\n")
            parts.append(memoryview(line)[match.end() : stop - (self._trails and line.endswith(separator, 0, stop))])
        locate = self.text.locator(range(first, first + len(lines)), self.names)
        values = self._numbers.parse(b"\n".join([*parts, b""]), separator[0], locate, len(self.names))
        return None if values is None else (labels, values)

    def _parse_any(self, first: int, lines: list[bytes]) -> tuple[list[list[str]], np.ndarray]:
        rows = self.text.rows(first, lines, len(self.header))
        labels = [[row[column] for column in self.label_columns] for row in rows.values()]
        cells = [row[column] for row in rows.values() for column in self.value_columns]
        return labels, self._numbers.parse_cells(cells, self.text.locator(list(rows), self.names))

    def blocks(self, threads: int = 1) -> Iterator[np.ndarray]:
        """Yield the values, and collect each row's labels."""
        rows = 0
        for labels, values in _in_parallel(self._parse, self.text.blocks(self.start), threads):
            values = values.reshape(len(labels), len(self.names))
            keep = self._columns.select_rows(labels, values)
            self.labels += compress(labels, keep)
            rows += len(labels)
            yield values if keep.all() else values[keep]
        self._numbers.finish()
        if self._promised_rows not in (None, rows):
            raise InputError(
                f"{self.text.place} promises {self._promised_rows:,} rows and has {len(self.labels):,}. "
                "It may be truncated; if it was edited, correct line 2."
            )
        if self._end_marker and not self._ended:
            raise InputError(f"{self.text.place} is truncated: {self._end_marker.decode()} is missing.")
        if self._end_marker == GEO_LAST and not self.labels:
            raise InputError(
                f"{self.text.place} has a header but no rows of data. For sequencing studies, GEO keeps the "
                "values in the series' supplementary files."
            )

    def describe(self) -> Matrix:
        """Give the ids, once `blocks` is exhausted."""
        matrix = self._columns.describe(list(map(list, zip(*self.labels, strict=True))), len(self.labels))
        matrix.notes[:0] = self.notes
        return matrix


def ingest_wide(text: Text, reading: Reading, target: Place, threads: int) -> Matrix:
    wide = Wide(text, reading)
    write_values(target, str(text.place), wide.blocks(threads), len(wide.names), transposed=wide.transposed)
    return finish_table(target, wide.describe(), reading, transposed=wide.transposed)
