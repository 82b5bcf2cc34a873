"""The ingested store: one matrix with its ids, as a Zarr group that xarray reads too."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from distperm.errors import InputError
from distperm.store.arrays import DamageError, StoredArray, check_format, seal_group, sealed_arrays, write_whole
from distperm.store.compression import is_repetitive
from distperm.store.paths import StorePath

GENE_TEXT = ("gene", "symbol", "entrez", "ensembl", "chromosome")
GENE_POSITIONS = ("start", "end")
MOST_GENES, MOST_SAMPLES = 5_000_000, 200_000
_CHUNK_CELLS = 1 << 20
_STRIP_CELLS = 1 << 23


@dataclass
class Matrix:
    """Values in genes x samples, with their ids."""

    name: str
    values: Any
    """Anything with a shape that can be indexed by rows."""
    genes: pd.DataFrame
    """`gene`, and whichever other GENE_TEXT ("" where unknown) and GENE_POSITIONS (NaN) columns the source has."""
    samples: list[str]
    has_ids: bool = True
    notes: list[str] = field(default_factory=list)
    suspect_columns: dict[str, str] = field(default_factory=dict)
    """Samples that look like annotation, each with the reason, as a clause such as "it is the mean of the others"."""


def check_size(name: str, genes: int, samples: int) -> None:
    if genes > MOST_GENES or samples > MOST_SAMPLES:
        found = f"{genes:,} genes" if genes > MOST_GENES else f"{samples:,} samples"
        raise InputError(
            f"{name} has at least {found}; the limits are {MOST_GENES:,} genes and {MOST_SAMPLES:,} samples. "
            "If its rows are samples, add --samples-in-rows."
        )


def power_of_two_below(limit: float) -> int:
    return 1 << max(int(limit).bit_length() - 1, 0)


def genes_per_chunk(samples: int) -> int:
    return power_of_two_below(_CHUNK_CELLS / max(samples, 1))


def _regroup(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Recut a stream of row blocks into blocks of `size` rows; the last may be shorter."""
    held: list[np.ndarray] = []
    count = 0
    for block in blocks:
        while count + len(block) >= size:
            yield np.concatenate([*held, block[: size - count]]) if count else block[:size]
            held, count, block = [], 0, block[size - count :]
        held, count = [*held, block], count + len(block)
    if count:
        yield np.concatenate(held)


@dataclass(frozen=True)
class ValuesWriter:
    """Writes blocks of rows, which are genes or, if transposed, samples, to a store's `values`."""

    store: StorePath
    name: str
    width: int
    transposed: bool

    @property
    def step(self) -> int:
        """The rows of a chunk."""
        return power_of_two_below(_STRIP_CELLS / self.width) if self.transposed else genes_per_chunk(self.width)

    def _shape(self, rows: int) -> tuple[int, int]:
        return (self.width, rows) if self.transposed else (rows, self.width)

    def _create(self, block: np.ndarray) -> None:
        chunks = (min(self.width, 1024), len(block)) if self.transposed else block.shape
        layout = self._shape(MOST_GENES), chunks, block.dtype, ("gene", "sample")
        # Compressing noise would slow an ingest by a tenth, to save about as much.
        compressed = is_repetitive(block.T if self.transposed else block)
        StoredArray.create(self.store / "values", *layout, compressed=compressed)

    def write(self, blocks: Iterable[np.ndarray], row: int = 0) -> int:
        """Write from the first row of a chunk on, and give the row after the last. Row 0 must be written first."""
        array = StoredArray(self.store / "values")
        for block in _regroup(blocks, self.step):
            check_size(self.name, *self._shape(row + len(block)))
            if row == 0:
                self._create(block)
            if self.transposed:
                array[:, row : row + len(block)] = block.T
            else:
                array[row : row + len(block)] = block
            row += len(block)
        return row

    def finish(self, rows: int) -> None:
        if not rows:
            raise InputError(f"{self.name} has a header but no rows of data.")
        StoredArray(self.store / "values").trim(self._shape(rows))


def write_values(place: StorePath, name: str, blocks: Iterable[np.ndarray], width: int, *, transposed: bool) -> None:
    """Stream all of a matrix's blocks of genes or, if transposed, of samples into the store."""
    writer = ValuesWriter(place, name, width, transposed)
    writer.finish(writer.write(blocks))


def write_ids(place: StorePath, genes: pd.DataFrame, samples: list[str]) -> None:
    write_whole(place / "sample", samples, ("sample",))
    for column in genes:
        write_whole(place / str(column), genes[column].to_numpy(), ("gene",))


def finish_matrix(place: StorePath, matrix: Matrix) -> Matrix:
    """Add the ids to a store whose values are written, and return the stored matrix."""
    write_ids(place, matrix.genes, matrix.samples)
    details = {"has_ids": matrix.has_ids, "notes": matrix.notes, "suspect_columns": matrix.suspect_columns}
    seal_group(place, "matrix", gene_columns=list(matrix.genes), **details)
    return replace(matrix, values=StoredArray(place / "values"))


def open_ingested(place: StorePath, name: str) -> Matrix | None:
    """Open a complete ingested store, or return None if the place holds none."""
    try:
        details = ((place / "zarr.json").read_json() or {}).get("attributes", {})
    except InputError:
        raise DamageError(place, "its file zarr.json was changed or cut short") from None
    if details.get("distperm_kind") != "matrix":
        return None
    check_format(details["distperm_format"], place)
    arrays = sealed_arrays(place)
    genes = pd.DataFrame({column: arrays[column][:].tolist() for column in details["gene_columns"]})
    samples, suspects = arrays["sample"][:].tolist(), details.get("suspect_columns", {})
    return Matrix(name, arrays["values"], genes, samples, details["has_ids"], details["notes"], suspects)
