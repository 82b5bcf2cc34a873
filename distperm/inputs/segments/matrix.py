"""Copy-number segments, turned into each gene's overlap-weighted mean."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.genes.annotation import Annotation
from distperm.inputs.genes.builds import check_same_build
from distperm.inputs.genes.positions import letters_for_numbers
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.samples import GDC_SHEET
from distperm.inputs.layouts.segments import LOG2_VALUES
from distperm.inputs.samples.gdc_sheets import barcodes_of, without_sheets
from distperm.inputs.segments.columns import are_bare_segments, names_locus, names_segments
from distperm.inputs.segments.maf import is_maf, maf_columns
from distperm.inputs.segments.overlaps import covered_twice, gene_means
from distperm.inputs.segments.scales import SCALES, goes_negative, judge_scale, scale_clause
from distperm.inputs.segments.tables import (
    FIRST_ROWS,
    SegmentTable,
    as_cells,
    has_sam_header,
    read_cells,
    read_file,
    samples_of_files,
    titles_of,
)
from distperm.inputs.text.delimited import Text, trimmed
from distperm.inputs.text.files import extension
from distperm.inputs.text.numbers import NumberParser
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, check_size, finish_matrix, write_values
from distperm.store.paths import StorePath

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_segments(text: Text, reading: Reading) -> bool:
    if reading.layout is not None:
        return reading.layout == "segments"
    if has_sam_header(text) or extension(text.place) in ("seg", "cns"):
        return True
    if reading.header != "yes" and are_bare_segments(list(map(trimmed, text.first_rows(0)))):
        return True
    with suppress(InputError):  # Where there is no header, the reader of matrices says what is wrong.
        titles, after = titles_of(text, reading)
        return names_segments(titles, text.first_rows(after)) and not is_maf(text, reading)
    return False


def is_segment_frame(frame: pd.DataFrame) -> bool:
    if not names_locus([*map(str, frame.index.names), *map(str, frame.columns)]):
        return False
    cells = as_cells(frame.head(FIRST_ROWS))
    return names_segments(list(cells), cells.to_numpy().tolist()) and not maf_columns(list(cells))


def from_frame(frame: pd.DataFrame, name: str, reading: Reading, annotation: Annotation | None) -> Matrix:
    annotation = _with_positions(annotation, name)
    if frame.empty:
        raise InputError(f"{name} has no segments.")
    table = read_cells(as_cells(frame), name, "row", reading, NumberParser(reading.decimal), "sample")
    matrix, means = _by_gene([table], name, reading, annotation)
    check_size(name, len(matrix.genes), len(matrix.samples))
    return replace(matrix, values=np.concatenate(list(means)).T)


def ingest_segments(
    files: list[StorePath], name: str, reading: Reading, annotation: Annotation | None, target: StorePath
) -> Matrix:
    """Read a cohort's file, or a file for each sample. GDC's sample sheet may be among them."""
    annotation = _with_positions(annotation, name)
    places = without_sheets(files)
    tables = [read_file(place, reading, own) for place, own in zip(places, samples_of_files(places), strict=True)]
    matrix, means = _by_gene(tables, name, reading, annotation)
    barcodes = {
        table.rows["sample"].iloc[0]: barcode
        for table, barcode in zip(tables, barcodes_of(files), strict=True)
        if barcode and table.rows["sample"].nunique() == 1
    }
    matrix.samples = [barcodes.get(sample, sample) for sample in matrix.samples]
    if barcodes:
        matrix.notes.append(f"The ids of {len(barcodes):,} samples come from {GDC_SHEET}*.tsv.")
    if unnamed := list(filter(_UUID.fullmatch, matrix.samples)):
        matrix.notes.append(
            f"Some samples are named by aliquot: {examples(unnamed, 2)}. For barcodes, give a folder that holds the "
            f"files and their cart's {GDC_SHEET}*.tsv."
        )
    write_values(target, name, means, len(matrix.genes), transposed=True)
    return finish_matrix(target, matrix)


def _with_positions(annotation: Annotation | None, name: str) -> Annotation:
    if annotation is None or not {"chromosome", "start"} <= set(annotation.genes):
        raise InputError(f"{name} holds segments. Add --annotation with each gene's chromosome, start and end.")
    return annotation


def _by_gene(
    tables: list[SegmentTable], name: str, reading: Reading, annotation: Annotation
) -> tuple[Matrix, Iterator[np.ndarray]]:
    """Give the matrix without its values, and those sample by sample."""
    segments, build = _joined(tables, name, reading)
    genes = annotation.genes[annotation.genes["start"].notna() & (annotation.genes["chromosome"] != "")]
    segments["chromosome"] = _spelt_as(segments, set(genes["chromosome"]))
    if not set(genes["chromosome"]) & set(segments["chromosome"]):
        raise InputError(
            f"{name} has the chromosomes {examples(segments['chromosome'].unique())} and {annotation.name} has "
            f"{examples(genes['chromosome'].unique())}, so no gene lies in a segment."
        )
    check_same_build((name, segments, build), (annotation.name, genes, annotation.build))
    titles = tables[0].value_titles
    notes = [
        f"Read the column {' + '.join(map(repr, titles))}{scale_clause(_scale(segments, titles, name, reading))}; "
        f"each gene of {annotation.name} has their overlap-weighted mean."
    ]
    if not all(table.names_samples for table in tables):
        notes.append("With no column of samples, each file is one sample, named by its @RG line or else its path.")
    if unplaced := len(annotation.genes) - len(genes):
        notes.append(f"Genes left out for want of a chromosome, start or end in {annotation.name}: {unplaced:,}.")
    if doubled := covered_twice(segments):
        _check_one_profile_each(doubled, tables, reading)
        notes.append(f"The segments of {examples(doubled)} overlap each other, and are averaged where they do.")
    samples = segments["sample"].unique().tolist()
    return Matrix(name, None, genes.reset_index(drop=True), samples, notes=notes), gene_means(segments, genes)


def _joined(tables: list[SegmentTable], name: str, reading: Reading) -> tuple[pd.DataFrame, str | None]:
    """Stack tables that measure the same thing on the same genome build."""
    if not any(len(table.rows) for table in tables):
        raise InputError(f"{name} has no segments.")
    first, declared = tables[0], [table for table in tables if table.build]
    for table in tables:
        if list(map(plain, table.value_titles)) != list(map(plain, first.value_titles)):
            raise InputError(
                f"{first.name} has its values in {examples(first.value_titles)} and {table.name} in "
                f"{examples(table.value_titles)}. Give files of one kind, or name a column that all have with "
                f"{reading.flag('layer')}."
            )
        if table.build and table.build != declared[0].build:
            raise InputError(
                f"{declared[0].name} is on {declared[0].build} and {table.name} on {table.build}. "
                "Give the files of one genome build."
            )
    return pd.concat([table.rows for table in tables], ignore_index=True), declared[0].build if declared else None


def _spelt_as(segments: pd.DataFrame, chromosomes: set[str]) -> pd.Series:
    """Take 23 for X, and so on, where the genes have no such number and no sample has both."""
    numbers = letters_for_numbers(chromosomes)
    sexual = segments[segments["chromosome"].isin([*numbers, *numbers.values()])]
    if not all(letters_for_numbers(set(own)) for _, own in sexual.groupby("sample")["chromosome"]):
        return segments["chromosome"]
    return segments["chromosome"].replace({number: numbers[number] for number in set(numbers) - chromosomes})


def _scale(segments: pd.DataFrame, titles: list[str], name: str, reading: Reading) -> str:
    known = segments[np.isfinite(segments["value"])]
    if known.empty:
        raise InputError(f"{name} has no value in {examples(titles)}. Name another with {reading.flag('layer')}.")
    values, lengths = known["value"].to_numpy(), (known["end"] - known["start"] + 2).to_numpy()
    if reading.segment_scale is None:
        return "log2" if plain(titles[0]) in LOG2_VALUES else judge_scale(values, lengths)
    if reading.segment_scale != "log2" and goes_negative(values, lengths):
        raise InputError(
            f"{name} has negative values in {examples(titles)}, so they are not {SCALES[reading.segment_scale]}. "
            f"Leave out {reading.flag('segment_scale')}, or name another column with {reading.flag('layer')}."
        )
    return reading.segment_scale


def _check_one_profile_each(doubled: list[str], tables: list[SegmentTable], reading: Reading) -> None:
    """Refuse overlaps that come from taking several samples, or several files of a sample, for one."""
    holders: dict[str, SegmentTable] = {}
    for table in tables:
        for sample in sorted(set(table.rows["sample"].unique()) & set(doubled)):
            if holders.setdefault(sample, table) is not table:
                raise InputError(
                    f"{holders[sample].name} and {table.name} both hold segments of {sample!r}. Give one file for "
                    "each sample."
                )
    for table in holders.values():
        if not table.names_samples:
            raise InputError(
                f"The segments of {table.name} overlap, as those of several samples would, and no column is known to "
                f"name the samples. Name it with {reading.flag('id_column')}."
            )
