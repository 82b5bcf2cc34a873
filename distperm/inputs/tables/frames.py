"""A DataFrame as a wide table, whole or as the batches of a Parquet file."""

from collections.abc import Iterable
from itertools import compress

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.genes.table import as_text
from distperm.inputs.layouts.names import is_id_column
from distperm.inputs.tables.cells import look_like_values
from distperm.inputs.tables.columns import Columns, Table
from distperm.inputs.tables.long import long_columns
from distperm.inputs.text.numbers import NumberParser
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix

_SAMPLED_ROWS = 60


class Frames:
    """Learns the layout from the first frame. The levels of an index of ids count as the first columns."""

    def __init__(self, first: pd.DataFrame, name: str, reading: Reading) -> None:
        if isinstance(first.columns, pd.MultiIndex):
            raise InputError(f"{name} has several levels of column names. Keep only the ids.")
        self._name, self._numbers, titles = name, NumberParser(reading.decimal), as_text(first.columns)
        is_number = [getattr(dtype, "kind", "O") in "fiub" for dtype in first.dtypes]
        starts_with_text = is_number[:1] == [False]
        # Sorting or filtering leaves an unnamed index of integers, which is no id if a column holds them.
        is_leftover = first.index.names == [None] and first.index.dtype.kind in "iu"
        has_id_column = starts_with_text or reading.id_column is not None or any(map(is_id_column, titles))
        has_index = not isinstance(first.index, pd.RangeIndex) and not (is_leftover and has_id_column)
        self._levels = first.index.nlevels if has_index else 0
        header = [str(title or "") for title in first.index.names[: self._levels]] + titles
        top = first.iloc[:_SAMPLED_ROWS]

        def cells(column: int) -> Iterable[str]:
            return ("0",) if column >= self._levels and is_number[column - self._levels] else self._text(top, column)

        def error(problem: str) -> InputError:
            return InputError(f"{name}: {problem}")

        if not all(is_number) and reading.layout != "wide" and long_columns(header):
            raise error("it has a row for each gene and sample. Pivot it, or save it as TSV.")
        labels = list(range(self._levels or starts_with_text))
        self.columns = Columns(Table(name, header, cells, error, labels), reading, reading.layer)
        corner = header[0] if labels else ""
        if reading.header == "no" or (corner and not reading.header and look_like_values(corner, self.columns.names)):
            raise error(
                f"its column names {examples(header, 3)} may be a row of data. If so, read its source again with "
                f"header=None; if not, add {reading.flag('header')} yes."
            )
        self._places = [column - self._levels for column in self.columns.values]
        if self._places and self._places[0] < 0:
            raise error(f"{reading.flag('keep_columns')} names its index. Make that a column.")
        self._are_numbers = all(is_number[place] for place in self._places)
        self._labels: list[list[str]] = [[] for _ in self.columns.labels]
        self._rows = 0

    def _text(self, frame: pd.DataFrame, column: int) -> list[str]:
        is_level = column < self._levels
        return as_text(frame.index.get_level_values(column) if is_level else frame.iloc[:, column - self._levels])

    def _parse(self, frame: pd.DataFrame) -> np.ndarray:
        if self._are_numbers:
            are_floats = all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in set(frame.dtypes))
            return frame.to_numpy() if are_floats else frame.to_numpy(float, na_value=np.nan)

        def locate(cell: int) -> str:
            row, column = divmod(cell, frame.shape[1])
            return f"{self._name}, row {frame.index[row]!r}, column {self.columns.names[column]!r}"

        return self._numbers.parse_cells(as_text(frame.to_numpy(object).ravel()), locate).reshape(frame.shape)

    def values(self, frame: pd.DataFrame) -> np.ndarray:
        """Give a frame's values, and collect its rows' labels."""
        values = self._parse(frame if len(self._places) == frame.shape[1] else frame.iloc[:, self._places])
        if labels := [self._text(frame, column) for column in self.columns.labels]:
            keep = self.columns.rows.select(list(zip(*labels, strict=True)), values)
            for collected, column in zip(self._labels, labels, strict=True):
                collected += compress(column, keep)
            values = values if keep.all() else values[keep]
        self._rows += len(values)
        return values

    def describe(self) -> Matrix:
        """Give the ids, once every frame is read."""
        self._numbers.finish()
        return self.columns.describe(self._labels, self._rows, first_is_id=self._levels > 0)
