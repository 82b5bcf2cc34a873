"""Tails of heavily tied genes, against exact answers."""

import math

import numpy as np
import pytest

from distperm.stats.null import Tail
from distperm.stats.order.null import OrderNull
from distperm.stats.tails import islands, tied
from distperm.stats.tails.problem import Estimate
from validation import exact, tails, ties

ISLANDS = [
    # Splitting and learnt proposals alone miss most of these tails.
    ("most", [-4.49, -2.1, -0.42, 1.94, 3.88, 5.06], [1, 33, 21, 8, 16, 1], [0, 7, 14, 4, 14, 1]),
    ("most", [-4.49, -2.1, -0.42, 1.94, 3.88, 5.06], [1, 33, 21, 8, 16, 1], [0, 7, 14, 2, 16, 1]),
    ("ort", [-6.446, -2.285, -0.198, 1.29, 3.563, 7.066, 8.298], [1, 12, 56, 25, 2, 3, 1], [0, 0, 0, 25, 1, 3, 1]),
]


def gene_and_truth(name, levels, counts, taken):
    levels, counts = np.array(levels, float), np.array(counts)
    every = exact.count_vectors(counts, sum(taken), 10**6)
    truth = exact.hypergeometric_null(name, levels, counts, every)[(every == taken).all(axis=1)].item()
    members = np.concatenate([np.arange(count) < take for count, take in zip(counts, taken, strict=True)])
    return np.repeat(levels, counts)[None], members, truth


@pytest.fixture
def estimators_only(monkeypatch):
    monkeypatch.setattr(tied, "MOST_COMPOSITIONS", 0)


@pytest.mark.parametrize("case", ISLANDS)
def test_the_estimators_find_islands(case, estimators_only):
    values, members, truth = gene_and_truth(*case)
    for seed in range(3):
        gene = tails.run(case[0], values, members, seed).iloc[0]
        assert (gene["method"], gene["log10_p"]) == ("tail", pytest.approx(truth, abs=0.5))


def test_an_estimate_from_few_draws_gives_way_to_a_true_bound(estimators_only, monkeypatch):
    values, members, truth = gene_and_truth(*ISLANDS[0])
    monkeypatch.setattr(islands.Scout, "estimate", lambda _: Estimate(-12.0, 0.7, 0))
    gene = tails.run("most", values, members).iloc[0]
    assert gene["method"] == "bound"
    assert truth < gene["log10_p"] == math.log10(3 / gene["n_resamples"])


def test_a_refused_estimate_is_not_tried_again(monkeypatch):
    answers = [Tail(-20.0, 0.05, 0), None]
    monkeypatch.setattr(OrderNull, "tail", lambda *_: answers.pop())
    assert tails.run("most", *gene_and_truth(*ISLANDS[0])[:2])["method"].item() == "bound"


def test_few_valued_genes_in_strata_are_summed_exactly():
    checked = set()
    for cohort in ties.cohorts(ties.JUMPY, seed=1, share=0.08, most=3000):
        found = ties.estimated(*cohort, seed=0).query("method == 'tail'")
        np.testing.assert_allclose(found["estimate"], found["exact"], atol=1e-9)
        checked |= set(found["strata"])
    assert checked == {1, 2, 3}


def test_a_sample_of_the_study():
    found = tails.summarise(ties.study(seed=4, share=0.025, most=10_000))
    assert found["genes"] > 50
    assert found["lowest"] > -0.5
    assert found["false bounds"] == 0


def test_welch_with_a_small_group_and_mostly_zeros(estimators_only):
    rng = np.random.default_rng(1)
    levels, counts = np.unique(exact.draw_values("mostly-zero", 300, rng), return_counts=True)
    every = exact.count_vectors(counts, 3, 10**6)
    truths = exact.hypergeometric_null("welch", levels, counts, every)
    chosen = np.argsort(truths)[[1, 2, 4, 8, 16, 32, 64]]
    genes = np.array([np.r_[np.repeat(levels, row), np.repeat(levels, counts - row)] for row in every[chosen]])
    np.testing.assert_allclose(tails.run("welch", genes, np.arange(300) < 3)["log10_p"], truths[chosen], atol=0.25)


@pytest.mark.parametrize("n", [40, 100, 1000])
def test_only_tied_genes_pay_for_the_search(n):
    rng = np.random.default_rng(n)
    for shape in exact.SHAPES:
        values = exact.draw_values(shape, n, rng)
        for blur in (0, 1e-5):
            blurred = np.sort(values + blur * rng.normal(size=n))
            assert tied.heavily_tied(blurred) == (shape in ("mostly-zero", "tied"))
