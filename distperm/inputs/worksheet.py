"""A program that turns a workbook on standard input into tab-separated text. It imports nothing of distperm's."""

import csv
import datetime
import io
import json
import sys
from typing import Any

UNREADABLE, NO_SINGLE_SHEET = 10, 11
"""Exit statuses. The output is then the cause, or the worksheets' names as JSON."""


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    if isinstance(value, datetime.date):
        return value.strftime("%Y-%m-%d")
    return str(value).replace("\n", " ")


def _convert(wanted: list[str], out: io.TextIOBase) -> int:
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        names = [name for name in book.sheet_names if name in wanted or not wanted]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except python_calamine.CalamineError as error:
        out.write(str(error))
        return UNREADABLE
    filled = [sheet for sheet in sheets if sheet.height]
    if len(filled) != 1:
        json.dump(book.sheet_names, out)
        return NO_SINGLE_SHEET
    rows = ([] if row.count("") == len(row) else map(_cell, row) for row in filled[0].iter_rows())
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(rows)
    return 0


if __name__ == "__main__":
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        sys.exit(_convert(sys.argv[1:], output))
