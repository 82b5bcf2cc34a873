"""One matrix from a file for each sample."""

from collections.abc import Callable
from functools import partial

import numpy as np

from distperm.clusters.executor import Executor
from distperm.errors import examples
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.samples import ALIGNMENTS, ANY_TABLE, GDC_SHEET
from distperm.inputs.samples.file_names import ids_from_paths
from distperm.inputs.samples.files import SampleFile, read_genes, read_values
from distperm.inputs.samples.gdc_sheets import barcodes_of
from distperm.inputs.workers import Workers, by_workers, in_parallel
from distperm.narration import counted
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, ValuesWriter, check_size, finish_matrix
from distperm.store.paths import StorePath


def _sample_ids(files: list[SampleFile], titles: list[str], sheets: list[StorePath]) -> tuple[list[str], str]:
    ids, source = ids_from_paths([file.place for file in files])
    if sheets:
        barcodes = barcodes_of([*(file.place for file in files), *sheets])
        return [barcode or own for barcode, own in zip(barcodes, ids, strict=True)], sheets[0].name
    if files[0].layout.name.startswith("GDC"):
        return ids, f"{source}; a {GDC_SHEET}*.tsv in the folder would give barcodes"
    # featureCounts titles the column with the path of the alignment, which is seldom a better id than the file's name.
    repeat_names = all(title.endswith(ALIGNMENTS) and own in title for title, own in zip(titles, ids, strict=True))
    if len(set(map(plain, titles))) == len(files) > 1 and not repeat_names:
        return titles, "the columns' names"
    return ids, source


def _write_group(
    read: Callable[[SampleFile], np.ndarray], writer: ValuesWriter, job: tuple[int, list[SampleFile]]
) -> int:
    row, files = job
    return writer.write(map(read, files), row)


def ingest_samples(
    files: list[SampleFile],
    sheets: list[StorePath],
    name: str,
    reading: Reading,
    target: StorePath,
    threads: int,
    executor: Executor | None,
) -> Matrix:
    """Read files of one layout. `sheets` are GDC's, which name the files' samples."""
    first = files[0]
    titles = [file.header[file.value_column(reading)] for file in files]
    samples, source = _sample_ids(files, titles, sheets)
    ids, genes = read_genes(first)
    check_size(name, len(genes), len(files))

    read, writer = partial(read_values, ids, first.place, reading), ValuesWriter(target, name, len(genes), True)

    def job_of(rows: range) -> tuple[tuple[int, list[SampleFile]], list[StorePath]]:
        group = files[rows.start : rows.stop]
        return (rows.start, group), [file.place for file in group]

    def write(workers: Workers) -> list[int]:
        return workers.write(writer, len(files), partial(_write_group, read, writer), job_of)

    if not by_workers(executor, [file.place for file in files], target, write):
        writer.finish(writer.write(in_parallel(read, zip(files), threads)))
    kind = "" if first.layout is ANY_TABLE else f" of {first.layout.name}"
    values = f"the column {titles[0]!r}" if len(first.choices) > 1 else "the only column of numbers"
    note = f"Read {counted(len(files), 'file')}{kind}, each as a sample: {values}, with ids from {source}."
    if others := [choice for choice in first.choices if choice != titles[0]]:
        note += f" {reading.flag('layer')} can choose {examples(others, 6)}."
    return finish_matrix(target, Matrix(name, None, genes, samples, notes=[note]))
