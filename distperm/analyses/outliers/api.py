"""The Python function. Its options are the command line's, with `_` for `-`."""

from typing import Any

from distperm.analyses.outliers import ANALYSIS
from distperm.analyses.outliers.result import Outliers
from distperm.runs.lifecycle import call


def outliers(expression: Any, **options: Any) -> Outliers:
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
    result: Outliers = call(ANALYSIS, {"expression": expression, **options})
    return result
