"""A few columns of a long text table, quickly."""

import contextlib
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from distperm.inputs.text.delimited import Text


def cut_columns(
    text: Text, first: int, lines: list[bytes], width: int, wanted: list[int]
) -> tuple[list[pa.Array], Sequence[int]]:
    """Give some columns of a block, and its rows' line numbers. Only an irregular block is cut up in Python."""
    names = list(map(str, range(width)))
    with contextlib.suppress(pa.ArrowInvalid):
        table = pa.csv.read_csv(
            pa.py_buffer(b"".join(lines)),
            pa.csv.ReadOptions(column_names=names, use_threads=False),
            pa.csv.ParseOptions(delimiter=text.separator),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=[names[column] for column in wanted]
            ),
        )
        columns = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in table.columns]
        if len(table) == len(lines) and pc.index(columns[0], "").as_py() < 0:
            return columns, range(first, first + len(lines))
    kept = text.rows(first, lines, width)
    return [pa.array([row[column] for row in kept.values()], pa.string()) for column in wanted], list(kept)
