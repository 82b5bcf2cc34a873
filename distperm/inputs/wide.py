"""Text matrices with one row per gene (or sample), streamed into Zarr."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from distperm.errors import InputError, examples
from distperm.inputs import layouts
from distperm.inputs.gene_table import gene_table, is_row_number
from distperm.inputs.layouts import GENE_COLUMNS, MISSING_NUMBER, plain
from distperm.inputs.lines import COMMENTS, FILLER
from distperm.inputs.numbers import NumberParser
from distperm.inputs.text import Text, trimmed
from distperm.narration import counted
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, check_size, finish_matrix, write_values
from distperm.store.place import Place

_WORD = re.compile(r"(?i)(?!(inf|infinity|true|false)$)(?!.?[\d.,]+(e[+-]?\d+)?$).*[a-z]")
_MEASUREMENT = re.compile(r"-\d*[.,]?\d+|\d*[.,]\d+")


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
        self.text, self.header, self.start = text, text.header, text.header_line
        self.notes: list[str] = []
        self.labels: list[list[str]] = []
        self._promised_rows: int | None = None
        self._is_geo, self._geo_ended = any(line.startswith(layouts.GEO_FIRST) for line in text.head), False
        self.label_columns = self._declared_label_columns() or self._find_label_columns(only)
        self.value_columns = sorted(set(range(len(self.header))) - set(self.label_columns))
        self.names = [self.header[column] for column in self.value_columns]
        self._check_names()
        if len(self.label_columns) > 1 and only is None:
            titles = (self.header[column] for column in self.label_columns[1:])
            self.notes.append(f"These columns are taken as annotation, not as samples: {examples(titles, 12)}.")

        gene_like = sum(layouts.GENE_LIKE.fullmatch(name) is not None for name in self.names) > 0.9 * len(self.names)
        self._id_column = next(
            (column for column in self.label_columns if plain(self.header[column]) in layouts.SAMPLES_IN_ROWS_COLUMNS),
            None,
        )
        self.transposed = reading.samples_in_rows or self._id_column is not None or (gene_like and len(self.names) > 1)
        check_size(str(text.place), *((len(self.names), 0) if self.transposed else (0, len(self.names))))
        self._numbers = NumberParser(reading.decimal, commas_expected=text.separator == ";")
        cell = rb'(?:"(?:[^"]|"")*"|[^%s"]*)%s' % ((re.escape(text.separator.encode()),) * 2)
        self._trails = any(len(row) > len(self.header) for row in text.first_rows(self.start)[:1])
        self._leading = re.compile(b"(?:%s){%d}" % (cell, len(self.label_columns)))

    def _declared_label_columns(self) -> list[int]:
        """Read GCT's second line: the rows, the columns and, in 1.3, how many of each are metadata."""
        lines = [(index, line) for index, line in enumerate(self.text.head) if line.strip(FILLER)][:3]
        if len(lines) < 3 or lines[0][1].strip(FILLER).decode() not in layouts.GCT_VERSIONS:
            return []
        sizes = [int(number) for number in re.findall(rb"\d+", lines[1][1])]
        self.header, self.start = trimmed(self.text.split(lines[2][1])), lines[2][0] + 1
        self._promised_rows, columns, row_metadata, column_metadata = [*sizes, 1, 0, 0, 0][:4]
        if len(self.header) != 1 + row_metadata + columns:
            found = len(self.header) - 1 - row_metadata
            raise self.text.error(lines[1][0] + 1, f"it promises {columns:,} samples, and the header has {found:,}.")
        self.start += column_metadata
        return list(range(1 + row_metadata))

    def _find_label_columns(self, only: str | None) -> list[int]:
        if only is not None:
            return [column for column, name in enumerate(self.header) if plain(name) != plain(only)]
        rows = self.text.first_rows(self.start)
        if plain(self.header[0]) == layouts.FIREHOSE_CORNER and rows and all(map(_WORD.match, trimmed(rows[0])[1:])):
            if len(kinds := dict.fromkeys(trimmed(rows[0])[1:])) > 1:
                raise self.text.error(
                    self.start + 1, f"each sample has several columns, {examples(kinds)}. Keep one kind."
                )
            self.start = self.text.line_of_row_after(self.start)
            rows = rows[1:]
        rows = [row for row in rows if len(row) >= len(self.header)]
        labels = [0]
        for column, name in enumerate(self.header[1:], 1):
            cells = (row[column] for row in rows if row[column].lower() not in MISSING_NUMBER)
            if plain(name) in GENE_COLUMNS or plain(name) in layouts.SAMPLES_IN_ROWS_COLUMNS:
                labels.append(column)
            elif (first := next(cells, None)) is None:
                labels += [] if name else [column]
            elif _WORD.match(first) and (others := list(cells)) and all(map(_WORD.match, others)):
                labels.append(column)
        # The ids may stand anywhere if their column says so, and then the first column can be a sample.
        firsts = [row[0] for row in rows if row[0].lower() not in MISSING_NUMBER]
        if self.header[0] and not layouts.is_known_column(self.header[0]) and not any(map(_WORD.match, firsts)):
            named = [column for column in labels if layouts.is_id_column(self.header[column])]
            if named and (1 not in labels or any(map(_MEASUREMENT.fullmatch, firsts))):
                return labels[1:]
            if len(firsts) > 2 and all(map(_MEASUREMENT.fullmatch, firsts)):
                raise self.text.error(self.start + 1, "the first column holds values, not ids. Put the ids first.")
        return labels

    def _check_names(self) -> None:
        line = self.text.header_line
        if not self.names:
            raise self.text.error(line, f"found no columns of values among {examples(self.header)}.")
        if "" in self.names:
            raise self.text.error(
                line, f"column {self.value_columns[self.names.index('')] + 1:,} has values but no name."
            )
        if 2 * sum(_MEASUREMENT.fullmatch(name) is not None for name in self.names) > len(self.names):
            raise self.text.error(
                line, f"{examples(self.names, 3)} look like values. Add a header with the samples' ids."
            )

    def _parse(self, first: int, lines: list[bytes]) -> tuple[list[list[str]], np.ndarray]:
        self._geo_ended |= self._is_geo and any(line.startswith(layouts.GEO_LAST) for line in lines)
        return self._parse_tidy(first, lines) or self._parse_any(first, lines)

    def _parse_tidy(self, first: int, lines: list[bytes]) -> tuple[list[list[str]], np.ndarray] | None:
        """Hand the values to the parser uncut, if the labels lead and every line is regular."""
        if self.value_columns[0] != len(self.label_columns):
            return None
        separator, labels, parts = self.text.separator.encode(), [], []
        for line in lines:
            match = self._leading.match(line)
            if match is None or line.startswith(COMMENTS) or line.find(b'"', match.end()) >= 0:
                return None
            labels.append(self.text.split(line[: match.end() - 1]))
            if len(labels[-1]) != len(self.label_columns) or not any(labels[-1]):
                return None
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
        summaries = 0
        for labels, values in _in_parallel(self._parse, self.text.blocks(self.start), threads):
            values = values.reshape(len(labels), len(self.names))
            keep = [
                not layouts.SUMMARY_ROWS.fullmatch(row[0]) and (any(row) or not np.isnan(numbers).all())
                for row, numbers in zip(labels, values, strict=True)
            ]
            self.labels += [row for row, kept in zip(labels, keep, strict=True) if kept]
            summaries += keep.count(False)
            yield values if all(keep) else values[keep]
        self._numbers.finish()
        if summaries:
            self.notes.append(f"Left out {counted(summaries, 'row')} with a total, unassigned reads or nothing.")
        if self._promised_rows not in (None, len(self.labels) + summaries):
            raise InputError(
                f"{self.text.place} promises {self._promised_rows:,} rows and has {len(self.labels):,}. "
                "It may be truncated; if it was edited, correct line 2."
            )
        if self._is_geo and not self._geo_ended:
            raise InputError(f"{self.text.place} is truncated: {layouts.GEO_LAST.decode()} is missing.")
        if self._is_geo and not self.labels:
            raise InputError(
                f"{self.text.place} has a header but no rows of data. For sequencing studies, GEO keeps the "
                "values in the series' supplementary files."
            )

    def describe(self) -> Matrix:
        """Give the ids, once `blocks` is exhausted."""
        titles = [self.header[column] for column in self.label_columns]
        columns = list(map(list, zip(*self.labels, strict=True)))
        is_index = plain(titles[0]) in ("", "x", "unnamed0") and all(map(str.isdigit, columns[0]))
        counts_rows = len(columns) > 1 and (is_index or is_row_number(columns[0]))
        own, named = int(counts_rows), list(map(layouts.is_id_column, titles))
        if self._id_column is not None:
            own = self.label_columns.index(self._id_column)
        elif (self.label_columns[0] or plain(titles[own]) in GENE_COLUMNS) and any(named[own:]):
            own = named.index(True, own)
        name = str(self.text.place)
        if self.transposed:
            return Matrix(
                name, None, gene_table(self.names), columns[own], notes=["Its rows are samples.", *self.notes]
            )
        others = {title: columns[index] for index, title in enumerate(titles) if counts_rows <= index != own}
        return Matrix(name, None, gene_table(columns[own], others, titles[own]), self.names, notes=self.notes)


def ingest_wide(text: Text, reading: Reading, target: Place, threads: int) -> Matrix:
    wide = Wide(text, reading)
    write_values(target, str(text.place), wide.blocks(threads), len(wide.names), transposed=wide.transposed)
    return finish_matrix(target, wide.describe())
