"""Mutation calls (MAF) as a matrix: 1 where a sample has a call that counts in a gene, and 0 where it has none."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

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
from distperm.inputs.segments.tables import is_default_entry, is_unnamed, samples_of_files, worksheet_of
from distperm.inputs.text.delimited import Text, open_text
from distperm.inputs.text.files import extension
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, check_size, finish_matrix, genes_per_chunk, write_values
from distperm.store.place import Place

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
    roles = None
    with suppress(InputError):  # Another reader says what is wrong with a file that has no header.
        roles = maf_columns(text.header, reading.id_column)
    if roles is None:
        return False
    # A column named `effect` can as well hold numbers.
    classes = [row[roles["class"]] for row in text.first_rows(text.header_line) if len(row) > roles["class"]]
    return not classes or any(_harm(name) >= 0 for name in classes if name.lower() not in MISSING)


def is_from_maf(matrix: Matrix) -> bool:
    """Tell whether a matrix has only the genes in which something was called."""
    return any(note.startswith(_NOTE) for note in matrix.notes)


def _harm(variant_class: str) -> int:
    """Grade a class, or the worst of several, as in `stop_gained&splice_region_variant`. An unknown one gives -1."""
    grades = [VARIANT_CLASSES.get(plain(part), -1) for part in re.split(r"[&,;]", variant_class)]
    return max(grades) if max(grades) > 0 else min(grades)


def _blocks(text: Text, roles: dict[str, int]) -> Iterator[pa.Table]:
    """Cut out the few columns that matter, of what can be over a hundred."""
    names = list(map(str, range(len(text.header))))
    schema = pa.schema(dict.fromkeys(sorted({names[column] for column in roles.values()}), pa.string()))
    options = (
        csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
        csv.ParseOptions(delimiter=text.separator),
        csv.ConvertOptions(include_columns=schema.names, column_types=schema),
    )
    for first, lines in text.blocks(text.header_line):
        table = None
        with suppress(pa.ArrowInvalid):
            table = csv.read_csv(io.BytesIO(b"".join(lines)), *options)
        if table is None or len(table) != len(lines):
            rows = text.rows(first, lines, len(names)).values()
            table = pa.table({name: [row[int(name)] for row in rows] for name in schema.names}, schema)
        yield pa.table({role: pc.utf8_trim_whitespace(table[names[column]]) for role, column in roles.items()})


def _read_calls(place: Place, reading: Reading, sample: str) -> tuple[pd.DataFrame, list[str]]:
    """Give a file's calls, and the samples that a comment lists as sequenced. `sample` stands in for none."""
    sheet, reading = worksheet_of(place, reading)
    with open_text(place, sheet) as text:
        if not (roles := maf_columns(text.header, reading.id_column, reading.layer)):
            raise InputError(
                f"{place} needs the columns Hugo_Symbol, Tumor_Sample_Barcode and Variant_Classification, and has "
                f"{examples(text.header, 12)}. Name the samples' column with {reading.flag('id_column')}, and the "
                f"classes' with {reading.flag('layer')}."
            )
        listed = [line.removeprefix(_SEQUENCED) for line in text.head if line.startswith(_SEQUENCED)]
        tables, count = [pa.schema(dict.fromkeys(roles, pa.string())).empty_table()], 0
        for table in _blocks(text, roles):
            if (count := count + len(table)) > MOST_CALLS:
                raise InputError(f"{place} is past the limit of {MOST_CALLS:,} calls. Keep those in genes.")
            tables.append(table)
    calls = pa.concat_tables(tables).to_pandas()
    # Files that were joined end to end repeat their header.
    calls = calls[(calls["class"] != text.header[roles["class"]]) & ((calls["sample"] != "") | (calls["class"] != ""))]
    if "is_default" in calls and reading.id_column is None:
        calls = calls[is_default_entry(calls["is_default"])]
    if is_unnamed(calls["sample"]):
        calls = calls.assign(sample=sample)
    elif (unnamed := calls["sample"] == "").any():
        raise InputError(f"{place}: a call in {calls['symbol'][unnamed].iloc[0]!r} has no sample. Add or remove it.")
    if unknown := [name for name in calls["class"].unique() if _harm(name) < 0]:
        raise InputError(
            f"{place} has classes of variant that are not known: {examples(unknown)}. Give them a MAF's names, such "
            f"as Missense_Mutation or Silent, or name another column of classes with {reading.flag('layer')}."
        )
    return calls.reindex(columns=[*_IDS, "sample", "class"], fill_value=""), b" ".join(listed).decode().split()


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


def ingest_maf(files: list[Place], name: str, reading: Reading, target: Place) -> Matrix:
    """Read one MAF or several. Only the samples and genes that they name are known to have been sequenced."""
    files = without_sheets(files)
    parts = [_read_calls(file, reading, own) for file, own in zip(files, samples_of_files(files), strict=True)]
    calls = pd.concat([part for part, _ in parts], ignore_index=True)
    if calls.empty:
        raise InputError(f"{name} has no calls.")
    rows, genes = _genes(calls)
    if genes.empty:
        raise InputError(f"{name} has no call that names a gene.")
    codes, named = pd.factorize(calls["sample"])
    ids = list(dict.fromkeys([*named, *(sample for _, listed in parts for sample in listed)]))
    # A call in any aliquot is a call in the sample.
    groups, column_of = group_columns(ids), np.empty(len(ids), int)
    for column, group in enumerate(groups):
        column_of[group] = column
    check_size(name, len(genes), len(groups))

    least, kind = _COUNTED[reading.variants]
    counted = calls["class"].isin([name for name in calls["class"].unique() if _harm(name) >= least]).to_numpy()
    counted = counted & (rows >= 0)
    cells = np.sort(rows[counted] * len(groups) + column_of[codes[counted]])
    write_values(target, name, _indicators(cells, len(genes), len(groups)), len(groups), transposed=False)
    note = (
        f"{_NOTE} 1 for a {kind} call ({counted.sum():,} of {len(calls):,} calls), and 0 otherwise. "
        "A sample or a gene that it never names may not have been sequenced, and is missing."
    )
    return finish_matrix(target, Matrix(name, None, genes, [ids[group[0]] for group in groups], notes=[note]))


def _indicators(cells: np.ndarray, genes: int, samples: int) -> Iterator[np.ndarray]:
    """Yield blocks of genes, with 1 in these cells, which are numbered along the rows and sorted."""
    step = genes_per_chunk(samples)
    for first in range(0, genes, step):
        block = np.zeros(min(step, genes - first) * samples, np.float32)
        low, high = np.searchsorted(cells, [first * samples, first * samples + len(block)])
        block[cells[low:high] - first * samples] = 1
        yield block.reshape(-1, samples)
