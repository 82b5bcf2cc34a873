"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from distperm.analyses.cis import ANALYSIS
from distperm.analyses.cis.options import CisOptions
from distperm.analyses.cis.result import Cis
from distperm.runs.hints import Location, Matrices, Matrix, Names, Table, Tables, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def cis(
    expression: Matrices, *, copy_number: Matrices | None = None, methylation: Matrices | None = None,
    mutations: Matrices | None = None, by: Matrices | None = None, samples: Tables | None = None,
    annotation: Table | None = None, statistic: str = "normal-scores",
    alternative: Literal["greater", "less", "two-sided"] | None = None,
    copy_number_scale: Literal["log2", "ratio", "copies", "calls"] | None = None, min_carriers: int = 2,
    keep_suspect_samples: bool = False, fdr: Literal["bh", "by"] = "bh", fwer: bool = False,
    method: Literal["auto", "fixed"] = "auto", permutations: int = 10000, seed: int = 0, exclude_samples: Names = (),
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
    copy_number_layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = None,
    copy_number_layer: str | None = None, copy_number_samples_in_rows: bool = False,
    copy_number_genes_in_rows: bool = False, copy_number_header: Literal["yes", "no"] | None = None,
    copy_number_id_column: str | None = None, copy_number_ignore_columns: Names = (),
    copy_number_keep_columns: Names = (), copy_number_decimal: Literal["point", "comma"] | None = None,
    copy_number_segment_scale: Literal["log2", "ratio", "copies"] | None = None, copy_number_preprocess: Names = (),
    copy_number_reference: Matrix | None = None, copy_number_quality_mask: Sequence[Mapping[str, Any]] = (),
    methylation_layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = None,
    methylation_layer: str | None = None, methylation_samples_in_rows: bool = False,
    methylation_genes_in_rows: bool = False, methylation_header: Literal["yes", "no"] | None = None,
    methylation_id_column: str | None = None, methylation_ignore_columns: Names = (),
    methylation_keep_columns: Names = (), methylation_decimal: Literal["point", "comma"] | None = None,
    methylation_segment_scale: Literal["log2", "ratio", "copies"] | None = None, methylation_preprocess: Names = (),
    methylation_reference: Matrix | None = None, methylation_quality_mask: Sequence[Mapping[str, Any]] = (),
    mutations_layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = None,
    mutations_layer: str | None = None, mutations_samples_in_rows: bool = False, mutations_genes_in_rows: bool = False,
    mutations_header: Literal["yes", "no"] | None = None, mutations_id_column: str | None = None,
    mutations_ignore_columns: Names = (), mutations_keep_columns: Names = (),
    mutations_decimal: Literal["point", "comma"] | None = None,
    mutations_segment_scale: Literal["log2", "ratio", "copies"] | None = None, mutations_preprocess: Names = (),
    mutations_reference: Matrix | None = None, mutations_quality_mask: Sequence[Mapping[str, Any]] = (),
    by_layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = None, by_layer: str | None = None,
    by_samples_in_rows: bool = False, by_genes_in_rows: bool = False, by_header: Literal["yes", "no"] | None = None,
    by_id_column: str | None = None, by_ignore_columns: Names = (), by_keep_columns: Names = (),
    by_decimal: Literal["point", "comma"] | None = None,
    by_segment_scale: Literal["log2", "ratio", "copies"] | None = None, by_preprocess: Names = (),
    by_reference: Matrix | None = None, by_quality_mask: Sequence[Mapping[str, Any]] = (), out: Location | None = None,
    cluster: Any = None, workers: int | None = None, scratch: Location | None = None, chunk_genes: int | None = None,
    overwrite: bool = False, history: bool = False, keep_runs: int | None = None, no_report: bool = False,
    dry_run: Literal[False] = False, quiet: bool = False,
) -> Cis: ...
@overload
def cis(expression: Matrices, *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def cis(expression: Matrices, *, dry_run: bool, **options: Any) -> Cis | Preview: ...
# fmt: on
@documented(CisOptions)
def cis(expression: Matrices, **options: Any) -> Any:
    """Test each gene against its own copy number, methylation and mutations, and name the drivers of focal peaks.

    Pick `cis` to test every gene against the values themselves, and `explain` to compare two groups that you define.

    Parameters
    ----------
    expression
        One or more expression matrices.
    copy_number
        Copy number: a matrix, GISTIC's calls, or segments.
    methylation
        Methylation matrix. A gene's probes are averaged.
    mutations
        Mutations: a MAF, or a matrix.
    by
        Any other matrix of the same genes.
    samples
        Sample sheet. Several are joined.
    annotation
        Gene symbols and positions: TSV, BED, GTF, GFF3, refFlat or probeMap.
    statistic
        normal-scores, pearson, spearman.
    alternative
        For all causes. By default greater for copy number, less for methylation, else two-sided.
    copy_number_scale
        Log2 ratios, linear ratios, total copy numbers or calls; by default as the values look.
    min_carriers
        Mutated samples that a gene needs for a test of its mutations.
    keep_suspect_samples
        Go on although a sample's explanatory values look broken.
    fdr
        How each cause's q-values are computed.
    fwer
        Add p_fwer, by Holm's method.

    Returns
    -------
    Cis
        The result or, with `dry_run`, the plan as a `Preview`.
    """
    return call(ANALYSIS, {"expression": expression, **options})
