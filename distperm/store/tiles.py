"""A working array that tasks write by rows and read by columns.

A few hundred writers and readers exchange 100,000 tiles, which is too many for Zarr's cost per chunk. So each
writer joins its tiles in one file, and a reader asks each file for one range of bytes.
"""

from dataclasses import dataclass
from typing import Any

import numcodecs
import numpy as np
import xxhash

from distperm.store.arrays import DamageError
from distperm.store.paths import StorePath

TILE = np.dtype([("start", np.int64), ("stop", np.int64), ("checksum", np.uint64)])
"""Where a tile lies in its file. An *index* has a row of these for each writer."""

Selector = slice | np.ndarray


@dataclass(frozen=True)
class Tiles:
    place: StorePath
    shape: tuple[int, int]
    tile: tuple[int, int]
    dtype: Any

    @property
    def n_files(self) -> int:
        return -(-self.shape[0] // self.tile[0])

    @property
    def nbytes(self) -> int:
        return self.shape[0] * self.shape[1] * np.dtype(self.dtype).itemsize

    @property
    def _codec(self) -> Any:
        # Bit by bit, a rank loses all its unused digits.
        shuffle = numcodecs.Blosc.SHUFFLE if np.dtype(self.dtype).kind == "f" else numcodecs.Blosc.BITSHUFFLE
        return numcodecs.Blosc("lz4", 5, shuffle)

    def write(self, first_row: int, values: np.ndarray) -> np.ndarray:
        """Store one row of tiles, and give its row of the index."""
        codec, width = self._codec, self.tile[1]
        tiles = [
            codec.encode(np.ascontiguousarray(values[:, first : first + width], self.dtype))
            for first in range(0, self.shape[1], width)
        ]
        index = np.empty((1, len(tiles)), TILE)
        index["stop"] = np.cumsum(list(map(len, tiles)))
        index["start"] = np.r_[0, index["stop"][0, :-1]]
        index["checksum"] = np.array(list(map(xxhash.xxh3_64_intdigest, tiles)), np.uint64)
        (self.place / str(first_row // self.tile[0])).write(b"".join(tiles))
        return index

    def read(self, index: np.ndarray, rows: Selector, columns: Selector, *, transposed: bool = False) -> np.ndarray:
        """Read ranges or ascending indices into a new array, which has the columns first if `transposed`."""
        (files, height), (across, width) = map(_by_tile, (rows, columns), self.shape, self.tile)
        out = np.empty((width, height) if transposed else (height, width), self.dtype)
        view, codec = out.T if transposed else out, self._codec
        first, last = across[0][0], across[-1][0]
        spans = [(str(file), int(index[file, first]["start"]), int(index[file, last]["stop"])) for file, *_ in files]
        for (file, source_rows, target_rows), span, content in zip(
            files, spans, self.place.read_ranges(spans), strict=True
        ):
            for tile, source_columns, target_columns in across:
                start, stop, checksum = index[file, tile].item()
                packed = memoryview(content)[start - span[1] : stop - span[1]]
                if xxhash.xxh3_64_intdigest(packed) != checksum:
                    raise DamageError(self.place, f"its file {file} was changed or lost")
                values = np.frombuffer(codec.decode(packed), self.dtype)
                values = values.reshape(-1, min(self.tile[1], self.shape[1] - tile * self.tile[1]))
                view[target_rows, target_columns] = values[source_rows][:, source_columns]
        return out


def _by_tile(selector: Selector, length: int, step: int) -> tuple[list[tuple[int, Selector, slice]], int]:
    """List each tile that a selector meets, with the positions in that tile and in the result; and count them."""
    positions = np.arange(length)[selector]
    firsts = np.flatnonzero(np.diff(positions // step, prepend=-1)).tolist()
    found: list[tuple[int, Selector, slice]] = []
    for first, stop in zip(firsts, [*firsts[1:], len(positions)], strict=True):
        tile, low = divmod(int(positions[first]), step)
        within = slice(low, low + stop - first) if isinstance(selector, slice) else positions[first:stop] % step
        found.append((tile, within, slice(first, stop)))
    return found, len(positions)


@dataclass(frozen=True)
class TilesInMemory(Tiles):
    values: np.ndarray

    def write(self, first_row: int, values: np.ndarray) -> np.ndarray:
        self.values[first_row : first_row + len(values)] = values
        return np.empty((1, 0), TILE)

    def read(self, index: np.ndarray, rows: Selector, columns: Selector, *, transposed: bool = False) -> np.ndarray:
        values = self.values[rows][:, columns]
        return np.array(values.T if transposed else values, order="C")
