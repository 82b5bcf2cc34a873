"""Permutation tests for cancer genomics. Each analysis is a function, and `open_result` reads a stored result."""

import importlib
from typing import TYPE_CHECKING, Any

from distperm.version import VERSION

# `make docs` writes these three lists of the public names.
if TYPE_CHECKING:
    from distperm.analyses.assign.api import assign
    from distperm.analyses.assign.result import Assigned
    from distperm.analyses.cis.api import cis
    from distperm.analyses.cis.result import Cis
    from distperm.analyses.combine.api import combine
    from distperm.analyses.combine.result import Combined
    from distperm.analyses.enrich.api import enrich
    from distperm.analyses.enrich.result import Enriched
    from distperm.analyses.explain.api import explain
    from distperm.analyses.explain.result import Explained
    from distperm.analyses.opening import open_result
    from distperm.analyses.outliers.api import outliers
    from distperm.analyses.outliers.result import Outliers
    from distperm.analyses.subtypes.api import subtypes
    from distperm.analyses.subtypes.result import Subtypes
    from distperm.analyses.trans.api import trans
    from distperm.analyses.trans.result import Trans
    from distperm.comparison.result import Result
    from distperm.errors import DistpermError, InputError
    from distperm.runs.result import BaseResult
    from distperm.runtime.preview import Preview
    from distperm.tools.api import run
    from distperm.tools.study.api import study

__all__ = [
    "Assigned",
    "BaseResult",
    "Cis",
    "Combined",
    "DistpermError",
    "Enriched",
    "Explained",
    "InputError",
    "Outliers",
    "Preview",
    "Result",
    "Subtypes",
    "Trans",
    "assign",
    "cis",
    "combine",
    "enrich",
    "explain",
    "open_result",
    "outliers",
    "run",
    "study",
    "subtypes",
    "trans",
]
_HOMES = {
    "assign": "distperm.analyses.assign.api",
    "Assigned": "distperm.analyses.assign.result",
    "cis": "distperm.analyses.cis.api",
    "Cis": "distperm.analyses.cis.result",
    "combine": "distperm.analyses.combine.api",
    "Combined": "distperm.analyses.combine.result",
    "enrich": "distperm.analyses.enrich.api",
    "Enriched": "distperm.analyses.enrich.result",
    "explain": "distperm.analyses.explain.api",
    "Explained": "distperm.analyses.explain.result",
    "open_result": "distperm.analyses.opening",
    "outliers": "distperm.analyses.outliers.api",
    "Outliers": "distperm.analyses.outliers.result",
    "subtypes": "distperm.analyses.subtypes.api",
    "Subtypes": "distperm.analyses.subtypes.result",
    "trans": "distperm.analyses.trans.api",
    "Trans": "distperm.analyses.trans.result",
    "Result": "distperm.comparison.result",
    "DistpermError": "distperm.errors",
    "InputError": "distperm.errors",
    "BaseResult": "distperm.runs.result",
    "Preview": "distperm.runtime.preview",
    "run": "distperm.tools.api",
    "study": "distperm.tools.study.api",
}
__version__ = VERSION


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> Any:
        # Importing on first use keeps the numerical libraries out of `distperm --help`.
        if name not in _HOMES:
            raise AttributeError(f"module 'distperm' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)
