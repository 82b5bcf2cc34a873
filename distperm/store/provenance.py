"""What makes two runs the same: their inputs' contents, their options and the algorithm's version."""

import hashlib
import importlib.metadata
import json
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import pandas as pd
import xxhash

from distperm.errors import DistpermError, InputError
from distperm.store.paths import StorePath, local_info
from distperm.urls import public_name

ALGORITHM = 2
"""Raise it whenever the same inputs and options would give other numbers."""
_LIBRARIES = ("numpy", "numba", "pandas", "pyarrow", "zarr", "dask")
_STAMP_FIELDS = ("size", "mtime", "Last-Modified", "changed", "ETag", "etag", "generation")
"""The first three can stay the same through a quick edit."""
_HIDDEN = re.compile(r"/\.(?!z)[^/]*$")
"""Files that no reader opens, such as .DS_Store. Zarr 2's own start with .z."""
_BLOCK_BYTES = 1 << 22
CHECKSUM_BYTES = 4

Mapper = Callable[[str, Callable[[Any], Any], Sequence[Any]], list[Any]]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: importlib.metadata.version(name) for name in _LIBRARIES}}


@dataclass(frozen=True)
class Listing:
    """The files of an input, with what the file system says of their last change."""

    place: StorePath
    files: dict[str, list[Any]]
    """By path below `place`, which is empty for a single file. A folder on a web server lists none."""

    @classmethod
    def of(cls, place: StorePath) -> "Listing":
        if place.is_folder():
            found = {} if place.is_web else {f"/{name}": info for name, info in place.files().items()}
            found = {name: info for name, info in found.items() if not _HIDDEN.search(name)}
        elif info := place.info():
            found = {"": local_info(place.url) if place.is_local else info}
        else:
            raise InputError(f"{place} does not exist. Check the path.")
        if odd := [name for name, info in found.items() if info["type"] == "other"]:
            raise InputError(f"{place}{odd[0]} is a pipe or a broken link. Inputs are read twice, so give a file.")
        return cls(place, {name: [found[name].get(key) for key in _STAMP_FIELDS] for name in sorted(found)})

    @property
    def stamp(self) -> str | None:
        """Changes whenever the contents do. It is None where the server's clock could be too coarse for that."""
        is_exact = not self.place.is_web and all(any(stamp[3:]) for stamp in self.files.values())
        return digest([public_name(self.place.url), self.files]) if is_exact else None

    def content(self, on_workers: Mapper) -> str | None:
        """Hash the bytes, if the files are known. A Zarr store is read by the workers, like the matrix in it."""
        if not self.files:
            return None
        if not {"/zarr.json", "/.zarray", "/.zgroup"} & self.files.keys():
            return digest(_hash_files(self.place, (), list(self.files)))
        arrays = [name.removesuffix("zarr.json") for name in self.files if name.endswith("/zarr.json")]
        task = partial(_hash_files, self.place, tuple(f"{array}c/" for array in arrays if self._has_checksums(array)))
        names = list(self.files)
        batches = [names[start : start + 64] for start in range(0, len(names), 64)]
        return digest([each for batch in on_workers("Checking the inputs", task, batches) for each in batch])

    def _has_checksums(self, array: str) -> bool:
        """Tell whether each chunk ends in a checksum, which then stands for it: Zarr refuses a chunk that differs."""
        try:
            return bool(StorePath(f"{self.place.url}{array}zarr.json").read_json()["codecs"][-1]["name"] == "crc32c")
        except (InputError, LookupError, TypeError):  # A group, or damage that its reader will explain.
            return False


def hash_file(place: StorePath) -> str:
    state = xxhash.xxh3_128()
    # With no block size, a web server need not support ranges.
    with place.fs.open(place.path, "rb", **({"block_size": 0} if place.is_web else {})) as file:
        while block := file.read(_BLOCK_BYTES):
            state.update(block)
    return state.hexdigest()


def _hash_files(root: StorePath, checksummed: tuple[str, ...], names: list[str]) -> list[tuple[str, str]]:
    hashes = []
    for name in names:
        place = StorePath(root.url + name)
        try:
            own = place.fs.cat_file(place.path, start=-CHECKSUM_BYTES).hex() if name.startswith(checksummed) else None
            hashes.append((name, own or hash_file(place)))
        except (FileNotFoundError, PermissionError) as error:
            kind = InputError if place.is_local else DistpermError
            raise kind(f"{place} cannot be read here ({type(error).__name__}). Workers must see it too.") from None
    return hashes


def hash_frame(frame: pd.DataFrame) -> str:
    cells = pd.util.hash_pandas_object(frame.astype(str).set_axis(range(frame.shape[1]), axis=1)).to_numpy()
    return digest([list(frame.columns), frame.index.names, xxhash.xxh3_128_hexdigest(cells.tobytes())])
