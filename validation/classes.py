"""Recovery of planted classes, and false alarms of `subtypes --model tree`."""

import numpy as np
import pandas as pd
from scipy.special import comb

import distperm
from distperm.stats.clustering import nulls
from distperm.stats.clustering.tree import grow_tree, pack


def adjusted_rand_index(first, second):
    table = pd.crosstab(np.asarray(first), np.asarray(second)).to_numpy()
    both, rows, columns = (comb(counts, 2).sum() for counts in (table, table.sum(axis=1), table.sum(axis=0)))
    chance = rows * columns / comb(table.sum(), 2)
    return (both - chance) / ((rows + columns) / 2 - chance)


def whole_chain(values, cases, **options):
    sheet = pd.DataFrame({"case": np.arange(values.shape[1]) < cases})
    found = distperm.outliers(
        values, samples=sheet, group="case", case=True, method="fixed", permutations=400, quiet=True
    )
    return distperm.subtypes(found, quiet=True, **{"model": "tree", "bootstraps": 1, "shuffles": 199} | options)


def planted(seed, sizes=(20, 15, 10), penetrance=0.95):
    """Give the adjusted Rand index, and the result, for classes that each activate 30 of 1,000 genes by 3 SD."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    rng.shuffle(truth)
    values = rng.normal(size=(1000, len(truth) + 40))
    for number in range(len(sizes)):
        values[30 * number : 30 * number + 30, : len(truth)] += (
            3 * (truth == number) * (rng.random((30, len(truth))) < penetrance)
        )
    result = whole_chain(values, len(truth))
    return adjusted_rand_index(truth, result.samples["subtype"].fillna("none")), result


def structureless_alarm(seed):
    """Tell whether coin-flip calls, with uneven gene and case rates, give a significant subtree."""
    rng = np.random.default_rng(seed)
    odds = np.outer(rng.lognormal(-1, 0.6, 228), rng.lognormal(0, 0.4, 24))
    calls = rng.random(odds.shape) < odds / (1 + odds)
    tree = grow_tree(pack(calls, np.arange(len(calls))))
    return nulls.subtree_p_values(tree, nulls.under_shuffling(calls, seed, range(199))).min() < 0.05


def continuum_alarms(seed, loading=1.0, factors=3, cases=40):
    """For co-expressed genes with no subtypes, tell if a class is significant, and if one is called distinct."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(600, cases + 30))
    values[:150] += loading * np.repeat(rng.normal(size=(factors, cases + 30)), 150 // factors, axis=0)
    values[:150, :cases] += np.hypot(1, loading)
    classes = whole_chain(values, cases, seed=seed).run["classes"]
    return bool(classes), any(found["p_gaussian"] < 0.05 for found in classes)


CONTINUA = {
    "one weak factor": (0.7, 1),
    "three factors": (1, 3),
    "one strong factor": (2, 1),
    "five strong factors": (3, 5),
}
