"""A program that turns a workbook on standard input into tab-separated text. It imports nothing of distperm's.

The first line lists the worksheets in use as JSON, beginning with the one that follows.
"""

import csv
import datetime
import io
import json
import re
import sys
from itertools import islice
from typing import Any

UNREADABLE, NO_SINGLE_SHEET = 10, 11
"""Exit statuses. The output is then the cause, or the worksheets' names as JSON."""
_NOTES = re.compile(
    r"(?i)\W*(notes?|read\W?me|legends?|about|description|contents|index|key|cover|(data )?dictionary)\W*"
)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    if isinstance(value, datetime.date):
        return value.strftime("%Y-%m-%d")
    return str(value).replace("\n", " ")


def _is_table(sheet: Any) -> bool:
    """Tell a table from notes, which are called so, or have hardly a row of several cells."""
    full_rows = (row for row in sheet.iter_rows() if len(row) - row.count("") > 1)
    return not _NOTES.fullmatch(sheet.name) and len(list(islice(full_rows, 2))) == 2


def _convert(wanted: list[str], out: io.TextIOBase) -> int:
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        names = [name for name in book.sheet_names if name in wanted] or book.sheet_names
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except python_calamine.CalamineError as error:
        out.write(str(error))
        return UNREADABLE
    filled = [sheet for sheet in sheets if sheet.height]
    tables = filled if len(filled) == 1 else list(filter(_is_table, filled))
    if len(tables) != 1:
        json.dump(book.sheet_names, out)
        return NO_SINGLE_SHEET
    print(json.dumps([tables[0].name, *(sheet.name for sheet in filled if sheet is not tables[0])]), file=out)
    rows = ([] if row.count("") == len(row) else map(_cell, row) for row in tables[0].iter_rows())
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(rows)
    return 0


if __name__ == "__main__":
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        sys.exit(_convert(sys.argv[1:], output))
