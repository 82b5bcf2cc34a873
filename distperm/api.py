"""The Python functions. Their options are the command line's, with `_` for `-`."""

import inspect
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from distperm.analyses.batch import run_batch, run_one
from distperm.errors import secrets_hidden
from distperm.narration import Narrator
from distperm.options.analyses import ExplainOptions, OutliersOptions, Running, SubtypesOptions
from distperm.options.config import load_config
from distperm.results import Result, Subtypes

Function = TypeVar("Function", bound=Callable[..., Any])


def _takes(model: type[Running]) -> Callable[[Function], Function]:
    """Show the model's options in the function's signature and docstring."""

    def document(function: Any) -> Any:
        signature = inspect.signature(function)
        first = next(iter(signature.parameters.values()))
        fields = {name: field for name, field in reversed(model.model_fields.items()) if name != first.name}
        keywords = [
            inspect.Parameter(name, first.KEYWORD_ONLY, default=first.empty if field.is_required() else field.default)
            for name, field in fields.items()
        ]
        function.__signature__ = signature.replace(parameters=[first, *keywords])
        entries = "".join(f"\n{name}\n    {field.description}" for name, field in fields.items())
        function.__doc__ = f"{inspect.getdoc(function)}\n\nOther Parameters\n----------------{entries}"
        return function

    return document


@secrets_hidden()
def _run(options: Running) -> Any:
    return run_one(options, Narrator(None if options.quiet else sys.stderr))


@_takes(ExplainOptions)
def explain(expression: Any, **options: Any) -> Result:
    """Find the genes whose expression follows an explanatory measurement, such as their copy number.

    Parameters
    ----------
    expression
        Genes x samples: a path or URL, a DataFrame, an AnnData, or a NumPy, Dask, Zarr or xarray
        array; or a list of them, joined by gene id. `by` takes the same kinds.

    Examples
    --------
    >>> import numpy as np, distperm
    >>> values = np.array([[11, 12, 13, 14, 1, 2, 3, 4]])
    >>> result = distperm.explain(values, by=values > 10, statistic="mean-difference", quiet=True)
    >>> float(result.genes.p_value[0]) == 1 / 70
    True
    """
    result: Result = _run(ExplainOptions.check({"expression": expression, **options}))
    return result


@_takes(OutliersOptions)
def outliers(expression: Any, **options: Any) -> Result:
    """Find the genes that are activated in only some of the cases.

    Parameters
    ----------
    expression
        As for `explain`. `samples` is a path or a DataFrame indexed by sample; for an AnnData it
        defaults to `obs`.

    Examples
    --------
    >>> import pandas as pd, distperm
    >>> values = pd.DataFrame([[2.5, 3.5, 4.5, 3, 10, 12, 1, 2, 3, 4, 5]], ["ERG"], list("abcdefghijk"))
    >>> sheet = pd.DataFrame({"status": ["tumour"] * 6 + ["normal"] * 5}, values.columns)
    >>> result = distperm.outliers(values, samples=sheet, group="status", case="tumour", quiet=True)
    >>> result.genes[["gene", "score", "p_value", "n_outliers"]].round(4)
      gene    score  p_value  n_outliers
    0  ERG  12.7435   0.1342           2
    """
    result: Result = _run(OutliersOptions.check({"expression": expression, **options}))
    return result


@_takes(SubtypesOptions)
def subtypes(outliers: Result | str | os.PathLike[str], **options: Any) -> Subtypes:
    """Find the classes of cases that share their outlier genes.

    Parameters
    ----------
    outliers
        The result of `distperm.outliers`, or its folder.
    """
    result: Subtypes = _run(SubtypesOptions.check({"outliers": outliers, **options}))
    return result


def run(config: str | os.PathLike[str], **overrides: Any) -> dict[str, Any]:
    """Run the analyses of a YAML file, and return their results by name.

    If some fail, the others still run, and the error comes at the end.
    """
    with secrets_hidden():
        batch = load_config(os.fspath(config), overrides)
        return run_batch(batch, None if batch.shared.quiet else sys.stderr)
