"""`outliers` as users call it."""

from pathlib import Path

import anndata
import literal
import numpy as np
import pandas as pd
import pytest
import xarray
from conftest import assert_same, in_input_order, make_cohort

import distperm
from distperm.analyses.outliers.reach import fewest_detectable

COMMAND = "outliers e.tsv --samples s.tsv --out out --no-report"


def outliers(cohort, **options):
    defaults = {"samples": cohort.sheet, "group": "status", "case": "tumour", "quiet": True, "no_report": True}
    return distperm.outliers(cohort.expression, **defaults | options)


def test_all_statistics_in_one_pass_equal_each_alone(cli, cohort):
    said = cli(f"{COMMAND} --group status --case tumour --statistic all --alternative two-sided --chunk-genes 16")
    assert "24 cases" in said
    assert "at least 7 outliers" in said
    together = distperm.open_result("out")
    stored = xarray.open_zarr(next(Path("out/runs").iterdir()) / "result.zarr")
    for name in literal.OUTLIERS:
        alone = outliers(cohort, statistic=name, alternative="two-sided")
        pd.testing.assert_frame_equal(in_input_order(together, name), in_input_order(alone), check_exact=True)
        np.testing.assert_array_equal(stored["score"].sel(statistic=name), in_input_order(alone)["score"])
        calls = together.matrix("calls", statistic=name)
        pd.testing.assert_frame_equal(calls, alone.matrix("calls"))
        assert calls.sum(axis=1).tolist() == in_input_order(alone)["n_outliers"].tolist()
        assert not calls.loc[:, cohort.sheet["status"] == "normal"].any(axis=None)


def test_calls_are_the_most_extreme_cases_on_the_reported_side(cohort):
    cohort.expression.iloc[11] *= -1
    result = outliers(cohort, alternative="two-sided")
    cases = cohort.expression.loc[:, cohort.sheet["status"] == "tumour"]
    for gene, side, pick in (("G1", "greater", pd.Series.nlargest), ("G11", "less", pd.Series.nsmallest)):
        row, calls = in_input_order(result).loc[gene], result.matrix("calls").loc[gene]
        assert row["direction"] == side
        assert set(calls.index[calls]) == set(pick(cases.loc[gene], row["n_outliers"]).index)


def test_sheets_as_they_come(cohort):
    expected = outliers(cohort)
    sheet = cohort.sheet.reset_index()[["purity", "status", "sample"]].rename(columns={"sample": "array"})
    sheet.loc[0, "status"] = " Tumour"
    sheet.loc[40] = 0.5, "tumour", "elsewhere"
    assert_same(outliers(cohort, samples=sheet), expected)
    assert_same(
        outliers(cohort, samples=cohort.sheet.assign(status=1.0 * (cohort.sheet["status"] == "tumour")), case=1),
        expected,
    )
    data = anndata.AnnData(cohort.expression.T, cohort.sheet)
    assert_same(distperm.outliers(data, group="status", case="tumour", quiet=True), expected)


def test_more_than_two_groups_and_missing_ones(cohort):
    cohort.sheet.loc[["S3", "S4", "S8"], "status"] = ["benign", "benign", None]
    everyone = outliers(cohort, samples=cohort.sheet.drop("S9"))
    assert everyone.run["counts"]["controls"] == 14
    assert any("every other sample with a status: 'benign', 'normal'" in note for note in everyone.run["notes"])
    assert outliers(cohort, control="normal").run["counts"]["controls"] == 13


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group state --case tumour", "Its columns are 'sample', 'status', 'batch', 'purity'"),
        ("--group status --case tumor", "It has 'normal', 'tumour'"),
        ("--group status --case tumour --control Tumour", "both"),
        ("--group sample --case S1", "1 case"),
        ("--group status --case tumour --statistic lsoss,best", "'best' is not one of"),
        ("--group status --case tumour --strata status", "within the strata that have both"),
    ],
)
def test_wrong_groups_are_named(cli, cohort, options, message):
    assert message in cli(f"{COMMAND} {options}", status=2)


def test_several_files_are_joined_by_gene(cohort):
    expected = in_input_order(outliers(cohort))
    tumours, normals = (cohort.expression.loc[:, cohort.sheet["status"] == group] for group in ("tumour", "normal"))
    cohort.expression = [tumours.drop("G0"), normals[::-1].drop("G1")]
    found = in_input_order(outliers(cohort))
    assert found.loc[["G0", "G1"], "status"].tolist() == ["too_few_samples"] * 2
    pd.testing.assert_series_equal(found["p_value"].drop(["G0", "G1"]), expected["p_value"][2:])


@pytest.mark.parametrize(("alternative", "side"), [("greater", "upper"), ("less", "lower"), ("two-sided", "abs")])
def test_max_t_is_multtests(r, tmp_path, alternative, side):
    cohort = make_cohort(genes=200, samples=12, missing=0)
    cohort.expression.to_csv(tmp_path / "e.csv")
    r(
        "multtest",
        "x <- as.matrix(read.csv('e.csv', row.names=1)); groups <- as.integer(0:11 %% 5 < 3);"
        f"write.csv(mt.maxT(x, groups, test='t.equalvar', side='{side}', B=0), 'adjusted.csv')",
    )
    expected = pd.read_csv(tmp_path / "adjusted.csv", index_col=0)["adjp"]
    found = in_input_order(outliers(cohort, statistic="t", fwer=True, alternative=alternative, chunk_genes=2))
    np.testing.assert_allclose(found["p_fwer"][expected.index], expected, atol=1e-12)


def test_sampled_max_t_ignores_chunks_and_holm_is_used_elsewhere():
    cohort = make_cohort(genes=100, missing=0)
    options = {"statistic": "t,os", "fwer": True, "permutations": 21_000, "strata": "batch"}
    result = outliers(cohort, **options)
    assert_same(result, outliers(cohort, chunk_genes=7, **options))
    assert result.ranked("t")["p_fwer"].min() == 1 / 21_001
    cohort.expression.iloc[0, 0] = np.nan
    for genes in (result.ranked("os"), outliers(cohort, **options).ranked("t")):
        holm = np.maximum.accumulate(genes["p_value"].to_numpy() * np.arange(100, 0, -1))
        np.testing.assert_allclose(genes["p_fwer"], np.minimum(holm, 1))


def test_the_fewest_detectable_outliers():
    assert [fewest_detectable(*sizes) for sizes in ((20, 20), (95, 14), (3, 3), (2, 40))] == [5, 20, None, 1]


def test_power_gives_the_published_ranking(cli):
    cli("power --activated 2,5,10,15,20 --shift 2,1 --out power")
    table = pd.read_csv("power/auc.tsv", sep="\t", index_col=["k", "u"])
    expected = {
        (2, 2): [0.664, 0.684, 0.718, 0.724, 0.727, 0.668],
        (5, 2): [0.845, 0.842, 0.797, 0.864, 0.846, 0.866],
        (10, 2): [0.974, 0.865, 0.720, 0.945, 0.938, 0.981],
        (15, 2): [0.998, 0.793, 0.564, 0.978, 0.989, 0.996],
        (20, 2): [1.00, 0.693, 0.471, 0.991, 0.999, 0.992],
        (10, 1): [0.859, 0.710, 0.623, 0.753, 0.802, 0.850],
    }
    np.testing.assert_allclose(table.loc[list(expected), literal.OUTLIERS], list(expected.values()), atol=0.015)
    assert Path("power/roc.png").read_bytes().startswith(b"\x89PNG")


def test_the_result_keeps_only_the_sheet_columns_that_were_used_or_asked_for(cohort):
    sheet = cohort.sheet.assign(patient_name="private", site="a", grade=2)
    result = outliers(cohort, samples=sheet, strata="batch", covariates="purity", where="site=a", show_columns="grade")
    assert list(result.tables["sheet"]) == ["status", "batch", "purity", "site", "grade"]
    assert list(outliers(cohort, samples=sheet).tables["sheet"]) == ["status"]


@pytest.mark.parametrize("out", [None, "out"])
def test_the_table_of_calls_names_each_hits_cases(cli, cohort, out):
    cohort.expression.iloc[11] *= -1
    result = outliers(cohort, statistic="lsoss,t", alternative="two-sided", chunk_genes=16, out=out)
    controls, expected = cohort.expression.loc[:, cohort.sheet["status"] == "normal"], []
    called = {name: result.matrix("calls", statistic=name) for name in result.statistics}
    for gene in result.genes.itertuples():
        sign = 1 if gene.direction == "greater" else -1
        values = cohort.expression.loc[gene.gene, result.samples][called[gene.statistic].loc[gene.gene]]
        beyond = sign * values > (sign * controls.loc[gene.gene]).max()
        assert gene.n_beyond_controls == beyond.sum()
        for sample in (-sign * values).sort_values(kind="stable").index if gene.q_value < 0.05 else ():
            expected.append(
                [gene.gene, gene.row, gene.statistic, sample, gene.direction, values[sample], beyond[sample]]
            )
    assert result.calls.to_numpy().tolist() == expected
    assert set(result.calls["direction"]) == {"greater", "less"}
    assert "n_beyond_controls" in result.summary()
    shown = result.content().tabs["Patients"][1].rows
    assert shown[["gene", "sample"]].to_numpy().tolist() == [[call[0], call[3]] for call in expected]
    assert out is None or len(pd.read_csv("out/calls.tsv", sep="\t")) == len(expected)


def test_a_long_table_of_calls_keeps_the_best_hits_whole(cohort, monkeypatch):
    whole = outliers(cohort)
    first_two = whole.ranked()["n_outliers"][:2].sum()
    monkeypatch.setattr("distperm.analyses.outliers.calls.MOST_CALLS", first_two + 1)
    cut = outliers(cohort)
    pd.testing.assert_frame_equal(cut.calls, whole.calls[:first_two])
    assert "the best 2 of" in cut.run["notes"][-1]


def test_a_statistic_that_cannot_be_significant_says_so():
    cohort = make_cohort(genes=5, samples=45, missing=0)
    cohort.sheet["status"] = ["tumour"] * 36 + ["normal"] * 9
    cohort.expression.iloc[:, 36:] += 100
    result = outliers(cohort, statistic="copa,os,lsoss")
    # COPA ties whenever the top 5 are cases, and the outlier sum whenever the 11 that can pass the fence are.
    chances = np.cumprod((36 - np.arange(11)) / (45 - np.arange(11)))
    assert result.run["out_of_reach"] == pytest.approx({"copa": chances[4], "os": chances[10]}, rel=0.15)
    assert "copa cannot reach p < 0.05" in result.summary()
    assert result.calls.empty
