"""GDC's STAR counts: one file per sample."""

import re
from collections.abc import Iterator

import numpy as np

from distperm.errors import InputError, examples
from distperm.inputs.layouts import GDC_COUNTS, plain
from distperm.inputs.text import Text, open_text
from distperm.inputs.wide import Wide
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, finish_matrix, write_values
from distperm.store.place import Place

_TABLE = re.compile(r"(?i)\.tsv(\.gz)?$")
_SHEET = "gdc_sample_sheet"


def is_star_counts(text: Text) -> bool:
    return {plain(name) for name in GDC_COUNTS[:3]} <= set(map(plain, text.header))


def _sample_ids(sheets: list[Place]) -> dict[str, str]:
    """Map file names to samples, by the sample sheet that GDC's cart offers."""
    ids: dict[str, str] = {}
    for sheet in sheets:
        with open_text(sheet) as text:
            frame = text.frame().rename(columns=plain)
        if not {"filename", "sampleid"} <= set(frame):
            raise InputError(f"{sheet} lacks the column 'File Name' or 'Sample ID'.")
        ids.update(zip(frame["filename"], frame["sampleid"], strict=True))
    return ids


def ingest_star_counts(place: Place, reading: Reading, target: Place) -> Matrix:
    """Read one file, or every one under a folder."""
    column = reading.layer or GDC_COUNTS[0]
    if column not in GDC_COUNTS:
        raise InputError(f"{place} has no count column {column!r}. It has {examples(GDC_COUNTS, 6)}.")
    files = [place]
    if place.is_folder():
        files = [
            place / path[len(place.path) + 1 :] for path in sorted(place.fs.find(place.path)) if _TABLE.search(path)
        ]
    ids = _sample_ids([file for file in files if file.name.startswith(_SHEET)])
    files = [file for file in files if not file.name.startswith((_SHEET, "."))]
    if not files:
        raise InputError(f"{place} is a folder, but neither a Zarr store nor one with GDC STAR count files (*.tsv).")

    def read(file: Place) -> tuple[Wide, np.ndarray]:
        with open_text(file) as text:
            if not is_star_counts(text):
                raise InputError(f"{file} is not a GDC STAR count file. Move it out of the folder.")
            wide = Wide(text, reading, only=column)
            return wide, np.concatenate(list(wide.blocks())).T

    first, first_counts = read(files[0])

    def columns() -> Iterator[np.ndarray]:
        yield first_counts
        for file in files[1:]:
            wide, counts = read(file)
            if [row[0] for row in wide.labels] != [row[0] for row in first.labels]:
                raise InputError(f"{file} lists other genes than {files[0]}: it is truncated, or of another release.")
            yield counts

    if not first.labels:
        raise InputError(f"{files[0]} has a header but no rows of data.")
    write_values(target, str(place), columns(), len(first.labels), transposed=True)
    samples = [ids.get(file.name.removesuffix(".gz"), _TABLE.sub("", file.name).split(".rna_seq")[0]) for file in files]
    source = f"{_SHEET}*.tsv" if ids else f"the files' names; a {_SHEET}*.tsv in the folder would give barcodes"
    notes = [f"Read GDC's column {column!r}. Sample ids come from {source}."]
    return finish_matrix(target, Matrix(str(place), None, first.describe().genes, samples, notes=notes))
