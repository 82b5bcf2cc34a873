"""Zarr arrays that workers read and write by themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec
from zarr.core.buffer import default_buffer_prototype
from zarr.core.group import ConsolidatedMetadata
from zarr.storage import FsspecStore, LocalStore

from distperm.errors import DistpermError, InputError
from distperm.store.compression import QUICK, choose_method, with_method
from distperm.store.paths import StorePath
from distperm.store.plain_chunks import PlainChunks

FORMAT = 2
"""The version of ingested stores and result folders."""
_SMALL_CELLS = 6_000_000


def check_format(found: Any, place: StorePath) -> None:
    if not isinstance(found, int) or found > FORMAT:
        raise InputError(f"{place} has format {found}, and this distperm reads up to {FORMAT}. Upgrade distperm.")


def zarr_store(place: StorePath, *, read_only: bool = True) -> Any:
    if place.is_local:
        return LocalStore(place.url, read_only=read_only)
    place.fs  # noqa: B018 (raises the clear error if the file system is not installed)
    return FsspecStore.from_url(place.url, {"use_listings_cache": False}, read_only=read_only)


class DamageError(DistpermError):
    """A stored array, or the group at `place`, no longer holds what was written to it."""

    def __init__(self, place: StorePath, cause: str) -> None:
        super().__init__(place, cause)
        self.place, self.cause = place, cause

    def __str__(self) -> str:
        return (
            f"{self.place} is damaged: {self.cause}. "
            "Copy it again in full, or repeat the command that wrote it with --overwrite."
        )


class _Complete(Store):
    """Zarr reads an absent chunk as fill values. Ours are all written, so absence means loss.

    Unlike a WrapperStore, which passes on each new way of reading that Zarr gains, it can read only through `get`.
    """

    supports_writes = supports_deletes = supports_listing = False

    def __init__(self, place: StorePath) -> None:
        super().__init__(read_only=True)
        self._place, self._source = place, zarr_store(place)

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        content = await self._source.get(key, prototype, byte_range)
        if not content:
            raise DamageError(self._place, f"its file {key} is missing or empty")
        return content

    def _unsupported(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError

    get_partial_values = exists = set = delete = list = list_prefix = list_dir = _unsupported
    __eq__ = object.__eq__


@contextmanager
def _decoding(place: StorePath, part: str) -> Iterator[None]:
    """Turn what codecs and parsers raise into damage. A store's own errors may pass, and prove none."""
    try:
        yield
    except (ValueError, RuntimeError, KeyError, TypeError) as error:
        raise DamageError(place, f"{part} was changed or cut short") from error


@dataclass(frozen=True)
class StoredArray:
    """A handle that pickles to a few bytes. A task writes whole chunks (or shards) only."""

    place: StorePath

    @classmethod
    def create(
        cls,
        place: StorePath,
        shape: tuple[int, ...],
        chunks: tuple[int, ...],
        dtype: Any,
        dimensions: tuple[str, ...] | None = None,
        shards: tuple[int, ...] | None = None,
        *,
        compressed: bool = True,
    ) -> "StoredArray":
        """Create the array, or take up the one that an interrupted run began."""
        kind = np.dtype(dtype).kind
        compressor = BloscCodec(**QUICK) if kind == "f" else ZstdCodec(level=1)
        if not (place / "zarr.json").exists():
            zarr.create_array(
                zarr_store(place, read_only=False),
                shape=shape,
                chunks=tuple(max(size, 1) for size in chunks),
                shards=shards,
                dtype=dtype,
                fill_value={"f": np.nan, "i": -1}.get(kind),
                compressors=[compressor, Crc32cCodec()] if compressed else [Crc32cCodec()],
                dimension_names=dimensions,
            )
        return cls(place)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredArray, (self.place,)

    @cached_property
    def _reader(self) -> Any:
        with _decoding(self.place, "its file zarr.json"):
            return zarr.Array.open(_Complete(self.place))

    @cached_property
    def _plain(self) -> PlainChunks | None:
        return PlainChunks.of(self.place, self._reader)

    @cached_property
    def _writable_store(self) -> Any:
        return zarr.storage.StorePath(zarr_store(self.place, read_only=False))

    def _writer(self, metadata: Any) -> Any:
        config: Any = {"write_empty_chunks": True}
        return zarr.AsyncArray(metadata, self._writable_store, config)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._reader.shape)

    @property
    def chunks(self) -> tuple[int, ...]:
        return tuple(self._reader.chunks)

    @property
    def dtype(self) -> Any:
        return self._reader.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        if self._plain and (values := self._plain.read(key)) is not None:
            return values
        with _decoding(self.place, "a chunk"):
            return np.asarray(self._reader.oindex[key])

    def __setitem__(self, key: Any, values: np.ndarray) -> None:
        if self._plain and self._plain.write(key, values):
            return
        metadata = self._reader.metadata
        if self.dtype.kind == "f" and values.size:
            # Working arrays, which have no named dimensions, are not kept long enough to repay any effort.
            at_leisure = bool(metadata.dimension_names) and self._reader.size <= _SMALL_CELLS
            metadata = with_method(metadata, choose_method(values, at_leisure=at_leisure), self.dtype.itemsize)
        zarr.Array(self._writer(metadata))[key] = values

    def trim(self, shape: tuple[int, ...]) -> None:
        """Cut off a part that holds no chunk."""
        zarr.core.sync.sync(self._writer(self._reader.metadata).resize(shape, delete_outside_chunks=False))


def write_whole(place: StorePath, values: Any, dimensions: tuple[str, ...]) -> None:
    """Store a small array in one chunk. Anything that is not a number is stored as text."""
    values = np.asarray(values)
    if values.dtype.kind not in "fiub":
        values = values.astype(np.dtypes.StringDType())
    StoredArray.create(place, values.shape, values.shape, values.dtype, dimensions)[...] = values


def seal_group(place: StorePath, kind: str, **details: Any) -> None:
    """Write the group's own metadata. It comes last, so a store without it is unfinished."""
    group = zarr.open_group(zarr_store(place, read_only=False), mode="a", zarr_format=3, use_consolidated=False)
    # xarray wants the arrays' metadata here too. Zarr's function for that warns, which threads cannot silence safely.
    arrays = ConsolidatedMetadata({name: array.metadata for name, array in group.arrays()})
    attributes = {**group.attrs, "distperm_format": FORMAT, "distperm_kind": kind, **details}
    sealed = replace(group.metadata, attributes=attributes, consolidated_metadata=arrays)
    (place / "zarr.json").write(sealed.to_buffer_dict(default_buffer_prototype())["zarr.json"].to_bytes())


def sealed_arrays(group: StorePath) -> dict[str, StoredArray]:
    """Open the arrays of a group. Metadata has no checksum, so each array's is compared with the group's copy."""
    with _decoding(group, "its file zarr.json"):
        sealed = zarr.Group.open(_Complete(group)).metadata.consolidated_metadata
    if sealed is None:
        raise DamageError(group, "its file zarr.json lists no arrays")
    arrays = {name: StoredArray(group / name) for name in sealed.metadata}
    for name, array in arrays.items():
        if array._reader.metadata.to_dict() != sealed.metadata[name].to_dict():
            raise DamageError(array.place, "its file zarr.json was changed")
    return arrays


def verify(group: StorePath) -> None:
    """Read every chunk of every array of a sealed group, and raise DamageError unless all are whole."""
    for array in sealed_arrays(group).values():
        for index in np.ndindex(array._reader.cdata_shape):
            array[tuple(slice(at * size, (at + 1) * size) for at, size in zip(index, array.chunks, strict=True))]
