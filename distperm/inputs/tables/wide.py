"""Text matrices with one row per gene (or sample), streamed into Zarr."""

import re
from collections.abc import Iterator

from distperm.clusters.executor import Executor
from distperm.errors import InputError, examples
from distperm.inputs.layouts.names import GCT_VERSIONS, GEO_LAST, is_known_column
from distperm.inputs.layouts.wide import WIDE_LAYOUTS
from distperm.inputs.tables.cells import is_second_header, look_like_values
from distperm.inputs.tables.columns import Columns, Table
from distperm.inputs.tables.measures import is_measure
from distperm.inputs.tables.ranges import write_by_ranges
from distperm.inputs.tables.rows import RowParser
from distperm.inputs.tables.suspects import finish_table
from distperm.inputs.text.delimited import Text, trimmed
from distperm.inputs.text.files import compression_of
from distperm.inputs.text.lines import FILLER
from distperm.inputs.workers import Workers, by_workers, in_parallel
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, ValuesWriter, check_size
from distperm.store.paths import StorePath


class Wide:
    """Which columns of a file hold values, where its rows start, and how many it promises."""

    def __init__(self, text: Text, reading: Reading) -> None:
        self.text, self.notes = text, list(text.notes)
        self._promised_rows: int | None = None
        marked = (layout.markers for layout in WIDE_LAYOUTS if layout.markers)
        self._end_marker = next(
            (last for first, last in marked if any(line.startswith(first) for line in text.head)), b""
        )
        self._columns = self._find_columns(reading)
        self.names, self.transposed = self._columns.names, self._columns.transposed
        self._check_names(reading)
        check_size(str(text.place), *((len(self.names), 0) if self.transposed else (0, len(self.names))))
        self.parser = RowParser(text, self.start, self._columns, len(self.header), self._end_marker, reading.decimal)

    def _find_columns(self, reading: Reading) -> Columns:
        text, second_row = self.text, None
        labels = self._declared_label_columns() or None
        if labels is None and reading.header == "no":
            self.start, width = text.first_full_row()
            self.header = ["", *(f"column {number}" for number in range(2, width + 1))]
            self.notes.append("It has no header, so its columns are named by their numbers.")
        elif labels is None:
            self.header, self.start = text.header, text.header_line
            second_row = self._pass_further_headers()
        rows = [row for row in text.first_rows(self.start) if len(row) >= len(self.header)]

        def cells(column: int) -> Iterator[str]:
            return (row[column] for row in rows)

        table = Table(str(text.place), self.header, cells, self._error, labels, labels is not None, second_row)
        return Columns(table, reading, None if reading.layer == text.worksheet else reading.layer)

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
        if not self.names or not self._columns.labels:
            raise self._error(f"found no columns of {'ids' if self.names else 'values'} among {examples(self.header)}.")
        if reading.header is None and self._promised_rows is None and look_like_values(self.header[0], self.names):
            raise self._error(
                f"{examples(self.names, 3)} look like values, so there may be no header. Add one with sample ids, "
                f"or {reading.flag('header')} no to go by position. If these are ids, add {reading.flag('header')} yes."
            )
        if "" in self.names:
            raise self._error(f"column {self._columns.values[self.names.index('')] + 1:,} has values but no name.")

    def check_complete(self) -> None:
        """Judge what only the whole file shows, once every line is parsed."""
        found, place = self.parser.found, self.text.place
        found.numbers.finish()
        if self._promised_rows not in (None, len(found.labels) + found.filter.left_out.total()):
            raise InputError(
                f"{place} promises {self._promised_rows:,} rows and has {len(found.labels):,}. "
                "It may be truncated; if it was edited, correct line 2."
            )
        if self._end_marker and not found.has_end_marker:
            raise InputError(f"{place} is truncated: {self._end_marker.decode()} is missing.")
        if self._end_marker == GEO_LAST and not found.labels:
            raise InputError(
                f"{place} has a header but no rows of data. For sequencing studies, GEO keeps the "
                "values in the series' supplementary files."
            )

    def describe(self) -> Matrix:
        labels = self.parser.found.labels
        matrix = self._columns.describe(list(map(list, zip(*labels, strict=True))), len(labels))
        matrix.notes[:0] = self.notes
        return matrix


def ingest_wide(text: Text, reading: Reading, target: StorePath, threads: int, executor: Executor | None) -> Matrix:
    wide = Wide(text, reading)
    writer = ValuesWriter(target, str(text.place), len(wide.names), wide.transposed)

    def write(workers: Workers) -> Wide:
        attempt = Wide(text, reading)  # A failed attempt must leave no findings behind.
        write_by_ranges(attempt.parser, attempt.start, writer, workers)
        attempt.check_complete()
        return attempt

    is_plain = text.worksheet is None and compression_of(text.place) is None
    if is_plain and (written := by_workers(executor, [text.place], target, write)):
        wide = written
    else:
        rows = writer.write(wide.parser.kept(in_parallel(wide.parser.parse, text.blocks(wide.start), threads)))
        wide.check_complete()
        writer.finish(rows)
    return finish_table(target, wide.describe(), reading, transposed=wide.transposed)
