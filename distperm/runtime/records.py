"""What a task returns: a NamedTuple of arrays, whose annotations say how several tasks' records combine."""

import io
import zipfile
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Annotated, Any, get_type_hints

import numpy as np

from distperm.store.paths import StorePath

Joined = Annotated[np.ndarray, np.concatenate]
"""In the order of the blocks."""
Summed = Annotated[np.ndarray, partial(reduce, np.add)]
"""The order of the additions depends on the plan, so this is for counts and for sums whose last bit is unused."""
Least = Annotated[np.ndarray, partial(reduce, np.minimum)]
Greatest = Annotated[np.ndarray, partial(reduce, np.maximum)]


@cache
def _combiners(kind: type) -> list[Callable[[Any], np.ndarray]]:
    return [hint.__metadata__[0] for hint in get_type_hints(kind, include_extras=True).values()]


def combine(_: None, *records: Any) -> Any:
    kind: type = type(records[0])
    return kind(*(how(values) for how, values in zip(_combiners(kind), zip(*records, strict=True), strict=True)))


def save(record: Any, place: StorePath) -> None:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **record._asdict())
    place.write(content.getvalue())


def load(kind: type, place: StorePath) -> Any:
    """Read a record, or give None if it is absent or damaged."""
    try:
        return kind(**np.load(io.BytesIO(place.read())))
    except (FileNotFoundError, EOFError, ValueError, TypeError, zipfile.BadZipFile):
        return None
