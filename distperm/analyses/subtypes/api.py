"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from distperm.analyses.subtypes import ANALYSIS
from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.analyses.subtypes.result import Subtypes
from distperm.runs.hints import Earlier, Location, Matrices, Matrix, Names, Table, Tables, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def subtypes(
    outliers: Earlier | Matrices, *, expression: Matrices = (), samples: Tables | None = None,
    annotation: Table | None = None, model: Literal["mixture", "tree"] = "mixture", statistic: str | None = None,
    max_p: float | None = None, max_q: float | None = None, max_genes: int | None = None, bootstraps: int = 5000,
    shuffles: int = 500, show_columns: Names = (), seed: int = 0, exclude_samples: Names = (),
    where: Mapping[str, Any] | Names = (), duplicate_samples: Literal["error", "mean", "first"] = "error",
    worksheet: str | None = None, sample_column: str | None = None, join_on: Names = (), missing_values: Names = (),
    keep_values: Names = (), id_affixes: Names = (), exact_ids: bool = False, preprocess: Names = (),
    reference: Matrix | None = None, quality_mask: Sequence[Mapping[str, Any]] = (),
    layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = None, layer: str | None = None,
    samples_in_rows: bool = False, genes_in_rows: bool = False, header: Literal["yes", "no"] | None = None,
    id_column: str | None = None, ignore_columns: Names = (), keep_columns: Names = (),
    decimal: Literal["point", "comma"] | None = None, segment_scale: Literal["log2", "ratio", "copies"] | None = None,
    variants: Literal["altering", "truncating"] = "altering", out: Location | None = None, cluster: Any = None,
    workers: int | None = None, scratch: Location | None = None, chunk_genes: int | None = None,
    overwrite: bool = False, history: bool = False, keep_runs: int | None = None, no_report: bool = False,
    dry_run: Literal[False] = False, quiet: bool = False,
) -> Subtypes: ...
@overload
def subtypes(outliers: Earlier | Matrices, *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def subtypes(outliers: Earlier | Matrices, *, dry_run: bool, **options: Any) -> Subtypes | Preview: ...
# fmt: on
@documented(SubtypesOptions)
def subtypes(outliers: Earlier | Matrices, **options: Any) -> Any:
    """Find classes of cases, in a result of outliers or straight from an expression matrix.

    Parameters
    ----------
    outliers
        A result of the outliers analysis or, by position, an expression matrix.
    expression
        One or more expression matrices, in place of outliers.
    samples
        Sample sheet. Several are joined.
    annotation
        Gene symbols and positions: TSV, BED, GTF, GFF3, refFlat or probeMap.
    model
        A mixture of Gaussians, or the paper's tree of shared outlier genes.
    statistic
        Whose calls to use; by default lsoss, or the only one in the result.
    max_p
        Use the genes with a p-value below this; 0.05 if unset.
    max_q
        Select genes by q-value instead.
    max_genes
        Genes in the mixture; by default a matrix's 500 most variable, or a result's first 2,000.
    bootstraps
        Resamples of the genes, for the subtrees' support.
    shuffles
        Null data sets behind each of a subtree's two p-values.
    show_columns
        Sheet columns to draw beside the classes and count in each.
    seed
        Seed of all random draws.

    Returns
    -------
    Subtypes
        The result or, with `dry_run`, the plan as a `Preview`.
    """
    return call(ANALYSIS, {"outliers": outliers, **options})
