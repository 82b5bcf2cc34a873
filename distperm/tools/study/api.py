"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from collections.abc import Sequence
from typing import Any, Literal, overload

from distperm.runs.hints import Location, documented
from distperm.runtime.preview import Preview
from distperm.tools.options import StudyOptions
from distperm.tools.study import running


# fmt: off
@overload
def study(
    folder: Location, *, annotation: Location | None = None, sets: Location | Sequence[Location] = (), seed: int = 0,
    out: Location | None = None, cluster: Any = None, workers: int | None = None, scratch: Location | None = None,
    chunk_genes: int | None = None, overwrite: bool = False, history: bool = False, keep_runs: int | None = None,
    no_report: bool = False, dry_run: Literal[False] = False, quiet: bool = False,
) -> dict[str, Any]: ...
@overload
def study(folder: Location, *, dry_run: Literal[True], **options: Any) -> dict[str, Preview]: ...
@overload
def study(folder: Location, *, dry_run: bool, **options: Any) -> dict[str, Any]: ...
# fmt: on
@documented(StudyOptions)
def study(folder: Location, **options: Any) -> Any:
    """Analyse a study from cBioPortal as far as its data allow, and write one page over the results.

    Parameters
    ----------
    folder
        The study's folder, or its .tar.gz archive.
    annotation
        Gene positions, which trans, focal peaks and segments need: TSV, BED, GTF, GFF3 or refFlat.
    sets
        Gene sets for enrich: one or more GMT files.
    seed
        Seed of all random draws.

    Returns
    -------
    dict
        The results by name or, with `dry_run`, the plans.
    """
    return running.study(folder, **options)
