"""The result of `explain`."""

from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from distperm.comparison.result import Result

if TYPE_CHECKING:
    from distperm.report.page import Report


class Explained(Result):
    """The result of `explain`."""

    def question(self) -> str:
        options = self.run["options"]
        side = {"greater": "higher", "less": "lower"}.get(options["alternative"], "different")
        is_one_file = isinstance(options["by"], str) and not options["by"].startswith("<")
        source = options["by_column"] or (
            PureWindowsPath(options["by"]).name if is_one_file else "the explanatory matrix"
        )
        return f"Which genes have {side} expression in group 1 of {source}: the {self.run['labels']['description']}?"

    def _report(self) -> "Report":
        from distperm.analyses.explain.report import REPORT  # Matplotlib is slow to load.

        return REPORT
