"""Opening an input: by URL, and decompressed."""

import io
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import fsspec
import pyarrow as pa

from distperm.errors import DistpermError, InputError, examples
from distperm.store.paths import StorePath

_COMPRESSIONS = {"gz": "gzip", "bgz": "gzip", "bz2": "bz2", "xz": "xz", "zip": "zip", "zst": "zstd"}
_BUFFER_BYTES = 1 << 16
WORKBOOKS = ("xlsx", "xlsm", "xls", "ods")
_READ_OUT_OF_ORDER = ("zip", "parquet", "pq", "h5ad")
_SILENT_SECONDS = 300


def extension(place: StorePath) -> str:
    """Give the extension that tells the format: `gtf` for `genes.GTF.gz`."""
    *rest, last = place.name.lower().split(".")
    return rest[-1] if last in _COMPRESSIONS and rest else last


def compression_of(place: StorePath) -> str | None:
    return _COMPRESSIONS.get(place.name.lower().rpartition(".")[2])


def check_exists(place: StorePath) -> None:
    if not place.exists():
        raise InputError(f"{place} does not exist. Check the path.")


def _decompressed(raw: BinaryIO, compression: str | None, place: StorePath) -> Any:
    if compression == "zstd":
        return io.BufferedReader(pa.CompressedInputStream(raw, "zstd"))
    if compression != "zip":
        return fsspec.compression.compr[compression](raw, mode="rb")
    archive = zipfile.ZipFile(raw)
    members = [name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"]
    if len(members) != 1:
        raise InputError(f"{place} holds {examples(members)}. Unpack it, and name one file.")
    return archive.open(members[0])


@contextmanager
def _from_web(place: StorePath) -> Iterator[Any]:
    """Fetch in one request, since not every server sends ranges. A format that is read out of order goes to disk."""
    import aiohttp

    timeout = aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
    try:
        # Any size spares the request that asks for it, which would hide why it failed.
        with place.fs.open(place.path, "rb", block_size=0, size=1, timeout=timeout) as response:
            if set(place.name.lower().split(".")[-2:]).isdisjoint(_READ_OUT_OF_ORDER):
                yield response
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(response, copy)
                copy.seek(0)
                yield copy
    except (aiohttp.ClientError, TimeoutError) as error:
        status = getattr(error, "status", None)
        cause = f"the server answers {status}" if status else f"the connection failed ({type(error).__name__})"
        raise DistpermError(f"{place} cannot be read: {cause}. Check the address, or try again.") from None


@contextmanager
def open_binary(place: StorePath) -> Iterator[BinaryIO]:
    """Open a file, and turn signs of damage, met while it is read, into a clear error."""
    compression = compression_of(place)
    if place.is_folder():
        raise InputError(f"{place} is a folder, and a file is needed here.")
    try:
        opened = _from_web(place) if place.is_web else place.fs.open(place.path, "rb")
        with opened as file, io.BufferedReader(file, _BUFFER_BYTES) as raw:
            yield _decompressed(raw, compression, place)
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{place} is truncated or damaged ({error}). Fetch it again.") from None
    except UnicodeDecodeError as error:
        near = bytes(error.object[max(error.start - 20, 0) : error.end + 20])
        raise InputError(f"{place} is not UTF-8 text, near {near!r}. Save it as UTF-8.") from None
    except (FileNotFoundError, PermissionError) as error:
        if error.filename not in (None, place.path):
            raise
        raise InputError(f"{place} cannot be read: {error.strerror or 'it does not exist'}.") from None
    except OSError as error:
        if error.errno is not None or compression is None:
            raise
        raise InputError(f"{place} is not valid {compression} data ({error}).") from None


def read_whole(stream: BinaryIO, place: StorePath, most_bytes: int) -> bytes:
    content = stream.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise InputError(f"{place} is past the limit of {most_bytes >> 20} MB for its format. Save it as TSV.")
    return content
