"""Cutting a wide text table into ranges of bytes, which workers parse.

A task must write whole chunks, so a first pass finds where each row starts, without parsing its numbers.
"""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from distperm.inputs.tables.rows import Findings, RowParser
from distperm.inputs.text.files import open_binary
from distperm.inputs.text.lines import MOST_IDLE_BYTES, MOST_IDLE_LINES, MOST_LINE_BYTES, Lines, opens_cell
from distperm.inputs.workers import LeftToClientError, Workers
from distperm.store.matrices import MOST_GENES, ValuesWriter
from distperm.store.paths import StorePath

_BLOCK_BYTES = 1 << 21


def _require_plain(line: bytes) -> bytes:
    """Refuse what makes a line other than a row: a CR within it, or a quoted cell that goes on below."""
    if b"\r" in line.removesuffix(b"\n")[:-1] or opens_cell(line):
        raise LeftToClientError
    return line


def _offset_after(place: StorePath, lines: int) -> int:
    with open_binary(place) as stream:
        header = [stream.readline(MOST_LINE_BYTES) for _ in range(lines)]
        if len(b"".join(header).splitlines()) != lines:
            raise LeftToClientError
        return stream.tell() or len(codecs.BOM_UTF8) * (stream.read(3) == codecs.BOM_UTF8)


def _blocks(place: StorePath, span: range, *, is_aligned: bool) -> Iterator[tuple[int, list[bytes]]]:
    """Yield the lines that start in a range of bytes, in blocks, each with its offset."""
    with open_binary(place) as stream:
        stream.seek(span.start - (not is_aligned))
        if not is_aligned and len(stream.readline(MOST_LINE_BYTES)) == MOST_LINE_BYTES:
            raise LeftToClientError
        offset = stream.tell()
        for lines in Lines(place, stream).blocks(_BLOCK_BYTES, span.stop - offset):
            yield offset, lines
            offset += sum(map(len, lines))


def _find_rows(parser: RowParser, body: int, span: range) -> tuple[np.ndarray, int, int]:
    """Give the offsets of the rows that count, and the number and size of the other lines."""
    offsets, others = [], []
    for offset, lines in _blocks(parser.text.place, span, is_aligned=span.start == body):
        for line in lines:
            if parser.keeps(_require_plain(line)):
                offsets.append(offset)
            else:
                others.append(len(line))
            offset += len(line)
        if len(offsets) > MOST_GENES or len(others) > MOST_IDLE_LINES:
            raise LeftToClientError
    return np.array(offsets, np.int64), len(others), sum(others)


def _write_rows(parser: RowParser, writer: ValuesWriter, job: tuple[range, range]) -> Findings:
    rows, span = job
    blocks = (parser.parse(1, lines) for _, lines in _blocks(parser.text.place, span, is_aligned=True))
    if writer.write(parser.kept(blocks), rows.start) != rows.stop:
        raise LeftToClientError
    return parser.found


def write_by_ranges(parser: RowParser, start: int, writer: ValuesWriter, workers: Workers) -> None:
    """Store the rows after line `start`, and add the workers' findings to the parser's."""
    place = parser.text.place
    body = _offset_after(place, start)
    cuts = np.linspace(body, workers.size, workers.tasks + 1).astype(int).tolist()
    spans = [(range(*pair), [place]) for pair in pairwise(cuts)]
    found, idle_lines, idle_bytes = zip(*workers.map(partial(_find_rows, parser, body), spans), strict=True)
    offsets = np.concatenate([*found, [workers.size]])
    if len(offsets) == 1 or sum(idle_lines) > MOST_IDLE_LINES or sum(idle_bytes) > MOST_IDLE_BYTES:
        raise LeftToClientError
    offsets[0] = body

    def job_of(rows: range) -> tuple[tuple[range, range], list[StorePath]]:
        return (rows, range(offsets[rows.start], offsets[rows.stop])), [place]

    for findings in workers.write(writer, len(offsets) - 1, partial(_write_rows, parser, writer), job_of):
        parser.found.add(findings)
