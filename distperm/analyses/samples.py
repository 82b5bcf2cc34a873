"""Selecting and matching the samples of a run."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from distperm.errors import InputError, examples
from distperm.inputs.sample_ids import group_columns, match_samples
from distperm.inputs.sheets import Sheet
from distperm.narration import Narrator, counted
from distperm.options.analyses import Testing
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


class Selection:
    """The expression's samples, narrowed down step by step. Each is a group of columns, usually of one."""

    def __init__(self, matrices: list[Matrix], sheet: Sheet | None, options: Testing, narrator: Narrator) -> None:
        self._first, self._options, self._narrator = matrices[0], options, narrator
        self._name = " and ".join(matrix.name for matrix in matrices)
        self._column_ids = [sample for matrix in matrices for sample in matrix.samples]
        self._groups = group_columns(self._column_ids)
        self._sheet = sheet
        self._rows = np.arange(len(self._column_ids))
        self.dropped: dict[str, list[str]] = {}
        self.n_read = len(self._groups)
        if sheet is not None:
            self._meet_sheet(sheet, any(matrix.has_ids for matrix in matrices))

    @property
    def ids(self) -> list[str]:
        return [self._column_ids[group[0]] for group in self._groups]

    @property
    def sheet(self) -> Sheet:
        """The sheet's rows for the samples that are left."""
        if self._sheet is None:
            raise InputError("A column of the sample sheet is named, but there is no sheet. Add --samples.")
        return self._sheet.take(self._rows[[group[0] for group in self._groups]])

    def keep(self, wanted: Sequence[bool] | np.ndarray, reason: str) -> None:
        lost = [sample for sample, kept in zip(self.ids, wanted, strict=True) if not kept]
        if len(lost) == len(self._groups):
            raise InputError(f"No sample is left: all {len(lost):,} that remained are {reason}.")
        if lost:
            self.dropped[reason] = lost
            self._groups = [group for group, kept in zip(self._groups, wanted, strict=True) if kept]
            self._narrator.note(f"Left out {counted(len(lost), 'sample')} {reason}: {examples(lost)}.")

    def _meet_sheet(self, sheet: Sheet, has_ids: bool) -> None:
        if sheet.by_position or not has_ids:
            if len(sheet.table) != len(self._column_ids):
                raise InputError(
                    f"{sheet.name} describes {counted(len(sheet.table), 'sample')} and {self._name} has "
                    f"{len(self._column_ids):,}. With no ids to match, they must be equally many."
                )
            self._narrator.note(f"There are no ids to match, so {sheet.name} is taken to follow the columns' order.")
            if not sheet.by_position:
                self._column_ids = sheet.table.iloc[:, 0].tolist()
                self._groups = group_columns(self._column_ids)
            return
        self._rows, column = sheet.find(self._column_ids)
        ids = column.tolist()
        if (self._rows < 0).all():
            raise no_match("samples", self._first, self.ids, sheet, ids)
        where = f"the column {column.name!r}" if column.name else "the first column"
        self._narrator.note(f"Samples are looked up in {where} of {sheet.name}.")
        self._note_matches(
            sheet.name, ids, [(self._column_ids[c], ids[row]) for c, row in enumerate(self._rows) if row >= 0]
        )
        self._groups = [[c for c in group if self._rows[c] >= 0] or group for group in self._groups]
        self.keep([self._rows[group[0]] >= 0 for group in self._groups], f"not in {sheet.name}")

    def _note_matches(self, name: str, ids: list[str], pairs: list[tuple[str, str]]) -> None:
        if loose := [pair for pair in pairs if pair[0] != pair[1]]:
            own, other = loose[0]
            self._narrator.note(
                f"{name} spells {counted(len(loose), 'id')} differently, such as {other!r} for {own!r}."
            )
        used = {other for _, other in pairs}
        if spare := [sample for sample in ids if sample not in used]:
            self._narrator.note(f"{name} has {counted(len(spare), 'sample')} with no expression: {examples(spare)}.")

    def apply_options(self, others: Sequence[Matrix] = ()) -> None:
        """Apply `exclude_samples` and `where`, and drop the samples that lack a stratum or a covariate."""
        options = self._options
        excluded = set()
        for sample in options.exclude_samples:
            (columns,) = match_samples([sample], self._column_ids)
            if not columns and not any(match_samples([sample], other.samples)[0] for other in others):
                raise InputError(
                    f"--exclude-samples names {sample!r}, and {self._name} has {examples(self._column_ids)}."
                )
            excluded.update(columns)
        self.keep([not excluded.issuperset(group) for group in self._groups], "named in --exclude-samples")
        self._groups = [[column for column in group if column not in excluded] for group in self._groups]
        for column, values in options.where.items():
            present = self.sheet.levels(column)
            # A comma means "either", unless the sheet has a value with that very comma.
            wanted = [
                part for value in values for part in ([value] if value.casefold() in present else value.split(","))
            ]
            self.keep(self.sheet.equals(column, *wanted), f"with another {column} than {','.join(values)}")
        for column in filter(None, [options.strata, *options.covariates]):
            self.require(column)

    def require(self, column: str) -> None:
        numbers = self.sheet.numbers(column, self._options.decimal) if column in self._options.covariates else None
        self.keep(self.sheet.column(column) != "" if numbers is None else ~np.isnan(numbers), f"with no {column}")

    def _find(self, other: Matrix) -> list[list[int]]:
        if not self._first.has_ids and not other.has_ids:
            if self._first.values.shape != other.values.shape:
                shapes = f"{self._first.values.shape} and {other.values.shape}"
                raise InputError(f"Bare arrays have no ids to match, so they need the same shape, not {shapes}.")
            return [group[:1] for group in self._groups]
        columns = [column for group in self._groups for column in group]
        found = dict(zip(columns, match_samples([self._column_ids[c] for c in columns], other.samples), strict=True))
        matches = [sorted({match for column in group for match in found[column]}) for group in self._groups]
        for column, count in Counter(column for match in matches for column in match).items():
            if count > 1:
                rivals = [sample for sample, match in zip(self.ids, matches, strict=True) if column in match]
                raise InputError(
                    f"{other.samples[column]!r} in {other.name} could be any of {examples(rivals)}. "
                    "Keep one of them, with --exclude-samples."
                )
        return matches if self._first.has_ids == other.has_ids else [[] for _ in matches]

    def meet(self, other: Matrix) -> None:
        """Keep the samples that another matrix has too."""
        matches = self._find(other)
        if not any(matches):
            raise no_match("samples", self._first, self.ids, other, other.samples)
        self.keep(list(map(bool, matches)), f"not in {other.name}")
        everyone = zip(self._column_ids, match_samples(self._column_ids, other.samples), strict=True)
        pairs = [(sample, other.samples[column]) for sample, columns in everyone for column in columns]
        self._note_matches(other.name, other.samples * other.has_ids, pairs)

    def finish(self) -> list[list[int]]:
        """Order the samples by id, so that no result depends on the files' order. Give their columns."""
        self._groups = self._single(self._groups, self._column_ids, self._name)
        for group in self._groups:
            group.sort(key=self._column_ids.__getitem__)
        self._groups.sort(key=lambda group: (len(self._column_ids[group[0]]), self._column_ids[group[0]]))
        return self._groups

    def columns_in(self, other: Matrix) -> list[list[int]]:
        """Give each sample's columns in another matrix, which must have them all."""
        matches = self._find(other)
        if lacking := [sample for sample, match in zip(self.ids, matches, strict=True) if not match]:
            raise InputError(f"{other.name} lacks {counted(len(lacking), 'sample')}: {examples(lacking)}.")
        return self._single(matches, other.samples, other.name)

    def _single(self, groups: list[list[int]], ids: list[str], name: str) -> list[list[int]]:
        repeated, policy = [group for group in groups if len(group) > 1], self._options.duplicate_samples
        if not repeated:
            return groups
        found = (
            f"{name} has several columns for {counted(len(repeated), 'sample')}: "
            f"{examples(ids[c] for c in repeated[0])}"
        )
        if policy == "error":
            raise InputError(f"{found} are one sample. Add --duplicate-samples mean or --duplicate-samples first.")
        self._narrator.note(
            f"{found}, for one. " + ("They are averaged." if policy == "mean" else "The first is kept.")
        )
        return groups if policy == "mean" else [group[:1] for group in groups]

    def strata(self) -> np.ndarray:
        """Number each sample's stratum, in the order of the samples."""
        if self._options.strata is None:
            return np.zeros(len(self._groups), int)
        return self._codes(self._options.strata)

    def _codes(self, column: str) -> np.ndarray:
        codes: dict[str, int] = {}
        return np.array([codes.setdefault(level, len(codes)) for level in self.sheet.levels(column)])

    def design(self) -> Design:
        options, n = self._options, len(self._groups)
        numbers = {column: self.sheet.numbers(column, options.decimal) for column in sorted(options.covariates)}
        numeric = np.array([values for values in numbers.values() if values is not None]).reshape(-1, n)
        categorical = np.array([self._codes(column) for column, values in numbers.items() if values is None], int)
        design = Design.build(n, self.strata() if options.strata else None, numeric, categorical.reshape(-1, n))
        if options.strata:
            self._narrator.note(
                f"Labels are shuffled within the {len(design.strata) - 1:,} strata of {options.strata}."
            )
        if options.covariates:
            kinds = [f"{name} ({'categories' if values is None else 'numbers'})" for name, values in numbers.items()]
            self._narrator.note(
                f"{', '.join(kinds)}: regressed out of each gene. Where they predict it, labels are shuffled within "
                "bins of like fitted values. This test is approximate."
            )
        return design
