"""The result of `subtypes`."""

from typing import TYPE_CHECKING

import pandas as pd

from distperm.errors import InputError, examples
from distperm.runs.result import BaseResult
from distperm.runs.tested import Tested

if TYPE_CHECKING:
    from distperm.report.explorer import Report

_UNADJUSTED = {"options": {"strata": None, "covariates": ()}}


class Subtypes(BaseResult):
    """The result of `subtypes`."""

    shown = (
        *(f"{table}.{kind}" for table in ("samples", "classes", "signatures") for kind in ("parquet", "tsv")),
        "tree.nwk",
    )
    choice = "subtype"

    @property
    def samples(self) -> pd.DataFrame:
        """Each case's class, its memberships, whether it is a core member, and its coverage of each signature."""
        return self.tables["samples"]

    @property
    def signatures(self) -> pd.DataFrame:
        """Each class's marker genes or, by the tree, the genes that are outliers in all its core members."""
        return self.tables["signatures"]

    @property
    def classes(self) -> pd.DataFrame:
        """Each class's size, whether it is distinct, and its p-values."""
        return self.tables["classes"] if "classes" in self.tables else pd.DataFrame(self.run["classes"])

    @property
    def newick(self) -> str:
        """The tree of cases, whose inner nodes are labelled `support/p_value/p_gaussian`."""
        if "tree.nwk" not in self.texts:
            raise InputError("This result has no tree, which needs the calls of `outliers` in at most 10,000 cases.")
        return self.texts["tree.nwk"]

    def tested_against(self, subtype: str | None = None, /) -> Tested:
        from distperm.comparison.designs import stored_adjustment  # It loads the kernels.

        names = sorted(self.samples["subtype"].dropna().unique())
        if not names:
            raise InputError("This result found no subtypes, so it has none to compare with the other cases.")
        if subtype is None and len(names) == 1:
            subtype = names[0]
        if subtype not in names:
            raise InputError(f"Name one of this result's subtypes with --subtype: {examples(names, 20)}.")
        if "expression" not in self.arrays:
            raise InputError("This result holds no expression. Run `subtypes` again, with --out and --overwrite.")
        is_member = self.samples.set_index("sample")["subtype"].isin([subtype])
        return Tested(
            f"being in the subtype {subtype}",
            self.tables["tested"],
            self.arrays["expression"],
            is_member.loc[self.arrays["sample"][:].tolist()].to_numpy(),
            stored_adjustment(BaseResult(self.run.get("source", _UNADJUSTED), {}, self.arrays)),
            caveat="The subtypes were found in this same expression, so these p-values describe them, and do not "
            "confirm them.",
        )

    def question(self) -> str:
        is_mixture = self.run["options"].get("model") == "mixture"
        return "Do the patients fall into subtypes?" if is_mixture else "Which patients share their outlier genes?"

    def answer(self) -> list[str]:
        selection, *findings = self.run["findings"]
        return [*findings, selection]

    def _headline(self) -> pd.DataFrame:
        return self.classes

    def _report(self) -> "Report":
        from distperm.analyses.subtypes.report import REPORT

        return REPORT
