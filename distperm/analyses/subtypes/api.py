"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from typing import Any, Literal, overload

from distperm.analyses.subtypes import ANALYSIS
from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.analyses.subtypes.result import Subtypes
from distperm.runs.hints import Earlier, Location, Names, Tables, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def subtypes(
    outliers: Earlier, *, samples: Tables | None = None, statistic: str | None = None, max_p: float | None = None,
    max_q: float | None = None, bootstraps: int = 5000, shuffles: int = 500, show_columns: Names = (), seed: int = 0,
    worksheet: str | None = None, sample_column: str | None = None, join_on: Names = (), missing_values: Names = (),
    keep_values: Names = (), id_affixes: Names = (), exact_ids: bool = False, out: Location | None = None,
    cluster: Any = None, workers: int | None = None, scratch: Location | None = None, chunk_genes: int | None = None,
    overwrite: bool = False, history: bool = False, keep_runs: int | None = None, no_report: bool = False,
    dry_run: Literal[False] = False, quiet: bool = False,
) -> Subtypes: ...
@overload
def subtypes(outliers: Earlier, *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def subtypes(outliers: Earlier, *, dry_run: bool, **options: Any) -> Subtypes | Preview: ...
# fmt: on
@documented(SubtypesOptions)
def subtypes(outliers: Earlier, **options: Any) -> Any:
    """Find the classes of cases that share their outlier genes.

    Parameters
    ----------
    outliers
        A result of the outliers analysis.
    samples
        Sample sheet. Several are joined.
    statistic
        Whose calls to use; by default lsoss, or the only one in the result.
    max_p
        Use the genes with a p-value below this; 0.05 if unset.
    max_q
        Select genes by q-value instead.
    bootstraps
        Resamples of the genes, for the subtrees' support.
    shuffles
        Null data sets behind each of the two p-values.
    show_columns
        Sheet columns to draw beside the tree and count per class.
    seed
        Seed of all random draws.

    Returns
    -------
    Subtypes
        The result or, with `dry_run`, the plan as a `Preview`.
    """
    return call(ANALYSIS, {"outliers": outliers, **options})
