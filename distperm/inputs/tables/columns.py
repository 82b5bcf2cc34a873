"""What each column of a wide table is, and which of its rows count. Text, workbooks, Parquet and frames share this."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from distperm.errors import InputError, examples
from distperm.inputs.genes.table import gene_table, is_row_number, numbered
from distperm.inputs.layouts.names import GENE_COLUMNS, GENE_LIKE, SUMMARY_ROWS, is_id_column, is_known_column, plain
from distperm.inputs.layouts.wide import (
    FLAG_IS_SET,
    SAMPLE_LIKE,
    SAMPLE_TITLES,
    STATISTICS,
    WELL_KNOWN_GENES,
    layout_of,
)
from distperm.inputs.tables.cells import FRACTION_OR_NEGATIVE, WORD, is_text, present
from distperm.inputs.tables.measures import choose_measure
from distperm.narration import counted
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix

_NO_DATA = "with a total, unassigned reads or nothing"


@dataclass
class Table:
    """The top of a table, wherever it comes from."""

    name: str
    header: list[str]
    cells: Callable[[int], Iterable[str]]
    """Gives the first few cells of a column."""
    error: Callable[[str], InputError]
    labels: list[int] | None = None
    """The columns that surely describe the rows. None means the first, unless its cells say otherwise."""
    is_declared: bool = False
    """Every other column holds values."""
    second_row: list[str] | None = None


@dataclass
class RowFilter:
    """Tells which rows are data, and counts the others by the reason."""

    flags: list[tuple[int, str, bool]]
    """For each label that marks rows: its place among the labels, its title, and whether a row needs the mark."""
    left_out: Counter[str] = field(default_factory=Counter)

    def select(self, labels: Sequence[Sequence[str]], values: np.ndarray) -> np.ndarray:
        keep = np.ones(len(labels), bool)
        for index, row in enumerate(labels):
            if SUMMARY_ROWS.fullmatch(row[0]) or (not any(row) and np.isnan(values[index]).all()):
                keep[index] = False
                self.left_out[_NO_DATA] += 1
            for place, title, wanted in self.flags:
                if keep[index] and (row[place].lower() in FLAG_IS_SET) != wanted:
                    keep[index] = False
                    self.left_out[f"{'not ' * wanted}marked as {title!r}"] += 1
        return keep


def _mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    return len(names) > 1 and sum(pattern.fullmatch(name) is not None for name in names) > 0.9 * len(names)


def _variety(names: Sequence[str]) -> float:
    """Give the share of names that differ in more than their digits: high for symbols, low for samples."""
    return len({re.sub(r"\d+", "", name) for name in names}) / max(len(names), 1)


class Columns:
    """The columns that label the rows and those that hold values, the values' names, and the orientation."""

    def __init__(self, table: Table, reading: Reading, layer: str | None) -> None:
        self._table, self._reading, self._header = table, reading, table.header
        self._titles = list(map(plain, table.header))
        self._layout = layout_of(table.header)
        self.notes: list[str] = []
        ignored, self._kept = self._named("ignore_columns"), self._named("keep_columns")
        self._id = min(self._named("id_column"), default=None)
        self._flags = {
            column: wanted
            for names, wanted in ((self._layout.keep_flags, True), (self._layout.drop_flags, False))
            for column in self._find(names)
            if column not in ignored
        }
        labels = (self._find_labels() | set(self._flags) | self._named("id_column")) - self._kept - ignored
        names = {
            column: name for column, name in enumerate(self._header) if column not in labels and column not in ignored
        }
        self.labels = sorted(labels)
        self.transposed = self._has_samples_in_rows(list(names.values()))
        self._others = set(self.labels[1:]) - {self._id}
        if not self.transposed and not table.is_declared:
            names = self._samples_among(names, layer)
        elif layer is not None:
            raise InputError(f"{table.name} has no layers, so it has no {layer!r}.")
        self.values, self.names = list(names), list(names.values())
        if self._layout.gene_columns and not self.transposed:
            self.labels = sorted(
                {*self._find(self._layout.gene_columns), *self._flags, *self._named("id_column")} - ignored
            )
        self.rows = RowFilter(
            [
                (self.labels.index(column), self._header[column], wanted)
                for column, wanted in self._flags.items()
                if column in self.labels
            ]
        )
        if self._layout.signatures:
            self.notes.insert(0, f"It has the layout of {self._layout.name}.")
        if self._others:
            titles = examples((self._header[column] for column in sorted(self._others)), 12)
            self.notes.append(
                f"These columns are taken as annotation, not as {'genes' if self.transposed else 'samples'}: {titles}."
            )

    def _find(self, names: Iterable[str]) -> list[int]:
        return [self._titles.index(title) for title in map(plain, names) if title in self._titles]

    def _named(self, option: str) -> set[int]:
        """Find the columns that an option names, as typed or else in any spelling."""
        given, found = getattr(self._reading, option), set()
        for name in [given] if isinstance(given, str) else given or []:
            columns = [column for column, title in enumerate(self._header) if title == name] or self._find([name])
            if not columns:
                flag = self._reading.flag(option)
                raise self._table.error(
                    f"there is no column {name!r}, which {flag} names. It has {examples(self._header, 12)}."
                )
            found.update(columns)
        return found

    def _find_labels(self) -> set[int]:
        table = self._table
        labels = {0} if table.labels is None else set(table.labels)
        if table.is_declared:
            return labels
        labels.update(self._find(self._layout.sample_columns), self._find(self._layout.gene_columns))
        for column, title in enumerate(self._titles):
            is_blank = not self._header[column] and not any(present(table.cells(column)))
            if title in GENE_COLUMNS or is_blank or is_text(table.cells(column)):
                labels.add(column)
        if table.labels is not None or not self._header[0] or is_known_column(self._header[0]):
            return labels
        # The ids may stand anywhere if their column says so, and then the first column can be a sample.
        firsts = list(present(table.cells(0)))
        if not any(map(WORD.match, firsts)) and self._id != 0:
            named = self._id is not None or any(is_id_column(self._header[column]) for column in labels)
            if named and ((1 not in labels and self._id != 1) or any(map(FRACTION_OR_NEGATIVE.fullmatch, firsts))):
                return labels - {0}
            if len(firsts) > 2 and all(map(FRACTION_OR_NEGATIVE.fullmatch, firsts)):
                flag = self._reading.flag("id_column")
                raise table.error(
                    f"the first column holds values, not ids. Put the ids first, or name them with {flag}."
                )
        return labels

    def _has_samples_in_rows(self, names: list[str]) -> bool:
        """Decide the orientation and, where the rows are samples, the column of their ids."""
        reading = self._reading
        if reading.genes_in_rows or not self.labels:
            return reading.samples_in_rows
        declared = self._find(self._layout.sample_columns)
        titled = [column for column in declared + self._find(SAMPLE_TITLES) if column in self.labels]
        own = next((column for column in (self._id, *titled) if column is not None), self.labels[0])
        ids = list(present(self._table.cells(own)))
        has_genes = any(
            title.startswith("gene") or GENE_COLUMNS.get(title) in ("symbol", "entrez", "ensembl")
            for title in (self._titles[column] for column in self.labels)
        )
        by_names = _mostly(GENE_LIKE, names) or (
            _mostly(SAMPLE_LIKE, ids) and not any(map(SAMPLE_LIKE.fullmatch, names))
        )
        if reading.samples_in_rows or declared or (not has_genes and (by_names or (own in titled and own > 0))):
            self._id = own if own in titled else self._id
            return True
        if not has_genes and len(ids) > 5 and _variety(ids) <= 0.34 and not _mostly(GENE_LIKE, ids):
            are_symbols = len(names) > 5 and _variety(names) > 0.5 and not any(map(SAMPLE_LIKE.fullmatch, names))
            if are_symbols and (titled or len(WELL_KNOWN_GENES.intersection(names)) > 2):
                raise self._table.error(
                    f"the columns {examples(names, 3)} may be genes, and the rows {examples(ids, 3)} samples. If so, "
                    f"add {reading.flag('samples_in_rows')}; if not, add {reading.flag('genes_in_rows')}."
                )
        return False

    def _samples_among(self, names: dict[int, str], layer: str | None) -> dict[int, str]:
        """Keep one column for each sample, under the sample's name."""
        kept = {column: names[column] for column in self._kept & names.keys()}
        free = {column: name for column, name in names.items() if column not in kept}
        samples = {column: name for column, name in free.items() if self._titles[column] not in STATISTICS}
        if pattern := self._layout.sample_pattern:
            samples = {column: name for column, name in samples.items() if re.fullmatch(pattern, name)} or samples
        samples = samples or free
        self._others |= free.keys() - samples.keys()
        flag, table = self._reading.flag("layer"), self._table
        if chosen := choose_measure(
            samples, table.second_row, layer, flag, table.error, required=self._layout.names_measures
        ):
            rest = dict.fromkeys(name for column, name in samples.items() if column not in chosen[1])
            unread = f", and left out {examples(rest, 3)}" if rest and not table.second_row else ""
            self.notes.append(f"Read each sample's {chosen[0]!r}{unread}. {flag} chooses another measurement.")
            samples = chosen[1]
        return dict(sorted((samples | kept).items()))

    def describe(self, columns: Sequence[Sequence[str]], rows: int, *, first_is_id: bool = False) -> Matrix:
        """Give the labels of the selected rows their meaning, as a matrix that has no values yet."""
        usual = {plain(title): name for title, name in self._layout.gene_columns.items()}
        titles = [usual.get(self._titles[column], self._header[column]) for column in self.labels] or [""]
        columns = columns or [numbered(rows)]
        is_index = plain(titles[0]) in ("", "x", "unnamed0") and all(map(str.isdigit, columns[0]))
        counts_rows = len(columns) > 1 and not first_is_id and (is_index or is_row_number(columns[0]))
        own, named = int(counts_rows), list(map(is_id_column, titles))
        if self._id in self.labels:
            own = self.labels.index(self._id)
        elif not (usual or first_is_id) and any(named[own:]) and (self.labels[0] or plain(titles[own]) in GENE_COLUMNS):
            own = named.index(True, own)
        notes = [
            *self.notes,
            *(f"Left out {counted(count, 'row')} {why}." for why, count in self.rows.left_out.items()),
        ]
        if self.transposed:
            turned = "Its rows are samples" + (f", named by {titles[own]!r}." if titles[own] else ".")
            return Matrix(self._table.name, None, gene_table(self.names), list(columns[own]), notes=[turned, *notes])
        others = {title: columns[index] for index, title in enumerate(titles) if counts_rows <= index != own}
        return Matrix(self._table.name, None, gene_table(columns[own], others, titles[own]), self.names, notes=notes)
