"""Covariates: bins and residuals against their definition, every statistic within the bins, and false hits."""

import literal
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import distperm
from distperm.stats.catalog import lookup
from distperm.stats.design import Design
from distperm.stats.engine import permutation_test
from distperm.stats.genes import GeneBatch
from distperm.stats.pvalues import Sampling
from validation import calibration, tails

ALL = literal.EXPLAIN + literal.OUTLIERS


def confounded(n, genes=24, seed=0):
    """Give values, of which two thirds follow the first of two covariates, then labels and the covariates."""
    rng = np.random.default_rng(seed)
    covariates = rng.normal(size=(2, n))
    values = rng.normal(size=(genes, n)) + 2 * covariates[0] * (np.arange(genes) % 3 > 0)[:, None]
    values[::2] = np.maximum(values[::2], 0)
    return values, rng.permutation(n) < n // 3, covariates


def bins_of(genes, row):
    parts = np.split(genes.order[row], genes.edges[row, 1:-1])
    return sorted(sorted(part.tolist()) for part in parts if len(part))


@pytest.mark.parametrize("strata", [np.zeros(100, int), np.arange(100) // 35])
def test_bins_and_residuals_follow_the_definition(strata):
    values, labels, covariates = confounded(100)
    genes = GeneBatch.prepare(values, np.tile(labels, (24, 1)), Design.build(100, strata, covariates))
    assert len({len(bins_of(genes, row)) for row in range(24)}) == 2
    for row, found in enumerate(genes.in_sample_order(genes.original)):
        bins, residuals = literal.fitted_bins(values[row], covariates.T, strata)
        assert bins_of(genes, row) == sorted(sorted(part.tolist()) for part in bins)
        np.testing.assert_allclose(found, residuals, atol=1e-10)


@pytest.mark.parametrize(("missing", "sizes"), [(7, {11, 12}), (90, {6})])
def test_gaps_leave_equal_bins_in_the_order_of_the_covariate(missing, sizes):
    purity = np.random.default_rng(0).random(120)
    values = np.where(np.arange(120) < missing, np.nan, purity)[None]
    genes = GeneBatch.prepare(values, np.arange(120)[None] % 2, Design.build(120, None, purity[None]))
    assert set(genes.pattern(0).sizes) == sizes
    parts = [purity[[sample for sample in part if sample >= missing]] for part in bins_of(genes, 0)]
    assert (np.diff(np.concatenate(sorted(map(np.sort, parts), key=min))) > 0).all()


def test_batches_are_the_bins_of_the_genes_that_they_move():
    batch = np.repeat([2, 0, 1], [9, 31, 20])
    values = np.array([np.sin(np.arange(60)) + 3 * batch, np.arange(60) % 3])
    genes = GeneBatch.prepare(values, np.tile(np.arange(60) % 2, (2, 1)), Design.build(60, None, None, batch[None]))
    assert [sorted(map(len, bins_of(genes, row))) for row in (0, 1)] == [[9, 20, 31], [60]]


def test_normal_scores_agree_with_scipy():
    values = np.random.default_rng(0).normal(size=(5, 21)).round(1)
    values[np.tril_indices(4)] = np.nan
    found = GeneBatch.prepare(values, np.zeros(values.shape), Design.build(21)).normal_scores()[:, :21]
    ranks = stats.rankdata(values, axis=1, nan_policy="omit")
    expected = stats.norm.ppf((ranks - 0.5) / np.isfinite(values).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(found, np.nan_to_num(expected), atol=1e-12)


@pytest.mark.parametrize("name", ALL)
def test_every_statistic_is_shuffled_within_its_genes_own_bins(name):
    values, labels, covariates = confounded(12, genes=6)
    genes = GeneBatch.prepare(values, np.tile(labels, (6, 1)), Design.build(12, None, covariates))
    exact, sampled = (
        permutation_test(genes, ~genes.constant, lookup(name), "greater", sampling)
        for sampling in (Sampling(), Sampling("fixed", 20_000))
    )
    np.testing.assert_allclose(sampled.p_values["p_value"], exact.p_values["p_value"], atol=0.015)
    for row in range(6):
        bins, residuals = literal.fitted_bins(values[row], covariates.T, np.zeros(12))
        owner = [next(index for index, part in enumerate(bins) if sample in part) for sample in range(12)]
        scores = np.array(
            [
                literal.score_and_outliers(name, residuals[chosen].tolist(), residuals[~chosen].tolist())[0]
                for members in [np.flatnonzero(labels), *literal.labelings(labels, owner)]
                for chosen in [np.isin(range(12), list(members))]
            ]
        )
        assert exact.score[row] == pytest.approx(scores[0])
        assert exact.p_values["p_value"][row] == pytest.approx(np.mean(scores[1:] >= scores[0] - 1e-9))
        if exact.calls is not None and exact.calls[row].any():
            assert residuals[exact.calls[row]].min() >= residuals[labels & ~exact.calls[row]].max(initial=-9) - 1e-9
            assert labels[exact.calls[row]].all()


@pytest.mark.parametrize("name", ["snr", "lsoss"])
def test_no_result_depends_on_the_chunks(name):
    values, labels, covariates = confounded(70)
    values[:3] += 3 * labels
    values[np.random.default_rng(1).random(values.shape) < np.linspace(0, 0.5, 24)[:, None]] = np.nan
    sheet = pd.DataFrame({"purity": covariates[0], "site": list("abcdefg") * 10, "sex": np.arange(70) % 2})
    options = {"samples": sheet, "covariates": "purity,site", "strata": "sex", "workers": 1}
    together, apart = (tails.run(name, values, labels, chunk_genes=size, **options) for size in (24, 1))
    pd.testing.assert_frame_equal(together, apart, check_exact=True)
    assert "tail" in set(together["method"])


def test_max_t_gives_way_to_holm():
    values, labels, covariates = confounded(40)
    sheet = pd.DataFrame({"case": labels, "purity": covariates[0]})
    options = {"group": "case", "case": True, "statistic": "t", "fwer": True, "quiet": True}
    assert distperm.outliers(values, samples=sheet, **options).run["fwer"] == {"t": "max-t"}
    assert distperm.outliers(values, samples=sheet, covariates="purity", **options).run["fwer"] == {"t": "holm"}


@pytest.mark.parametrize("shape", ["mostly zero", "skewed"])
@pytest.mark.parametrize(("name", "n", "covariates"), [("snr", 80, 12), ("rank-sum", 80, 12), ("lsoss", 30, 3)])
def test_false_hits_with_several_covariates(shape, name, n, covariates):
    shares = calibration.many_covariates(shape, name, 5000, n=n, covariates=covariates)
    assert 0.02 < shares[0.05] <= 0.08
    assert shares[1e-3] <= 0.003


def test_a_covariate_of_noise_keeps_the_hits():
    rng, samples = np.random.default_rng(0), [f"S{number}" for number in range(77)]
    labels = rng.random((1000, 77)) < 0.1
    values = rng.normal(size=labels.shape) + labels * rng.uniform(0, 2.5, (1000, 1))
    assert calibration.kept_under_noise(*(pd.DataFrame(m, columns=samples) for m in (values, 1 * labels))) >= 0.95
