"""Files on different scales are not joined, and honest pairs are."""

import numpy as np
import pandas as pd
import pytest

from distperm.inputs.scales import is_log_of


def counts(seed, depth=1.0, spread=2.5):
    means = np.random.default_rng(0).lognormal(4, spread, (200, 1))
    rng = np.random.default_rng(seed)
    return rng.poisson(depth * means * rng.lognormal(0, 0.5, (200, 20))).ravel().astype(float)


@pytest.mark.parametrize("log", [np.log2, np.log, np.log10])
@pytest.mark.parametrize("depth", [0.05, 1, 30])
def test_logs_are_recognised(log, depth):
    assert is_log_of(log(counts(1, depth) + 1), counts(2))
    assert not is_log_of(counts(2), log(counts(1, depth) + 1))


@pytest.mark.parametrize(("mean", "deviation"), [(0, 0.5), (0, 1), (8, 0.3), (8, 2)])
def test_logged_ratios_and_intensities_are_recognised(mean, deviation):
    ours, theirs = np.random.default_rng(0).normal(mean, deviation, (2, 1000))
    assert is_log_of(ours, 2**theirs)


@pytest.mark.parametrize("spread", [0.3, 1, 2.5])
@pytest.mark.parametrize("depth", [1e-4, 1e-3, 0.01, 0.1, 1, 100])
def test_depth_and_units_raise_no_alarm(depth, spread):
    ours, theirs = counts(1, depth, spread), counts(2, 1, spread)
    for pair in (
        (ours, theirs),
        (ours * 1.37, theirs),
        (counts(1, 1, spread) * depth, theirs),
        (np.log2(ours + 0.5), np.log2(theirs + 1)),
    ):
        assert not is_log_of(*pair)
        assert not is_log_of(*pair[::-1])


@pytest.mark.parametrize("order", ["logged.tsv raw.tsv", "raw.tsv logged.tsv"])
def test_the_run_stops_and_names_both_files(cli, cohort, order):
    values = cohort.expression.mul(np.geomspace(1, 1000, 60), axis=0)
    np.log2(values.iloc[:, :20]).to_csv("logged.tsv", sep="\t")
    values.iloc[::-1, 20:].to_csv("raw.tsv", sep="\t")
    assert "logged.tsv looks logged and raw.tsv does not" in cli(f"explain {order} --by c.tsv --out out", status=2)


def test_real_tumours_and_normals(public):
    tumours, normals = (
        pd.read_csv(public / f"data/cptac_ucec/{name}.tsv.gz", sep="\t", index_col=0, nrows=200).stack().dropna()
        for name in ("expression", "expression_normal")
    )
    for ours, theirs in ((tumours, normals), (normals, tumours)):
        assert not is_log_of(ours, theirs)
        assert not is_log_of(2**ours - 1, 2**theirs - 1)
        assert is_log_of(ours, 2**theirs - 1)
