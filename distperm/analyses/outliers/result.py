"""The result of `outliers`."""

from typing import TYPE_CHECKING

from distperm.comparison.result import Result
from distperm.runs.tested import Tested

if TYPE_CHECKING:
    from distperm.report.page import Report


class Outliers(Result):
    """The result of `outliers`."""

    def question(self) -> str:
        options = self.run["options"]
        change = {"greater": "activated", "less": "repressed"}.get(options["alternative"], "activated or repressed")
        return f"Which genes are {change} in some of the samples whose {options['group']} is {options['case']}?"

    def tested_against(self, _: str | None = None, /) -> Tested:
        from distperm.comparison.designs import stored_adjustment  # It loads the kernels.

        words = "being a case ({group} is {case})".format(**self.run["options"])
        return Tested(words, self.ranked(), self.array("expression"), self.array("is_case")[:], stored_adjustment(self))

    def _report(self) -> "Report":
        from distperm.analyses.outliers.report import REPORT  # Matplotlib is slow to load.

        return REPORT
