"""The result of `trans`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from distperm.analyses.trans.views import hotspot_names, hotspots_in_brief
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.runs.gene_rows import find_rows
from distperm.runs.tested import Tested

if TYPE_CHECKING:
    from distperm.report.explorer import Report

_TOP_GENES = 10


@dataclass(frozen=True)
class _OwnCopyNumber:
    """A matrix with each gene's own locus, or zeros for a gene that has none."""

    loci: Any
    own_locus: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.own_locus), self.loci.shape[1]

    def __getitem__(self, rows: Any) -> np.ndarray:
        own = self.own_locus[rows]
        distinct, places = np.unique(own.clip(0), return_inverse=True)
        return np.asarray(self.loci[distinct][places] * (own >= 0)[:, None])


class Trans(Result):
    """The result of `trans`."""

    shown = (
        *(
            f"{name}.{kind}"
            for name in ("genes", "pairs", "loci", "hotspots", "targets")
            for kind in ("parquet", "tsv")
        ),
        "changes.tsv",
    )
    choice = "locus"

    @property
    def pairs(self) -> pd.DataFrame:
        """Each gene's best locus on each other chromosome where its nominal p is below 0.001, strongest first."""
        return self.tables["pairs"]

    @property
    def loci(self) -> pd.DataFrame:
        """Every locus in genome order, with the count of genes that follow it."""
        return self.tables["loci"]

    @property
    def hotspots(self) -> pd.DataFrame:
        """The loci that move more genes than chance allows, each given those before it."""
        return self.tables["hotspots"]

    @property
    def targets(self) -> pd.DataFrame:
        """The genes that follow each hotspot, strongest first."""
        return self.tables["targets"]

    def locus_row(self, locus: int | str) -> int:
        """Find a locus in `loci`, from its row there or from the id or symbol of any gene that lies in it."""
        if not isinstance(locus, str):
            if not 0 <= locus < len(self.loci):
                raise InputError(f"This result has no locus {locus}. Its loci are rows 0 to {len(self.loci) - 1}.")
            return int(locus)
        is_named = (self.loci["locus"] == locus) | self.loci["genes"].map(lambda names: locus in names.split(","))
        if is_named.any():
            return int(is_named.argmax())
        row = int(self.arrays["own_locus"][:][find_rows(self.genes, locus)[0]])
        if row < 0:
            raise InputError(f"{locus!r} lies at no locus of this result. Name one, as {examples(self.loci['locus'])}.")
        return row

    def tested_against(self, locus: int | str | None = None, /) -> Tested:
        """Give a locus's values, what the run adjusted for, and the genes that it tested against that locus.

        By default the locus is the first hotspot's peak.
        """
        from distperm.comparison.designs import stored_adjustment  # It loads the kernels.

        if locus is None and self.hotspots.empty:
            raise InputError("This result has no hotspot. Name a locus by one of its genes, with --locus.")
        row = self.locus_row(int(self.hotspots["locus_row"][0]) if locus is None else locus)
        given, adjusted, values = stored_adjustment(self), self.run["options"]["adjust"], self.array("copy_number")
        if "instability" in adjusted:
            given = given._replace(
                names=[*given.names, "instability"],
                covariates=np.vstack([given.covariates, self.arrays["instability"][:]]),
                is_categorical=np.r_[given.is_categorical, False],
            )
        ranked, (chromosome, names) = self.ranked(), self.loci.loc[row, ["chromosome", "genes"]]
        name = locus if isinstance(locus, str) else names.split(",")[0]
        return Tested(
            words=f"the copy number at {name}, on chromosome {chromosome}",
            genes=ranked[ranked["chromosome"] != chromosome],
            expression=self.array("expression"),
            against=values[np.array([row])][0],
            adjustment=given,
            own_covariate=_OwnCopyNumber(values, self.arrays["own_locus"][:]) if "cis" in adjusted else None,
        )

    def matrix(
        self, name: str, rows: int | str | Collection[int | str] | None = None, statistic: str | None = None
    ) -> pd.DataFrame:
        """Read the preprocessed `expression` of some genes, or the `copy_number` of some loci; by default of all."""
        if name != "copy_number":
            return super().matrix(name, rows, statistic)
        named = [rows] if isinstance(rows, int | str | np.integer) else range(len(self.loci)) if rows is None else rows
        wanted = np.array([self.locus_row(locus) for locus in named], int)
        distinct, places = np.unique(wanted, return_inverse=True)
        values = self.array(name)[distinct] if len(wanted) else np.empty((0, len(self.samples)))
        return pd.DataFrame(values[places], pd.Index(self.loci["locus"].iloc[wanted]), self.samples)

    def question(self) -> str:
        return "Which loci's copy number moves genes on other chromosomes?"

    def answer(self) -> list[str]:
        ranked, count = self.ranked(), len(self.hotspots)
        hits, pairs = (int((table["q_value"] < HIT_Q).sum()) for table in (ranked, self.pairs))
        found = f"{counted(count, 'hotspot')} {'moves' if count == 1 else 'move'}" if count else "No locus moves"
        return [
            f"{found} more genes than chance allows (p < {HIT_Q}, over {len(self.loci):,} loci)"
            + (f": {examples(hotspot_names(self.hotspots))}." if count else "."),
            f"{hits:,} of {counted(len(ranked), 'tested gene')} {'follows' if hits == 1 else 'follow'} a locus on "
            f"another chromosome at q < {HIT_Q}. {counted(pairs, 'pair')} of a gene and a chromosome "
            f"{'has' if pairs == 1 else 'have'} q < {HIT_Q}.",
        ]

    def _headline(self) -> pd.DataFrame:
        top = self.ranked().head(_TOP_GENES)
        top = top.assign(at=[f"chr{self.loci['chromosome'][row]}" for row in top["locus_row"]])
        return self._in_brief(top, ["locus", "at"])

    def _details(self) -> list[str]:
        if self.hotspots.empty:
            return super()._details()
        title = "Hotspots, each given those above it (up: targets that rise with its copy number):"
        return [*super()._details(), title, hotspots_in_brief(self.hotspots).to_string(index=False), ""]

    def _report(self) -> "Report":
        from distperm.analyses.trans.report import REPORT

        return REPORT
