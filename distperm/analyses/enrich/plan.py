"""The plan of `enrich`: match the sets, score the genes, and test each set in two ways."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from distperm.analyses.enrich.columns import SETS
from distperm.analyses.enrich.matching import Matched, match_sets
from distperm.analyses.enrich.options import CHOICES, EnrichOptions
from distperm.analyses.enrich.tasks import (
    TASK_CELLS,
    RandomHits,
    RandomSets,
    ScoredRows,
    Scores,
    Scoring,
    ShuffledHits,
    ShuffledSamples,
    add_up,
    as_numbers,
)
from distperm.analyses.opening import open_result
from distperm.data.loader import Loader
from distperm.errors import InputError
from distperm.narration import counted
from distperm.options.base import flag
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runs.result import BaseResult
from distperm.runs.tested import Tested
from distperm.runtime.plan import Plan
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices
from distperm.stats.design import Design
from distperm.stats.gene_sets import Shuffling
from distperm.stats.gene_sets_ranked import RunningSum, standard_scores
from distperm.stats.multiple import benjamini_hochberg
from distperm.stats.pvalues import SAMPLE_ON_TO

MOST_SAMPLES = 3_000
"""Where each gene has its own variable, a set's profile has a number for every pair of samples."""
_DRAWS_PER_SET = 200
"""Of the collection. A set that no draw matches then has q = 0.01, even if it is the only one."""
_LEAST_SETS, _LEAST_DRAWS = 64, 20_000
"""In a task."""


def plan_enrich(options: EnrichOptions, loader: Loader) -> Callable[[], Outcome]:
    plan, source = loader.plan, open_result(options.result) if isinstance(options.result, str) else options.result
    tested = _what_was_tested(source, options)
    matched = match_sets(tested.genes, tested.expression.shape[0], options, plan.narrator)
    most_draws = max(options.permutations, SAMPLE_ON_TO, _DRAWS_PER_SET * len(matched.names))
    scores, random, shuffled, further = _add_stages(plan, tested, matched, options, most_draws)
    plan.note(
        f"Testing whether each set's expression goes up or down with {tested.words}, against "
        f"{options.permutations:,} shuffles of the samples and as many random sets."
    )
    lacking = np.isnan(as_numbers(tested.against)).sum() if len(tested.against.shape) == 1 else 0
    samples = int(tested.expression.shape[1] - lacking)
    facts = {
        "against": tested.words,
        "caveat": tested.caveat,
        "most_draws": most_draws,
        "counts": {"genes": len(matched.genes), "samples": samples, "sets": len(matched.names)},
        "source": {key: source.run.get(key) for key in ("command", "run_id")},
        "adjusted": {
            "strata": tested.adjustment.strata is not None,
            "covariates": tested.adjustment.names,
            "own_covariate": tested.own_covariate is not None,
        },
    }

    def finish() -> Outcome:
        found = plan.compute(plan.derive(_gather, scores, shuffled, random, *further))
        own_scores, (hits, draws), *random_hits = found
        random_draws = np.where(draws > options.permutations, most_draws, options.permutations)
        p_genes = _two_sided(np.sum([each.hits for each in random_hits], axis=0), random_draws)
        tests = {"p_samples": _two_sided(hits, draws), "p_genes": p_genes, "n_resamples": draws}
        tables, members = _tables(matched, own_scores, pd.DataFrame(tests))
        return Outcome(tables, facts, arrays={"members": SmallArray(members, ("member",))})

    return finish


def _gather(*results: Any) -> tuple[Any, ...]:
    return results


def _what_was_tested(source: BaseResult, options: EnrichOptions) -> Tested:
    if not isinstance(source, BaseResult):
        raise InputError("`enrich` needs the result of another analysis, or its folder.")
    for name in CHOICES:
        if getattr(options, name) is not None and name != source.choice:
            remedy = f"Use {flag(source.choice)}." if source.choice else "Leave it out."
            raise InputError(f"{flag(name)} does not apply to a result of `{source.run['command']}`. {remedy}")
    tested = source.tested_against(getattr(options, source.choice) if source.choice else None)
    if tested.genes.empty:
        raise InputError(f"The result tested no gene against {tested.words}.")
    if len(tested.against.shape) == 2 and tested.against.shape[1] > MOST_SAMPLES:
        raise InputError(
            f"The result has {counted(tested.against.shape[1], 'sample')}, and the limit is {MOST_SAMPLES:,} where "
            "each gene has a variable of its own. Repeat its run on one cohort at a time, with --where."
        )
    return tested


def _design(tested: Tested) -> Design:
    """Give the samples that lack a shared variable a stratum of their own, so that no shuffle brings them in."""
    adjustment = tested.adjustment
    if len(tested.against.shape) == 1:
        strata = 0 if adjustment.strata is None else adjustment.strata
        adjustment = adjustment._replace(strata=np.where(np.isnan(as_numbers(tested.against)), -1, strata))
    return adjustment.design()


def _add_stages(
    plan: Plan, tested: Tested, matched: Matched, options: EnrichOptions, most_draws: int
) -> tuple[Ref[Scores], Ref[RandomHits], Ref[ShuffledHits], list[Ref[RandomHits]]]:
    (n_rows, n), design, sides = tested.expression.shape, _design(tested), len(tested.against.shape)
    plan.choose_sizes((n_rows, n), getattr(tested.expression, "chunks", (0,))[0], options.chunk_genes)
    tiles = plan.tiles((n_rows, sides * n), (plan.sizes.chunk_genes, sides * n), np.float32)
    shares = (matched.gene_of_row >= 0) / np.bincount(matched.gene_of_row + 1)[matched.gene_of_row + 1]
    scoring = Scoring(tested.expression, tested.against, tested.own_covariate, shares, design, tiles)
    scored = plan.stage("score", "Scoring", scoring, plan.chunks(n_rows), ScoredRows)
    scores, first, slots = plan.derive(add_up, matched, scored), options.permutations, plan.sizes.slots

    def draw_sets(start: int, stop: int, only: Ref[ShuffledHits] | None = None) -> Ref[RandomHits]:
        blocks = slices(stop, max(math.ceil((stop - start) / 4 / slots), _LEAST_DRAWS), start)
        return plan.stage("random", "Random sets", RandomSets(scores, options.seed, first, only), blocks, RandomHits)

    random = draw_sets(0, first)
    shuffling = Shuffling.of(design, as_numbers(tested.against) if sides == 1 else None, options.seed)
    task = ShuffledSamples(matched, tiles, scored, random, shuffling, first, most_draws)
    size = min(max(math.ceil(len(matched.names) / 2 / slots), _LEAST_SETS), max(TASK_CELLS // n**sides, 1))
    shuffled = plan.stage("shuffle", "Testing", task, slices(len(matched.names), size), ShuffledHits)
    return scores, random, shuffled, [draw_sets(first, most_draws, shuffled)] if most_draws > first else []


def _two_sided(hits: np.ndarray, draws: np.ndarray) -> np.ndarray:
    return np.minimum(2 * (1 + hits.min(axis=1)) / (1 + draws), 1)


def _tables(matched: Matched, scores: Scores, tests: pd.DataFrame) -> tuple[dict[str, pd.DataFrame], np.ndarray]:
    """Give the tables, and each set's places in the ranking, joined in the order of the sets."""
    order = np.argsort(-scores.genes, kind="stable")
    genes, ranked, place_of = matched.genes[order], scores.genes[order], np.argsort(order)
    places = [np.sort(place_of[members]) for members in matched.members]
    es, leaders = zip(*(RunningSum.of(ranked, own).extreme() for own in places), strict=True)
    p_value = np.maximum(tests["p_samples"], tests["p_genes"]).to_numpy()
    sets = tests.assign(
        set=matched.names,
        size=scores.sizes,
        score=standard_scores(*scores),
        es=es,
        p_value=p_value,
        q_value=benjamini_hochberg(p_value),
        mean_r=scores.sums / scores.sizes,
        leading_genes=[",".join(genes[own[leading]].tolist()) for own, leading in zip(places, leaders, strict=True)],
    )
    listed = np.lexsort((matched.names, -sets["score"].abs(), p_value))
    tables = {
        "sets": sets.loc[listed, list(SETS)].reset_index(drop=True),
        "ranking": pd.DataFrame({"gene": genes, "score": ranked}),
    }
    return tables, np.concatenate([places[index] for index in listed]).astype(np.int32)
