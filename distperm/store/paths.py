"""A file or folder, on a local disk or behind any fsspec URL."""

import contextlib
import json
import os
import posixpath
import re
import stat
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec

from distperm.errors import DistpermError, InputError, require
from distperm.urls import public_name

_REQUESTS_AT_ONCE = 32
DRAFT = re.compile(r"\..+\.[0-9a-f]{32}\.partial")
"""The name of something that is still being written."""


@dataclass(frozen=True, repr=False)
class StorePath:
    """Holds only its URL, so it travels to workers, which use their own credentials."""

    url: str

    @classmethod
    def of(cls, location: str | os.PathLike[str]) -> "StorePath":
        text = os.fspath(location).removeprefix("file://")
        name = public_name(text)
        if "://" in text and not text.startswith("http") and set(text) & set("*?["):
            raise InputError(f"{name}: a URL cannot hold * ? or [, which fsspec reads as a pattern.")
        return cls(text.rstrip("/") if "://" in text else os.path.abspath(os.path.expanduser(text)))

    def __truediv__(self, name: str) -> "StorePath":
        return StorePath(f"{self.url}/{name}")

    def __str__(self) -> str:
        inside = self.is_local and self.url.startswith(os.getcwd() + os.sep)
        return os.path.relpath(self.url) if inside else public_name(self.url)

    __repr__ = __str__

    @property
    def name(self) -> str:
        return posixpath.basename(public_name(self.url))

    @property
    def parent(self) -> "StorePath":
        """The folder above it. A bucket or a host has none, and gives itself."""
        above = posixpath.dirname(self.url)
        return StorePath(above) if self.is_local or "://" in above else self

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @property
    def is_web(self) -> bool:
        return self.url.startswith(("http://", "https://"))

    def lies_in(self, other: "StorePath") -> bool:
        """Tell whether this is the other place or inside it, under whatever name or link."""
        if self.is_local and other.is_local:
            own = Path(self.url).resolve()
            return os.path.exists(other.url) and any(p.exists() and p.samefile(other.url) for p in (own, *own.parents))
        return self.fs is other.fs and PurePosixPath(posixpath.normpath(self.path)).is_relative_to(other.path)

    def _open(self) -> tuple[Any, str]:
        if self.is_local:
            return fsspec.filesystem("file"), self.url
        if self.url.startswith("s3://"):
            require("s3fs", "s3")
        try:
            # Workers and other runs change what a cached listing would show.
            filesystem, path = fsspec.core.url_to_fs(self.url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"{self} cannot be opened: {error}.") from None
        except Exception as error:  # Some file systems connect at once, and each has its own errors.
            raise self._unreachable(error) from None
        return filesystem, path

    @property
    def fs(self) -> Any:
        return self._open()[0]

    @property
    def path(self) -> str:
        return self._open()[1]

    def _unreachable(self, error: BaseException) -> DistpermError:
        return DistpermError(
            f"{self} cannot be reached ({type(error).__name__}: {error}). Once it can, the same command goes on."
        )

    def info(self) -> dict[str, Any] | None:
        """Give what the file system knows of it, or None if it is absent. A store that fails is an error."""
        filesystem, path = self._open()
        try:
            return dict(filesystem.info(path))
        except (FileNotFoundError, NotADirectoryError) as error:
            # Over HTTP, fsspec calls every failure a missing file.
            if self.is_web and error.__cause__ and getattr(error.__cause__, "status", None) not in (404, 410):
                raise self._unreachable(error.__cause__) from None
            return None
        except OSError as error:
            if self.is_local:
                raise InputError(f"{self} cannot be read: {error.strerror}.") from None
            raise self._unreachable(error) from None

    def exists(self) -> bool:
        return self.info() is not None

    def is_folder(self) -> bool:
        # A web server's every page would count as a folder.
        if self.is_web:
            return self.name.endswith(".zarr")
        return os.path.isdir(self.url) if self.is_local else (self.info() or {}).get("type") == "directory"

    def children(self) -> list[str]:
        try:
            paths = {path.rstrip("/") for path in self.fs.ls(self.path, detail=False)}
        except (FileNotFoundError, NotADirectoryError):
            return []
        # An object store's marker for a folder is listed as if it were inside it.
        return sorted(map(posixpath.basename, paths - {self.path}))

    def files(self) -> dict[str, dict[str, Any]]:
        """Give what the file system knows of each file below this folder, by relative path. Links are followed."""
        if self.is_local:
            return dict(sorted(_walk(self.url, "", ())))
        found = self.fs.find(self.path, detail=True).items()
        return {path[len(self.path) + 1 :]: info for path, info in found if info["type"] == "file" and path[-1] != "/"}

    def read(self) -> bytes:
        filesystem, path = self._open()
        try:
            return bytes(filesystem.cat_file(path))
        except Exception as error:  # Each kind of store has its own errors.
            if self.is_local or isinstance(error, FileNotFoundError):
                raise
            raise self._unreachable(error) from None

    def read_ranges(self, ranges: list[tuple[str, int, int]]) -> Iterator[bytes]:
        """Read (name, start, stop) of files in this folder, many at a time. A file that is absent gives no bytes."""
        filesystem, path = self._open()
        for first in range(0, len(ranges), _REQUESTS_AT_ONCE):
            names, starts, stops = map(list, zip(*ranges[first : first + _REQUESTS_AT_ONCE], strict=True))
            for content in filesystem.cat_ranges([f"{path}/{name}" for name in names], starts, stops):
                if isinstance(content, Exception) and not isinstance(content, FileNotFoundError):
                    raise self._unreachable(content)
                yield b"" if isinstance(content, Exception) else content

    def read_json(self) -> Any:
        """Return None if there is no such file."""
        try:
            return json.loads(self.read())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError as error:
            raise InputError(f"{self} is not valid JSON: {error}") from None

    def draft(self, name: str) -> "StorePath":
        """Make up a hidden place in this folder, to write to before taking a name."""
        return self / f".{name}.{uuid.uuid4().hex}.partial"

    def write(self, *parts: bytes | memoryview, durable: bool = False) -> None:
        """Replace the file in one step, so that a reader sees the old content or the new."""
        if not self.is_local:
            self.fs.pipe_file(self.path, b"".join(parts))
            return
        os.makedirs(self.parent.url, exist_ok=True)
        partial = self.parent.draft(self.name)
        try:
            with open(partial.url, "wb") as file:
                file.writelines(parts)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(partial.url, self.url)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial.url)

    def create(self, content: bytes) -> bool:
        """Write the file only if there is none, and tell whether that happened."""
        try:
            if self.is_local:
                os.makedirs(self.parent.url, exist_ok=True)
                with open(self.url, "xb") as file:
                    file.write(content)
            else:
                self.fs.pipe_file(self.path, content, mode="create")
        except FileExistsError:
            return False
        except OSError as error:
            if self.is_local and isinstance(error, FileNotFoundError):  # Another run tidied the folder away.
                return self.create(content)
            # s3fs reports a refused create as a plain OSError.
            if self.is_local:
                self.remove()
            if self.is_local or not self.exists():
                raise
            return False
        return True

    def write_json(self, value: Any, *, durable: bool = False) -> None:
        self.write(json.dumps(value, indent=1).encode() + b"\n", durable=durable)

    def remove(self) -> None:
        """Delete it with all that it holds."""
        with contextlib.suppress(FileNotFoundError):
            self.fs.rm(self.path, recursive=True)

    def remove_files(self, names: list[str]) -> None:
        """Delete the named files below this folder, and the folders that this empties. Nothing behind a link goes."""
        if not self.is_local:
            if names:
                self.fs.rm([f"{self.path}/{name}" for name in names])
            return
        root = Path(self.url).resolve()
        for path in (root / name for name in names):
            if path.resolve() == path:
                path.unlink(missing_ok=True)
        for folder in sorted({above for name in names for above in Path(name).parents[:-1]}, reverse=True):
            (self / str(folder)).remove_if_empty()

    def move_files(self, names: dict[str, str]) -> None:
        """Give files below this folder other names there."""
        if self.is_local:
            for old, new in names.items():
                os.makedirs((self / new).parent.url, exist_ok=True)
                os.replace((self / old).url, (self / new).url)
        elif names:
            self.fs.copy(*([f"{self.path}/{name}" for name in side] for side in (names, names.values())))
            self.remove_files(list(names))

    def remove_if_empty(self) -> None:
        if self.is_local:
            with contextlib.suppress(OSError):
                os.rmdir(self.url)

    @contextlib.contextmanager
    def removed_if_unused(self) -> Iterator[None]:
        """Leave no empty folder behind, unless it was there before."""
        existed = self.exists()
        try:
            yield
        finally:
            if not existed:
                self.remove_if_empty()


def local_info(path: str) -> dict[str, Any]:
    """Describe the file that a path leads to. Its type is "other" for a pipe or a broken link."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return {"type": "other"}
    kind = "file" if stat.S_ISREG(status.st_mode) else "directory" if stat.S_ISDIR(status.st_mode) else "other"
    return {"type": kind, "size": status.st_size, "changed": [status.st_ino, status.st_mtime_ns, status.st_ctime_ns]}


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    real = os.path.realpath(folder)
    for name in os.listdir(folder) if real not in above and os.path.isdir(folder) else ():
        info = local_info(f"{folder}/{name}")
        if info["type"] == "directory":
            yield from _walk(f"{folder}/{name}", f"{prefix}{name}/", (*above, real))
        else:
            yield prefix + name, info
