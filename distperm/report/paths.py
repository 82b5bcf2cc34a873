"""A report is made to be sent, so it names files without saying where they lie."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

_ANY_FOLDER = r"(?:\w+:/)?/(?:[^\s/'\"]+/)+"
"""For a path that is no input, as in the error of a user's function."""


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def folder_remover(run: dict[str, Any]) -> Callable[[str], str]:
    """Give a function that cuts the paths and URLs in a sentence about this run down to file names."""
    patterns = []
    for source in _strings(run["options"]):
        # A note names an input from the run's working folder, which can be any folder above it.
        *starts, name = [0, *(slash.end() for slash in re.finditer(r"[/\\]", source))]
        patterns += [f"{re.escape(source[start:name])}(?={re.escape(source[name:])})" for start in starts]
    return partial(re.compile(rf"(?<![\w/.])(?:{'|'.join([*patterns, _ANY_FOLDER])})").sub, "")
