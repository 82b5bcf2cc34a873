"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from distperm.analyses.assign import ANALYSIS
from distperm.analyses.assign.options import AssignOptions
from distperm.analyses.assign.result import Assigned
from distperm.runs.hints import Earlier, Location, Matrices, Matrix, Names, Table, Tables, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def assign(
    subtypes: Earlier, expression: Matrices, *, samples: Tables | None = None, annotation: Table | None = None,
    preprocess: Names = (), exclude_samples: Names = (), where: Mapping[str, Any] | Names = (),
    duplicate_samples: Literal["error", "mean", "first"] = "error", worksheet: str | None = None,
    sample_column: str | None = None, join_on: Names = (), missing_values: Names = (), keep_values: Names = (),
    id_affixes: Names = (), exact_ids: bool = False, reference: Matrix | None = None,
    quality_mask: Sequence[Mapping[str, Any]] = (),
    layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = None, layer: str | None = None,
    samples_in_rows: bool = False, genes_in_rows: bool = False, header: Literal["yes", "no"] | None = None,
    id_column: str | None = None, ignore_columns: Names = (), keep_columns: Names = (),
    decimal: Literal["point", "comma"] | None = None, segment_scale: Literal["log2", "ratio", "copies"] | None = None,
    variants: Literal["altering", "truncating"] = "altering", out: Location | None = None, cluster: Any = None,
    workers: int | None = None, scratch: Location | None = None, chunk_genes: int | None = None,
    overwrite: bool = False, history: bool = False, keep_runs: int | None = None, no_report: bool = False,
    dry_run: Literal[False] = False, quiet: bool = False,
) -> Assigned: ...
@overload
def assign(subtypes: Earlier, expression: Matrices, *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def assign(subtypes: Earlier, expression: Matrices, *, dry_run: bool, **options: Any) -> Assigned | Preview: ...
# fmt: on
@documented(AssignOptions)
def assign(subtypes: Earlier, expression: Matrices, **options: Any) -> Any:
    """Give new samples the classes of a stored result of subtypes.

    Parameters
    ----------
    subtypes
        A result of subtypes, by the mixture.
    expression
        One or more matrices, as the model's cohort was before its preprocessing.
    samples
        Sample sheet. Several are joined.
    annotation
        Gene symbols and positions: TSV, BED, GTF, GFF3, refFlat or probeMap.
    preprocess
        Steps that bring the values to the scale of the model's input. Its own steps follow unasked.

    Returns
    -------
    Assigned
        The result or, with `dry_run`, the plan as a `Preview`.
    """
    return call(ANALYSIS, {"subtypes": subtypes, "expression": expression, **options})
