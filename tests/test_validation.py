"""A quick, seeded part of the validation studies."""

import itertools

import literal
import numpy as np
import pytest
from scipy import stats

from distperm.stats.tails import tied
from validation import calibration, exact, tails


@pytest.mark.parametrize("name", tails.SUMS + tails.OTHERS)
def test_the_exact_answers_agree_with_literal_enumeration(name):
    levels, counts = np.array([0, 0.5, 1.25, 9]), np.array([4, 3, 2, 1])
    taken = exact.count_vectors(counts, 4, 1000)
    for row, log10_p in list(zip(taken, exact.hypergeometric_null(name, levels, counts, taken), strict=True))[::5]:
        members = np.concatenate([np.arange(count) < take for count, take in zip(counts, row, strict=True)])
        assert 10**log10_p == pytest.approx(literal.exact_test(name, np.repeat(levels, counts), members)[1])


@pytest.mark.parametrize(("names", "share", "worst"), [(tails.SUMS, 0.1, 0.2), (tails.OTHERS, 0.2, 0.5)])
def test_tails_against_exact_answers(names, share, worst):
    table = tails.study(names, seed=3, share=share)
    found = tails.summarise(table)
    assert found["genes"] > 60
    assert found["deepest"] < (-40 if names == tails.SUMS else -10)
    assert found["95% within"] < 0.1
    assert found["worst"] < worst
    assert abs(found["bias"]) < 0.02
    assert found["false bounds"] == 0
    assert found["within 2 SE"] > 0.88
    assert table["se"][table["estimate"] > -3].max() <= 0.05


def test_tails_with_strata_pairs_and_covariates():
    table = tails.designed(["snr", "rank-sum", "lsoss", "most"], shapes=("normal", "skewed"), draws=2_000_000)
    assert table["design"].nunique() == 4
    assert (table["error"].abs() < 4 * table["se"]).all()


@pytest.mark.parametrize(
    ("name", "levels", "counts", "taken"),
    [
        # Most of these tails lie far from where the score rises smoothly: in one tied value, or past a median's jump.
        ("welch", [0.021, 0.95, 3.386, 6.007, 11.838, 24.371], [1, 799, 138, 29, 32, 1], [0, 0, 0, 18, 32, 0]),
        (
            "most",
            [0.109, 0.755, 1.974, 3.185, 5.009, 5.832, 6.793, 10.119, 13.433],
            [1, 86, 12, 11, 4, 1, 1, 3, 1],
            [0, 83, 11, 0, 0, 1, 1, 3, 1],
        ),
        ("snr", [0, 1], [970, 30], [0, 30]),
        ("lsoss", [0, 1, 5], [80, 10, 10], [20, 0, 10]),
    ],
)
def test_tails_with_a_hidden_part(name, levels, counts, taken, monkeypatch):
    monkeypatch.setattr(tied, "MOST_COMPOSITIONS", 0)
    levels, counts = np.array(levels, float), np.array(counts)
    every = exact.count_vectors(counts, sum(taken), 10**6)
    truth = exact.hypergeometric_null(name, levels, counts, every)[(every == taken).all(axis=1)].item()
    members = np.concatenate([np.arange(count) < take for count, take in zip(counts, taken, strict=True)])
    assert tails.run(name, np.repeat(levels, counts)[None], members)["log10_p"].item() == pytest.approx(truth, abs=0.2)


@pytest.mark.parametrize("name", ["ort", "most", "lsoss"])
def test_a_gene_with_few_values_gets_its_exact_tail(name):
    # By ORT, nearly all of this tail is in two compositions that are far from every other hit.
    levels, counts = np.array([-6.446, -2.285, -0.198, 1.29, 3.563, 7.066, 8.298]), np.array([1, 12, 56, 25, 2, 3, 1])
    taken, every = [0, 0, 0, 25, 1, 3, 1], exact.count_vectors(counts, 30, 10**6)
    truth = exact.hypergeometric_null(name, levels, counts, every)[(every == taken).all(axis=1)].item()
    members = np.concatenate([np.arange(count) < take for count, take in zip(counts, taken, strict=True)])
    gene = tails.run(name, np.repeat(levels, counts)[None], members).iloc[0]
    assert (gene["log10_p"], gene["log10_p_se"]) == (pytest.approx(truth, abs=1e-9), 0)


def test_p_values_below_float64_keep_their_logarithm():
    gene = tails.run("rank-sum", np.arange(1400.0)[None], np.arange(1400) >= 700).iloc[0]
    assert gene["log10_p"] == pytest.approx(-exact.log_choose(1400, 700) / np.log(10), abs=0.1)
    assert 0 < gene["p_value"] < 1e-300


def test_the_depth_limit_gives_a_bound_and_can_be_raised():
    members = np.arange(80) >= 40
    values = (np.random.default_rng(0).normal(size=80) + 20 * members)[None]
    shallow, deep = (tails.run("ort", values, members, tail_depth=depth).iloc[0] for depth in (12, 30))
    assert (shallow["method"], shallow["log10_p"], deep["method"]) == ("bound", -12, "tail")
    assert -23.1 < deep["log10_p"] < -13


def test_null_shares():
    for _, row in calibration.null_shares(["snr", "lsoss"], 30_000).iterrows():
        for level in calibration.LEVELS:
            assert stats.binom.sf(round(row[level] * row["tested"]) - 1, int(row["tested"]), level) > 1e-3


def test_planted_effects():
    assert calibration.planted("snr", 20_001, 1, 3)["found"] == 1
    found = calibration.planted("t", 6000, 1000, 1)
    assert found["false share"] < 0.06
    assert found["found"] > 0.9


@pytest.mark.parametrize(("kind", "name"), list(itertools.product(calibration.CONFOUNDERS, ["snr", "lsoss"])))
def test_confounders(kind, name):
    shares = calibration.confounded(kind, name, 2000)
    assert shares["unadjusted"] > 0.07
    assert 0.03 < shares["adjusted"] < 0.07
