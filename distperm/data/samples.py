"""Selecting and matching the samples of a run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from distperm.data.mismatches import no_match, refuse_rivals, refuse_suspects
from distperm.errors import InputError, examples
from distperm.inputs.samples.ids import group_columns, match_samples
from distperm.inputs.sheets.table import Sheet
from distperm.narration import Narrator, counted
from distperm.options.sheets import SampleOptions
from distperm.stats.design import Design
from distperm.store.matrices import Matrix

_LARGE_SHARE = 0.2


class _Matched(NamedTuple):
    matrix: Matrix
    columns: Mapping[int, list[int]]
    """Each expression column's columns in it."""
    prefix: str
    """Of its options on the command line, such as `by-`."""


class Adjustment(NamedTuple):
    """The strata and covariates, in the order of the samples. Categories are numbered."""

    strata: np.ndarray | None
    names: list[str]
    covariates: np.ndarray
    """(covariates, samples)"""
    is_categorical: np.ndarray

    def design(self) -> Design:
        numeric, categorical = self.covariates[~self.is_categorical], self.covariates[self.is_categorical]
        return Design.build(self.covariates.shape[1], self.strata, numeric, categorical.astype(int))


@dataclass(frozen=True, eq=False)
class Selection:
    """The expression's samples. Each is a group of columns, usually of one.

    Start with `of`, narrow in any order, and end with `finish`. Each step gives a new selection, and tells the
    narrator what it left out. `apply_options` best comes first, since it can settle what later steps would refuse.
    """

    matrices: Sequence[Matrix]
    options: SampleOptions
    narrator: Narrator
    column_ids: list[str]
    """Of all the matrices' columns, side by side."""
    groups: list[list[int]]
    n_read: int
    dropped: Mapping[str, list[str]] = field(default_factory=dict)
    """The ids that were left out, by reason."""
    whole_sheet: Sheet | None = None
    sheet_rows: Sequence[list[int]] = ()
    """Each column's rows in the whole sheet."""
    matched: Sequence[_Matched] = ()
    is_finished: bool = False

    @classmethod
    def of(cls, matrices: Sequence[Matrix], sheet: Sheet | None, options: SampleOptions, narrator: Narrator) -> Self:
        """Select all the samples of the matrices that the sheet, if any, describes."""
        ids = [sample for matrix in matrices for sample in matrix.samples]
        groups = group_columns(ids, options)
        everyone = cls(matrices, options, narrator, ids, groups, len(groups))
        return everyone if sheet is None else everyone._with_sheet(sheet)

    @property
    def _name(self) -> str:
        return " and ".join(matrix.name for matrix in self.matrices)

    @property
    def ids(self) -> list[str]:
        return [self.column_ids[group[0]] for group in self.groups]

    @property
    def columns(self) -> list[list[int]]:
        """Each sample's columns in the expression, after `finish`."""
        assert self.is_finished
        return self.groups

    @cached_property
    def sheet(self) -> Sheet:
        """The sheet's rows for the samples that are left."""
        if self.whole_sheet is None:
            raise InputError("A column of the sample sheet is named, but there is no sheet. Add --samples.")
        return self.whole_sheet.take(self.ids, [self.sheet_rows[group[0]] for group in self.groups])

    def keep(self, wanted: Sequence[bool] | np.ndarray, reason: str) -> Self:
        lost = [sample for sample, kept in zip(self.ids, wanted, strict=True) if not kept]
        if not lost:
            return self
        if len(lost) == len(self.groups):
            raise InputError(f"No sample is left: all {len(lost):,} that remained are {reason}.")
        self.narrator.note(f"Left out {counted(len(lost), 'sample')} {reason}: {examples(lost)}.")
        groups = [group for group, kept in zip(self.groups, wanted, strict=True) if kept]
        return replace(self, groups=groups, dropped={**self.dropped, reason: lost})

    def _with_sheet(self, sheet: Sheet) -> Self:
        for note in sheet.notes:
            self.narrator.note(note)
        if sheet.by_position or not any(matrix.has_ids for matrix in self.matrices):
            return self._with_sheet_in_order(sheet)
        rows, column = sheet.rows_of(self.column_ids)
        ids, used = column.tolist(), {row for own in rows for row in own}
        spare = list(dict.fromkeys(sample for row, sample in enumerate(ids) if sample and row not in used))
        refuse_rivals(
            self._name, [s for s, own in zip(self.column_ids, rows, strict=True) if not own], spare, self.options
        )
        if not used:
            raise no_match("samples", self.matrices[0], self.ids, sheet, spare)
        where = f"the column {column.name!r}" if column.name else "the first column"
        self.narrator.note(f"Samples are looked up in {where} of {sheet.name}.")
        self._note_matches(sheet.name, [(self.column_ids[c], ids[own[0]]) for c, own in enumerate(rows) if own], spare)
        if repeated := sum(len(own) > 1 for own in rows):
            self.narrator.note(
                f"{sheet.name} has several rows for {counted(repeated, 'sample')}. In each column that is used, "
                "a sample has the value on which its rows agree, apart from missing ones."
            )
        groups = [[c for c in group if rows[c]] or group for group in self.groups]
        described = replace(self, groups=groups, whole_sheet=sheet, sheet_rows=rows)
        return described.keep([bool(rows[group[0]]) for group in groups], f"not in {sheet.name}")

    def _with_sheet_in_order(self, sheet: Sheet) -> Self:
        for matrix in self.matrices:
            refuse_suspects(matrix, matrix.samples)
        if len(sheet.table) != len(self.column_ids):
            raise InputError(
                f"{sheet.name} describes {counted(len(sheet.table), 'sample')} and {self._name} has "
                f"{len(self.column_ids):,}. With no ids to match, they must be equally many."
            )
        self.narrator.note(f"There are no ids to match, so {sheet.name} is taken to follow the columns' order.")
        column = sheet.position(self.options.sample_column) if self.options.sample_column else 0
        ids = self.column_ids if sheet.by_position else sheet.table.iloc[:, column].tolist()
        groups, rows = group_columns(ids, self.options), [[row] for row in range(len(ids))]
        return replace(self, column_ids=ids, groups=groups, whole_sheet=sheet, sheet_rows=rows)

    def _note_matches(self, name: str, pairs: list[tuple[str, str]], spare: list[str]) -> None:
        if loose := [pair for pair in pairs if pair[0] != pair[1]]:
            own, other = loose[0]
            self.narrator.note(f"{name} spells {counted(len(loose), 'id')} differently, such as {other!r} for {own!r}.")
        if spare:
            self.narrator.note(f"{name} has {counted(len(spare), 'sample')} with no expression: {examples(spare)}.")

    def apply_options(self, others: Sequence[Matrix] = ()) -> Self:
        """Apply `exclude_samples` and `where`, and drop the samples that lack a stratum or a covariate."""
        options, excluded = self.options, set()
        for sample in options.exclude_samples:
            (columns,) = match_samples([sample], self.column_ids, options)
            if not columns and not any(match_samples([sample], other.samples, options)[0] for other in others):
                raise InputError(
                    f"--exclude-samples names {sample!r}, and {self._name} has {examples(self.column_ids)}."
                )
            excluded.update(columns)
        left = self.keep([not excluded.issuperset(group) for group in self.groups], "named in --exclude-samples")
        left = replace(left, groups=[[column for column in group if column not in excluded] for group in left.groups])
        for column, values in options.where.items():
            left = left._where(column, values)
        for column in filter(None, [options.strata, *options.covariates]):
            left = left.require(column)
        return left

    def _where(self, column: str, values: list[str]) -> Self:
        """Keep the sheet's rows that have one of the values, and the samples that still have a row."""
        wanted = [value for text in values for value in self.sheet.listed(column, text)]
        rows = [row for group in self.groups for row in self.sheet_rows[group[0]]]
        each_row = self.sheet.take([""] * len(rows), [[row] for row in rows])
        kept = set(np.array(rows)[each_row.equals(column, *wanted)].tolist())
        fitting = [[row for row in own if row in kept] for own in self.sheet_rows]
        left = self.keep(
            [bool(fitting[group[0]]) for group in self.groups], f"with another {column} than {','.join(values)}"
        )
        return replace(left, sheet_rows=[new or old for new, old in zip(fitting, self.sheet_rows, strict=True)])

    def require(self, column: str) -> Self:
        """Keep the samples that have a value in this column of the sheet."""
        for note in self.sheet.describe(column):
            self.narrator.note(note)
        numbers = self.sheet.numbers(column) if column in self.options.covariates else None
        return self.keep(
            self.sheet.column(column) != "" if numbers is None else ~np.isnan(numbers), f"with no {column}"
        )

    def _find(self, other: Matrix) -> dict[int, list[int]]:
        """Give each selected column's columns in another matrix: its own or, failing that, its sample's."""
        first, columns = self.matrices[0], [column for group in self.groups for column in group]
        if not first.has_ids and not other.has_ids:
            if first.values.shape != other.values.shape:
                shapes = f"{first.values.shape} and {other.values.shape}"
                raise InputError(f"Bare arrays have no ids to match, so they need the same shape, not {shapes}.")
            return {column: group[:1] for group in self.groups for column in group}
        if first.has_ids != other.has_ids:
            return {column: [] for column in columns}
        ids = [self.column_ids[column] for column in columns]
        found = dict(zip(columns, match_samples(ids, other.samples, self.options), strict=True))
        matches = self._by_sample(found)
        for column, count in Counter(column for match in matches for column in match).items():
            if count > 1:
                rivals = [sample for sample, match in zip(self.ids, matches, strict=True) if column in match]
                raise InputError(
                    f"{other.samples[column]!r} in {other.name} could be any of {examples(rivals)}. "
                    "Keep one of them, with --exclude-samples."
                )
        return {c: found[c] or match for group, match in zip(self.groups, matches, strict=True) for c in group}

    def _by_sample(self, found: Mapping[int, list[int]]) -> list[list[int]]:
        return [sorted({match for column in group for match in found[column]}) for group in self.groups]

    def match(self, other: Matrix) -> Self:
        """Keep the samples that the explanatory matrix has too."""
        return self.match_any({"by": other})

    def match_any(self, others: Mapping[str, Matrix]) -> Self:
        """Keep the samples that at least one of these matrices has too. They go by their options' names."""
        matched = [self._match(other, f"{option.replace('_', '-')}-") for option, other in others.items()]
        has_match = np.array([list(map(bool, self._by_sample(match.columns))) for match in matched])
        names = " or ".join(dict.fromkeys(other.name for other in others.values()))
        shared = self.keep(np.asarray(has_match.any(axis=0)), f"not in {names}")
        for match, met in zip(matched, has_match, strict=True):
            if len(gaps := np.array(self.ids)[has_match.any(axis=0) & ~met].tolist()):
                self.narrator.note(f"Missing in {match.matrix.name}: {counted(len(gaps), 'sample')}, {examples(gaps)}.")
            if match.matrix.has_ids:
                self._tell_of(match, "They are not tested against it." if len(others) > 1 else "They are not tested.")
        return replace(shared, matched=matched)

    def _unmet(self, match: _Matched) -> tuple[list[str], list[str]]:
        """Give the samples that the other matrix lacks, and those that only it has."""
        used = {column for columns in match.columns.values() for column in columns}
        lacking = [sample for sample, met in zip(self.ids, self._by_sample(match.columns), strict=True) if not met]
        return lacking, [sample for column, sample in enumerate(match.matrix.samples) if column not in used]

    def _match(self, other: Matrix, prefix: str) -> _Matched:
        match = _Matched(other, self._find(other), prefix)
        lacking, spare = self._unmet(match)
        refuse_rivals(self._name, lacking, spare, self.options)
        refuse_rivals(other.name, spare, lacking, self.options, prefix)
        if len(lacking) == len(self.groups):
            raise no_match("samples", self.matrices[0], self.ids, other, other.samples)
        return match

    def _tell_of(self, match: _Matched, fate: str) -> None:
        (other, found, _), (lacking, spare) = match, self._unmet(match)
        # Samples that were left out earlier do have expression.
        earlier = [sample for column, sample in enumerate(self.column_ids) if column not in found]
        spare = [s for s, met in zip(spare, match_samples(spare, earlier, self.options), strict=True) if not met]
        pairs = [(self.column_ids[own], other.samples[c]) for own, columns in found.items() for c in columns]
        self._note_matches(other.name, pairs, spare)
        for name, lacked, total, source, then in (
            (other.name, lacking, len(self.groups), self._name, fate),
            (self._name, spare, len(other.samples), other.name, "They are not tested."),
        ):
            if len(lacked) > _LARGE_SHARE * total:
                self.narrator.caution(
                    f"{name} lacks {len(lacked):,} of the {total:,} samples of {source} ({len(lacked) / total:.0%}), "
                    f"such as {examples(lacked[:3])}. {then}"
                )

    @property
    def _is_named_by_sheet(self) -> bool:
        """A sheet that names a column vouches that it is a sample."""
        return self.whole_sheet is not None and not self.whole_sheet.by_position

    def finish(self) -> Self:
        """Settle repeated columns, and order the samples by id, so that no result depends on the files' order."""
        ids = self.column_ids
        for matrix in () if self._is_named_by_sheet else self.matrices:
            refuse_suspects(matrix, (ids[column] for group in self.groups for column in group))
        groups = [sorted(group, key=ids.__getitem__) for group in self._single(self.groups, ids, self._name)]
        groups.sort(key=lambda group: (len(ids[group[0]]), ids[group[0]]))
        return replace(self, groups=groups, is_finished=True)

    def _matched(self, other: Matrix) -> _Matched | None:
        return next((match for match in self.matched if match.matrix is other), None)

    def within(self, other: Matrix) -> tuple[Self, np.ndarray]:
        """Give, without a word, the samples that a matched matrix has, and their places among all."""
        match = self._matched(other)
        assert match is not None
        places = np.flatnonzero(list(map(bool, self._by_sample(match.columns))))
        return replace(self, groups=[self.groups[place] for place in places]), places

    def columns_in(self, other: Matrix) -> list[list[int]]:
        """Give each sample's columns in another matrix, which must have them all, after `finish`."""
        assert self.is_finished
        known = self._matched(other)
        matches = self._by_sample(known.columns if known else self._find(other))
        if lacking := [sample for sample, match in zip(self.ids, matches, strict=True) if not match]:
            raise InputError(f"{other.name} lacks {counted(len(lacking), 'sample')}: {examples(lacking)}.")
        if known and not self._is_named_by_sheet:
            refuse_suspects(other, (other.samples[column] for match in matches for column in match), known.prefix)
        return self._single(matches, other.samples, other.name)

    def _single(self, groups: list[list[int]], ids: list[str], name: str) -> list[list[int]]:
        repeated, policy = [group for group in groups if len(group) > 1], self.options.duplicate_samples
        if not repeated:
            return groups
        found = (
            f"{name} has several columns for {counted(len(repeated), 'sample')}: "
            f"{examples(ids[c] for c in repeated[0])}"
        )
        if policy == "error":
            raise InputError(f"{found} are one sample. Add --duplicate-samples mean or --duplicate-samples first.")
        self.narrator.note(f"{found}, for one. " + ("They are averaged." if policy == "mean" else "The first is kept."))
        return groups if policy == "mean" else [group[:1] for group in groups]

    def strata(self) -> np.ndarray:
        """Number each sample's stratum, in the order of the samples."""
        if self.options.strata is None:
            return np.zeros(len(self.groups), int)
        return self._codes(self.options.strata)

    def _codes(self, column: str) -> np.ndarray:
        codes: dict[str, int] = {}
        return np.array([codes.setdefault(level, len(codes)) for level in self.sheet.levels(column)])

    def adjustment(self) -> Adjustment:
        numbers = {column: self.sheet.numbers(column) for column in sorted(self.options.covariates)}
        rows = [self._codes(column) if values is None else values for column, values in numbers.items()]
        return Adjustment(
            self.strata() if self.options.strata else None,
            list(numbers),
            np.array(rows, float).reshape(-1, len(self.groups)),
            np.array([values is None for values in numbers.values()], bool),
        )

    def design(self, shuffled: str = "labels") -> Design:
        """Arrange the samples for a test, and say how the `shuffled` things will move."""
        adjustment = self.adjustment()
        design, note = adjustment.design(), self.narrator.note
        if column := self.options.strata:
            note(f"{shuffled.capitalize()} are shuffled within the {len(design.strata) - 1:,} strata of {column}.")
        if adjustment.names:
            kinds = np.where(adjustment.is_categorical, "categories", "numbers")
            note(
                f"{', '.join(map('{} ({})'.format, adjustment.names, kinds))}: regressed out of each gene. Where they "
                f"predict it, {shuffled} are shuffled within bins of like fitted values. This test is approximate."
            )
        return design
