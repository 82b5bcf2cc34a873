"""From the lines of a wide text table to its rows' labels and values, on the client or on a worker."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from distperm.inputs.tables.columns import Columns, RowFilter
from distperm.inputs.text.delimited import Text
from distperm.inputs.text.lines import COMMENTS
from distperm.inputs.text.numbers import NumberParser

Block = tuple[list[list[str]], np.ndarray]


@dataclass
class Findings:
    """All that some lines hold, apart from their values."""

    numbers: NumberParser
    filter: RowFilter
    labels: list[list[str]] = field(default_factory=list)
    has_end_marker: bool = False

    def add(self, later: "Findings") -> None:
        self.numbers.add_evidence(later.numbers)
        self.filter.left_out.update(later.filter.left_out)
        self.labels += later.labels
        self.has_end_marker |= later.has_end_marker


class RowParser:
    """It pickles without the file's contents, and each copy keeps findings of its own."""

    def __init__(
        self, text: Text, start: int, columns: Columns, width: int, end_marker: bytes, decimal: str | None
    ) -> None:
        """The rows come after line `start`, and have `width` cells."""
        self.text, self._width, self._end_marker = text, width, end_marker
        self._labels, self._values, self._names = columns.labels, columns.values, columns.names
        self.found = Findings(text.number_parser(decimal), columns.rows)
        cell = rb'(?:"(?:[^"]|"")*"|[^%s"]*)%s' % ((re.escape(text.separator.encode()),) * 2)
        self._trails = any(len(row) > width for row in text.first_rows(start)[:1])
        self._leading = re.compile(b"(?:%s){%d}" % (cell, self._values[0]))

    def parse(self, first: int, lines: list[bytes]) -> Block:
        """Several threads may call this at once. `first` is the number of the first line."""
        if self._end_marker and any(line.startswith(self._end_marker) for line in lines):
            self.found.has_end_marker = True
        labels, values = self._parse_tidy(first, lines) or self._parse_any(first, lines)
        return labels, values.reshape(len(labels), len(self._names))

    def kept(self, blocks: Iterable[Block]) -> Iterator[np.ndarray]:
        """Yield the values of the rows that count, and collect their labels."""
        for labels, values in blocks:
            keep = self.found.filter.select(labels, values)
            self.found.labels += compress(labels, keep)
            yield values if keep.all() else values[keep]

    def keeps(self, line: bytes) -> bool:
        """Foretell whether a line gives a row that counts. Its values matter only if it has no label."""
        cut = self._cut_labels(line)
        labels = [cut[0]] if cut else self._labels_of(self.text.rows(1, [line], self._width))
        values = np.zeros(1) if all(map(any, labels)) else self.parse(1, [line])[1]
        return bool(self.found.filter.select(labels, values).any())

    def _labels_of(self, rows: dict[int, list[str]]) -> list[list[str]]:
        return [[row[column] for column in self._labels] for row in rows.values()]

    def _cut_labels(self, line: bytes) -> tuple[list[str], int] | None:
        """Give a regular line's labels and where its values start, if the labels lead."""
        leading = self._values[0]
        match = self._leading.match(line) if leading + len(self._values) == self._width else None
        if match is None or line.startswith(COMMENTS) or line.find(b'"', match.end()) >= 0:
            return None
        cells = self.text.split(line[: match.end() - 1])
        if len(cells) != leading or not any(cells):
            return None
        return [cells[column] for column in self._labels], match.end()

    def _parse_tidy(self, first: int, lines: list[bytes]) -> Block | None:
        """Hand the values to the parser uncut, if every line is regular."""
        separator, labels, parts = self.text.separator.encode(), [], []
        for line in lines:
            if (cut := self._cut_labels(line)) is None:
                return None
            labels.append(cut[0])
            stop = len(line) - line.endswith(b"\n") - line.endswith(b"\r\n")
            parts.append(memoryview(line)[cut[1] : stop - (self._trails and line.endswith(separator, 0, stop))])
        locate = self.text.locator(range(first, first + len(lines)), self._names)
        values = self.found.numbers.parse(b"\n".join([*parts, b""]), separator[0], locate, len(self._names))
        return None if values is None else (labels, values)

    def _parse_any(self, first: int, lines: list[bytes]) -> Block:
        rows = self.text.rows(first, lines, self._width)
        cells = [row[column] for row in rows.values() for column in self._values]
        return self._labels_of(rows), self.found.numbers.parse_cells(cells, self.text.locator(list(rows), self._names))
