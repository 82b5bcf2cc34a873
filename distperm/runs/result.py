"""What every analysis returns: tables, arrays and the record of the run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from distperm.errors import InputError, examples
from distperm.runs.tested import Tested
from distperm.store.arrays import StoredArray
from distperm.store.folder import ResultFolder, read_record
from distperm.store.paths import StorePath
from distperm.store.tables import read_parquet

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from distperm.report.chart import Chart
    from distperm.report.content import Content
    from distperm.report.explorer import Report


@dataclass(repr=False, eq=False)
class BaseResult:
    """What every result has."""

    run: dict[str, Any]
    """The contents of run.json: options, inputs, counts, notes and timings."""
    tables: dict[str, pd.DataFrame]
    """Every table, by name."""
    arrays: dict[str, Any]
    path: str | None = None
    """The result folder, if one was written."""
    texts: dict[str, str] = field(default_factory=dict)
    dimensions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # A stored array knows its own.

    shown: ClassVar[tuple[str, ...]] = ()
    """The files that are copied to the top of the folder, besides the report."""
    choice: ClassVar[str | None] = None
    """What the argument of `tested_against` names, if the result holds several tests: a `cause`, say."""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a result folder, or one of the runs in its `runs` folder."""
        place, failed = StorePath.of(path), None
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
            return cls(record, tables, arrays, place.url, texts)

    @property
    def is_first_algorithm(self) -> bool:
        """Whether release 0.1.0 made it. A stored result is described by the methods that made it."""
        return bool(self.run["versions"]["algorithm"] == 1)

    def array(self, name: str) -> Any:
        if name not in self.arrays:
            raise InputError(
                f"This result has no array {name!r}. It has {examples(self.arrays, len(self.arrays))}. "
                "Matrices over 1 GB are only kept when `out` is given."
            )
        return self.arrays[name]

    def to_xarray(self) -> "xr.Dataset":
        """Give the result's arrays with their ids as coordinates, and genes in the input's order.

        Stored matrices are Dask arrays, which are read when they are used. A damaged chunk raises an error then.
        """
        import xarray as xr  # It is slow to load.

        from distperm.runs.xarray_view import as_variable

        return xr.Dataset({name: as_variable(*array) for name, array in self._labelled_arrays().items()})

    def _labelled_arrays(self) -> dict[str, tuple[Any, Any]]:
        return {name: (array, self.dimensions.get(name)) for name, array in self.arrays.items()}

    def tested_against(self, name: str | None = None, /) -> Tested:
        """Give the expression, what each gene was tested against, and the strata and covariates."""
        raise InputError(f"A result of `{self.run['command']}` holds no expression that was tested against anything.")

    def question(self) -> str:
        """Say what the analysis asked."""
        raise NotImplementedError

    def answer(self) -> list[str]:
        """Say what it found."""
        raise NotImplementedError

    def _headline(self) -> pd.DataFrame:
        """Give the small table that a notebook shows."""
        raise NotImplementedError

    def _details(self) -> list[str]:
        """Give the lines that follow the answer in a summary."""
        return []

    def _report(self) -> "Report":
        raise NotImplementedError

    def changes_since(self, earlier: Self) -> tuple[pd.DataFrame, str] | None:
        """Compare with an earlier result, as a table and in words, if this kind of result can be compared."""
        return None

    def summary(self, said: Sequence[str] = ()) -> str:
        """Give the text that ends a run, without the sentences that were already `said`."""
        lines = [*(line for line in self.answer() if line not in said), *self._details()]
        lines += [f"Warning: {warning}" for warning in self.run.get("warnings", ())]
        if self.path is not None:
            place = StorePath(self.path)
            files = set(place.children()) & {*self.shown, "report.html"}
            lines.append(
                f"Results are in {place}: {', '.join(sorted(f for f in files if not f.endswith('.parquet')))}."
            )
        return "\n".join(lines).rstrip()

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from distperm.report.static import notebook_view

        return notebook_view(self.question(), self.answer(), self._headline())

    def content(self) -> "Content":
        """Give the report's counts, cautions, figures and tables, as data."""
        return self._report().content(self)

    def report(self) -> str:
        """Draw the report, and return its HTML."""
        return self._report().page(self)

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes."""
        return list(self._report().figures)

    def chart(self, figure: str, **choices: Any) -> "Chart":
        """Give the data of a figure that `plot` would draw."""
        return self._report().chart(self, figure, **choices)

    def plot(self, figure: str, **choices: Any) -> "Figure":
        """Draw one of the report's figures.

        Parameters
        ----------
        figure
            One of `figures`, such as `genes`, `volcano`, `genome`, `locus`, `calls`, `samples` or `p-values`.
        **choices
            Those that the figure takes: `genes` to draw and genes to `label`, as lists of ids or symbols; `where`, a
            region; a `statistic` or a `cause`.
        """
        return self._report().plot(self, figure, **choices)
