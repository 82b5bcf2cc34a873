"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from distperm.analyses.trans import ANALYSIS
from distperm.analyses.trans.options import TransOptions
from distperm.analyses.trans.result import Trans
from distperm.runs.hints import Location, Matrices, Matrix, Names, Table, Tables, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def trans(
    expression: Matrices, *, copy_number: Matrices, samples: Tables | None = None, annotation: Table | None = None,
    adjust: Names = ("cis", "instability"), statistic: str = "normal-scores", permutations: int = 1000, seed: int = 0,
    copy_number_scale: Literal["log2", "ratio", "copies", "calls"] | None = None, keep_suspect_samples: bool = False,
    exclude_samples: Names = (), where: Mapping[str, Any] | Names = (),
    duplicate_samples: Literal["error", "mean", "first"] = "error", strata: str | None = None, covariates: Names = (),
    worksheet: str | None = None, sample_column: str | None = None, join_on: Names = (), missing_values: Names = (),
    keep_values: Names = (), id_affixes: Names = (), exact_ids: bool = False, preprocess: Names = (),
    reference: Matrix | None = None, quality_mask: Sequence[Mapping[str, Any]] = (),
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
    out: Location | None = None, cluster: Any = None, workers: int | None = None, scratch: Location | None = None,
    chunk_genes: int | None = None, overwrite: bool = False, history: bool = False, keep_runs: int | None = None,
    no_report: bool = False, dry_run: Literal[False] = False, quiet: bool = False,
) -> Trans: ...
@overload
def trans(expression: Matrices, *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def trans(expression: Matrices, *, dry_run: bool, **options: Any) -> Trans | Preview: ...
# fmt: on
@documented(TransOptions)
def trans(expression: Matrices, **options: Any) -> Any:
    """Test every locus of copy number against every gene on the other chromosomes, and find the hotspots.

    Pick `trans` to ask what a gain or loss does to the rest of the genome, and `cis` for the genes inside it.

    Parameters
    ----------
    expression
        One or more expression matrices.
    copy_number
        Copy number: a matrix, GISTIC's calls, or segments.
    samples
        Sample sheet. Several are joined.
    annotation
        Gene symbols and positions: TSV, BED, GTF, GFF3, refFlat or probeMap.
    adjust
        What to regress out: cis (the gene's own copy number), instability (the sample's), both, or none.
    statistic
        normal-scores, or pearson for the expression values themselves.
    permutations
        Shuffles of the samples, shared by all genes.
    seed
        Seed of all random draws.
    copy_number_scale
        Log2 ratios, linear ratios, total copy numbers or calls; by default as the values look.
    keep_suspect_samples
        Go on although a sample's explanatory values look broken.

    Returns
    -------
    Trans
        The result or, with `dry_run`, the plan as a `Preview`.
    """
    return call(ANALYSIS, {"expression": expression, **options})
