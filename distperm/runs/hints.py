"""What a caller may pass to the Python functions, and their signatures as `help` shows them."""

import inspect
import os
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar, get_overloads

import pandas as pd

from distperm.options.base import Options
from distperm.options.groups import MAIN, option_groups
from distperm.runs.result import BaseResult

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Array(Protocol):
    """A DataFrame, an AnnData, or a NumPy, Dask, Zarr or xarray array."""

    @property
    def shape(self) -> Any: ...


Location: TypeAlias = str | os.PathLike[str]
"""A path or a URL."""
Matrix: TypeAlias = Location | Array
"""Genes by samples: a file, a DataFrame, an AnnData, or a NumPy, Dask, Zarr or xarray array."""
Matrices: TypeAlias = Matrix | Sequence[Matrix]
"""One matrix, or a list of them, which are joined."""
Table: TypeAlias = Location | pd.DataFrame
"""A file or a DataFrame. A sample sheet is indexed by sample, and for an AnnData it defaults to `obs`."""
Tables: TypeAlias = Table | Sequence[Table]
"""One table, or a list of them."""
GeneSets: TypeAlias = Tables | Mapping[str, Collection[str]]
"""GMT files, a mapping from names to genes, or a DataFrame of `set` and `gene`."""
Earlier: TypeAlias = Location | BaseResult
"""A result, or its folder."""
Names: TypeAlias = str | Collection[str]
"""A list of names, or one string with commas between them."""


def describe_parameters(model: type[Options], names: Iterable[str]) -> str:
    """Give the entries of a NumPy docstring's section."""
    indent = " " * 4
    texts = {name: model.model_fields[name].description or "" for name in names}
    return "\n".join(
        f"{name}\n{textwrap.fill(text, 116, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)}"
        for name, text in texts.items()
    )


def documented(model: type[Options]) -> Callable[[_Function], _Function]:
    """Give a function the signature of its first overload, and add the shared options to its docstring.

    The function itself takes `**options`, so that an option that was not passed stays unset.
    """

    def decorate(function: Any) -> Any:
        signature = inspect.signature(get_overloads(function)[0])
        parameters = dict(signature.parameters)
        parameters["dry_run"] = parameters["dry_run"].replace(annotation=bool)
        function.__signature__ = signature.replace(parameters=list(parameters.values()))
        main = option_groups(model)[MAIN]
        shared = describe_parameters(model, (name for name in parameters if name not in main))
        section = f"\nOther Parameters\n----------------\n{shared}\n\nReturns\n"
        function.__doc__ = (inspect.getdoc(function) or "").replace("\nReturns\n", section, 1)
        return function

    return decorate
