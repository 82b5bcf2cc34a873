"""Open any matrix, choosing the reader by what the source is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from distperm.clusters.executor import Executor
from distperm.errors import InputError, examples
from distperm.inputs.arrays.containers import ingest_anndata, ingest_parquet, open_foreign_zarr, open_h5ad
from distperm.inputs.arrays.objects import from_object
from distperm.inputs.folders import find_parts, no_samples
from distperm.inputs.genes.annotation import Annotation
from distperm.inputs.joins import join
from distperm.inputs.parts import Parts, part_of
from distperm.inputs.samples.matrix import ingest_samples
from distperm.inputs.segments.maf import ingest_maf, is_maf_frame, maf_from_frame
from distperm.inputs.segments.matrix import from_frame, ingest_segments, is_segment_frame
from distperm.inputs.sources import as_one_matrix, name_of
from distperm.inputs.tables.long import ingest_long, long_columns
from distperm.inputs.tables.wide import ingest_wide
from distperm.inputs.text.delimited import Text, open_text
from distperm.inputs.text.files import check_exists, extension
from distperm.options.matrices import Reading
from distperm.store.arrays import seal_group
from distperm.store.matrices import Matrix, check_size, finish_matrix, open_ingested, write_values
from distperm.store.paths import StorePath


def open_matrix(
    source: Any,
    role: str,
    reading: Reading,
    target: StorePath | None,
    annotation: Annotation | None = None,
    threads: int = 1,
    executor: Executor | None = None,
) -> Matrix:
    """Open a path, an object or a list of them. What workers cannot read goes into `target`, or is found there."""
    name = name_of(source, role)
    if target is not None:
        if stored := open_ingested(target, name):
            return stored
        target.remove()
    reader = _Reader(name, reading, target, annotation, threads, executor)
    if isinstance(source, str):
        matrix = reader.path(StorePath.of(source))
    elif isinstance(source, list):
        matrix = reader.several(source, role)
    elif (layout := _listing_layout(source, reading)) == "segments":
        matrix = from_frame(source, name, reading, annotation)
    elif layout == "maf":
        matrix = maf_from_frame(source, name, reading)
    elif reading.layout not in (None, "wide"):
        raise InputError(f"{reading.flag('layout')} {reading.layout} is for files, and {name} is not one.")
    else:
        matrix = from_object(source, name, reading)
    check_size(name, *matrix.values.shape)
    if 0 in matrix.values.shape:
        raise InputError(f"{name} has {len(matrix.genes)} genes and {len(matrix.samples)} samples.")
    if "" in matrix.samples:
        raise InputError(f"{name}: sample number {matrix.samples.index('') + 1} has no id.")
    return matrix


def _listing_layout(source: Any, reading: Reading) -> str | None:
    """Give `segments` or `maf` for a DataFrame that lists those, and is no matrix as it stands."""
    if not isinstance(source, pd.DataFrame):
        return None
    if reading.layout:
        return reading.layout if reading.layout in ("segments", "maf") else None
    return "maf" if is_maf_frame(source, reading) else "segments" if is_segment_frame(source) else None


def holds_segments(source: Any, reading: Reading) -> bool:
    """Tell whether an object lists segments or mutation calls."""
    return _listing_layout(source, reading) is not None


def _is_long(text: Text, reading: Reading) -> bool:
    return reading.header != "no" and long_columns(text.header, reading) is not None


@dataclass(frozen=True)
class _Reader:
    name: str
    reading: Reading
    store: StorePath | None
    """A run has one whenever it reads a file."""
    annotation: Annotation | None
    threads: int
    executor: Executor | None

    @property
    def target(self) -> StorePath:
        assert self.store is not None
        return self.store

    def path(self, place: StorePath) -> Matrix:
        reading = self.reading
        if place.is_folder():
            return self._folder(place)
        check_exists(place)
        suffix = extension(place)
        if suffix == "h5ad":
            with open_h5ad(place) as file:
                return ingest_anndata(file, self.name, reading, self.target)
        if suffix in ("parquet", "pq"):
            return ingest_parquet(place, reading, self.target)
        with open_text(place, reading.layer) as text:
            part = part_of(text, reading)
            # Alone, ids and a column of numbers are a matrix like any other.
            if part is None or (part.sample and not part.sample.layout.values and reading.layout is None):
                return self._whole(text)
        return self._parts(Parts([part]))

    def _whole(self, text: Text) -> Matrix:
        reading, place = self.reading, text.place
        if reading.layout == "per-sample":
            raise InputError(f"{place} has no column of numbers beside its ids, among {examples(text.header)}.")
        if reading.layout == "long" or (reading.layout is None and _is_long(text, reading)):
            return ingest_long(text, reading, self.target)
        return ingest_wide(text, reading, self.target, self.threads, self.executor)

    def _folder(self, place: StorePath) -> Matrix:
        if stored := open_ingested(place, self.name):
            if self.reading.samples_in_rows or self.reading.layer:
                raise InputError(
                    f"{place} is ingested, so its layout is settled. Give that option to `distperm ingest`."
                )
            return stored
        if any((place / marker).exists() for marker in ("zarr.json", ".zgroup", ".zarray")):
            return open_foreign_zarr(place, self.reading, self.target)
        if (place / "values/zarr.json").exists():
            raise InputError(f"{place} is an unfinished store. Ingest its source again, with --overwrite.")
        parts = find_parts(place, self.reading)
        if len(parts.files) == 1 and not parts.files[0].is_sure and self.reading.layout is None:
            raise no_samples(self.name)
        return self._parts(parts)

    def _parts(self, parts: Parts) -> Matrix:
        places = [*(part.place for part in parts.files), *parts.sheets]
        if samples := [part.sample for part in parts.files if part.sample]:
            matrix = ingest_samples(
                samples, parts.sheets, self.name, self.reading, self.target, self.threads, self.executor
            )
        elif parts.files[0].kind == "maf":
            matrix = ingest_maf(places, self.name, self.reading, self.target)
        else:
            matrix = ingest_segments(places, self.name, self.reading, self.annotation, self.target)
        if parts.notes:
            matrix.notes += parts.notes
            seal_group(self.target, "matrix", notes=matrix.notes)
        return matrix

    def several(self, sources: list[Any], role: str) -> Matrix:
        if parts := as_one_matrix(sources, self.reading):
            return self._parts(parts)
        folder = self.store and self.store / "parts"
        matrices = [
            open_matrix(
                source,
                role,
                self.reading,
                folder and folder / str(number),
                self.annotation,
                self.threads,
                self.executor,
            )
            for number, source in enumerate(sources)
        ]
        matrix, blocks = join(matrices, self.name)
        if folder is None:
            matrix.values = np.concatenate(list(blocks))
            return matrix
        write_values(self.target, self.name, blocks, len(matrix.samples), transposed=False)
        folder.remove()
        return finish_matrix(self.target, matrix)
