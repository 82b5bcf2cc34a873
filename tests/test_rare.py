"""`outliers` with no controls."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same, in_input_order
from scipy.stats import false_discovery_control

import distperm
from distperm.analyses.outliers import rare_passes
from distperm.errors import InputError
from validation.rare import enrichment, simulate_counts


def find(values, **options):
    return distperm.outliers(values, **{"quiet": True, "no_report": True, "workers": 1} | options)


def logged(genes=1200, cases=60, seed=0, shift=9, missing=0.0):
    counts, planted = simulate_counts(genes, cases, seed, shift)
    gaps = np.random.default_rng(seed).random(counts.shape) < missing
    return np.log2(counts + 1).mask(gaps & ~planted), planted


def literal_z(x):
    at_floor = (x == np.nanmin(x, axis=1)[:, None]).sum(axis=1) / (~np.isnan(x)).sum(axis=1)
    dense, n = at_floor <= 0.1, x.shape[1]

    def mad(about_zero):
        return 1.4826 * np.nanmedian(abs(about_zero), axis=1)[:, None]

    def mod(s, mads):
        return np.sqrt(0.9 * s**2 + 0.1 * np.median(mads[dense]) ** 2)

    def standardise(x):
        offsets = x - np.nanmedian(x, axis=1)[:, None]
        bulk = np.where(abs(offsets) <= 3 * mod(mad(offsets), mad(offsets)), x, np.nan)
        return x - np.nanmean(bulk, axis=1)[:, None], mod(np.nanstd(bulk, axis=1, ddof=1)[:, None], mad(offsets))

    r, s = standardise(x)
    clipped = np.nan_to_num(np.clip(r / s, -3, 3))[dense]
    vectors = np.linalg.svd(clipped - clipped.mean(axis=1)[:, None], full_matrices=False)[2][: min(8, n // 10)]
    hat = 1 / n + vectors.T @ vectors
    fit = np.nan_to_num(np.clip(r, -3 * s, 3 * s)) @ hat
    for _ in range(3):
        t = mod(mad(r - fit), mad(r - fit))
        fit = (fit + np.nan_to_num(np.clip(r - fit, -2 * t, 2 * t))) @ hat
    z = np.divide(*standardise((r - fit) / np.sqrt(np.maximum(1 - np.diag(hat), 0.05))))
    c = np.nanquantile(abs(z[dense]), 0.9, axis=0)
    return z / np.maximum(1, c / np.median(c)), at_floor


def literal_p(x, z, at_floor):
    level = np.nanmean(np.minimum(x, np.nanquantile(x, 0.9, axis=1)[:, None]), axis=1)
    p = np.empty(z.shape)
    for low, high in ((-1, 0.1), (0.1, 0.5), (0.5, 0.8), (0.8, 1)):
        group = np.flatnonzero((at_floor > low) & (at_floor <= high))
        group, count = group[np.argsort(level[group], kind="stable")], np.clip(len(group) // 400, 1, 8)
        for rows in (group[np.arange(len(group)) * count // len(group) == number] for number in range(count)):
            q95, q99 = np.nanquantile(z[rows], [0.95, 0.99], method="inverted_cdf")
            b = max(q99, 2.33)
            p[rows] = np.minimum(1, 0.01 * np.exp(-(z[rows] - b) / max((b - q95) / np.log(5), 0.35)))
    return p


@pytest.mark.parametrize(("alternative", "sign", "missing"), [("greater", 1, 0), ("less", -1, 0.1)])
def test_it_is_the_literal_method(alternative, sign, missing):
    values = logged(shift=9 * sign, missing=missing)[0]
    values = values[values.nunique(axis=1) > 1]
    result, x = find(values, alternative=alternative), values.to_numpy()
    genes, (z, at_floor) = in_input_order(result), literal_z(x)
    np.testing.assert_allclose(genes["score"], sign * np.nanmax(sign * z, axis=1), rtol=1e-4)
    p, present = literal_p(x, sign * z, at_floor), ~np.isnan(x)
    simes = np.nanmin(np.sort(p) / np.arange(1, 61), axis=1) * present.sum(axis=1)
    np.testing.assert_allclose(genes["log10_p"], np.log10(simes), rtol=0.01, atol=0.01)
    q = np.ones(x.shape)
    q[present] = false_discovery_control(p[present])
    assert (q < 0.05).sum() > 10
    np.testing.assert_array_equal(result.matrix("calls"), q < 0.05)
    np.testing.assert_array_equal(genes["q_value"] < 0.05, (q < 0.05).any(axis=1))


@pytest.mark.parametrize("panel", [300, 5000])
def test_chunks_workers_and_the_order_of_columns_change_no_bit(monkeypatch, tmp_path, panel):
    monkeypatch.setattr(rare_passes, "PANEL_CELLS", 0)
    monkeypatch.setattr(rare_passes, "FEWEST_IN_PANEL", panel)
    values, planted = logged(600, 53, missing=0.05)
    values.iloc[:14] = np.nan  # Whole chunks with nothing to test.
    whole = find(values, chunk_genes=600)
    assert whole.matrix("calls").to_numpy()[14:][planted[14:]].mean() > 0.8
    for other in (
        find(values.iloc[:, ::-1], chunk_genes=7, workers=2),
        find(values, chunk_genes=129, out=tmp_path / "o"),
    ):
        assert_same(whole, other)
        pd.testing.assert_frame_equal(whole.tables["calls"], other.tables["calls"], check_exact=True)


def test_the_command_names_the_patients_and_its_result_serves_the_others(cli):
    values = logged(600, 50, shift=0)[0]
    values.loc["HIGH"], values.loc["LOW"] = np.random.default_rng(1).normal(8, 0.3, (2, 50))
    values.loc["HIGH", ["S00003", "S00007"]], values.loc["LOW", "S00011"] = [14, 15], 1
    values.loc["FLAT"], values.loc["GAPS"] = 2.0, values.loc["HIGH"].mask(np.arange(50) > 20)
    values.to_csv("e.tsv", sep="\t")
    said = cli("outliers e.tsv --out out --fwer --permutations 50")
    assert "S00007, S00003" in said
    result, calls = distperm.open_result("out"), pd.read_csv("out/calls.tsv", sep="\t")
    assert any("do not apply: --permutations, --fwer" in note for note in result.run["notes"])
    assert calls[["gene", "sample", "statistic", "direction", "value"]][:3].sort_values(
        "value"
    ).to_numpy().tolist() == [
        ["LOW", "S00011", "rare", "less", 1],
        ["HIGH", "S00003", "rare", "greater", 14],
        ["HIGH", "S00007", "rare", "greater", 15],
    ]
    assert in_input_order(result).loc[["FLAT", "GAPS"], "status"].tolist() == ["constant", "too_few_samples"]
    assert result.to_xarray()["calls"].sum().compute() == len(calls) == result.genes["n_outliers"].sum()
    assert [text.get_text() for text in result.plot_gene("HIGH").axes[0].texts] == ["S00007", "S00003"]
    assert "no false discovery rate is guaranteed" in Path("out/report.html").read_text()
    with pytest.raises(InputError, match="no controls"):
        result.tested_against()
    cli("outliers e.tsv --out high --alternative greater --no-report")
    assert "LOW" in cli("diff out high")
    cli("subtypes out --out classes --no-report")
    assert distperm.open_result("classes").tables["samples"]["sample"].tolist() == result.samples


@pytest.mark.parametrize("option", ["strata", "covariates"])
def test_a_small_batch_is_no_outlier_once_it_is_named(option):
    values = logged(shift=0)[0]
    sheet = pd.DataFrame({"site": ["a"] * 4 + ["b"] * 56}, values.columns)
    values.loc["SITE"] = np.random.default_rng(0).normal(8, 0.4, 60) + 3 * (sheet["site"] == "a")
    assert (find(values).tables["calls"]["gene"] == "SITE").sum() >= 3
    assert "SITE" not in set(find(values, samples=sheet, **{option: "site"}).tables["calls"]["gene"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x: 2**x, {}, "does not look logged.*log2p1"),
        (lambda x: 2 ** (x.T - x.T.mean()).T, {}, "does not look logged.*as far up as down"),
        (lambda x: x.iloc[:, :39], {}, "takes 40 cases.*has 39.*--group"),
        (lambda x: x[:150], {}, "takes 200.*whole matrix"),
        (lambda x: 0 * x + np.r_[-1, 1, np.zeros(58)], {}, "hardly vary"),
        (lambda x: x, {"case": "tumour"}, "--case.*--group"),
        (lambda x: x, {"statistic": "copa"}, "copa.*--group"),
        (lambda x: x, {"group": "status"}, "--case"),
        (lambda x: x, {"group": "status", "case": "tumour", "statistic": "rare"}, "--where status=tumour"),
    ],
)
def test_what_cannot_work_is_refused_with_a_remedy(change, options, message):
    with pytest.raises(InputError, match=message):
        find(change(logged(400)[0]), **options)


def test_noise_is_hardly_called_and_far_values_are():
    assert sum(len(find(logged(3000, 40, seed, 0)[0]).tables["calls"]) for seed in range(3)) <= 6
    values, planted = logged(3000, 80, shift=8)
    assert find(values).matrix("calls").to_numpy()[planted].mean() >= 0.95


def test_calls_in_tumours_lie_on_their_copy_number_changes(public):
    found = enrichment(public / "data/tcga_acc", "CDKN2A", [])
    assert found["rank"] <= 100
    assert min(found["greater enrichment"], found["less enrichment"]) >= 50
