"""Mutation calls (MAF) as a matrix: 1 where a sample has a call that counts in a gene, and 0 where it has none."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from distperm.errors import InputError, examples
from distperm.inputs.genes.ids import date_like
from distperm.inputs.genes.table import gene_table
from distperm.inputs.layouts.names import MISSING, plain
from distperm.inputs.layouts.segments import (
    ALTERING,
    MAF_ROLES,
    TRUNCATING,
    VARIANT_CLASSES,
    find_roles,
)
from distperm.inputs.samples.gdc_sheets import without_sheets
from distperm.inputs.samples.ids import group_columns
from distperm.inputs.segments.tables import (
    FIRST_ROWS,
    as_cells,
    is_default_entry,
    is_unnamed,
    samples_of_files,
    worksheet_of,
)
from distperm.inputs.text.columns import cut_columns
from distperm.inputs.text.delimited import Text, open_text
from distperm.inputs.text.files import extension
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, check_size, finish_matrix, genes_per_chunk, write_values
from distperm.store.paths import StorePath

MOST_CALLS = 50_000_000
_NEEDED = {"symbol", "sample", "class"}
_IDS = ["symbol", "entrez", "ensembl"]
_COUNTED = {"altering": (ALTERING, "protein-altering"), "truncating": (TRUNCATING, "truncating")}
_SEQUENCED = b"#sequenced_samples:"
_NOTE = "Read as a MAF:"
_NO_GENE = MISSING | {"unknown"}


def maf_columns(titles: list[str], samples: str | None = None, classes: str | None = None) -> dict[str, int] | None:
    """Find the columns by their usual names, or by those given."""
    told = {"sample": samples, "class": classes}
    roles = find_roles(titles, MAF_ROLES | {role: (plain(title),) for role, title in told.items() if title})
    return roles if set(roles) >= _NEEDED else None


def is_maf(text: Text, reading: Reading) -> bool:
    if reading.layout is not None:
        return reading.layout == "maf"
    if extension(text.place) == "maf":
        return True
    with suppress(InputError):  # Another reader says what is wrong with a file that has no header.
        return _lists_calls(text.header, text.first_rows(text.header_line), reading)
    return False


def is_maf_frame(frame: pd.DataFrame, reading: Reading) -> bool:
    if not maf_columns([*map(str, frame.index.names), *map(str, frame.columns)], reading.id_column):
        return False
    cells = as_cells(frame.head(FIRST_ROWS))
    return _lists_calls(list(cells), cells.to_numpy().tolist(), reading)


def _lists_calls(titles: list[str], rows: list[list[str]], reading: Reading) -> bool:
    if (roles := maf_columns(titles, reading.id_column)) is None:
        return False
    # A column named `effect` can as well hold numbers.
    classes = [row[roles["class"]] for row in rows if len(row) > roles["class"]]
    return not classes or any(_harm(name) >= 0 for name in classes if name.lower() not in MISSING)


def is_from_maf(matrix: Matrix) -> bool:
    """Tell whether a matrix has only the genes in which something was called."""
    return any(note.startswith(_NOTE) for note in matrix.notes)


def _harm(variant_class: str) -> int:
    """Grade a class, or the worst of several, as in `stop_gained&splice_region_variant`. An unknown one gives -1."""
    grades = [VARIANT_CLASSES.get(plain(part), -1) for part in re.split(r"[&,;]", variant_class)]
    return max(grades) if max(grades) > 0 else min(grades)


def _find_columns(titles: list[str], name: str, reading: Reading) -> dict[str, int]:
    if not (roles := maf_columns(titles, reading.id_column, reading.layer)):
        raise InputError(
            f"{name} needs the columns Hugo_Symbol, Tumor_Sample_Barcode and Variant_Classification, and has "
            f"{examples(titles, 12)}. Name the samples' column with {reading.flag('id_column')}, and the "
            f"classes' with {reading.flag('layer')}."
        )
    return {"class": roles["class"]} | roles  # Columns are cut quickly if the first is never empty.


def _check_count(calls: int, name: str) -> None:
    if calls > MOST_CALLS:
        raise InputError(f"{name} is past the limit of {MOST_CALLS:,} calls. Keep those in genes.")


def _read_calls(place: StorePath, reading: Reading, sample: str) -> tuple[pd.DataFrame, list[str]]:
    """Give a file's calls, and the samples that a comment lists as sequenced."""
    name, (sheet, reading) = str(place), worksheet_of(place, reading)
    with open_text(place, sheet) as text:
        roles = _find_columns(text.header, name, reading)
        listed = [line.removeprefix(_SEQUENCED) for line in text.head if line.startswith(_SEQUENCED)]
        tables, count = [pa.schema(dict.fromkeys(roles, pa.string())).empty_table()], 0
        for first, lines in text.blocks(text.header_line):
            columns, numbers = cut_columns(text, first, lines, len(text.header), list(roles.values()))
            _check_count(count := count + len(numbers), name)
            tables.append(pa.table(columns, list(roles)))
    calls = _checked(pa.concat_tables(tables).to_pandas(), text.header[roles["class"]], name, reading, sample)
    return calls, b" ".join(listed).decode().split()


def _checked(calls: pd.DataFrame, class_title: str, name: str, reading: Reading, sample: str) -> pd.DataFrame:
    """Keep the rows that are calls, each with a sample and a known class. `sample` stands in for none."""
    # Files that were joined end to end repeat their header.
    calls = calls[(calls["class"] != class_title) & ((calls["sample"] != "") | (calls["class"] != ""))]
    if "is_default" in calls and reading.id_column is None:
        calls = calls[is_default_entry(calls["is_default"])]
    if is_unnamed(calls["sample"]):
        calls = calls.assign(sample=sample)
    elif (unnamed := calls["sample"] == "").any():
        raise InputError(f"{name}: a call in {calls['symbol'][unnamed].iloc[0]!r} has no sample. Add or remove it.")
    if unknown := [each for each in calls["class"].unique() if _harm(each) < 0]:
        raise InputError(
            f"{name} has classes of variant that are not known: {examples(unknown)}. Give them a MAF's names, such "
            f"as Missense_Mutation or Silent, or name another column of classes with {reading.flag('layer')}."
        )
    return calls.reindex(columns=[*_IDS, "sample", "class"], fill_value="")


def _genes(calls: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Give each call's row, or -1 if it lies in no gene, and the rows' ids."""
    spelling = calls.groupby(_IDS, sort=False).ngroup().to_numpy()
    spelt = calls[_IDS].iloc[np.unique(spelling, return_index=True)[1]]
    symbols = ["" if symbol.lower() in _NO_GENE else symbol for symbol in spelt["symbol"].tolist()]
    genes = gene_table(symbols, {role: spelt[role] for role in _IDS[1:]})
    # A spreadsheet makes one date of MARCH1 and MARC1.
    is_date = genes["gene"].isin(date_like(genes["gene"]))
    rows, _ = pd.factorize(genes["gene"].mask(is_date, genes["gene"] + "|" + genes["entrez"]).replace("", None))
    genes = genes.replace("", None)[rows >= 0].groupby(rows[rows >= 0]).first()
    return rows[spelling], genes.dropna(axis=1, how="all").fillna("").reset_index(drop=True)


def ingest_maf(files: list[StorePath], name: str, reading: Reading, target: StorePath) -> Matrix:
    """Read one MAF or several. Only the samples and genes that they name are known to have been sequenced."""
    files = without_sheets(files)
    parts = [_read_calls(file, reading, own) for file, own in zip(files, samples_of_files(files), strict=True)]
    calls = pd.concat([part for part, _ in parts], ignore_index=True)
    matrix, blocks = _by_gene(calls, [sample for _, listed in parts for sample in listed], name, reading)
    write_values(target, name, blocks, len(matrix.samples), transposed=False)
    return finish_matrix(target, matrix)


def maf_from_frame(frame: pd.DataFrame, name: str, reading: Reading) -> Matrix:
    _check_count(len(frame), name)
    titles = list(as_cells(frame.head(0)))
    roles = _find_columns(titles, name, reading)
    calls = as_cells(frame, list(roles.values())).set_axis(list(roles), axis=1)
    matrix, blocks = _by_gene(_checked(calls, titles[roles["class"]], name, reading, "sample"), [], name, reading)
    return replace(matrix, values=np.concatenate(list(blocks)))


def _by_gene(
    calls: pd.DataFrame, sequenced: list[str], name: str, reading: Reading
) -> tuple[Matrix, Iterator[np.ndarray]]:
    """Give the matrix without its values, and those in blocks of genes."""
    if calls.empty:
        raise InputError(f"{name} has no calls.")
    rows, genes = _genes(calls)
    if genes.empty:
        raise InputError(f"{name} has no call that names a gene.")
    codes, named = pd.factorize(calls["sample"])
    ids = list(dict.fromkeys([*named, *sequenced]))
    # A call in any aliquot is a call in the sample.
    groups, column_of = group_columns(ids), np.empty(len(ids), int)
    for column, group in enumerate(groups):
        column_of[group] = column
    check_size(name, len(genes), len(groups))

    least, kind = _COUNTED[reading.variants]
    counted = calls["class"].isin([name for name in calls["class"].unique() if _harm(name) >= least]).to_numpy()
    counted = counted & (rows >= 0)
    cells = np.sort(rows[counted] * len(groups) + column_of[codes[counted]])
    note = (
        f"{_NOTE} 1 for a {kind} call ({counted.sum():,} of {len(calls):,} calls), and 0 otherwise. "
        "A sample or a gene that it never names may not have been sequenced, and is missing."
    )
    samples = [ids[group[0]] for group in groups]
    return Matrix(name, None, genes, samples, notes=[note]), _indicators(cells, len(genes), len(samples))


def _indicators(cells: np.ndarray, genes: int, samples: int) -> Iterator[np.ndarray]:
    """Yield blocks of genes, with 1 in these cells, which are numbered along the rows and sorted."""
    step = genes_per_chunk(samples)
    for first in range(0, genes, step):
        block = np.zeros(min(step, genes - first) * samples, np.float32)
        low, high = np.searchsorted(cells, [first * samples, first * samples + len(block)])
        block[cells[low:high] - first * samples] = 1
        yield block.reshape(-1, samples)
