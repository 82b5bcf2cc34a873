"""Cells of text to float64, with Arrow's correctly rounded parser."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distperm.errors import InputError
from distperm.inputs.layouts.names import MISSING_NUMBER

_NUMBER = r"(?i)^-?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
_SURELY_DECIMAL_COMMA = re.compile(rb",(?!\d{3}(?![\deE]))|(?<![\d,])0,|\d{4},")
_GROUPED_BY_COMMAS = re.compile(rb"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?![\d,])")
_GROUPED_BY_POINTS = re.compile(rb"(?<![\d.,])[1-9]\d{0,2}(\.\d{3})+,")
_BOOLEANS = {r"(?i)^true$": "1", r"(?i)^false$": "0"}
_WORTH_A_KERNEL = 1 << 20


class NumberParser:
    """Parses one file's cells, block by block, and keeps the evidence on its decimal mark.

    A comma is a decimal mark, unless the file also has points, or every comma could as well group
    thousands. `decimal` settles that, and changes nothing in a file with no commas.
    """

    def __init__(self, decimal: str | None, *, commas_expected: bool = False) -> None:
        self._decimal = decimal
        self._sure, self._has_point = decimal == "comma" or (commas_expected and decimal is None), False
        self._first_comma: str | None = None

    def parse(self, text: bytes, separator: int, locate: Callable[[int], str], width: int = 1) -> np.ndarray | None:
        """Parse lines of cells. `locate` describes the place of a cell, from its index.

        Returns None unless every line has `width` cells. A comma that is not the separator is a mark.
        """
        if separator != ord(","):
            text = self._unify_marks(text, separator, locate)
        self._has_point |= separator == ord(",") and b"." in text
        if len(text) >= _WORTH_A_KERNEL:
            from distperm.inputs.text.plain_numbers import parse_plain  # Small files need not wait for Numba.

            if (values := parse_plain(text, separator, width)) is not None:
                return values
        data = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero((data == separator) | (data == ord("\n")))
        last = data[ends] == ord("\n")
        if len(ends) != width * np.count_nonzero(last) or not last[width - 1 :: width].all():
            return None

        # Arrow strings lie end to end, so each separator is a string too, marked null to be passed over.
        offsets = np.zeros(2 * len(ends) + 1, np.int32)
        offsets[1::2] = ends
        offsets[2::2] = ends + 1
        cells = pa.StringArray.from_buffers(2 * len(ends), pa.py_buffer(offsets), pa.py_buffer(text))
        present = np.zeros(len(cells), bool)
        present[::2] = True
        wordy = 2 * np.flatnonzero(data[ends - 1] - np.uint8(ord("0")) > 9)
        if len(wordy):
            words = cells.take(wordy).dictionary_encode()
            missing = np.array(
                [word.decode().strip().lower() in MISSING_NUMBER for word in _as_bytes(words.dictionary)]
            )
            present[wordy] = ~missing[words.indices.to_numpy()]
        validity = pa.py_buffer(np.packbits(present, bitorder="little"))
        cells = pa.StringArray.from_buffers(len(cells), *cells.buffers()[1:], validity)
        try:
            numbers = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            text.decode()
            numbers = self._parse_untidy(cells, locate)
        return np.where(present[::2], np.frombuffer(numbers.buffers()[1], float, len(cells))[::2], np.nan)

    def parse_cells(self, cells: list[str], locate: Callable[[int], str]) -> np.ndarray:
        if not cells:
            return np.empty(0)
        values = self.parse("\n".join(cell.replace("\n", " ") for cell in cells).encode() + b"\n", ord("\n"), locate)
        assert values is not None
        return values

    def _unify_marks(self, text: bytes, separator: int, locate: Callable[[int], str]) -> bytes:
        if b"," in text and self._decimal == "point":
            text = _GROUPED_BY_COMMAS.sub(lambda number: number[0].replace(b",", b""), text)
        elif b"," in text and self._decimal == "comma":
            text = _GROUPED_BY_POINTS.sub(lambda number: number[0].replace(b".", b""), text)
        self._has_point = self._has_point or (b"." in text and re.search(rb"\.\d", text) is not None)
        if b"," not in text:
            return text
        if self._first_comma is None:
            before = text[: text.index(b",")].replace(bytes([separator]), b"\n")
            self._first_comma = locate(before.count(b"\n"))
        self._sure = self._sure or _SURELY_DECIMAL_COMMA.search(text) is not None
        return text.replace(b",", b".")

    def _parse_untidy(self, cells: pa.Array, locate: Callable[[int], str]) -> pa.Array:
        tidy = pc.utf8_ltrim(pc.replace_substring(pc.utf8_trim_whitespace(cells), "\N{MINUS SIGN}", "-"), "+")
        try:
            return tidy.cast(pa.float64())
        except pa.ArrowInvalid:
            for pattern, digit in _BOOLEANS.items():
                tidy = pc.replace_substring_regex(tidy, pattern, digit)
        bad = pc.index(pc.match_substring_regex(tidy, _NUMBER), False).as_py()
        if bad < 0:
            return tidy.cast(pa.float64())
        cell = cells[bad].as_py()[:40]
        if cell.count(".") > 1:
            self.finish()
        raise InputError(f"{locate(bad // 2)}: {cell!r} is not a number. Correct it, or write NA if it is missing.")

    def add_evidence(self, later: "NumberParser") -> None:
        """Take in what a copy has seen in a later part of the file."""
        self._sure |= later._sure
        self._has_point |= later._has_point
        self._first_comma = self._first_comma or later._first_comma

    def finish(self) -> None:
        """Refuse a file whose commas could mean two things."""
        if self._first_comma is not None and self._decimal and (self._has_point or self._decimal == "point"):
            raise InputError(
                f"{self._first_comma}: this number holds a comma, and the file does not fit --decimal {self._decimal}. "
                "Save it with one decimal mark, and no thousands separators."
            )
        if self._first_comma is not None and (self._has_point or not self._sure):
            cause = "other numbers hold points" if self._has_point else "every comma has three digits after it"
            raise InputError(
                f"{self._first_comma}: this number holds a comma, and {cause}. Add --decimal comma if 1,234 is about "
                "one, or --decimal point if it is over a thousand (--by-decimal for the explanatory matrix)."
            )


def _as_bytes(strings: pa.Array) -> list[bytes]:
    return list(strings.view(pa.binary()).to_pylist())
