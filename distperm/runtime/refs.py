"""References to results that a plan has yet to compute."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from types import MethodType
from typing import Any, Generic, TypeVar

T = TypeVar("T", covariant=True)

_results: ContextVar[Mapping["Ref[Any]", Any]] = ContextVar("results")


@dataclass(frozen=True)
class Ref(Generic[T]):
    """Stands for a stage's result. A task that holds one waits for that stage, and reads it with `get`."""

    key: str

    def get(self) -> T:
        result: T = _results.get()[self]
        return result


@contextmanager
def resolved(results: Mapping[Ref[Any], Any]) -> Iterator[None]:
    token = _results.set(results)
    try:
        yield
    finally:
        _results.reset(token)


def refs_in(holder: Any) -> Iterator[Ref[Any]]:
    """Find the references in dataclasses, partials, methods and containers. Those in a closure are not seen."""
    parts: Any = ()
    if isinstance(holder, Ref):
        yield holder
    elif isinstance(holder, partial):
        parts = holder.func, *holder.args, *holder.keywords.values()
    elif isinstance(holder, MethodType):
        parts = (holder.__self__,)
    elif is_dataclass(holder) and not isinstance(holder, type):
        parts = [getattr(holder, field.name) for field in fields(holder)]
    elif isinstance(holder, tuple | list):
        parts = holder
    for part in parts:
        yield from refs_in(part)
