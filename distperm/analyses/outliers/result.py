"""The result of `outliers`."""

from typing import TYPE_CHECKING

import pandas as pd

from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.runs.tested import Tested

if TYPE_CHECKING:
    from distperm.report.explorer import Report

_NAMED = 3


class Outliers(Result):
    """The result of `outliers`."""

    shown = (*Result.shown, "calls.parquet", "calls.tsv")

    @property
    def has_controls(self) -> bool:
        """Whether the cases were tested against controls."""
        return self.run["options"]["group"] is not None

    @property
    def calls(self) -> pd.DataFrame:
        """Which case carries which hit: a row for each call of a gene with q < 0.05."""
        if "calls" not in self.tables:
            raise InputError('This result is too old to hold the table of calls. Use matrix("calls"), or run it again.')
        return self.tables["calls"]

    def question(self) -> str:
        options = self.run["options"]
        if not self.has_controls:
            side = {"greater": "high", "less": "low"}.get(options["alternative"], "high or low")
            return f"Which genes are unusually {side} in a few of the patients, and in whom?"
        change = {"greater": "activated", "less": "repressed"}.get(options["alternative"], "activated or repressed")
        return f"Which genes are {change} in some of the samples whose {options['group']} is {options['case']}?"

    def answer(self) -> list[str]:
        if self.has_controls:
            return super().answer() + [
                f"At these group sizes {name} cannot reach p < 0.05: even an ideal gene gets about {p:.2g}. "
                "Choose another statistic, or add samples."
                for name, p in self.run.get("out_of_reach", {}).items()
            ]
        ranked, calls = self.ranked(), self.calls
        hits, high = ranked[ranked["q_value"] < HIT_Q], int((calls["direction"] == "greater").sum())
        if hits.empty:
            return [f"None of {counted(len(ranked), 'tested gene')} is an outlier in any patient."]
        carried = calls["sample"].value_counts()
        return [
            f"Outliers were called in {len(hits):,} of {counted(len(ranked), 'tested gene')}: {high:,} high and "
            f"{counted(len(calls) - high, 'low value')}. The list starts with {examples(gene_names(hits.head(3)))}.",
            f"The calls lie in {len(carried):,} of the {len(self.samples):,} patients, and {carried.index[0]!r} has "
            f"the most, {carried.iloc[0]:,}. They rest on a fitted model, and no false discovery rate is guaranteed.",
        ]

    def _headline(self) -> pd.DataFrame:
        brief = super()._headline()
        if self.has_controls:
            return brief
        top = self.genes.loc[brief.index, "row"]
        carriers = [self.calls["sample"][self.calls["row"] == row].tolist() for row in top]
        return brief.assign(cases=[", ".join(own[:_NAMED]) + ", ..." * (len(own) > _NAMED) for own in carriers])

    def tested_against(self, _: str | None = None, /) -> Tested:
        if not self.has_controls:
            raise InputError(
                "This run of `outliers` had no controls, so its genes were tested against no labels that could be "
                "permuted. Use a run with --group, or run `subtypes` on this one and use a class."
            )
        from distperm.comparison.designs import stored_adjustment  # It loads the kernels.

        words = "being among the samples whose {group} is {case}".format(**self.run["options"])
        return Tested(words, self.ranked(), self.array("expression"), self.array("is_case")[:], stored_adjustment(self))

    def _report(self) -> "Report":
        from distperm.analyses.outliers import report

        return report.WITH_CONTROLS if self.has_controls else report.WITHOUT_CONTROLS
