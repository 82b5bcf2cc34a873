"""The fast paths of the sum statistics, against plain NumPy and exact recursions."""

import math

import numpy as np
import pytest
from test_engine import awkward_genes, run

from distperm.stats.labelings import shuffled_table
from distperm.stats.pvalues import Method


def two_pass_score(name, values, members):
    """Score one gene under each row of `members`."""
    groups = [np.broadcast_to(values, side.shape)[side].reshape(len(side), -1) for side in (members, ~members)]
    (one, zero), (n1, n0) = (group.var(axis=1, ddof=1) for group in groups), (group.shape[1] for group in groups)
    spread = {"snr": np.sqrt(one) + np.sqrt(zero), "welch": np.sqrt(one / n1 + zero / n0), "mean-difference": 1}
    return (groups[0].mean(axis=1) - groups[1].mean(axis=1)) / spread[name]


@pytest.mark.parametrize(("name", "missing"), [("snr", 0), ("welch", 0.05), ("mean-difference", 0)])
def test_looked_up_sums_decide_each_shuffle_as_float64_does(name, missing):
    rng, n, draws = np.random.default_rng(3), 250, 1100
    values = np.vstack([np.nan_to_num(awkward_genes(rng, 12, n)), rng.lognormal(size=(28, n))])
    values = values[np.count_nonzero(values, axis=1) > 1]
    values[rng.random(values.shape) < missing] = np.nan
    labels = rng.random(values.shape) < rng.choice([0.4, 0.5, 0.6], (len(values), 1))
    tested = run(name, values, labels, method="fixed", permutations=draws, seed=5)
    turns = np.argsort(shuffled_table(5, 0, draws, np.array([n]), np.array([n])), axis=1)
    for gene, label, score, found in zip(values, labels, tested.score, tested.p_values, strict=True):
        present = ~np.isnan(gene)
        ones, zeros = label[present].sum(), (~label[present]).sum()
        smaller = turns[:, present].argsort(axis=1).argsort(axis=1) < min(ones, zeros)
        scores = two_pass_score(name, gene[present], smaller if ones <= zeros else ~smaller)
        assert found["p_value"] == (1 + np.sum(scores >= score - 1e-10)) / (1 + draws)
        assert found["alpha"] == np.mean(scores > score + 1e-10)


def test_a_stratified_gene_counts_alike_alone_and_among_others():
    """Among genes with far smaller groups nothing is looked up, and among its like the depths rise and fall."""
    rng, strata = np.random.default_rng(4), np.arange(300) % 3
    values, labels = rng.lognormal(size=(48, 300)), rng.random((48, 300)) < 0.5
    options = {"strata": strata, "method": "fixed", "permutations": 3000}
    together = run("snr", values, labels, **options).p_values["p_value"]
    for row in range(0, 48, 5):
        beside_small = run("snr", values[[row, row]], [labels[row], np.arange(300) < 6], **options)
        assert beside_small.p_values["p_value"][0] == together[row]


def exact_log10_p(values, labels, strata):
    """Convolve the strata's distributions of a sum of small whole numbers."""
    chances = np.ones(1)
    for stratum in np.unique(strata):
        own, k = values[strata == stratum], labels[strata == stratum].sum()
        ways = np.zeros((k + 1, own.sum() + 1))
        ways[0, 0] = 1
        for value in own:
            ways[1:, value:] += ways[:-1, : ways.shape[1] - value].copy()
        chances = np.convolve(chances, ways[k] / ways[k].sum())
    return np.log10(chances[values[labels].sum() :].sum())


@pytest.mark.parametrize("n_strata", [1, 2, 15])
def test_crossed_tosses_are_unbiased_and_state_their_error(n_strata):
    rng, strata, labels = np.random.default_rng(n_strata), np.arange(180) % n_strata, np.arange(180) < 45
    values = rng.geometric(0.15, 180) + 7 * labels
    found = np.concatenate(
        [run("mean-difference", values, labels, strata=strata, seed=seed).p_values for seed in range(100)]
    )
    errors = found["log10_p"] - exact_log10_p(values, labels, strata)
    assert (found["method"] == Method.TAIL).all()
    assert abs(errors.mean()) < 0.015
    assert errors.std() < 0.06
    assert 0.6 < (errors / found["log10_p_se"]).std() < 1.25


def test_a_group_of_equal_values_needs_no_slower_estimator(monkeypatch):
    """Its tilt is very steep. Only a group within the same level scores as high."""
    monkeypatch.setattr("distperm.stats.sums.null.general_tail", None)
    levels = np.array([-3.918, -1.841, -1.101, -0.553, 0, 0.545, 1.116, 1.824, 2.856])
    values = np.repeat(levels, [1, 78, 121, 200, 220, 193, 117, 69, 1])
    found = run("snr", values, (np.arange(1000) >= 930) & (np.arange(1000) < 942)).p_values[0]
    assert found["log10_p"] == pytest.approx(math.log10(math.comb(69, 12) / math.comb(1000, 12)), abs=0.1)
