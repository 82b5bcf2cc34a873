"""Where parsed inputs are kept, so that a later run or another analysis of a config need not parse them again."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from distperm.store.arrays import FORMAT
from distperm.store.paths import StorePath
from distperm.store.provenance import digest
from distperm.version import VERSION


class ParsedInputs:
    """A folder of ingested stores, each named by its source's contents and by how it was read."""

    def __init__(self, scratch: StorePath) -> None:
        self._folder = scratch / "inputs"
        self.locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        """Hold a store's while it may be written."""
        self._damaged: set[str] = set()

    @staticmethod
    def key(contents: Iterable[str | None], *details: Any) -> str:
        """An unknown content gives a key of its own."""
        return digest([VERSION, FORMAT, [content or uuid.uuid4().hex for content in contents], *details])

    def give_up(self, key: str) -> None:
        """Have a damaged store made again under another key, since other analyses may be reading or mending it."""
        self._damaged.add(key)

    def sound_key(self, key: str) -> str:
        return self.sound_key(f"{key}-again") if key in self._damaged else key

    @staticmethod
    def first_key(key: str) -> str:
        return key.partition("-")[0]

    def store(self, key: str) -> StorePath:
        return self._folder / f"{key}.zarr"

    def keep_only(self, keys: Iterable[str]) -> None:
        for name in set(self._folder.children()) - {self.store(key).name for key in keys}:
            (self._folder / name).remove()
        self._folder.remove_if_empty()
        self._folder.parent.remove_if_empty()
