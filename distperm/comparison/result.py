"""The result of a comparison: a ranked table of genes, with the matrices behind it."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from distperm.comparison.changes import are_comparable, compare, describe_changes
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.data.genome import Genome
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.report.words import p_text
from distperm.runs.gene_rows import find_rows
from distperm.runs.result import BaseResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOP = 10


class Result(BaseResult):
    """A ranked table of genes, with the matrices behind it."""

    shown: ClassVar[tuple[str, ...]] = ("genes.parquet", "genes.tsv", "regions.tsv", "changes.tsv")
    layer: ClassVar[str] = "statistic"  # The column within whose values the genes are ranked.

    @property
    def genes(self) -> pd.DataFrame:
        """The ranked table: one row per input row and statistic, untested genes last."""
        return self.tables["genes"]

    @property
    def samples(self) -> list[str]:
        """The samples that were used, in the order of the matrices' columns."""
        return list(self.arrays["sample"][:].tolist())

    @property
    def statistics(self) -> list[str]:
        """The names of the statistics that were tested."""
        return list(self.run["statistics"])

    @property
    def layers(self) -> list[str]:
        return list(self.run[f"{self.layer}s"])

    @cached_property
    def genome(self) -> Genome | None:
        """The genes that have a position, in genome order and by `row`."""
        return Genome.of(self.rows_of().sort_values("row").reset_index(drop=True), self.run.get("build"))

    def rows_of(self, name: str | None = None) -> pd.DataFrame:
        return self.genes[self.genes[self.layer] == self.layers[self.statistic_index(name)]]

    def ranked(self, statistic: str | None = None) -> pd.DataFrame:
        """Give the tested genes of one statistic, by default the first."""
        rows = self.rows_of(statistic)
        return rows[rows["status"] == "ok"]

    def statistic_index(self, statistic: str | None) -> int:
        if statistic is not None and statistic not in self.layers:
            raise InputError(f"This result has no {self.layer} {statistic!r}, only {examples(self.layers, 6)}.")
        return self.layers.index(statistic) if statistic else 0

    def matrix(
        self, name: str, rows: int | str | Collection[int | str] | None = None, statistic: str | None = None
    ) -> pd.DataFrame:
        """Read `expression` (preprocessed), `explanatory`, `labels` (1, 0, -1 for missing), `calls`, or a cause.

        `rows` are gene ids, symbols, or numbers from the table's `row` column; by default all genes. A name that
        several rows share gives them all.
        """
        ids = self.genes.drop_duplicates("row").set_index("row")["gene"].sort_index()
        wanted = np.arange(len(ids)) if rows is None else find_rows(self.genes, rows)
        distinct, places = np.unique(wanted, return_inverse=True)
        array, layer = self.array(name), self.statistic_index(statistic)
        if not self._is_matrix(name):
            matrices = examples(key for key in self.arrays if self._is_matrix(key))
            raise InputError(f"{name!r} is no matrix of genes by samples. This result has {matrices}.")
        if not len(wanted):
            values = np.empty((0, len(self.samples)))
        else:
            values = array[layer, distinct] if len(array.shape) == 3 else array[distinct]
        return pd.DataFrame(values[places], pd.Index(ids.iloc[wanted]), self.samples)

    def _is_matrix(self, name: str) -> bool:
        shape = self.run["counts"]["genes"], self.run["counts"]["samples"]
        return name not in (*self.genes, "covariates") and self.arrays[name].shape[-2:] == shape

    def _labelled_arrays(self) -> dict[str, tuple[Any, Any]]:
        if "gene" in self.arrays:
            return super()._labelled_arrays()
        from distperm.comparison.table import table_arrays  # It loads the kernels.

        return {**super()._labelled_arrays(), **table_arrays(self.genes, self.layers, self.layer)}

    def plot_gene(self, gene: str, statistic: str | None = None) -> "Figure":
        """Draw one gene, named by its id or symbol."""
        return self.plot("genes", genes=[gene], statistic=statistic)

    def changes_since(self, earlier: Self) -> tuple[pd.DataFrame, str] | None:
        if "genes" not in earlier.tables or not are_comparable(earlier.genes, self.genes):
            return None
        changes = compare(earlier.genes, self.genes)
        return changes, describe_changes(changes)

    def answer(self) -> list[str]:
        sentences = []
        for statistic in self.layers:
            ranked = self.ranked(statistic)
            hits, nominal = int((ranked["q_value"] < HIT_Q).sum()), int((ranked["p_value"] < 0.05).sum())
            sentences.append(
                f"{self._opening(statistic)}{hits:,} of {counted(len(ranked), 'tested gene')} "
                f"{'has' if hits == 1 else 'have'} q < {HIT_Q}. {nominal:,} {'has' if nominal == 1 else 'have'} "
                f"p < 0.05, where chance alone would give up to about {0.05 * len(ranked):,.0f}."
                + (f" The list starts with {examples(gene_names(ranked.head(3)))}." if len(ranked) else "")
            )
        return sentences

    def _opening(self, name: str) -> str:
        return f"By the statistic {name}, " if len(self.layers) > 1 else ""

    def _headline(self) -> pd.DataFrame:
        top = self.ranked().head(_TOP)
        return self._in_brief(top, ["n_outliers", "n_beyond_controls"] if "n_outliers" in top else ["n_group1"])

    def _in_brief(self, top: pd.DataFrame, further: list[str]) -> pd.DataFrame:
        shown = top[[name for name in ("rank", "gene", "symbol", "score", *further) if name in top]]
        methods = top.get("method", [""] * len(top))
        p, q = (list(map(p_text, logs, methods)) for logs in (top["log10_p"], np.log10(top["q_value"].clip(1e-308))))
        return shown.assign(score=top["score"].map("{:.3g}".format), p=p, q=q)

    def _untested(self) -> list[str]:
        untested = [f"{count:,} {status}" for status, count in self.run["counts"]["status"].items() if status != "ok"]
        return [f"Not tested: {', '.join(untested)}."] if untested else []

    def _details(self) -> list[str]:
        return [*self._untested(), "", self._headline().to_string(index=False, na_rep=""), ""]
