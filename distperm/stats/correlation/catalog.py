"""The correlation statistics, declared once. Options read this, so it loads no numerical library."""

from dataclasses import dataclass
from typing import Literal

Transform = Literal["normal-scores", "midranks", "values"]


@dataclass(frozen=True)
class CorrelationStatistic:
    """Pearson's r, after each side is transformed over the gene's usable samples."""

    name: str
    words: str
    """How a methods paragraph names it."""
    expression: Transform
    cause: Transform


CORRELATIONS = {
    statistic.name: statistic
    for statistic in (
        CorrelationStatistic(
            "normal-scores", "Pearson's correlation with the normal scores of expression", "normal-scores", "values"
        ),
        CorrelationStatistic("pearson", "Pearson's correlation", "values", "values"),
        CorrelationStatistic("spearman", "Spearman's rank correlation", "midranks", "midranks"),
    )
}
DEFAULT_CORRELATION = "normal-scores"
