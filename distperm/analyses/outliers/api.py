"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from distperm.analyses.outliers import ANALYSIS
from distperm.analyses.outliers.options import OutliersOptions
from distperm.analyses.outliers.result import Outliers
from distperm.runs.hints import Location, Matrices, Matrix, Names, Table, Tables, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def outliers(
    expression: Matrices, *, samples: Tables | None = None, annotation: Table | None = None, group: str | None = None,
    case: str | float | None = None, control: str | float | None = None, statistic: Names = ("lsoss",),
    copa_quantile: float = 0.9, min_group: int = 2, show_columns: Names = (),
    alternative: Literal["greater", "less", "two-sided"] | None = None, tail_depth: int = 12,
    method: Literal["auto", "fixed"] = "auto", permutations: int = 10000, seed: int = 0,
    fdr: Literal["bh", "by", "discrete"] = "bh", fwer: bool = False, exclude_samples: Names = (),
    where: Mapping[str, Any] | Names = (), duplicate_samples: Literal["error", "mean", "first"] = "error",
    strata: str | None = None, covariates: Names = (), worksheet: str | None = None, sample_column: str | None = None,
    join_on: Names = (), missing_values: Names = (), keep_values: Names = (), id_affixes: Names = (),
    exact_ids: bool = False, preprocess: Names = (), reference: Matrix | None = None,
    quality_mask: Sequence[Mapping[str, Any]] = (),
    layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = None, layer: str | None = None,
    samples_in_rows: bool = False, genes_in_rows: bool = False, header: Literal["yes", "no"] | None = None,
    id_column: str | None = None, ignore_columns: Names = (), keep_columns: Names = (),
    decimal: Literal["point", "comma"] | None = None, segment_scale: Literal["log2", "ratio", "copies"] | None = None,
    variants: Literal["altering", "truncating"] = "altering", out: Location | None = None, cluster: Any = None,
    workers: int | None = None, scratch: Location | None = None, chunk_genes: int | None = None,
    overwrite: bool = False, history: bool = False, keep_runs: int | None = None, no_report: bool = False,
    dry_run: Literal[False] = False, quiet: bool = False,
) -> Outliers: ...
@overload
def outliers(expression: Matrices, *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def outliers(expression: Matrices, *, dry_run: bool, **options: Any) -> Outliers | Preview: ...
# fmt: on
@documented(OutliersOptions)
def outliers(expression: Matrices, **options: Any) -> Any:
    """Find the genes that are switched on or off in only some of the cases, with or without controls.

    Parameters
    ----------
    expression
        One or more expression matrices.
    samples
        Sample sheet. Several are joined.
    annotation
        Gene symbols and positions: TSV, BED, GTF, GFF3, refFlat or probeMap.
    group
        Sheet column that tells cases from controls. Without it, every sample is a case.
    case
        Its value for the cases; VALUE,VALUE means either.
    control
        Its value or values for the controls; by default all others.
    statistic
        Any of t,copa,os,ort,most,lsoss, or all. With no group it is rare.
    copa_quantile
        The quantile of the cases that copa takes.
    min_group
        Samples that a gene needs in each group.
    show_columns
        Sheet columns to keep in the result, for subtypes.

    Returns
    -------
    Outliers
        The result or, with `dry_run`, the plan as a `Preview`.

    Examples
    --------
    >>> import pandas as pd, distperm
    >>> values = pd.DataFrame([[2.5, 3.5, 4.5, 3, 10, 12, 1, 2, 3, 4, 5]], ["ERG"], list("abcdefghijk"))
    >>> sheet = pd.DataFrame({"status": ["tumour"] * 6 + ["normal"] * 5}, values.columns)
    >>> result = distperm.outliers(values, samples=sheet, group="status", case="tumour", quiet=True)
    >>> result.genes[["gene", "score", "p_value", "n_outliers"]].round(4)
      gene    score  p_value  n_outliers
    0  ERG  12.7435   0.1342           2
    """
    return call(ANALYSIS, {"expression": expression, **options})
