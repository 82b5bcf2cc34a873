"""A run's strata and covariates as arrays of its result, so that a later analysis can adjust in the same way."""

import numpy as np

from distperm.data.samples import Adjustment
from distperm.errors import InputError
from distperm.runs.outcome import SmallArray
from distperm.runs.result import BaseResult


def design_arrays(adjustment: Adjustment) -> dict[str, SmallArray]:
    arrays = {} if adjustment.strata is None else {"stratum": SmallArray(adjustment.strata, ("sample",))}
    if adjustment.names:
        arrays["covariate"] = SmallArray(adjustment.names, ("covariate",))
        arrays["covariates"] = SmallArray(adjustment.covariates, ("covariate", "sample"))
        arrays["is_categorical"] = SmallArray(adjustment.is_categorical, ("covariate",))
    return arrays


def stored_adjustment(result: BaseResult) -> Adjustment:
    """Read back what a run adjusted for. Its `design()` is the one that the run used."""
    options, arrays = result.run["options"], result.arrays
    if (options["strata"] and "stratum" not in arrays) or (options["covariates"] and "covariates" not in arrays):
        raise InputError("This result is too old to hold its strata and covariates. Run it again, with --overwrite.")
    strata = arrays["stratum"][...] if options["strata"] else None
    if not options["covariates"]:
        return Adjustment(strata, [], np.empty((0, arrays["sample"].shape[0])), np.empty(0, bool))
    return Adjustment(
        strata, arrays["covariate"][...].tolist(), arrays["covariates"][...], arrays["is_categorical"][...]
    )
