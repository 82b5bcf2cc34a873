"""`explain` as users call it."""

import subprocess
import sys
import tempfile
from pathlib import Path

import anndata
import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray
import zarr
from conftest import ROOT, assert_same, in_input_order, make_cohort
from scipy import sparse, stats

import distperm

COMMAND = "explain e.tsv --by c.tsv --no-report --out out"


def explain(expression, by, **options):
    return distperm.explain(expression, by=by, quiet=True, no_report=True, **{"label": "above:0.5"} | options)


def test_files_and_frames_give_the_same_table(cli, cohort):
    said = cli(f"{COMMAND} --label above:0.5")
    assert "60 genes in 40 samples" in said
    assert "values above 0.5" in said
    result = distperm.open_result("out")
    assert_same(result, explain(cohort.expression, cohort.by))
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["genes.parquet", "genes.tsv", "run.json", "runs"]
    text = pd.read_csv("out/genes.tsv", sep="\t", dtype=str)
    np.testing.assert_array_equal(list(map(float, text["p_value"])), result.genes["p_value"])
    assert {int(gene[1:]) % 4 for gene in result.genes["gene"][:8]} == {0}

    data = xarray.open_zarr(f"out/runs/{result.run['run_id']}/result.zarr")
    np.testing.assert_array_equal(data["expression"].sel(gene="G3"), cohort.expression.loc["G3", data["sample"].values])
    np.testing.assert_array_equal(data["labels"], cohort.by > 0.5)
    np.testing.assert_array_equal(data["p_value"].sel(statistic="snr"), in_input_order(result)["p_value"])


@pytest.mark.parametrize(
    "options", [{}, {"strata": "batch", "covariates": "purity"}, {"fdr": "discrete", "fwer": True}]
)
def test_results_do_not_depend_on_chunks_workers_or_order(cohort, options, tmp_path):
    options = {**options, "samples": cohort.sheet, "preprocess": "cpm,quantile,center-genes", "label": "top:0.2"}
    first = explain(cohort.expression, cohort.by, **options)
    assert set(first.genes["method"]) >= {"monte-carlo", "tail"}
    assert_same(first, explain(cohort.expression, cohort.by, chunk_genes=1, workers=1, **options))
    assert_same(first, explain(cohort.expression, cohort.by, chunk_genes=23, workers=3, out=tmp_path / "o", **options))
    shuffled = cohort.expression.sample(frac=1, axis=1, random_state=1)
    assert_same(first, explain(shuffled, cohort.by.iloc[::-1, ::-1], **options | {"samples": cohort.sheet[::-1]}))
    assert not first.genes["p_value"].equals(explain(cohort.expression, cohort.by, seed=1, **options).genes["p_value"])


@pytest.mark.parametrize("statistic", ["snr", "mean-difference", "welch", "rank-sum"])
@pytest.mark.parametrize("preprocess", [None, "center-samples,center-genes"])
def test_an_offset_changes_no_exact_p_value(statistic, preprocess):
    cohort = make_cohort(genes=300, samples=12)
    plain, offset = (
        in_input_order(
            explain(cohort.expression.round(0) / 10 + shift, cohort.by, statistic=statistic, preprocess=preprocess)
        )
        for shift in (0, 1e6)
    )
    assert set(plain["method"].dropna()) == {"exact"}
    np.testing.assert_array_equal(plain["p_value"], offset["p_value"])


def test_bad_genes_get_a_status_and_harm_no_other(cohort):
    bad = pd.DataFrame([[5.0] * 40, [np.nan] * 40, np.arange(40), [np.inf] * 40], list("abcd"), cohort.by.columns)
    by = pd.concat([cohort.by, cohort.by.iloc[[0, 0, 0]].set_axis(list("abd"))])
    cohort.expression.iloc[0, 0] = np.nan
    clean = explain(cohort.expression, cohort.by)
    cohort.expression.iloc[0, 0] = -np.inf
    result = explain(pd.concat([cohort.expression, bad]), by)
    pd.testing.assert_frame_equal(result.genes[:60], clean.genes)
    assert result.genes["status"][60:].tolist() == ["constant", "too_few_samples", "unmatched", "too_few_samples"]
    assert "41 infinite expression values count as missing." in result.run["notes"]


@pytest.mark.parametrize("fdr", ["bh", "by"])
def test_q_values_are_scipys(cohort, fdr):
    genes = explain(cohort.expression, cohort.by, fdr=fdr).ranked()
    np.testing.assert_allclose(genes["q_value"], stats.false_discovery_control(genes["p_value"], method=fdr))


def test_rank_sum_is_mann_whitney_in_every_direction():
    cohort = make_cohort(genes=20, samples=14, missing=0)
    values = cohort.expression + np.arange(14) * 1e-4
    for side in ("greater", "less", "two-sided"):
        for gene in explain(values, cohort.by, statistic="rank-sum", alternative=side).ranked().itertuples():
            row, one = values.loc[gene.gene], cohort.by.loc[gene.gene] > 0.5
            expected = stats.mannwhitneyu(row[one], row[~one], alternative=side, method="exact")
            assert (gene.score * gene.n_group1 * gene.n_group0, gene.p_value) == pytest.approx(tuple(expected))


def test_ties_in_p_go_to_the_more_extreme_score_then_to_the_input_order():
    values = np.array([[0, 1, 2, 5, 6, 7], [0, 1, 2, 50, 51, 52], [0, 1, 2, 5, 6, 7]])
    result = explain(values, np.tile([1, 1, 1, 0, 0, 0], (3, 1)), alternative="less", method="auto")
    assert result.genes["row"].tolist() == [1, 0, 2]


def test_a_single_sample_can_be_a_group():
    result = explain(np.array([[9.0, 1, 2, 3]]), np.array([[1, 0, 0, 0]]), min_group=1)
    assert result.genes[["score", "p_value"]].to_numpy().tolist() == [[7.0, 0.25]]


def test_a_function_that_fails_on_one_gene_costs_only_that_gene(cohort):
    def picky(a, b, axis):
        if a.max() > 900 or b.max() > 900:
            raise ValueError("too large")
        return a.mean(axis) - b.mean(axis)

    cohort.expression.iloc[5] *= 1000
    cohort.expression.iloc[0] += 100 * (cohort.by.iloc[0] > 0.5)
    result = explain(cohort.expression[:8], cohort.by[:8], statistic=picky)
    genes = in_input_order(result)
    assert genes["status"].value_counts().to_dict() == {"ok": 7, "statistic_failed": 1}
    assert genes.loc["G0", "method"] == "bound"
    assert "ValueError: too large" in result.run["notes"][-1]
    builtin = in_input_order(explain(cohort.expression[:8], cohort.by[:8], statistic="mean-difference"))
    np.testing.assert_allclose(genes["score"].drop("G5"), builtin["score"].drop("G5"))


def test_by_column(cohort):
    flat = pd.DataFrame([cohort.sheet["purity"]] * 60, cohort.by.index)
    options = {"samples": cohort.sheet, "quiet": True}
    assert_same(
        distperm.explain(cohort.expression, by_column="purity", label="above:0.5", alternative="greater", **options),
        explain(cohort.expression, flat),
    )
    words = distperm.explain(cohort.expression, by_column="Status", label="equals:tumour", **options)
    assert {int(gene[1:]) % 10 for gene in words.genes["gene"][:6]} == {1}


def test_samples_can_be_selected(cohort):
    result = explain(cohort.expression, cohort.by, samples=cohort.sheet, where="batch=x", exclude_samples="s1,S2")
    kept = cohort.sheet.index[cohort.sheet["batch"] == "x"].difference(["S1", "S2"])
    assert_same(result, explain(cohort.expression[kept], cohort.by[kept]))


KINDS = {
    "numpy": lambda frame: frame.to_numpy(),
    "dask": lambda frame: dask.array.from_array(frame.to_numpy(), chunks=(7, 9)),
    "zarr": lambda frame: zarr.array(frame.to_numpy()),
    "xarray": lambda frame: xarray.DataArray(frame.T, dims=("sample", "gene")),
    "anndata": lambda frame: anndata.AnnData(frame.T),
    "sparse": lambda frame: anndata.AnnData(sparse.csr_matrix(frame.T), frame.T[[]], frame[[]]),
    "id column": lambda frame: frame.reset_index(),
    "text cells": lambda frame: frame.astype(str),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_object_without_touching_the_disk(cohort, kind, monkeypatch):
    expected = explain(cohort.expression, cohort.by).genes
    monkeypatch.setattr(tempfile, "tempdir", "/nonexistent")
    found = explain(KINDS[kind](cohort.expression), KINDS[kind](cohort.by)).genes
    pd.testing.assert_frame_equal(found.drop(columns="gene"), expected.drop(columns="gene"))


def test_files_without_out_leave_nothing_behind(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result = explain(tmp_path / "e.tsv", tmp_path / "c.tsv", preprocess="log2")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.tsv", "e.tsv", "s.tsv"]
    np.testing.assert_allclose(result.matrix("expression"), np.log2(cohort.expression))


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (lambda text: text.replace("\tS", "\tT"), "", "No samples in common: e.tsv has 'T0'"),
        (lambda text: text.replace("\nG", "\nH"), "", "No genes in common: e.tsv has 'H0'"),
        (lambda text: text.replace("\tS1\t", "\tS0\t"), "", "'S0', 'S0' are one sample. Add --duplicate-samples"),
        (lambda text: text.replace("\nG2\t", "\nG2\tlow"), "", "e.tsv, line 4, column 'S0': 'low"),
        (lambda text: text[:-30], "", "truncated"),
        (lambda text: "", "", "e.tsv is empty"),
        (str, "--label above:99", "No gene can be tested (60 too_few_samples)"),
        (str, "--label given", "needs only 0 and 1"),
        (str, "--label top:5", "between 0 and 1"),
        (str, "--preprocess log", "'log' is not one of log2"),
        (str, "--statistic lsoss", "not one of snr"),
        (str, "--permutations 0", "'permutations'"),
        (str, "--exclude-samples S99", "'S99'"),
        (str, "--strata batch", "Add --samples"),
        (str, "--samples s.tsv --where batch=z", "It has 'x', 'y'"),
        (str, "--samples nowhere.tsv", "nowhere.tsv does not exist"),
        (str, "--by-column purity", "Give either --by"),
        (str, "--samples-in-rows", "transposed"),
        (str, "--cluster slurm", "'slurm' is not threads"),
        (str, "--seed 1 --seed 2", "given 2 times"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, cohort, edit, options, message):
    Path("e.tsv").write_text(edit(Path("e.tsv").read_text()))
    assert message in cli(f"{COMMAND} {options}", status=2)
    assert not Path("out").exists()


def test_the_2002_config_on_raw_intensities(cli):
    cli("simulate --two-colour --genes 800 --samples 60 --out data")
    Path("paper.yaml").write_text((ROOT / "configs/hautaniemi2002.yaml").read_text())
    cli("run paper.yaml --no-report")
    result = distperm.open_result("results/amplification")
    red, green, area = (
        pd.read_csv(f"data/{name}.tsv", sep="\t", index_col=0)
        for name in ("expression_red", "expression_green", "spot_area")
    )
    ratios = np.log2((red / green).mask((red < 100) & (green < 100) | (area < 50)))
    ratios -= ratios.median()
    np.testing.assert_allclose(result.matrix("expression"), ratios.sub(ratios.median(axis=1), axis=0), atol=1e-12)
    truth = pd.read_csv("data/genes.tsv", sep="\t", index_col=0)["follows_copy_number"]
    hits = in_input_order(result)["q_value"] < 0.05
    assert hits[truth].mean() > 0.8
    assert truth[hits].mean() > 0.9
    assert "alpha" in result.genes


def test_help_loads_no_numerical_library():
    code = (
        "import sys; from distperm.cli.main import run_command; run_command(['explain', '--help']); print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "--by-preprocess" in printed
    assert not {"numpy", "pandas", "numba", "dask", "zarr", "pyarrow", "scipy"} & set(printed.split())


def test_a_column_finds_the_genes_that_it_lowers_too(cohort):
    cohort.expression.loc["G1"] *= -1
    options = {"samples": cohort.sheet, "by_column": "status", "label": "equals:tumour", "quiet": True}
    result = distperm.explain(cohort.expression, **options)
    hits = result.genes[result.genes["q_value"] < 0.05].set_index("gene")
    assert hits.loc[["G1", "G11"], "direction"].tolist() == ["less", "greater"]
    assert result.run["options"]["alternative"] == "two-sided"
    one_sided = distperm.explain(cohort.expression, alternative="greater", **options)
    assert one_sided.genes["gene"].iloc[-1] == "G1"
