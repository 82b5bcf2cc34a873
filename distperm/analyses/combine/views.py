"""What the summary and the report both take from a combined result."""

import pandas as pd

from distperm.analyses.cis.catalog import CAUSES, JOINT
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result


def hits_of(result: Result, name: str | None) -> pd.DataFrame:
    ranked = result.ranked(name)
    return ranked[ranked["q_value"] < HIT_Q]


def words_for(result: Result, name: str) -> str:
    """Name a statistic or a cause as a sentence does."""
    return name if result.layer == "statistic" else "all causes together" if name == JOINT else CAUSES[name].words
