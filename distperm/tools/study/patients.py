"""What a study's clinical files and barcodes say of its samples."""

import re
from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.layouts.names import plain
from distperm.inputs.samples.ids import group_columns
from distperm.inputs.sheets.reading import read_sheet
from distperm.narration import counted
from distperm.options.sheets import SheetOptions
from distperm.tools.study.profiles import Download, Profile
from distperm.tools.study.survey import Survey

_BARCODE = re.compile(r"(?i)(TCGA-\w\w-\w{4})-(\d\d)")
_TISSUE_COLUMNS = "sampletype sampleclass tissuetype tumornormal tumortype samplestatus status".split()
"""SUBTYPE is not among them: one subtype of breast cancer is called Normal."""
_NORMAL = re.compile(r"(?i)((solid tissue|adjacent|blood derived|matched|tumou?r.adjacent)[ _-])?normal([ _-]tissue)?")
_SHOWN = "subtype|class$|cluster", "histolog|cancertypedetailed|(er|her2|msi)status", "stage$|grade", "^(sex|gender)$"
_MOST_SHOWN, _MOST_LEVELS, _LEAST_STRATUM = 3, 8, 5


@dataclass
class Patients:
    sheets: list[Profile]
    tumours: list[str]
    """One for each patient."""
    normals: list[str]
    repeats: list[str]
    """A patient's further tumours."""
    shown: list[str] = field(default_factory=list)
    """The columns that are worth comparing with the subtypes."""
    strata: str | None = None


def _read(sheets: list[Profile], samples: list[str]) -> pd.DataFrame:
    sheet = read_sheet(SheetOptions.check({"samples": [profile.file().url for profile in sheets]}))
    rows, _ = sheet.rows_of(samples)
    # An analysis would leave out the samples that its sheet lacks.
    if 2 * len(lacking := [sample for sample, own in zip(samples, rows, strict=True) if not own]) > len(samples):
        raise InputError(f"It lacks {len(lacking):,} of the {counted(len(samples), 'sample')}: {examples(lacking, 3)}.")
    known = [sample for sample, own in zip(samples, rows, strict=True) if own]
    sheet = sheet.take(known, [own[:1] for own in rows if own])
    titles = [title for title, count in Counter(map(str, sheet.table.columns)).items() if title and count == 1]
    return pd.DataFrame({title: sheet.column(title) for title in titles}, known)


def _sheets(download: Download, survey: Survey, samples: list[str]) -> tuple[list[Profile], pd.DataFrame]:
    """Take the first usable sheet of samples, and the first of patients that joins it."""
    sheets: list[Profile] = []
    table = pd.DataFrame(index=pd.Index(samples))
    for kind in ("samples", "patients"):
        for profile in download.of_kind(kind):
            if (read := survey.attempt(profile, lambda each: _read([*sheets, each], samples))) is not None:
                sheets.append(profile)
                table = read
                break
    if sheets:
        survey.notes.append(f"Clinical data: {' and '.join(profile.title for profile in sheets)}.")
    return sheets, table


def _shown_columns(table: pd.DataFrame) -> list[str]:
    filled = [title for title in table if 2 * (table[title] != "").sum() > len(table) and "," not in title]
    usable = [title for title in filled if 1 < len(set(table[title]) - {""}) <= _MOST_LEVELS]
    wanted = (title for pattern in _SHOWN for title in usable if re.search(pattern, plain(title)))
    return list(dict.fromkeys(wanted))[:_MOST_SHOWN]


def read_patients(download: Download, survey: Survey, columns: list[str]) -> Patients:
    samples = sorted(columns[group[0]] for group in group_columns(columns))
    sheets, table = _sheets(download, survey, samples)
    if unlisted := sorted(set(samples) - set(table.index)):
        survey.cautions.append(
            f"Left out {counted(len(unlisted), 'sample')} with no clinical row: {examples(unlisted)}."
        )
    titles = {plain(str(title)): title for title in table}

    def values(sample: str, *names: str) -> list[str]:
        return [str(table.at[sample, titles[name]]) for name in names if name in titles]

    normals, firsts, repeats = [], dict[str, str](), []
    # A primary tumour stands for its patient, before a metastasis or a relapse.
    for sample in sorted(table.index, key=lambda sample: "primary" not in str(values(sample, "sampletype")).lower()):
        barcode = _BARCODE.match(sample)
        patient = next(filter(None, values(sample, "patientid")), barcode[1] if barcode else sample)
        if (barcode and barcode[2][0] == "1") or any(map(_NORMAL.fullmatch, values(sample, *_TISSUE_COLUMNS))):
            normals.append(sample)
        elif firsts.setdefault(patient, sample) != sample:
            repeats.append(sample)
    if not (tumours := sorted(firsts.values())):
        raise InputError(f"All {counted(len(normals), 'sample')} with expression are normal tissue.")
    if normals:
        survey.notes.append(
            f"Normal tissue, which is kept apart: {counted(len(normals), 'sample')}, {examples(normals, 3)}."
        )
    if repeats:
        survey.notes.append(
            "The tests need independent samples, so each patient has one tumour: the primary, or else the first by id. "
            f"That leaves out {counted(len(repeats), 'sample')}: {examples(repeats, 3)}."
        )
    patients = Patients(sheets, tumours, normals, repeats, _shown_columns(table.loc[tumours]))
    types = Counter(kind for sample in tumours for kind in values(sample, "cancertype") if kind)
    if sum(count >= _LEAST_STRATUM for count in types.values()) > 1:
        patients.strata = titles["cancertype"]
        survey.notes.append(
            f"The study has {len(types):,} cancer types, so tumours are compared only within their type."
        )
    return patients
