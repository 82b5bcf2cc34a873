"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, overload

from distperm.analyses.explain import ANALYSIS
from distperm.analyses.explain.options import ExplainOptions
from distperm.analyses.explain.result import Explained
from distperm.runs.hints import Location, Matrices, Matrix, Names, Table, Tables, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def explain(
    expression: Matrices, *, by: Matrices | None = None, samples: Tables | None = None, annotation: Table | None = None,
    by_column: str | None = None, label: str | None = None, neutral: str | Sequence[float | None] | None = None,
    statistic: str | Callable[..., Any] = "snr", keep_suspect_samples: bool = False,
    alternative: Literal["greater", "less", "two-sided"] | None = None, min_group: int = 2, tail_depth: int = 12,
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
    variants: Literal["altering", "truncating"] = "altering",
    by_layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = None, by_layer: str | None = None,
    by_samples_in_rows: bool = False, by_genes_in_rows: bool = False, by_header: Literal["yes", "no"] | None = None,
    by_id_column: str | None = None, by_ignore_columns: Names = (), by_keep_columns: Names = (),
    by_decimal: Literal["point", "comma"] | None = None,
    by_segment_scale: Literal["log2", "ratio", "copies"] | None = None, by_preprocess: Names = (),
    by_reference: Matrix | None = None, by_quality_mask: Sequence[Mapping[str, Any]] = (), out: Location | None = None,
    cluster: Any = None, workers: int | None = None, scratch: Location | None = None, chunk_genes: int | None = None,
    overwrite: bool = False, history: bool = False, keep_runs: int | None = None, no_report: bool = False,
    dry_run: Literal[False] = False, quiet: bool = False,
) -> Explained: ...
@overload
def explain(expression: Matrices, *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def explain(expression: Matrices, *, dry_run: bool, **options: Any) -> Explained | Preview: ...
# fmt: on
@documented(ExplainOptions)
def explain(expression: Matrices, **options: Any) -> Any:
    """Find the genes whose expression follows an explanatory measurement, such as their copy number.

    Pick `explain` to compare two groups, such as amplified against the rest, and `cis` to use the values themselves.

    Parameters
    ----------
    expression
        One or more expression matrices.
    by
        Explanatory matrix, segments or MAF. Several files are joined.
    samples
        Sample sheet. Several are joined.
    annotation
        Gene symbols and positions: TSV, BED, GTF, GFF3, refFlat or probeMap.
    by_column
        Sheet column to use for all genes, instead of by.
    label
        Who is in group 1: top:F, bottom:F, above:X, below:X, given, z-above:Z, z-below:Z, cluster-high:D,
        cluster-low:D, equals:VALUE. By default top:0.05, or what suits discrete calls.
    neutral
        LOW:HIGH. Group 0 is only the values in this range.
    statistic
        snr, mean-difference, welch, rank-sum; in Python also a function of (group1, group0, axis).
    keep_suspect_samples
        Go on although a sample's explanatory values look broken.

    Returns
    -------
    Explained
        The result or, with `dry_run`, the plan as a `Preview`.

    Examples
    --------
    >>> import numpy as np, distperm
    >>> values = np.array([[11, 12, 13, 14, 1, 2, 3, 4]])
    >>> result = distperm.explain(values, by=values > 10, statistic="mean-difference", quiet=True)
    >>> float(result.genes.p_value[0]) == 1 / 70
    True
    """
    return call(ANALYSIS, {"expression": expression, **options})
