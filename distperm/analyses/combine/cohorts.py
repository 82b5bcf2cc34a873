"""Opening and naming the results to combine."""

import re
from typing import Any, NamedTuple

from distperm.analyses.combine.options import CombineOptions
from distperm.analyses.opening import open_result
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.runs.result import BaseResult
from distperm.urls import public_name

_WHAT_COMBINES = "`combine` takes results of `explain`, of `cis`, or of `outliers` with controls."
_WHY_NOT = {
    "combine": "List the results that went into it.",
    "enrich": "Its tests are of gene sets, and no two cohorts rank the same genes.",
    "trans": "Its loci differ between cohorts, and it keeps only the pairs that were significant.",
}


class Cohort(NamedTuple):
    name: str
    result: Result

    @property
    def command(self) -> str:
        return str(self.result.run["command"])

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.result.run["options"])

    def alternative(self, layer: str) -> str:
        """Give the side that was tested. The joint test of `cis` asks whether R² is greater than by chance."""
        sides = self.result.run.get("alternatives")
        return str(sides.get(layer, "greater") if sides else self.options["alternative"])


def open_cohorts(options: CombineOptions) -> list[Cohort]:
    results = [open_result(source) if isinstance(source, str) else source for source in options.results]
    if not all(isinstance(result, BaseResult) for result in results):
        raise InputError(f"{_WHAT_COMBINES} Give the results themselves, or their folders.")
    names = options.names or _names([result.path for result in results])
    cohorts = list(map(Cohort, names, results))
    for cohort in cohorts:
        if cohort.command not in ("explain", "cis", "outliers"):
            why = _WHY_NOT.get(cohort.command, "It has no p-value for each gene.")
            raise InputError(f"{cohort.name!r} is a result of `{cohort.command}`. {why} {_WHAT_COMBINES}")
        if cohort.command == "outliers" and cohort.options["group"] is None:
            raise InputError(
                f"{cohort.name!r} is a run of `outliers` with no controls. Its p-values come from a fitted model, "
                "and only rank the extremes, so their sum would mean nothing. Run it on the cohorts' joined "
                "matrices, or give each cohort controls with --group."
            )
        if cohort.result.is_first_algorithm and cohort.options["covariates"]:
            raise InputError(
                f"{cohort.name!r} was adjusted for covariates by distperm 0.1.0, whose p-values could be too small. "
                "Run it again, with --overwrite."
            )
    return cohorts


def _names(paths: list[str | None]) -> list[str]:
    """Name each by the last part of its path in which they all differ: `acc` and `ucec` for acc/cis and ucec/cis."""
    parts = [re.split(r"[/\\]", public_name(path).rstrip("/"))[::-1] if path else [] for path in paths]
    for names in zip(*parts, strict=False):
        if len(set(names)) == len(paths):
            return list(names)
    return [f"{own[0] if own else 'cohort'} {number}" for number, own in enumerate(parts, 1)]
