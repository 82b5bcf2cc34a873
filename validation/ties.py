"""Tails of heavily tied genes, where a robust score jumps, against exact answers."""

import itertools
from unittest import mock

import numpy as np
import pandas as pd

from validation import exact, tails

JUMPY = ("ort", "most", "lsoss")
_SIZES = ((120, 6), (150, 15), (100, 30), (80, 40), (120, 100))
_STRATA = (1, 1, 2, 3)
_GENES_PER_NULL = 24


def cohorts(names, seed, share, most):
    """Yield (statistic, shape, genes, members, strata, exact log10 p). A cohort's genes reorder the same values."""
    rng = np.random.default_rng(seed)
    for name, shape, (n, k), n_strata in itertools.product(names, exact.SHAPES, _SIZES, _STRATA):
        if rng.random() > share:
            continue
        strata, drawn = np.arange(n) % n_strata, exact.draw_values(shape, n, rng)
        members = np.arange(n) < k
        for levels in (40, 20, 12, 9, 7, 6, 5, 4, 3, 2):
            values = tails.coarsened(drawn, levels)
            own = [values[strata == stratum] for stratum in range(n_strata)]
            distinct, counts = zip(*(np.unique(part, return_counts=True) for part in own), strict=True)
            if (taken := exact.stratified_count_vectors(counts, np.bincount(strata[members]), most)) is not None:
                break
        else:
            continue
        centred = np.concatenate([levels - part.mean() for levels, part in zip(distinct, own, strict=True)])
        counts = np.concatenate(counts)
        log10_p = exact.hypergeometric_null(name, centred, counts, taken)
        depths = rng.uniform(3, max(min(15, -log10_p.min()), 3), 2 * _GENES_PER_NULL)
        chosen = pd.unique(np.array([np.argmin(np.abs(log10_p + depth)) for depth in depths]))
        chosen = chosen[log10_p[chosen] < -3][:_GENES_PER_NULL]
        by_cell, places = np.repeat(np.concatenate(distinct), counts), np.lexsort((members, strata))
        copy, cell_strata = np.concatenate([np.arange(count) for count in counts]), np.sort(strata)
        genes = np.empty((len(chosen), n))
        for gene, row in zip(genes, taken[chosen], strict=True):
            gene[places] = by_cell[np.lexsort((copy < np.repeat(row, counts), cell_strata))]
        if len(chosen):
            yield name, shape, genes, members, strata, log10_p[chosen]


def estimated(name, shape, genes, members, strata, truth, seed):
    design = {"samples": pd.DataFrame({"batch": strata}), "strata": "batch"} if strata.any() else {}
    found = tails.run(name, genes, members, seed, **design).reset_index()
    facts = {"statistic": name, "shape": shape, "n": len(members), "k": members.sum(), "strata": strata.max() + 1}
    results = {"estimate": found["log10_p"], "se": found["log10_p_se"], "method": found["method"]}
    return pd.DataFrame(facts | results | {"exact": truth, "error": found["log10_p"] - truth})


# distperm would sum these genes exactly. Its estimators, which serve those with more compositions, are on trial here.
@mock.patch("distperm.stats.tails.tied.MOST_COMPOSITIONS", 0)
def study(names=JUMPY, seed=0, share=1.0, most=60_000):
    """Give one row per gene. Each has an exact p under 0.001, and at most `most` compositions."""
    return pd.concat([estimated(*cohort, seed) for cohort in cohorts(names, seed, share, most)], ignore_index=True)
