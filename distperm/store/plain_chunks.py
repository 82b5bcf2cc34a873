"""Uncompressed chunks of whole rows on a local disk, read and written without the copies that Zarr makes.

A parsed matrix passes this way three times. Whatever is unusual, damage included, is left to Zarr.
"""

import sys
from dataclasses import dataclass
from typing import Any, Self

import google_crc32c
import numpy as np

from distperm.store.paths import StorePath

_CODECS = [{"name": "bytes", "configuration": {"endian": sys.byteorder}}, {"name": "crc32c"}]
_KEYS = {"name": "default", "configuration": {"separator": "/"}}


def _checksum(chunk: np.ndarray) -> bytes:
    return int(google_crc32c.value(chunk.reshape(-1).view(np.uint8))).to_bytes(4, "little")


@dataclass(frozen=True)
class PlainChunks:
    place: StorePath
    shape: tuple[int, int]
    height: int
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, place: StorePath, array: Any) -> Self | None:
        """Give None unless the Zarr array is stored in this way."""
        layout = array.metadata.to_dict()
        is_plain = list(layout.get("codecs", ())) == _CODECS and layout["chunk_key_encoding"] == _KEYS
        if not (place.is_local and is_plain and array.ndim == 2 and array.chunks[1] == array.shape[1]):
            return None
        return cls(place, array.shape, array.chunks[0], array.dtype)

    def _range(self, rows: Any) -> range | None:
        return range(self.shape[0])[rows] if isinstance(rows, slice) and rows.step is None else None

    def read(self, rows: Any) -> np.ndarray | None:
        """Give a range of rows, or None."""
        if not (wanted := self._range(rows)):
            return None
        numbers = range(wanted[0] // self.height, wanted[-1] // self.height + 1)
        chunks = np.empty((len(numbers), self.height, self.shape[1]), self.dtype)
        for number, chunk in zip(numbers, chunks, strict=True):
            try:
                with open((self.place / f"c/{number}/0").url, "rb") as file:
                    if file.readinto(chunk) != chunk.nbytes or file.read() != _checksum(chunk):
                        return None
            except OSError:
                return None
        values = chunks.reshape(-1, self.shape[1])[wanted.start % self.height :][: len(wanted)]
        # A few rows must not keep whole chunks in memory.
        return values if 2 * values.size > chunks.size else values.copy()

    def write(self, rows: Any, values: np.ndarray) -> bool:
        """Write the rows if they are one whole chunk, and tell whether they were."""
        wanted, shape = self._range(rows), (self.height, self.shape[1])
        if not wanted or wanted.start % self.height or len(wanted) != self.height or values.shape != shape:
            return False
        chunk = np.ascontiguousarray(values, self.dtype)
        (self.place / f"c/{wanted.start // self.height}/0").write(chunk.data, _checksum(chunk))
        return True
