"""The permutation test of one correlation, against SciPy, R, enumeration and exact recursions."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from distperm.stats.correlation.engine import correlation_test, upper_tail
from distperm.stats.correlation.scores import scores_of
from distperm.stats.design import Design
from distperm.stats.pvalues import Method, Sampling
from validation.correlation import errors, exact_tails, integers

AUTO = Sampling()


def run(expression, cause, statistic="pearson", alternative="greater", sampling=AUTO, strata=None):
    expression, cause = np.atleast_2d(expression).astype(float), np.atleast_2d(cause).astype(float)
    design = Design.build(expression.shape[1], strata)
    return correlation_test(expression, cause, design, statistic, alternative, sampling)


def every_sum(x, y, blocks):
    sums = np.zeros(1)
    for block in np.unique(blocks):
        own = (blocks == block) & ~np.isnan(x + y)
        sums = np.add.outer(sums, [x[own] @ order for order in itertools.permutations(y[own])]).ravel()
    return sums


def test_scores_are_scipys():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(6, 70))
    values[1], values[2], values[3] = values[1].round(), 1 + rng.integers(0, 9, 70) * 2.0**-52, np.nan
    values[4, :9] = [np.nan, -0.0, 0.0, np.inf, -np.inf, -np.nan, 1e-320, np.inf, -1e-320]
    ranks = pd.DataFrame(values).rank(axis=1).to_numpy()
    np.testing.assert_array_equal(scores_of(values, "midranks"), ranks)
    expected = stats.norm.ppf((ranks - 0.5) / (~np.isnan(values)).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(scores_of(values), expected, atol=1e-13)


@pytest.mark.parametrize("statistic", ["pearson", "spearman"])
def test_scores_are_rs(public, statistic):
    expected = pd.read_csv(public / "expected/acc_chr12_correlation.tsv", sep="\t", index_col=0)
    expression, cause = (
        pd.read_csv(public / f"data/tcga_acc/{name}.tsv.gz", sep="\t", index_col=0).loc[expected.index]
        for name in ("expression", "copy_number")
    )
    found = run(*expression.align(cause, "inner"), statistic, sampling=Sampling("fixed", 1))
    np.testing.assert_allclose(found.score, expected[statistic], atol=1e-9)
    np.testing.assert_array_equal(found.n_samples, expected.n)


def test_the_score_and_slope_use_complete_samples_within_strata():
    rng = np.random.default_rng(1)
    strata, (x, y) = rng.integers(0, 3, 50), rng.normal(size=(2, 50))
    x[:4], y[3:8] = np.nan, np.nan
    table = pd.DataFrame({"x": x + strata, "y": y - strata})[8:]
    table["z"] = stats.norm.ppf((table.y.rank() - 0.5) / 42)
    table -= table.groupby(strata[8:]).transform("mean")
    found = run(y - strata, x + strata, "normal-scores", strata=strata)
    assert found.score[0] == pytest.approx(table.x.corr(table.z))
    assert found.slope[0] == pytest.approx(np.polyfit(table.x, table.y, 1)[0])
    assert found.n_samples[0] == 42


def test_constant_and_scanty_genes_are_untested():
    nan = np.nan
    found = run([[0.1] * 4, [1, 2, 3, 4], [1, 2, nan, nan], [nan] * 4], [[1, 2, 3, 4], [7, 7, 7, nan]] * 2)
    assert np.isnan([found.score, found.slope, found.p_values["p_value"]]).all()
    assert found.is_constant[:2].all()
    assert np.isnan(run([1, 2], [1, 2]).score).all()


@pytest.mark.parametrize("blocks", ["0000000", "00001111", "0011223344", "012201220"])
def test_small_cases_equal_enumeration(blocks):
    rng, blocks = np.random.default_rng(2), np.array(list(blocks), int)
    x, y = (
        (rng.normal(size=(12, len(blocks))) * np.tile([1, 1, 30], 4)[:, None]).round(),
        rng.normal(size=(12, len(blocks))),
    )
    y = (y * np.repeat([1, 30], 6)[:, None]).round()
    y[::4, 1] = np.nan
    sums, observed = [every_sum(*gene, blocks) for gene in zip(x, y, strict=True)], np.nansum(x * y, axis=1)
    greater, less = (
        np.array([np.mean(sign * (s - o) >= 0) for s, o in zip(sums, observed, strict=True)]) for sign in (1, -1)
    )
    for side, expected in {
        "greater": greater,
        "less": less,
        "two-sided": np.fmin(2 * np.fmin(greater, less), 1),
    }.items():
        found = run(0.1 * y + 1e6, 0.3 * x, alternative=side, strata=blocks)  # Rounding must not part the ties.
        tested = ~found.is_constant
        np.testing.assert_allclose(found.p_values["p_value"][tested], expected[tested], rtol=1e-10)
        assert tested.sum() > 8
        assert (found.p_values["method"][tested] == Method.EXACT).all()
    fixed = run(0.1 * y + 1e6, 0.3 * x, sampling=Sampling("fixed", 20_000), strata=blocks).p_values[tested]
    np.testing.assert_allclose(fixed["p_value"], greater[tested], atol=0.015)
    np.testing.assert_allclose(fixed["alpha"], 1 - less[tested], atol=0.015)
    assert (fixed["n_resamples"] == 20_000).all()


def test_two_carriers_and_two_by_two_tables_are_exact():
    found = run(np.arange(80), np.isin(np.arange(80), [77, 79]), "normal-scores").p_values[0]
    assert (found["p_value"], found["method"]) == (pytest.approx(2 / 3160), Method.EXACT)
    cells = [2500, 1500, 1500, 4500]
    found = run(np.repeat([1, 1, 0, 0], cells), np.repeat([1, 0, 1, 0], cells)).p_values[0]
    assert found["log10_p"] == pytest.approx(stats.hypergeom.logsf(2499, 10_000, 4000, 4000) / math.log(10))


def test_the_recursion_equals_enumeration():
    x, y, blocks = np.array([0, 0, 2, -1, 5, 1, 1, 3]), np.array([4, -2, 0, 0, 7, 1, 2, 9]), np.arange(8) // 5
    sums, log10_p = exact_tails(x, y, blocks)
    np.testing.assert_allclose(10**log10_p, (every_sum(x, y, blocks) >= sums[:, None]).mean(axis=1))


@pytest.mark.parametrize("shape", ["normal", "heavy", "sparse", "0/1"])
def test_tails_are_near_exact_ones(shape):
    rng = np.random.default_rng(3)
    causes = [(np.arange(500) < 4, 500), (np.arange(200) % 4 == 0, 200), (np.arange(240) % 3, 12)]
    causes += [(integers("heavy", 100, 12, rng), 2), (np.arange(9), 9)]
    table = pd.concat(
        errors("", x.astype(int), integers(shape, len(x), 30, rng), np.arange(len(x)) // size, rng)
        for x, size in causes
    )
    assert table.exact.min() < -15
    assert (table.method != Method.BOUND).all()
    assert (table.error.abs() < 0.15).mean() > 0.9
    assert table.error.abs().max() < 0.3


def test_a_perfect_order_gets_its_p_value_or_a_true_bound():
    for n in (12, 30, 400):
        found, exact = run(np.arange(n), np.arange(n)).p_values[0], -math.lgamma(n + 1) / math.log(10)
        if n < 100:
            assert found["log10_p"] == pytest.approx(exact, abs=0.15)
        else:
            assert (found["method"], exact < found["log10_p"] < -100) == (Method.BOUND, True)


def test_a_gene_does_not_depend_on_its_batch():
    rng = np.random.default_rng(4)
    cause = rng.standard_t(2, size=(40, 60))
    expression = rng.normal(size=cause.shape) + np.linspace(-0.1, 0.6, 40)[:, None] * cause
    expression[::3, ::7] = np.nan
    together = run(expression, cause, "normal-scores", "two-sided")
    assert len(np.unique(together.p_values["method"])) > 1
    for gene in range(40):
        alone = run(expression[gene], cause[gene], "normal-scores", "two-sided")
        assert [part.tobytes() for part in alone] == [part[gene : gene + 1].tobytes() for part in together]


def test_each_gene_can_have_its_own_blocks():
    rng = np.random.default_rng(5)
    (x, y), blocks = rng.normal(size=(2, 5, 7)), rng.integers(0, 2, (5, 7))
    expected = [np.mean(every_sum(a, b, own) >= a @ b - 1e-9) for a, b, own in zip(x, y, blocks, strict=True)]
    np.testing.assert_allclose(upper_tail(x, y, blocks, AUTO)["p_value"], expected)
