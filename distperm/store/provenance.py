"""What makes two runs the same: their inputs' contents, their options and the algorithm's version."""

import hashlib
import importlib.metadata
import json
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd
import xxhash

from distperm.errors import DistpermError, InputError
from distperm.store.place import Place, local_info
from distperm.urls import public_name

ALGORITHM = 2
"""Raise it whenever the same inputs and options would give other numbers."""
_LIBRARIES = ("numpy", "numba", "pandas", "pyarrow", "zarr", "dask")
_STAMP_FIELDS = ("size", "mtime", "Last-Modified", "changed", "ETag", "etag", "generation")
"""The first three can stay the same through a quick edit."""
_BLOCK_BYTES = 1 << 22

Mapper = Callable[[str, Callable[[Any], Any], Sequence[Any]], list[Any]]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: importlib.metadata.version(name) for name in _LIBRARIES}}


@dataclass(frozen=True)
class Listing:
    """The files of an input, with what the file system says of their last change."""

    place: Place
    files: dict[str, list[Any]]
    """By path below `place`, which is empty for a single file. A folder on a web server lists none."""

    @classmethod
    def of(cls, place: Place) -> "Listing":
        if place.is_folder():
            found = {} if place.is_web else {f"/{name}": info for name, info in place.files().items()}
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
        places = [Place(self.place.url + name) for name in self.files]
        if not {"/zarr.json", "/.zarray", "/.zgroup"} & self.files.keys():
            return digest(list(zip(self.files, _hash_files(places), strict=True)))
        batches = [places[start : start + 64] for start in range(0, len(places), 64)]
        hashes = [each for batch in on_workers("Checking the inputs", _hash_files, batches) for each in batch]
        return digest(list(zip(self.files, hashes, strict=True)))


def hash_file(place: Place) -> str:
    state = xxhash.xxh3_128()
    # With no block size, a web server need not support ranges.
    with place.fs.open(place.path, "rb", **({"block_size": 0} if place.is_web else {})) as file:
        while block := file.read(_BLOCK_BYTES):
            state.update(block)
    return state.hexdigest()


def _hash_files(places: list[Place]) -> list[str]:
    hashes = []
    for place in places:
        try:
            hashes.append(hash_file(place))
        except (FileNotFoundError, PermissionError) as error:
            kind = InputError if place.is_local else DistpermError
            raise kind(f"{place} cannot be read here ({type(error).__name__}). Workers must see it too.") from None
    return hashes


def hash_frame(frame: pd.DataFrame) -> str:
    cells = pd.util.hash_pandas_object(frame.astype(str).set_axis(range(frame.shape[1]), axis=1)).to_numpy()
    return digest([list(frame.columns), frame.index.names, xxhash.xxh3_128_hexdigest(cells.tobytes())])
