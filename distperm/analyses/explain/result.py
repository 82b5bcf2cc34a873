"""The result of `explain`."""

from typing import TYPE_CHECKING

from distperm.analyses.explain.terms import Terms, pointer_to_cis
from distperm.comparison.result import Result
from distperm.narration import counted
from distperm.runs.tested import Tested

if TYPE_CHECKING:
    from distperm.report.explorer import Report


class Explained(Result):
    """The result of `explain`."""

    def question(self) -> str:
        side = {"greater": "higher", "less": "lower"}.get(self.run["options"]["alternative"], "different")
        return f"Which genes have {side} expression in {Terms.of(self.run).members}?"

    def answer(self) -> list[str]:
        terms, regions = Terms.of(self.run), len(self.tables.get("regions", ()))
        sentences = super().answer()
        if not self.run["options"]["label"].startswith(("given", "equals")):
            sentences.append(f"Here “{terms.group1}” means {self.run['labels']['description']}.")
        return sentences + [f"Neighbouring hits form {counted(regions, 'region')}."] * bool(regions)

    def tested_against(self, _: str | None = None, /) -> Tested:
        from distperm.comparison.designs import stored_adjustment  # It loads the kernels.

        labels = self.array("labels")[0] if self.run["options"]["by_column"] else self.array("labels")
        words = f"being among {Terms.of(self.run).members}"
        return Tested(words, self.ranked(), self.array("expression"), labels, stored_adjustment(self))

    def _details(self) -> list[str]:
        return [*super()._details(), *pointer_to_cis(self.genes, self.run["options"])]

    def _report(self) -> "Report":
        from distperm.analyses.explain.report import REPORT

        return REPORT
