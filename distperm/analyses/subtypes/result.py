"""The result of `subtypes`."""

from typing import TYPE_CHECKING

import pandas as pd

from distperm.runs.result import BaseResult

if TYPE_CHECKING:
    from distperm.report.page import Report


class Subtypes(BaseResult):
    """The result of `subtypes`."""

    shown = ("samples.parquet", "samples.tsv", "signatures.parquet", "signatures.tsv", "tree.nwk")

    @property
    def samples(self) -> pd.DataFrame:
        """Each case's class, whether it is a core member, and its coverage of each signature."""
        return self.tables["samples"]

    @property
    def signatures(self) -> pd.DataFrame:
        """The genes that are outliers in all core members of each class."""
        return self.tables["signatures"]

    @property
    def classes(self) -> pd.DataFrame:
        """Each class's size, support and p-values."""
        return pd.DataFrame(self.run["classes"])

    @property
    def newick(self) -> str:
        """The tree of cases, whose inner nodes are labelled `support/p_value/p_gaussian`."""
        return self.texts["tree.nwk"]

    def question(self) -> str:
        return "Which cases share their outlier genes?"

    def answer(self) -> list[str]:
        return list(self.run["findings"])

    def _headline(self) -> pd.DataFrame:
        return self.classes

    def _report(self) -> "Report":
        from distperm.analyses.subtypes.report import REPORT  # Matplotlib is slow to load.

        return REPORT
