"""The plan of `combine`. It works on a few numbers for each gene, so it has no stage for the workers."""

from collections.abc import Callable

import numpy as np

from distperm.analyses.combine.cohorts import Cohort, open_cohorts
from distperm.analyses.combine.matching import Matched, match_cohorts
from distperm.analyses.combine.options import CombineOptions
from distperm.analyses.combine.overlap import refuse_shared_samples
from distperm.analyses.combine.questions import check_question, kind_of_group, shared_tests
from distperm.analyses.combine.tables import combined_tables
from distperm.data.loader import Loader
from distperm.errors import InputError, examples
from distperm.inputs.genes.annotation import read_annotation
from distperm.narration import Narrator, counted
from distperm.runs.outcome import Outcome


def plan_combine(options: CombineOptions, loader: Loader) -> Callable[[], Outcome]:
    narrator, cohorts = loader.plan.narrator, open_cohorts(options)
    check_question(cohorts, narrator, same_groups=options.same_question)
    tests = shared_tests(cohorts, narrator)
    matched = match_cohorts(cohorts, None if options.annotation is None else read_annotation(options.annotation))
    refuse_shared_samples(cohorts, matched, narrator, are_distinct=options.distinct_samples)
    _tell_of_cohorts(cohorts, matched, narrator)
    narrator.note(f"Combining {', '.join(tests)} by Stouffer's method, weighted by sample size.")
    layer = cohorts[0].result.layer

    def finish() -> Outcome:
        tables = combined_tables(cohorts, matched, tests, options.fdr)
        genes = tables["genes"]
        if genes["n_cohorts"].max() < 2:
            raise InputError("No gene was tested in more than one of the results, so there is nothing to combine.")
        statuses = genes.loc[genes[layer] == next(iter(tests)), "status"].value_counts()
        facts = {
            f"{layer}s": list(tests),
            "analysis": cohorts[0].command,
            "alternatives": tests,
            "group": kind_of_group(cohorts[0]) if cohorts[0].command == "explain" else None,
            "has_two_sided": any(cohort.alternative(test) == "two-sided" for cohort in cohorts for test in tests),
            "cohorts": [cohort.name for cohort in cohorts],
            "counts": {
                "genes": len(matched.genes),
                "status": {str(status): int(count) for status, count in statuses.items()},
                "samples": sum(cohort.result.run["counts"]["samples"] for cohort in cohorts),
            },
        }
        return Outcome(tables, {"statistics": cohorts[0].result.statistics} | facts)

    return finish


def _tell_of_cohorts(cohorts: list[Cohort], matched: Matched, narrator: Narrator) -> None:
    is_shared = np.bincount(np.concatenate([np.unique(genes) for genes in matched.gene_of_row])) > 1
    for (name, result), gene_of_row in zip(cohorts, matched.gene_of_row, strict=True):
        genes, probes = np.unique(gene_of_row, return_counts=True)
        alone, several = genes[~is_shared[genes]], int((probes > 1).sum())
        narrator.note(
            f"Read {name!r}: {counted(len(genes), 'gene')} in {counted(len(result.samples), 'sample')}. Another "
            f"cohort has {len(genes) - len(alone):,} of them." + f" Several rows stand for {several:,}." * (several > 0)
        )
        if 2 * len(alone) > len(genes):
            narrator.caution(
                f"No other cohort has {len(alone):,} of the {len(genes):,} genes of {name!r}, such as "
                f"{examples(matched.genes['gene'].iloc[alone[:3]])}. If that is unexpected, add an --annotation."
            )
        for warning in result.run.get("warnings", ()):
            narrator.caution(f"In the run of {name!r}: {warning}")
