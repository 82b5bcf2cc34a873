"""Opening a stored result as the class of its analysis."""

import os
from typing import Any

from distperm.analyses import ANALYSES
from distperm.errors import InputError, secrets_hidden
from distperm.runs.result import BaseResult


@secrets_hidden()
def open_result(path: str | os.PathLike[str]) -> Any:
    """Open a result folder, or one of the runs in its `runs` folder.

    Returns
    -------
    BaseResult
        Of the analysis's own class. Tables are read now, and matrices when they are asked for.
    """
    found = BaseResult.read(path)
    if found.run["command"] not in ANALYSES:
        raise InputError(f"{path} is a result of `{found.run['command']}`, which this distperm lacks. Upgrade it.")
    return ANALYSES[found.run["command"]].result(**vars(found))
