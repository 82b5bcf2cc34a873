"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from collections.abc import Sequence
from typing import Any, Literal, overload

from distperm.analyses.combine import ANALYSIS
from distperm.analyses.combine.options import CombineOptions
from distperm.analyses.combine.result import Combined
from distperm.runs.hints import Earlier, Location, Names, Table, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def combine(
    results: Earlier | Sequence[Earlier], *, annotation: Table | None = None, names: Names = (),
    distinct_samples: bool = False, same_question: bool = False, fdr: Literal["bh", "by"] = "bh",
    out: Location | None = None, cluster: Any = None, workers: int | None = None, scratch: Location | None = None,
    chunk_genes: int | None = None, overwrite: bool = False, history: bool = False, keep_runs: int | None = None,
    no_report: bool = False, dry_run: Literal[False] = False, quiet: bool = False,
) -> Combined: ...
@overload
def combine(results: Earlier | Sequence[Earlier], *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def combine(results: Earlier | Sequence[Earlier], *, dry_run: bool, **options: Any) -> Combined | Preview: ...
# fmt: on
@documented(CombineOptions)
def combine(results: Earlier | Sequence[Earlier], **options: Any) -> Any:
    """Join the results of independent cohorts into one ranking of the genes.

    Parameters
    ----------
    results
        Two or more results, all of explain, all of cis, or all of outliers with controls.
    annotation
        Gene symbols and second ids, for results that name their genes in different ways.
    names
        A name for each cohort; by default from its folder.
    distinct_samples
        The cohorts have different patients, although some ids, such as S1, are the same.
    same_question
        The cohorts compare the same groups, although their sheets have other words for them.
    fdr
        How the combined q-values are computed.

    Returns
    -------
    Combined
        The result or, with `dry_run`, the plan as a `Preview`.
    """
    return call(ANALYSIS, {"results": results, **options})
