"""Every built-in statistic, declared once. Options read this, so it loads no numerical library."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Statistic:
    name: str
    words: str
    """How a methods paragraph names it. Options can stand in braces."""
    null_function: str | None
    """In `stats/nulls.py`: gives the null distribution for a batch of genes. None if no labels are permuted."""
    calls_function: str | None = None
    """In the same file: marks the outliers in group 1, (genes, positions)."""
    baseline: float = 0.0
    """Added to the score that is tested, to give the one that is reported."""
    has_max_t: bool = False
    """Whether the score is Student's t, which max-T can compare between genes."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The options that the null function takes, with their values."""

    def null(self, genes: Any) -> Any:
        return resolve_name(f"distperm.stats.nulls:{self.null_function}")(genes, **self.settings)

    def calls(self, null: Any) -> Any:
        return resolve_name(f"distperm.stats.nulls:{self.calls_function}")(null.genes, null)


RARE = Statistic("rare", "their most extreme values, against a robust model of the cohort", None)
"""The statistic of `outliers` with no controls."""
STATISTICS = {
    statistic.name: statistic
    for statistic in (
        Statistic("snr", "the signal-to-noise ratio (Hautaniemi et al. 2002)", "snr"),
        Statistic("mean-difference", "the difference of means", "mean_difference"),
        Statistic("welch", "Welch's t", "welch"),
        Statistic("rank-sum", "the Mann-Whitney statistic", "rank_sum", baseline=0.5),
        Statistic("t", "Student's t", "student", "calls_of_ort", has_max_t=True),
        Statistic(
            "copa",
            "COPA at the {copa_quantile:g} quantile (Tomlins et al. 2005)",
            "copa",
            "own_calls",
            settings={"copa_quantile": 0.9},
        ),
        Statistic("os", "the outlier sum (Tibshirani and Hastie 2007)", "outlier_sum", "terms_in_sum"),
        Statistic("ort", "the outlier robust t (Wu 2007)", "ort", "own_calls"),
        Statistic("most", "MOST (Lian 2008)", "most", "own_calls"),
        Statistic("lsoss", "LSOSS (Wang and Rekaya 2010)", "lsoss", "own_calls"),
        RARE,
    )
}
WITH_CALLS = tuple(name for name, statistic in STATISTICS.items() if statistic.calls_function)
WITHOUT_CALLS = tuple(name for name, own in STATISTICS.items() if own.null_function and name not in WITH_CALLS)


def lookup(statistic: str | Callable[..., Any], options: Mapping[str, Any] | None = None) -> Statistic:
    """Find a built-in statistic and give it its settings from among the options, or wrap a user's function."""
    if callable(statistic):
        name = getattr(statistic, "__name__", "custom")
        return Statistic(name, f"the function {name}", "of_function", settings={"function": statistic})
    found = STATISTICS[statistic]
    return replace(found, settings={name: (options or {}).get(name, value) for name, value in found.settings.items()})
