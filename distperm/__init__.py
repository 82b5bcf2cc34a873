"""Permutation tests for cancer genomics: `explain`, `outliers` and `subtypes`."""

import importlib
from typing import TYPE_CHECKING, Any

from distperm.errors import DistpermError, InputError
from distperm.version import VERSION

if TYPE_CHECKING:
    from distperm.analyses.explain.api import explain
    from distperm.analyses.opening import open_result
    from distperm.analyses.outliers.api import outliers
    from distperm.analyses.subtypes.api import subtypes
    from distperm.analyses.subtypes.result import Subtypes
    from distperm.comparison.result import Result
    from distperm.tools.batch import run

__version__ = VERSION
__all__ = ["DistpermError", "InputError", "Result", "Subtypes", "explain", "open_result", "outliers", "run", "subtypes"]
_HOMES = {
    "Result": "comparison.result",
    "Subtypes": "analyses.subtypes.result",
    "open_result": "analyses.opening",
    "run": "tools.batch",
}


def __getattr__(name: str) -> Any:
    # Importing on first use keeps the numerical libraries out of `distperm --help`.
    if name not in __all__:
        raise AttributeError(f"module 'distperm' has no attribute {name!r}")
    return getattr(importlib.import_module(f"distperm.{_HOMES.get(name, f'analyses.{name}.api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
