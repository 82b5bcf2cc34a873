"""What an analysis puts on its page.

A *view* shows one thing, such as a gene, a patient or a peak. It has the rows of every table that links to that
thing, after any figures of its own. So tables that share a kind of link are joined for the reader.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from distperm.report.chart import Chart
from distperm.report.gene_plots import GenePlots


class Column(NamedTuple):
    heading: str
    meaning: str = ""
    """In words for a reader who has never run distperm."""
    form: Literal["plain", "p", "log10_p", "percent", "list"] = "plain"
    """`p` is a probability, and `log10_p` one given by its logarithm. A `list` is text with commas between ids."""
    link: str = ""
    """The kind of thing that its values name: `gene`, `patient`, `peak` and so on."""
    words: Mapping[Any, str] | None = None
    """The reader's words for its values."""


@dataclass(frozen=True)
class Table:
    """A table that sorts, filters and exports. It shows those of `columns` that `rows` has, in that order."""

    title: str
    rows: pd.DataFrame
    columns: Mapping[str, Column]
    caption: str = ""
    file: str = ""
    """The file of the result folder that has it all."""
    total: int | None = None
    """The rows that there are, if `rows` has only the best."""

    @property
    def shown(self) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if name in self.rows}

    @property
    def bounds(self) -> np.ndarray:
        """Mark the rows whose `log10_p` is only an upper bound."""
        method = self.rows.get("method", pd.Series("", self.rows.index))
        return np.asarray(method.isin(["bound"]))


class Excerpt(NamedTuple):
    """A few rows and columns of a table of another tab, with a link to the whole."""

    title: str
    table: Table
    rows: pd.DataFrame


class Note(NamedTuple):
    title: str
    text: str


Block = Chart | Table | Excerpt | Note


class View(NamedTuple):
    title: str
    charts: Sequence[Chart] = ()
    text: str = ""


@dataclass(frozen=True)
class Content:
    facts: Mapping[str, str]
    """The few counts under the title, such as {"samples": "77"}."""
    cautions: Sequence[str]
    """How far to trust the finding. The run's own warnings come before these."""
    tabs: Mapping[str, Sequence[Block]]
    """The first follows the finding. A tab of methods is added."""
    views: Mapping[tuple[str, str], View] = field(default_factory=dict)
    """By kind and id."""
    gene_plots: GenePlots | None = None
