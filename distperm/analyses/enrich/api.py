"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

from typing import Any, Literal, overload

from distperm.analyses.enrich import ANALYSIS
from distperm.analyses.enrich.options import EnrichOptions
from distperm.analyses.enrich.result import Enriched
from distperm.runs.hints import Earlier, GeneSets, Location, documented
from distperm.runs.lifecycle import call
from distperm.runtime.preview import Preview


# fmt: off
@overload
def enrich(
    result: Earlier, *, sets: GeneSets, cause: str | None = None, locus: str | None = None, subtype: str | None = None,
    min_size: int = 15, max_size: int = 500, permutations: int = 10000, seed: int = 0, out: Location | None = None,
    cluster: Any = None, workers: int | None = None, scratch: Location | None = None, chunk_genes: int | None = None,
    overwrite: bool = False, history: bool = False, keep_runs: int | None = None, no_report: bool = False,
    dry_run: Literal[False] = False, quiet: bool = False,
) -> Enriched: ...
@overload
def enrich(result: Earlier, *, dry_run: Literal[True], **options: Any) -> Preview: ...
@overload
def enrich(result: Earlier, *, dry_run: bool, **options: Any) -> Enriched | Preview: ...
# fmt: on
@documented(EnrichOptions)
def enrich(result: Earlier, **options: Any) -> Any:
    """Find the gene sets, such as pathways, whose expression goes with what an earlier result tested.

    Parameters
    ----------
    result
        A result of explain, cis, outliers, trans or subtypes.
    sets
        Gene sets: one or more GMT files; in Python also a mapping from names to genes.
    cause
        For a result of cis: which cause; by default the first.
    locus
        For a result of trans: a gene at the locus.
    subtype
        For a result of subtypes: the one to compare with the other cases.
    min_size
        Leave out the sets with fewer tested genes.
    max_size
        Leave out the sets with more.
    permutations
        Shuffles, and random sets, for every set. Those with few hits get more.
    seed
        Seed of all random draws.

    Returns
    -------
    Enriched
        The result or, with `dry_run`, the plan as a `Preview`.
    """
    return call(ANALYSIS, {"result": result, **options})
