"""The errors that a user can act on. The command line prints them without a traceback."""

import importlib
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from distperm.urls import redact


class DistpermError(Exception):
    """A run could not finish, for a reason outside its inputs (exit status 1)."""

    def __str__(self) -> str:
        return redact(super().__str__())


class InputError(DistpermError):
    """An input or an option is wrong (exit status 2)."""


@contextmanager
def secrets_hidden() -> Iterator[None]:
    """Replace an error that shows a URL's secret, in itself or in its causes, by one that does not."""
    try:
        yield
    except Exception as error:
        shown = "".join(traceback.format_exception(error)) + repr(error)
        if redact(shown) == shown:
            raise
        kind = InputError if isinstance(error, InputError) else DistpermError
        message = str(error) if isinstance(error, DistpermError) else f"{type(error).__name__}: {error}"
        raise kind(redact(message)) from None


def examples(items: Iterable[object], most: int = 5) -> str:
    """Quote the first few items for a message."""
    names = [repr(str(item)) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs {module} ({error}). In the distperm checkout, run: pip install ".[{extra}]"'
        ) from None
