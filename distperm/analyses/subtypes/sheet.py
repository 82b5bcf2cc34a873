"""The columns of the sample sheet that are shown beside the classes of an `outliers` result."""

import pandas as pd

from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.errors import InputError, examples
from distperm.inputs.sheets.reading import read_sheet
from distperm.inputs.sheets.table import Sheet
from distperm.narration import Narrator, counted


def shown_columns(options: SubtypesOptions, stored: pd.DataFrame, cases: list[str], narrator: Narrator) -> pd.DataFrame:
    """Give the cases' values in `show_columns`, from `samples` or else from what the outliers run stored."""
    if options.samples is not None and options.show_columns:
        sheet = read_sheet(options)
        if sheet.by_position:
            raise InputError(f"{sheet.name} has no sample ids to find the cases by. Give --samples a table with ids.")
        rows, ids = sheet.rows_of(cases)
        lacking = [case for case, own in zip(cases, rows, strict=True) if not own]
        if len(lacking) == len(cases):
            raise InputError(
                f"No samples in common: the cases are {examples(cases, 3)}, and {sheet.name} has {examples(ids, 3)}."
            )
        if lacking:
            narrator.note(f"{sheet.name} lacks {counted(len(lacking), 'case')}: {examples(lacking)}.")
        for note in sheet.notes:
            narrator.note(note)
        sheet = sheet.take(cases, rows)
        return pd.DataFrame({name: sheet.column(name) for name in options.show_columns})
    sheet = Sheet("The result of `outliers`", stored)
    try:
        return pd.DataFrame({name: sheet.column(name) for name in options.show_columns}, range(len(cases)))
    except InputError as error:
        raise InputError(f"{error} Add --samples with the sample sheet.") from None
