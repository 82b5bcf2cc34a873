"""The lines of a text file, within limits that keep a small compressed file from costing gigabytes."""

import io
import re
import sys
from collections.abc import Iterator
from typing import BinaryIO

from distperm.errors import InputError
from distperm.store.paths import StorePath

MOST_LINE_BYTES, MOST_COLUMNS = 1 << 25, 1_000_000
MOST_IDLE_LINES, MOST_IDLE_BYTES = 1_100_000, 1 << 27
"""Of empty rows and comments. A spreadsheet can pad a table to 1,048,576 rows."""
_MOST_UNBROKEN_BYTES, _MOST_UNBROKEN_LINES = 1 << 27, 10_000_000
"""Between two line feeds, which is the whole of a file whose lines end in CR."""
_SAMPLED_LINES, _MOST_CELL_LINES = 61, 50
_OPEN_CELL = re.compile(rb'(?:^|[\t,;]) *"(?:[^"]|"")*+$')
COMMENTS = (b"#", b"!", b"^")
FILLER = b' \t,;"\r\n'
"""A line of only these is an empty row."""


def is_idle(line: bytes) -> bool:
    """Tell whether a line is an empty row or a comment."""
    return not line.lstrip(FILLER) or line.lstrip(b'"').startswith(COMMENTS)


def opens_cell(line: bytes) -> bool:
    """Tell whether a line ends inside a quoted cell."""
    return b'"' in line and line.count(b'"') % 2 == 1 and _OPEN_CELL.search(line) is not None


def _closed(lines: list[bytes]) -> bytes | None:
    """Join the lines that a quoted cell spans, unless its quote is a stray one that would swallow whole rows."""
    for count in range(2, len(lines) + 1):
        joined = b"".join(lines[:count])
        if joined.count(b'"') % 2 == 0:
            parts = joined.split(b'"')
            outside = b"".join(parts[::2])
            separator = max(b"\t;,", key=outside.count)
            spanning = (part for part in parts[1::2] if b"\n" in part)
            return joined if all(part.count(separator) < outside.count(separator) for part in spanning) else None
    return None


def records(lines: list[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield each row with the index of its last line. A quoted cell can hold line breaks."""
    index = 0
    while index < len(lines):
        line = lines[index]
        if opens_cell(line) and (joined := _closed(lines[index : index + _MOST_CELL_LINES])):
            index, line = index + joined.rstrip(b"\n").count(b"\n"), joined
        yield index, line
        index += 1


class Lines:
    """Reads a stream by single lines, and then by blocks."""

    def __init__(self, place: StorePath, stream: BinaryIO) -> None:
        self._place, self._stream = place, stream
        self._idle_lines = self._idle_bytes = 0

    def _past(self, what: str, remedy: str = "Check that it is the right file.") -> InputError:
        return InputError(f"{self._place} is past the limit of {what}. {remedy}")

    def _check_length(self, line: bytes) -> None:
        if len(line) > MOST_LINE_BYTES:
            raise self._past(f"{MOST_LINE_BYTES >> 20} MB for a line")
        if len(line) > MOST_COLUMNS and max(map(line.count, b"\t,; ")) > MOST_COLUMNS:
            raise self._past(f"{MOST_COLUMNS:,} columns", "If its columns are genes, save it with genes in rows.")

    def count_idle(self, lines: int, size: int) -> None:
        self._idle_lines += lines
        self._idle_bytes += size
        if self._idle_lines > MOST_IDLE_LINES or self._idle_bytes > MOST_IDLE_BYTES:
            limit = f"{MOST_IDLE_LINES:,} lines or {MOST_IDLE_BYTES >> 20} MB of empty rows and comments"
            raise self._past(limit, "Remove them.")

    def next_lines(self) -> list[bytes]:
        """Read up to a line feed. That is one line or, where lines end in CR, several; none at the end."""
        text = self._stream.readline(_MOST_UNBROKEN_BYTES)
        if len(text) <= MOST_COLUMNS:
            return text.splitlines()
        if len(text) == _MOST_UNBROKEN_BYTES or text.count(b"\r") > _MOST_UNBROKEN_LINES:
            raise self._past(f"{_MOST_UNBROKEN_BYTES >> 20} MB or {_MOST_UNBROKEN_LINES:,} rows with no line feed")
        lines = text.splitlines()
        self._check_length(max(lines, key=len))
        return lines

    def blocks(self, size: int, within: int = sys.maxsize) -> Iterator[list[bytes]]:
        """Yield the rest, or the lines that start `within` so many bytes, as whole lines."""
        while within > 0 and (lines := io.BytesIO(self._stream.read(min(size, within))).readlines()):
            if not lines[-1].endswith(b"\n"):
                lines[-1] += self._stream.readline(MOST_LINE_BYTES)
                self._check_length(lines[-1])
            # Looking at every line would slow all files. Too few idle lines to be sampled cost nothing.
            if any(map(is_idle, lines[::_SAMPLED_LINES])):
                idle = list(filter(is_idle, lines))
                self.count_idle(len(idle), sum(map(len, idle)))
            within -= sum(map(len, lines))
            yield lines
