"""What the analyses return, and `open_result`."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples, secrets_hidden
from distperm.store.arrays import StoredArray
from distperm.store.folder import ResultFolder, read_record
from distperm.store.place import Place
from distperm.store.tables import read_parquet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False, eq=False)
class Finished:
    """What every result has."""

    run: dict[str, Any]
    """The contents of run.json: options, inputs, counts, notes and timings."""
    tables: dict[str, pd.DataFrame]
    arrays: dict[str, Any]
    path: str | None = None
    """The result folder, if one was written."""
    texts: dict[str, str] = field(default_factory=dict)

    def array(self, name: str) -> Any:
        if name not in self.arrays:
            raise InputError(
                f"This result has no array {name!r}. It has {examples(self.arrays, 10)}. "
                "Matrices over 1 GB are only kept when `out` is given."
            )
        return self.arrays[name]

    def __repr__(self) -> str:
        from distperm.report.words import summary

        return summary(self)

    def _repr_html_(self) -> str:
        from distperm.report.page import notebook_view

        return notebook_view(self)

    def report(self) -> str:
        """Draw the report, and return its HTML."""
        from distperm.report.page import draw

        return draw(self)

    def plot(self, figure: str, **choices: Any) -> "Figure":
        """Draw one of the report's figures.

        Parameters
        ----------
        figure
            `p-values`, `samples`, `genome`, `genes`, `agreement` or `tree`, as the analysis offers.
        **choices
            `statistic`; and for `genes`, `genes`: a list of ids or symbols, by default the top ones.
        """
        from distperm.report.page import plot

        return plot(self, figure, **choices)


class Result(Finished):
    """The result of `explain` or `outliers`."""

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
        return list(self.run["statistics"])

    def ranked(self, statistic: str | None = None) -> pd.DataFrame:
        """Give the tested genes of one statistic, by default the first."""
        name = self.statistics[self.statistic_index(statistic)]
        return self.genes[(self.genes["statistic"] == name) & (self.genes["status"] == "ok")]

    def statistic_index(self, statistic: str | None) -> int:
        if statistic is not None and statistic not in self.statistics:
            raise InputError(f"This result has no statistic {statistic!r}, only {examples(self.statistics, 6)}.")
        return self.statistics.index(statistic) if statistic else 0

    def matrix(self, name: str, rows: Any = None, statistic: str | None = None) -> pd.DataFrame:
        """Read `expression` (preprocessed), `explanatory`, `labels` (1, 0, -1 for missing) or `calls`.

        `rows` are values of the table's `row` column; by default all genes.
        """
        ids = self.genes.drop_duplicates("row").set_index("row")["gene"].sort_index()
        wanted = np.arange(len(ids)) if rows is None else np.ravel(rows)
        if len(wanted) and (wanted.dtype.kind not in "iu" or not 0 <= wanted.min() <= wanted.max() < len(ids)):
            raise InputError(f"`rows` takes numbers from the table's `row` column, not {examples(wanted)}.")
        distinct, places = np.unique(wanted, return_inverse=True)
        array = self.array(name)
        if not len(wanted):
            values = np.empty((0, len(self.samples)))
        else:
            values = array[self.statistic_index(statistic), distinct] if name == "calls" else array[distinct]
        return pd.DataFrame(values[places], pd.Index(ids.iloc[wanted]), self.samples)

    def plot_gene(self, gene: str, statistic: str | None = None) -> "Figure":
        """Draw one gene, named by its id or symbol."""
        return self.plot("genes", genes=[gene], statistic=statistic)


class Subtypes(Finished):
    """The result of `subtypes`."""

    @property
    def samples(self) -> pd.DataFrame:
        """Each case's class, whether it is a core member, and its coverage of each signature."""
        return self.tables["samples"]

    @property
    def signatures(self) -> pd.DataFrame:
        """The genes that are outliers in all core members of each class."""
        return self.tables["signatures"]

    @property
    def classes(self) -> pd.DataFrame:
        """Each class's size, support and p-values."""
        return pd.DataFrame(self.run["classes"])

    @property
    def newick(self) -> str:
        return self.texts["tree.nwk"]


def result_type(command: str) -> type[Finished]:
    return Subtypes if command == "subtypes" else Result


@secrets_hidden()
def open_result(path: str | os.PathLike[str]) -> Any:
    """Open a result folder, or one of the runs in its `runs` folder.

    Returns
    -------
    Result or Subtypes
        Tables are read now, and matrices when they are asked for.
    """
    place, failed = Place.of(path), None
    while True:
        record = read_record(place)
        if record is None:
            hint = (
                "Its run is unfinished, or its run.json is lost: repeat the command to go on."
                if ResultFolder(place).plans()
                else "Name the folder that holds run.json."
            )
            raise InputError(f"{place} holds no result. {hint}")
        run = place if place.name == record["run_id"] else ResultFolder(place).run(record["run_id"])
        try:
            tables = {name: read_parquet((run / f"{name}.parquet").read()) for name in record["tables"]}
            texts = {name: (run / name).read().decode() for name in record["texts"]}
        except (FileNotFoundError, ValueError) as error:
            # A new run may have been committed, and this one removed, since run.json was read.
            if failed == record["run_id"]:
                remedy = "Copy it again in full, or repeat its command with --overwrite."
                raise InputError(f"{run} is incomplete or damaged ({error}). {remedy}") from None
            failed = record["run_id"]
            continue
        arrays = {name: StoredArray(run / "result.zarr" / name) for name in record["arrays"]}
        return result_type(record["command"])(record, tables, arrays, place.url, texts)
