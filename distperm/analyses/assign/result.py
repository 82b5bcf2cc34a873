"""The result of `assign`."""

from typing import TYPE_CHECKING

import pandas as pd

from distperm.analyses.assign.reasons import REASONS
from distperm.errors import examples
from distperm.narration import counted
from distperm.runs.result import BaseResult

if TYPE_CHECKING:
    from distperm.report.explorer import Report


class Assigned(BaseResult):
    """The result of `assign`."""

    shown = ("samples.parquet", "samples.tsv")

    @property
    def samples(self) -> pd.DataFrame:
        """Each sample's class and memberships, or why it has none."""
        return self.tables["samples"]

    def question(self) -> str:
        return "Which subtype does each new sample belong to?"

    def answer(self) -> list[str]:
        samples, counts = self.samples, self.run["counts"]
        sizes = samples["subtype"].value_counts()
        parts = [
            f"{sizes[name]:,} to {name}" + ("" if found["distinct"] else " (part of a continuum)")
            for found in self.run["classes"]
            if (name := found["subtype"]) in sizes
        ]
        sentences = [
            f"Assigned {sizes.sum():,} of {counted(len(samples), 'sample')}, by {counts['found']:,} of the model's "
            f"{counted(counts['genes'], 'gene')}{': ' if parts else ''}{', '.join(parts)}."
        ]
        for status, reason in REASONS.items():
            if len(ids := samples.loc[samples["status"] == status, "sample"]):
                sentences.append(f"No class for {counted(len(ids), 'sample')} {reason}: {examples(ids)}.")
        return sentences

    def _headline(self) -> pd.DataFrame:
        return self.samples.head(10)

    def _report(self) -> "Report":
        from distperm.analyses.assign.report import REPORT

        return REPORT
