"""The result of `combine`."""

from typing import TYPE_CHECKING

import pandas as pd

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.combine.views import hits_of, words_for
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.runs.tested import Tested

if TYPE_CHECKING:
    from distperm.report.explorer import Report

_TOP = 10


class Combined(Result):
    """The result of `combine`."""

    shown = (
        "genes.parquet",
        "genes.tsv",
        "by_cohort.parquet",
        "by_cohort.tsv",
        "cohorts.parquet",
        "cohorts.tsv",
        "changes.tsv",
    )

    @property
    def layer(self) -> str:  # type: ignore[override]
        """The column within whose values the genes are ranked."""
        return "cause" if "cause" in self.genes else "statistic"

    @property
    def cohorts(self) -> pd.DataFrame:
        """What each cohort asked, tested and found on its own."""
        return self.tables["cohorts"]

    @property
    def by_cohort(self) -> pd.DataFrame:
        """Each gene's evidence in each cohort that tested it."""
        return self.tables["by_cohort"]

    @property
    def samples(self) -> list[str]:
        """Not kept. They are in the cohorts' own results."""
        raise InputError("A combined result keeps no samples. They are in the cohorts' own results.")

    def tested_against(self, _: str | None = None, /) -> Tested:
        raise InputError("A combined result holds no expression. Use the result of one of its cohorts.")

    def hits(self, name: str | None = None) -> pd.DataFrame:
        """Give the genes with a combined q < 0.05, for one statistic or cause, by default the first."""
        return hits_of(self, name)

    def question(self) -> str:
        across, questions = f"across {len(self.run['cohorts'])} cohorts", self.cohorts["question"].unique()
        if len(questions) == 1:
            return f"{questions[0].removesuffix('?')}, {across}?"
        if self.layer == "cause":
            causes = " or ".join(words_for(self, name) for name in self.layers if name != JOINT)
            return f"Which genes' expression follows {causes}, {across}?"
        side = {"greater": "higher", "less": "lower"}.get(self.run["alternatives"][self.layers[0]], "different")
        group = f"the samples with {self.run['group']}" if self.run["group"] else "some of the cases"
        return f"Which genes have {side} expression in {group}, {across}?"

    def answer(self) -> list[str]:
        sentences = []
        for name in self.layers:
            hits, opening = self.hits(name), "By" if self.layer == "statistic" else "For"
            sentence = (
                f"{opening} {words_for(self, name)}, {len(hits):,} of {counted(len(self.ranked(name)), 'tested gene')} "
                f"{'has' if len(hits) == 1 else 'have'} a combined q < {HIT_Q}."
            )
            if len(hits):
                none, one, several = (int((hits["n_significant"].clip(upper=2) == count).sum()) for count in range(3))
                sentence += (
                    f" Cohorts on their own found {several:,} of them twice or more, {one:,} once, and {none:,} not "
                    f"at all. The list starts with {examples(gene_names(hits.head(3)))}."
                )
            sentences.append(sentence)
        return sentences

    def _headline(self) -> pd.DataFrame:
        top = self.ranked().head(_TOP)
        brief = self._in_brief(top, ["n_cohorts", "n_significant"])
        if "r" not in top:
            return brief
        return brief.assign(r=top["r"].round(2), p_heterogeneity=top["p_heterogeneity"].map("{:.2g}".format, "ignore"))

    def _report(self) -> "Report":
        from distperm.analyses.combine.report import REPORT

        return REPORT
