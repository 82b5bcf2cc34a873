"""The result of `cis`."""

from typing import TYPE_CHECKING

import pandas as pd

from distperm.analyses.cis.catalog import CAUSES, JOINT
from distperm.analyses.cis.peak_views import peaks_in_brief, peaks_of, significant_peaks
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.runs.tested import Tested

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from distperm.report.explorer import Report

_TOP_ROWS, _TOP_PEAKS, _SHOWN_CANDIDATES = 10, 15, 5


class Cis(Result):
    """The result of `cis`."""

    shown = (
        "genes.parquet",
        "genes.tsv",
        "peaks.parquet",
        "peaks.tsv",
        "carriers.parquet",
        "carriers.tsv",
        "changes.tsv",
    )
    layer = choice = "cause"

    @property
    def causes(self) -> list[str]:
        """The causes that were tested, then `joint` if there are several."""
        return self.layers

    @property
    def peaks(self) -> pd.DataFrame:
        """The focal peaks of gain and loss, with their likely drivers."""
        return peaks_of(self)

    def ranked(self, cause: str | None = None) -> pd.DataFrame:
        """Give the tested genes of one cause, by default the first."""
        return super().ranked(cause)

    def plot_gene(self, gene: str, cause: str | None = None) -> "Figure":
        """Draw one gene, named by its id or symbol, against each cause or the one given."""
        return self.plot("genes", genes=[gene], cause=cause)

    def tested_against(self, cause: str | None = None, /) -> Tested:
        from distperm.comparison.designs import stored_adjustment  # It loads the kernels.

        name = self.causes[self.statistic_index(cause)]
        if name == JOINT:
            raise InputError(f"Name one cause with --cause: {examples(self.run['alternatives'])}.")
        return Tested(
            f"each gene's own {CAUSES[name].words.replace('the ', 'row of the ')}",
            self.ranked(name),
            self.array("expression"),
            self.array(name),
            stored_adjustment(self),
            caveat="The strength of a gene's r with its own DNA rises with its mean expression, so sets of highly "
            "expressed genes can stand out for that alone.",
        )

    def question(self) -> str:
        *others, last = (CAUSES[name].words for name in self.causes if name != JOINT)
        listed = f"{', '.join(others)} or {last}" if others else last
        return f"Which genes' expression follows their own {listed.replace('the ', 'row of the ')}?"

    def _opening(self, name: str) -> str:
        return "For all causes together, " if name == JOINT else f"For {CAUSES[name].words}, "

    def answer(self) -> list[str]:
        if "peaks" not in self.tables:
            return super().answer()
        found = significant_peaks(self)
        gains, leaders = int((found["kind"] == "gain").sum()), [name for name in found["candidate"] if name]
        sentence = f"{counted(gains, 'focal peak')} of gain and {len(found) - gains:,} of loss have p < {HIT_Q}."
        if found.empty:
            sentence = f"No focal peak of gain or loss has p < {HIT_Q}."
        if not leaders:
            return [*super().answer(), sentence]
        # The list of all genes is led by the passengers of broad changes.
        return [f"{sentence} First among their candidates: {examples(leaders)}.", *super().answer()]

    def _headline(self) -> pd.DataFrame:
        single = self.run["alternatives"]  # The top of the joint list repeats theirs.
        top = pd.concat([self.ranked(name).head(-(-_TOP_ROWS // len(single))) for name in single])
        brief = self._in_brief(top, ["n_samples"])
        return brief if len(self.causes) == 1 else pd.concat([top["cause"], brief], axis=1)

    def _untested(self) -> list[str]:
        lines = []
        for name in self.run["alternatives"]:
            counts = self.rows_of(name)["status"].value_counts().drop("ok", errors="ignore")
            if len(counts):
                reasons = ", ".join(f"{count:,} {status}" for status, count in counts.items())
                lines.append(f"Not tested for {CAUSES[name].words}: {reasons}.")
        return lines

    def _details(self) -> list[str]:
        if "peaks" not in self.tables or self.peaks.empty:
            return super()._details()
        shown = peaks_in_brief(self).head(_TOP_PEAKS)
        names = [" ".join(listed.split()[:_SHOWN_CANDIDATES]) or "-" for listed in shown.pop("candidates")]
        rows = map("{}  {}".format, shown.to_string(index=False).splitlines(), ["candidates", *names])
        title = "Focal peaks" + f" (the first {_TOP_PEAKS} of {len(self.peaks):,})" * (len(self.peaks) > _TOP_PEAKS)
        return [*super()._details(), f"{title}, with the genes in them that follow their copy number:", *rows, ""]

    def _report(self) -> "Report":
        from distperm.analyses.cis.report import REPORT

        return REPORT
