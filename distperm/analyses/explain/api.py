"""The Python function. Its options are the command line's, with `_` for `-`."""

from typing import Any

from distperm.analyses.explain import ANALYSIS
from distperm.analyses.explain.result import Explained
from distperm.runs.lifecycle import call


def explain(expression: Any, **options: Any) -> Explained:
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
    result: Explained = call(ANALYSIS, {"expression": expression, **options})
    return result
