"""Selecting and matching the samples of a run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from distperm.errors import InputError, examples
from distperm.inputs.sample_ids import group_columns, match_samples
from distperm.inputs.sheets import Sheet
from distperm.narration import Narrator, counted
from distperm.options.sheets import SampleOptions
from distperm.stats.design import Design
from distperm.store.matrices import Matrix


def no_match(
    what: str, left: Matrix, left_ids: Sequence[str], right: Matrix | Sheet, right_ids: Sequence[str]
) -> InputError:
    """Show ids from both sides, and point out a file that looks transposed."""
    hint = ""
    if isinstance(right, Matrix) and set(left.samples) & set(right.genes["gene"]):
        hint = " One file looks transposed: add --by-samples-in-rows or --samples-in-rows."
    elif set(left.genes["gene"]) & set(right.samples if isinstance(right, Matrix) else right_ids):
        hint = f" {left.name} looks transposed: add --samples-in-rows."
    elif not left.has_ids or not getattr(right, "has_ids", True):
        hint = " A bare array has no ids: put it in a DataFrame."
    return InputError(
        f"No {what} in common: {left.name} has {examples(left_ids, 3)}, and {right.name} has "
        f"{examples(right_ids, 3)}.{hint}"
    )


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
    sheet_rows: Sequence[int] = ()
    """Each column's row in the whole sheet."""
    matched: tuple[Matrix, Mapping[int, list[int]]] | None = None
    """The matrix last given to `match`, and each column's columns in it."""
    is_finished: bool = False

    @classmethod
    def of(cls, matrices: Sequence[Matrix], sheet: Sheet | None, options: SampleOptions, narrator: Narrator) -> Self:
        """Select all the samples of the matrices that the sheet, if any, describes."""
        ids = [sample for matrix in matrices for sample in matrix.samples]
        groups = group_columns(ids)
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
        return self.whole_sheet.take([self.sheet_rows[group[0]] for group in self.groups])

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
        if sheet.by_position or not any(matrix.has_ids for matrix in self.matrices):
            if len(sheet.table) != len(self.column_ids):
                raise InputError(
                    f"{sheet.name} describes {counted(len(sheet.table), 'sample')} and {self._name} has "
                    f"{len(self.column_ids):,}. With no ids to match, they must be equally many."
                )
            self.narrator.note(f"There are no ids to match, so {sheet.name} is taken to follow the columns' order.")
            ids = self.column_ids if sheet.by_position else sheet.table.iloc[:, 0].tolist()
            groups = group_columns(ids)
            return replace(self, column_ids=ids, groups=groups, whole_sheet=sheet, sheet_rows=range(len(ids)))
        rows, column = sheet.find(self.column_ids)
        ids = column.tolist()
        if (rows < 0).all():
            raise no_match("samples", self.matrices[0], self.ids, sheet, ids)
        where = f"the column {column.name!r}" if column.name else "the first column"
        self.narrator.note(f"Samples are looked up in {where} of {sheet.name}.")
        self._note_matches(sheet.name, ids, [(self.column_ids[c], ids[row]) for c, row in enumerate(rows) if row >= 0])
        groups = [[c for c in group if rows[c] >= 0] or group for group in self.groups]
        described = replace(self, groups=groups, whole_sheet=sheet, sheet_rows=rows.tolist())
        return described.keep([rows[group[0]] >= 0 for group in groups], f"not in {sheet.name}")

    def _note_matches(self, name: str, ids: list[str], pairs: list[tuple[str, str]]) -> None:
        if loose := [pair for pair in pairs if pair[0] != pair[1]]:
            own, other = loose[0]
            self.narrator.note(f"{name} spells {counted(len(loose), 'id')} differently, such as {other!r} for {own!r}.")
        used = {other for _, other in pairs}
        if spare := [sample for sample in ids if sample not in used]:
            self.narrator.note(f"{name} has {counted(len(spare), 'sample')} with no expression: {examples(spare)}.")

    def apply_options(self, others: Sequence[Matrix] = ()) -> Self:
        """Apply `exclude_samples` and `where`, and drop the samples that lack a stratum or a covariate."""
        options, excluded = self.options, set()
        for sample in options.exclude_samples:
            (columns,) = match_samples([sample], self.column_ids)
            if not columns and not any(match_samples([sample], other.samples)[0] for other in others):
                raise InputError(
                    f"--exclude-samples names {sample!r}, and {self._name} has {examples(self.column_ids)}."
                )
            excluded.update(columns)
        left = self.keep([not excluded.issuperset(group) for group in self.groups], "named in --exclude-samples")
        left = replace(left, groups=[[column for column in group if column not in excluded] for group in left.groups])
        for column, values in options.where.items():
            present = left.sheet.levels(column)
            # A comma means "either", unless the sheet has a value with that very comma.
            wanted = [
                part for value in values for part in ([value] if value.casefold() in present else value.split(","))
            ]
            left = left.keep(left.sheet.equals(column, *wanted), f"with another {column} than {','.join(values)}")
        for column in filter(None, [options.strata, *options.covariates]):
            left = left.require(column)
        return left

    def require(self, column: str) -> Self:
        """Keep the samples that have a value in this column of the sheet."""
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
        found = dict(zip(columns, match_samples([self.column_ids[c] for c in columns], other.samples), strict=True))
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
        """Keep the samples that another matrix has too."""
        found = self._find(other)
        if not any(found.values()):
            raise no_match("samples", self.matrices[0], self.ids, other, other.samples)
        shared = self.keep(list(map(bool, self._by_sample(found))), f"not in {other.name}")
        if other.has_ids:
            pairs = [(self.column_ids[own], other.samples[c]) for own, columns in found.items() for c in columns]
            # Samples that were left out earlier do have expression.
            earlier = [sample for column, sample in enumerate(self.column_ids) if column not in found]
            known = {column for columns in match_samples(earlier, other.samples) for column in columns}
            self._note_matches(other.name, [s for c, s in enumerate(other.samples) if c not in known], pairs)
        return replace(shared, matched=(other, found))

    def finish(self) -> Self:
        """Settle repeated columns, and order the samples by id, so that no result depends on the files' order."""
        ids = self.column_ids
        groups = [sorted(group, key=ids.__getitem__) for group in self._single(self.groups, ids, self._name)]
        groups.sort(key=lambda group: (len(ids[group[0]]), ids[group[0]]))
        return replace(self, groups=groups, is_finished=True)

    def columns_in(self, other: Matrix) -> list[list[int]]:
        """Give each sample's columns in another matrix, which must have them all, after `finish`."""
        assert self.is_finished
        matches = self._by_sample(self.matched[1] if self.matched and self.matched[0] is other else self._find(other))
        if lacking := [sample for sample, match in zip(self.ids, matches, strict=True) if not match]:
            raise InputError(f"{other.name} lacks {counted(len(lacking), 'sample')}: {examples(lacking)}.")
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

    def design(self) -> Design:
        options, n = self.options, len(self.groups)
        numbers = {column: self.sheet.numbers(column) for column in sorted(options.covariates)}
        numeric = np.array([values for values in numbers.values() if values is not None]).reshape(-1, n)
        categorical = np.array([self._codes(column) for column, values in numbers.items() if values is None], int)
        design = Design.build(n, self.strata() if options.strata else None, numeric, categorical.reshape(-1, n))
        if options.strata:
            self.narrator.note(f"Labels are shuffled within the {len(design.strata) - 1:,} strata of {options.strata}.")
        if options.covariates:
            kinds = [f"{name} ({'categories' if values is None else 'numbers'})" for name, values in numbers.items()]
            self.narrator.note(
                f"{', '.join(kinds)}: regressed out of each gene. Where they predict it, labels are shuffled within "
                "bins of like fitted values. This test is approximate."
            )
        return design
