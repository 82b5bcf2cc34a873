"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from typing import Any, Literal, overload

from distperm.runs.hints import Location, documented
from distperm.runtime.preview import Preview
from distperm.tools import batch
from distperm.tools.options import RunOptions


# fmt: off
@overload
def run(
    config: Location, *, out: Location | None = None, cluster: Any = None, workers: int | None = None,
    scratch: Location | None = None, chunk_genes: int | None = None, overwrite: bool = False, history: bool = False,
    keep_runs: int | None = None, no_report: bool = False, dry_run: Literal[False] = False, quiet: bool = False,
) -> dict[str, Any]: ...
@overload
def run(config: Location, *, dry_run: Literal[True], **options: Any) -> dict[str, Preview]: ...
@overload
def run(config: Location, *, dry_run: bool, **options: Any) -> dict[str, Any]: ...
# fmt: on
@documented(RunOptions)
def run(config: Location, **options: Any) -> Any:
    """Run the analyses of a YAML file. Options given here override the file's.

    Parameters
    ----------
    config
        The YAML file.

    Returns
    -------
    dict
        The results by name or, with `dry_run`, the plans.

    Notes
    -----
    If some analyses fail, the others still run, and the error comes at the end.
    """
    return batch.run(config, **options)
