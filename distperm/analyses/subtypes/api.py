"""The Python function. Its options are the command line's, with `_` for `-`."""

import os
from typing import Any

from distperm.analyses.outliers.result import Outliers
from distperm.analyses.subtypes import ANALYSIS
from distperm.analyses.subtypes.result import Subtypes
from distperm.runs.lifecycle import call


def subtypes(outliers: Outliers | str | os.PathLike[str], **options: Any) -> Subtypes:
    """Find the classes of cases that share their outlier genes.

    Parameters
    ----------
    outliers
        The result of `distperm.outliers`, or its folder.
    """
    result: Subtypes = call(ANALYSIS, {"outliers": outliers, **options})
    return result
