"""Open any matrix, choosing the reader by what the source is."""

from typing import Any

from distperm.errors import InputError
from distperm.inputs import containers
from distperm.inputs.annotation import Annotation
from distperm.inputs.files import WORKBOOKS, check_exists, extension
from distperm.inputs.gdc import ingest_star_counts, is_star_counts
from distperm.inputs.long import ingest_long, long_columns
from distperm.inputs.objects import from_object
from distperm.inputs.segments import ingest_segments, segment_columns
from distperm.inputs.text import open_text
from distperm.inputs.wide import ingest_wide
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, check_size, open_ingested
from distperm.store.place import Place


def open_matrix(
    source: Any,
    role: str,
    reading: Reading,
    target: Place | None,
    annotation: Annotation | None = None,
    threads: int = 1,
) -> Matrix:
    """Open a path or an object. What workers could not read is ingested into `target`, or found there."""
    name = str(Place.of(source)) if isinstance(source, str) else f"the {role} matrix"
    if target is not None:
        if stored := open_ingested(target, name):
            return stored
        target.remove()
    if isinstance(source, str):
        assert target is not None
        matrix = _read(Place.of(source), reading, target, annotation, threads)
    else:
        matrix = from_object(source, name, reading)
    check_size(name, *matrix.values.shape)
    if 0 in matrix.values.shape:
        raise InputError(f"{name} has {len(matrix.genes)} genes and {len(matrix.samples)} samples.")
    if "" in matrix.samples:
        raise InputError(f"{name}: sample number {matrix.samples.index('') + 1} has no id.")
    return matrix


def _read(place: Place, reading: Reading, target: Place, annotation: Annotation | None, threads: int) -> Matrix:
    if place.is_folder():
        if stored := open_ingested(place, str(place)):
            if reading.samples_in_rows or reading.layer:
                raise InputError(
                    f"{place} is ingested, so its layout is settled. Give that option to `distperm ingest`."
                )
            return stored
        if any((place / marker).exists() for marker in ("zarr.json", ".zgroup", ".zarray")):
            return containers.open_foreign_zarr(place, reading, target)
        if (place / "values/zarr.json").exists():
            raise InputError(f"{place} is an unfinished store. Ingest its source again, with --overwrite.")
        return ingest_star_counts(place, reading, target)
    check_exists(place)
    suffix = extension(place)
    if suffix == "h5ad":
        with containers.open_h5ad(place) as file:
            return containers.ingest_anndata(file, str(place), reading, target)
    if suffix in ("parquet", "pq") and reading.layer is None:
        return containers.ingest_parquet(place, reading, target)
    with open_text(place, reading.layer) as text:
        if is_star_counts(text):
            return ingest_star_counts(place, reading, target)
        if reading.layer is not None and suffix not in WORKBOOKS:
            raise InputError(f"{place} has no layers, so it has no {reading.layer!r}.")
        if columns := segment_columns(text.header, suffix == "seg"):
            return ingest_segments(text, columns, reading, annotation, target)
        if long_columns(text.header):
            return ingest_long(text, reading, target)
        return ingest_wide(text, reading, target, threads)
