"""The result of `enrich`."""

import difflib
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from distperm.comparison.regions import HIT_Q
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.runs.result import BaseResult

if TYPE_CHECKING:
    from distperm.report.explorer import Report

_TOP, _SHOWN_GENES, _LONGEST_NAME = 8, 4, 56


class Enriched(BaseResult):
    """The result of `enrich`."""

    shown = ("sets.parquet", "sets.tsv", "ranking.parquet", "ranking.tsv")

    @property
    def sets(self) -> pd.DataFrame:
        """The tested sets, the surest first."""
        return self.tables["sets"]

    @property
    def ranking(self) -> pd.DataFrame:
        """Each gene's r with what was tested, from the highest to the lowest."""
        return self.tables["ranking"]

    def genes_of(self, name: str) -> pd.DataFrame:
        """Give the rows of `ranking` that belong to a set."""
        names, edges = self.sets["set"].tolist(), np.r_[0, self.sets["size"].cumsum()]
        if name not in names:
            close = difflib.get_close_matches(name, names, cutoff=0)
            raise InputError(f"This result has no set {name!r}. The closest are {examples(close)}.")
        index = names.index(name)
        return self.ranking.iloc[self.array("members")[edges[index] : edges[index + 1]]]

    def _by_direction(self) -> dict[str, pd.DataFrame]:
        return {"up": self.sets[self.sets["score"] > 0], "down": self.sets[self.sets["score"] <= 0]}

    def top(self, each: int = _TOP) -> pd.DataFrame:
        """Give the first sets that go up, then the first that go down."""
        return pd.concat([sets.head(each) for sets in self._by_direction().values()])

    def question(self) -> str:
        return f"Which gene sets go up or down with {self.run['against']}?"

    def answer(self) -> list[str]:
        hits = {way: sets["set"][sets["q_value"] < HIT_Q] for way, sets in self._by_direction().items()}
        count, total = sum(map(len, hits.values())), counted(len(self.sets), "tested set")
        found = [f"{len(names):,} {way}, led by {examples(names[:2])}" for way, names in hits.items() if len(names)]
        sentence = f"{count:,} of {total} {'has' if count == 1 else 'have'} q < {HIT_Q}"
        return [sentence + f": {'; '.join(found)}" * bool(found) + ".", *filter(None, [self.run["caveat"]])]

    def _headline(self) -> pd.DataFrame:
        top = self.top()
        return top[["set", "size"]].assign(
            score=top["score"].map("{:.1f}".format),
            p=top["p_value"].map("{:.2g}".format),
            q=top["q_value"].map("{:.2g}".format),
            leading_genes=[" ".join(genes.split(",")[:_SHOWN_GENES]) for genes in top["leading_genes"]],
        )

    def _details(self) -> list[str]:
        shown = self._headline()
        names = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..." for name in shown.pop("set")]
        leading, width = shown.pop("leading_genes"), max(*map(len, names), len("Down"))
        titles, *numbers = shown.to_string(index=False).splitlines()
        rows = pd.Series(map(f"{{:{width}}} {{}}  {{}}".format, names, numbers, leading), shown.index)
        lines = [""]
        for way, sets in self._by_direction().items():
            if len(sets):
                lines += [f"{way.capitalize():{width}} {titles}  leading genes", *rows[sets.index[:_TOP]], ""]
        return lines

    def _report(self) -> "Report":
        from distperm.analyses.enrich.report import REPORT

        return REPORT
