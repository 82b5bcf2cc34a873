"""A delimited text file as people save it: its separator, its header, and its lines."""

import codecs
import csv
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, BinaryIO

import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.layouts.names import is_known_column
from distperm.inputs.text.files import WORKBOOKS, extension, open_binary
from distperm.inputs.text.lines import COMMENTS, FILLER, Lines, is_idle, records
from distperm.inputs.text.numbers import NumberParser
from distperm.inputs.text.workbooks import is_workbook, workbook_as_text
from distperm.store.paths import StorePath

MOST_TABLE_ROWS, MOST_TABLE_COLUMNS = 10_000_000, 100_000
_BLOCK_BYTES = 1 << 21
_HEAD_LINES = 60
_HEAD_BYTES = 1 << 19


def trimmed(cells: list[str]) -> list[str]:
    """Drop the empty cells at the end of a row."""
    length = len(cells)
    while length and not cells[length - 1]:
        length -= 1
    return cells[:length]


class Text:
    """Reads the first lines at once, to learn the layout, and the rest as a stream."""

    def __init__(self, place: StorePath, stream: BinaryIO) -> None:
        self.place, self._lines = place, Lines(place, stream)
        self.worksheet: str | None = None
        self.notes: list[str] = []
        self.head: list[bytes] = []
        self._content: list[int] = []
        size = 0
        while len(self._content) < _HEAD_LINES and (size < _HEAD_BYTES or len(self._content) < 6):
            if not (lines := self._lines.next_lines()):
                break
            for line in lines:
                line = line if self.head else line.removeprefix(codecs.BOM_UTF8)
                line.decode()
                if is_idle(line):
                    self._lines.count_idle(1, len(line))
                elif len(self._content) < _HEAD_LINES:
                    self._content.append(len(self.head))
                    size += len(line)
                self.head.append(line + b"\n")
        if not self._content:
            raise InputError(f"{place} is empty, apart from any comments.")
        if b"\0" in self.head[self._content[0]]:
            raise InputError(f"{place} is not UTF-8 text. Save it as UTF-8, or give it its format's extension.")
        last = self._content[-1] + 1
        self._records = {index: line for index, line in records(self.head[:last]) if not is_idle(line)}

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets only what it needs to cut up the lines that it reads itself."""
        return {"place": self.place, "separator": self.separator}

    def number_parser(self, decimal: str | None) -> NumberParser:
        return NumberParser(decimal, commas_expected=self.separator == ";")

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.place}, line {line:,}: {problem}")

    def split(self, line: bytes, separator: str | None = None) -> list[str]:
        separator, text = separator or self.separator, line.decode().strip("\r\n")
        if '"' in text:
            try:
                cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"{self.place} has unbalanced quotes near {text[:40]!r} ({error}).") from None
        else:
            cells = text.split(None if separator == " " else separator)
        return [cell.strip() for cell in cells] if "\n" not in text else [" ".join(cell.split()) for cell in cells]

    @cached_property
    def separator(self) -> str:
        """The one that cuts most lines into equally many cells."""
        lines = list(self._records.values())

        def agreement(separator: str) -> int:
            widths = Counter(
                len(self.split(line, separator)) if b'"' in line else line.count(separator.encode()) + 1
                for line in lines
                if separator.encode() in line
            )
            del widths[1]
            # A trailing separator, or R's short header, puts a line one cell off.
            return max((2 * count + widths[width - 1] for width, count in list(widths.items())), default=0)

        best = max("\t;,", key=agreement)
        return " " if 2 * agreement(best) <= len(lines) and agreement(" ") > agreement(best) else best

    @cached_property
    def _rows(self) -> dict[int, list[str]]:
        return {index: self.split(line) for index, line in self._records.items()}

    @cached_property
    def _widths(self) -> tuple[int, int]:
        """The usual number of cells in a row, with and without those that are always empty at its end."""
        usual = Counter(map(len, reversed(self._rows.values()))).most_common(1)[0][0]
        return usual, max(len(trimmed(cells)) for cells in self._rows.values() if len(cells) == usual)

    def first_full_row(self) -> tuple[int, int]:
        """Give the number of lines above a table that has no header, and its width."""
        width = self._widths[1]
        last = next(index for index, cells in self._rows.items() if len(cells) >= width)
        return last + 1 - self._records[last].count(b"\n"), width

    @cached_property
    def _header(self) -> tuple[int, list[str]]:
        rows, (usual, width) = list(self._rows.items()), self._widths
        for (index, cells), (next_index, following) in zip(rows, [*rows[1:], (-1, ["", ""])], strict=True):
            names = trimmed(cells)
            spans_columns = "" in names[1:] and is_known_column(following[0]) and not any(map(is_known_column, names))
            if len(names) < width - 1 or 2 * sum(map(bool, names)) < len(names) or spans_columns:
                continue
            if len(names) >= width:
                above = self.split(self.head[index - 1].lstrip(b"#")) if index else []
                commented = len(trimmed(above)) == len(names) > 1 and is_known_column(above[0])
                return (
                    (index - 1, trimmed(above))
                    if commented and not any(map(is_known_column, names))
                    else (index, names)
                )
            # One cell short: either R left out the corner, or this is a title that holds a separator.
            is_title = is_known_column(following[0]) or not following[0] or len(cells) >= usual
            if not is_title and (width > 3 or (next_index == index + 1 and (width > 2 or b'"' in self.head[index]))):
                return index, ["", *names]
            if width > 3 and names[0] and len(cells) >= usual and not is_known_column(following[0]):
                raise self.error(index + 1, f"the header has no name for column {width}, which holds values.")
        raise InputError(
            f"{self.place} has no header line with a name for each of its {width:,} columns. "
            "Add the names, or delete any stray cell beside the table."
        )

    @property
    def header(self) -> list[str]:
        return self._header[1]

    @property
    def header_line(self) -> int:
        return self._header[0] + 1

    def first_rows(self, after: int) -> list[list[str]]:
        """Give a sample of the rows after that line."""
        return [cells for index, cells in self._rows.items() if index >= after]

    def line_of_row_after(self, after: int) -> int:
        return next(index for index in self._records if index >= after) + 1

    def blocks(self, after: int) -> Iterator[tuple[int, list[bytes]]]:
        """Yield the lines after that line, in blocks, each with the number of its first line."""
        rest, number = self._lines.blocks(_BLOCK_BYTES), 1
        lines = self.head + next(rest, [])
        while lines:
            if wanted := lines[max(after + 1 - number, 0) :]:
                yield max(number, after + 1), wanted
            lines, number = next(rest, []), number + len(lines)

    def rows(self, first: int, lines: list[bytes], width: int) -> dict[int, list[str]]:
        """Cut up a block, and give its rows by line number, without the empty ones and comments."""
        filled = ((first + index, line) for index, line in records(lines) if not self._is_empty(line))
        return {number: row for number, line in filled if (row := self.fit(self.split(line), width, number))}

    def _is_empty(self, line: bytes) -> bool:
        """Spot an empty row without cutting it up. A lone quote is not one: it may close a cell of several lines."""
        return not line.lstrip(FILLER) and not line.replace(b'""', b"").lstrip(b" \t\r\n" + self.separator.encode())

    def fit(self, cells: list[str], width: int, line: int) -> list[str] | None:
        """Return exactly `width` cells, or None for an empty row or a comment."""
        if not any(cells) or (len(trimmed(cells)) < width and cells[0].encode().startswith(COMMENTS)):
            return None
        if len(cells) < width or any(cells[width:]):
            found = len(cells) if len(cells) < width else len(trimmed(cells))
            cause = "The file may be truncated." if found < width else "A cell may hold an unquoted separator."
            raise self.error(line, f"{found:,} cells, where the header has {width:,}. {cause}")
        return cells[:width]

    def locator(self, lines: Any, names: list[str]) -> Callable[[int], str]:
        """Describe where a cell is, from its index among these lines' cells of these columns."""
        return lambda cell: f"{self.place}, line {lines[cell // len(names)]:,}, column {names[cell % len(names)]!r}"

    def frame(self, names: list[str] | None = None, after: int = 0) -> pd.DataFrame:
        """Read the rows as text, indexed by line number: those under the header or, given names, after a line."""
        names, after = (self.header, self.header_line) if names is None else (names, after)
        if len(names) > MOST_TABLE_COLUMNS:
            raise self.error(max(after, 1), f"the limit for this kind of table is {MOST_TABLE_COLUMNS:,} columns.")
        lines = ("\n" if self._is_empty(line) else line.decode() for _, block in self.blocks(after) for line in block)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        rows, number = {}, after
        try:
            for cells in reader:
                first, number = number + 1, after + reader.line_num
                if number > first and any(
                    cell.count(self.separator) >= len(names) - 1 and "\n" in cell for cell in cells
                ):
                    raise self.error(first, "a quote opens here, and swallows the rows below. Remove or close it.")
                if number > MOST_TABLE_ROWS:
                    raise self.error(number, f"the limit for this kind of table is {MOST_TABLE_ROWS:,} rows.")
                if cells and (row := self.fit(list(map(str.strip, cells)), len(names), number)):
                    rows[number] = row
        except csv.Error as error:
            raise self.error(after + reader.line_num, f"{error}. A quote may be unbalanced.") from None
        if not rows:
            raise InputError(f"{self.place} has a header but no rows.")
        return pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)


@contextmanager
def open_text(place: StorePath, sheet: str | None = None) -> Iterator[Text]:
    with open_binary(place) as stream:
        # Sequencing services deliver tab-separated text under the name .xls.
        if extension(place) not in WORKBOOKS or not is_workbook(stream):
            yield Text(place, stream)
            return
        content, worksheet, others = workbook_as_text(stream, place, sheet)
        text = Text(place, content)
        text.worksheet = worksheet
        if others and worksheet != sheet:
            text.notes.append(f"Read the worksheet {worksheet!r}, since there is no table in {examples(others)}.")
        yield text
