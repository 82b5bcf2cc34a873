"""The engine against the literal definitions."""

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from distperm.stats.catalog import lookup
from distperm.stats.design import Design
from distperm.stats.engine import permutation_test
from distperm.stats.genes import GeneBatch
from distperm.stats.labelings import shuffled_table
from distperm.stats.order.normal_sums import top_sum_moments
from distperm.stats.pvalues import Method, Sampling

ALL = literal.EXPLAIN + literal.OUTLIERS


def run(name, values, labels, alternative="greater", strata=None, **sampling):
    values = np.atleast_2d(np.asarray(values, float))
    design = Design.build(values.shape[1], None if strata is None else np.asarray(strata))
    genes = GeneBatch.prepare(values, np.broadcast_to(labels, values.shape), design)
    testable = (genes.facts["n1"] >= 2) & (genes.facts["n0"] >= 2) & ~genes.constant
    return permutation_test(genes, testable, lookup(name), alternative, Sampling(**sampling))


def awkward_genes(rng, count, n):
    makers = [
        lambda: rng.normal(size=n).round(3),
        lambda: rng.integers(0, 4, n) / 10,
        lambda: np.where(rng.random(n) < 0.3, rng.lognormal(size=n).round(2), 0),
        lambda: np.eye(n)[rng.integers(n)] * 0.7,
        lambda: rng.choice([0.1, 0.7], n),
        lambda: rng.normal(size=n).round(1) + 1e4 * np.eye(n)[rng.integers(n)],
    ]
    values = np.array([makers[row % len(makers)]() for row in range(count)]).round(3)
    values[rng.random(values.shape) < 0.08] = np.nan
    return values


@pytest.mark.parametrize(
    ("name", "score", "hits"),
    [
        ("snr", 0.518646, 51), ("mean-difference", 2.916667, 49), ("welch", 1.624484, 48), ("t", 1.508926, 49),
        ("copa", 5.058681, 126), ("os", 10.117361, 126), ("ort", 10.791852, 72), ("most", 8.421747, 105),
        ("lsoss", 12.743488, 62),
    ],
)  # fmt: skip
def test_worked_values(name, score, hits):
    tested = run(name, [2.5, 3.5, 4.5, 3, 10, 12, 1, 2, 3, 4, 5], [1] * 6 + [0] * 5)
    assert tested.score[0] == pytest.approx(score, abs=1e-6)
    assert tested.p_values["p_value"][0] == hits / 462


@pytest.mark.parametrize(
    ("values", "p"),
    [([11, 12, 13, 14, 1, 2, 3, 4], 1 / 70), ([1, 1, 1, 9, 1, 1, 1, 1], 1 / 2), ([0.1, 0.2, 0.3, 0.3, 0.2, 0.1], 0.7)],
)
@pytest.mark.parametrize("unit", [1, 1e-14, 1e30])
def test_worked_ties_in_any_unit(values, p, unit):
    labels = np.repeat([1, 0], len(values) // 2)
    assert run("mean-difference", np.multiply(values, unit), labels).p_values["p_value"][0] == p


def test_normal_sum_moments():
    mean, sd = top_sum_moments(20)
    np.testing.assert_allclose(mean[[0, 4, 9]], [1.8675, 6.0724, 7.6749], atol=5e-5)
    np.testing.assert_allclose(sd[[0, 4, 9]], [0.5251, 1.5807, 2.6022], atol=5e-5)
    for m in (2, 7, 300):
        expected = [literal.top_sum_moments(m, k) for k in (1, m // 2, m - 1, m)]
        np.testing.assert_allclose(np.array(top_sum_moments(m)).T[[0, m // 2 - 1, m - 2, m - 1]], expected, atol=1e-7)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    ("cases", "alternative", "strata"),
    [(4, "greater", None), (7, "less", None), (2, "two-sided", None), (5, "greater", [0, 1, 2, 0, 1, 0, 1, 2, 0])],
)
def test_exact_tests_equal_the_literal_ones(name, cases, alternative, strata):
    values, labels = awkward_genes(np.random.default_rng(cases), 30, 9), (np.arange(9) < cases).astype(int)
    tested, offset = (run(name, values + shift, labels, alternative, strata) for shift in (0, 1e6))
    rows = np.flatnonzero(~np.isnan(tested.score))
    assert len(rows) > 18
    for row in rows:
        score, p, outliers = literal.exact_test(name, values[row], labels, alternative, strata)
        assert tested.score[row] == pytest.approx(score, rel=1e-8, abs=1e-8), values[row]
        assert tested.p_values["p_value"][row] == pytest.approx(p, rel=1e-12), values[row]
        assert outliers is None or tested.calls[row].sum() == outliers, values[row]
    np.testing.assert_array_equal(offset.p_values["p_value"], tested.p_values["p_value"])


@given(
    st.sampled_from(ALL),
    st.lists(st.sampled_from([0, 0, 0, 0.1, 0.2, 0.3, -1.5, 40]), min_size=5, max_size=8).filter(np.ptp),
    st.integers(2, 3),
)
def test_any_small_tied_gene(name, values, cases):
    labels = (np.arange(len(values)) < cases).astype(int)
    score, p, _ = literal.exact_test(name, values, labels)
    tested = run(name, values, labels)
    assert (tested.score[0], tested.p_values["p_value"][0]) == pytest.approx((score, p), abs=1e-8)


@pytest.mark.parametrize("name", ["snr", "mean-difference", "welch", "rank-sum", "t", "os"])
def test_float32_lanes_decide_each_shuffle_as_exact_arithmetic_does(name):
    rng, n, draws = np.random.default_rng(1), 24, 60
    values = awkward_genes(rng, 36, n)
    labels = (rng.random(values.shape) < rng.uniform(0.2, 0.8, (len(values), 1))).astype(int)
    tested = run(name, values, labels, method="fixed", permutations=draws, seed=5)
    shuffles = shuffled_table(5, 0, draws, np.array([n]), np.array([n]))
    for row in np.flatnonzero(~np.isnan(tested.score)):
        present = np.flatnonzero(~np.isnan(values[row]))
        exact = dict(zip(present, literal.usable(values[row], labels[row])[0], strict=True))
        ones = labels[row, present].sum()
        smaller, scores = min(ones, len(present) - ones), []
        for shuffle in shuffles:
            drawn = [exact[j] for j in shuffle if j in exact]
            groups = drawn[:smaller], drawn[smaller:]
            scores.append(literal.score_and_outliers(name, *(groups if smaller == ones else groups[::-1]))[0])
        observed = tested.score[row]
        slack = 1e-10 * max(1, abs(observed)) if np.isfinite(observed) else 0
        assert tested.p_values["p_value"][row] == (1 + np.sum(scores >= observed - slack)) / (1 + draws)
        assert tested.p_values["alpha"][row] == np.mean(scores > observed + slack)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("strata", [None, [0, 1, 2] * 5])
def test_sampling_agrees_with_enumeration(name, strata):
    values, labels = awkward_genes(np.random.default_rng(2), 60, 15), (np.arange(15) < 9).astype(int)
    exact = run(name, values, labels, strata=strata).p_values["p_value"]
    sampled = run(name, values, labels, strata=strata, method="fixed", permutations=20_001).p_values["p_value"]
    assert np.nanmax(np.abs(sampled - exact) / np.sqrt((exact * (1 - exact) + 1e-4) / 20_001)) < 4.5


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("kind", ["skewed", "tied", "mostly zero"])
def test_null_p_values_are_uniform_or_conservative(name, kind):
    rng = np.random.default_rng(3)
    values = rng.lognormal(size=(3000, 45))
    values = {"skewed": values, "tied": values.round(), "mostly zero": values * (rng.random(values.shape) < 0.15)}[kind]
    values[rng.random(values.shape) < 0.05] = np.nan
    p = run(name, values, (np.arange(45) < 14).astype(int)).p_values["p_value"]
    p = p[~np.isnan(p)]
    for level in (0.002, 0.01, 0.05, 0.25):
        assert stats.binom.sf(np.sum(p <= level) - 1, len(p), level) > 1e-4
    if kind == "skewed":
        assert np.mean(p <= 0.05) > 0.03


@pytest.mark.parametrize("name", ALL)
def test_a_gene_does_not_depend_on_its_batch(name):
    rng = np.random.default_rng(4)
    values, labels = awkward_genes(rng, 40, 50), (np.arange(50) < 15).astype(int)
    values[:6] += 2 * labels
    together = run(name, values, labels, "two-sided").p_values
    alone = np.concatenate([run(name, row, labels, "two-sided").p_values for row in values])
    assert Method.TAIL in together["method"] or name in ("os", "copa")
    for field in together.dtype.names:
        np.testing.assert_array_equal(alone[field], together[field])


def test_a_function_gets_the_values_as_they_are():
    def fold_change(a, b, axis):
        return np.median(a, axis) / np.median(b, axis)

    values, labels = np.random.default_rng(5).lognormal(size=10), np.arange(10) < 4
    expected = stats.permutation_test((values[labels], values[~labels]), fold_change, alternative="greater")
    tested = run(fold_change, values, labels)
    assert (tested.score[0], tested.p_values["p_value"][0]) == pytest.approx((expected.statistic, expected.pvalue))


def test_pairs_agree_with_scipy():
    before, after = np.random.default_rng(6).normal(size=(2, 9)) + np.array([[0], [0.6]])
    middle = (before + after) / 2

    def welch(a, b, axis):
        return stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic

    expected = stats.permutation_test(
        (after - middle, before - middle), welch, permutation_type="samples", alternative="greater"
    )
    tested = run("welch", np.r_[after, before], np.repeat([1, 0], 9), strata=np.tile(np.arange(9), 2))
    assert (tested.score[0], tested.p_values["p_value"][0]) == pytest.approx((expected.statistic, expected.pvalue))
