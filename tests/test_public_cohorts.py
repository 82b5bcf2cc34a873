"""Real cohorts, against values from a separate literal implementation."""

import numpy as np
import pandas as pd
import pytest
from conftest import in_input_order
from literal import OUTLIERS

import distperm

PAPER = {"preprocess": "center-samples,center-genes", "by_preprocess": "center-samples"}


def explain(public, cohort, by="copy_number", **options):
    folder = public / "data" / cohort
    return distperm.explain(folder / "expression.tsv.gz", by=folder / f"{by}.tsv.gz", quiet=True, **options)


def outliers(public, cohort, case, **options):
    folder = public / "data" / cohort
    sheet = {"samples": folder / "samples.tsv", "group": "group", "case": case}
    return distperm.outliers(
        folder / "expression.tsv.gz", **sheet, annotation=folder / "genes.tsv", quiet=True, **options
    )


@pytest.mark.parametrize(
    ("cohort", "table", "options"),
    [("hyman2002_breast", "hyman_snr_exact.tsv", PAPER), ("pollack2002_breast", "pollack_snr.tsv", {})],
)
def test_scores_and_exact_p_values(public, cohort, table, options):
    expected = pd.read_csv(public / "expected" / table, sep="\t")
    found = explain(public, cohort, **options).ranked().sort_values("row").reset_index()
    assert found["gene"].tolist() == expected["gene"].tolist()
    for column in expected.columns.intersection(["n_group1", "n_group0", "score"]):
        np.testing.assert_allclose(found[column], expected[column], atol=1e-6, rtol=0)
    exact = expected["p_value"].notna()
    assert (found["method"][exact] == "exact").all()
    np.testing.assert_allclose(found["p_value"][exact], expected["p_value"][exact], rtol=1e-6)


def test_hyman_by_discrete_fdr(public):
    annotation = public / "data/hyman2002_breast/genes.tsv"
    genes = explain(public, "hyman2002_breast", fdr="discrete", annotation=annotation, **PAPER).genes
    assert genes["symbol"][:4].tolist() == ["VAPB", "ERBB2", "MLN64", "PPM1D"]
    assert ((genes["p_value"] < 0.05).sum(), (genes["q_value"] < 0.05).sum()) == (323, 38)
    assert not (explain(public, "hyman2002_breast", **PAPER).genes["q_value"] < 0.05).any()


def test_acc_with_defaults(public):
    genes = in_input_order(explain(public, "tcga_acc"))
    assert genes.loc["CDK4", "q_value"] < 0.05
    assert (genes["p_value"].dropna() > 0).all()


def test_cptac_stops_on_its_broken_sample(public):
    with pytest.raises(distperm.InputError, match=r"--exclude-samples S090, or --keep-suspect-samples"):
        explain(public, "cptac_ucec")
    result = explain(public, "cptac_ucec", exclude_samples="S090")
    assert len(result.samples) == 94
    assert result.run["counts"]["status"]["constant"] >= 2202
    assert in_input_order(result).loc["ERBB2", "p_value"] < 0.01


def test_cptac_as_pairs(public):
    folder = public / "data/cptac_ucec"
    files = [folder / "expression.tsv.gz", folder / "expression_normal.tsv.gz"]
    genes = distperm.outliers(
        files,
        samples=folder / "samples.tsv",
        group="group",
        case="tumor",
        strata="participant",
        statistic="t",
        quiet=True,
    ).ranked()
    assert genes[["n_group1", "n_group0", "n_resamples"]].drop_duplicates().to_numpy().tolist() == [[14, 14, 2**14]]
    assert genes["p_value"].min() == 2.0**-14


def test_methylation_as_silencing(public):
    with pytest.raises(distperm.InputError, match=r"--label above:0\.3 --alternative less"):
        explain(public, "tcga_kirp_methylation", "methylation")
    genes = explain(public, "tcga_kirp_methylation", "methylation", label="above:0.3", alternative="less").ranked()
    assert (genes["score"][:50] < 0).all()
    assert (genes["p_value"] < 0.05).mean() > 0.05


def test_west_outlier_scores(public):
    expected = pd.read_csv(public / "expected/west_outlier_scores.tsv", sep="\t", index_col=0)
    result = outliers(public, "west2001_breast", "LN+", statistic="all", method="fixed", permutations=16)
    for name in OUTLIERS:
        np.testing.assert_allclose(in_input_order(result, name)["score"], expected[name], atol=1e-6, rtol=0)
    np.testing.assert_array_equal(in_input_order(result, "lsoss")["n_outliers"], expected["lsoss_k"])


def test_hepsin_leads_singh_by_t(public):
    assert outliers(public, "singh2002_prostate", "tumor", statistic="t").genes["symbol"][0] == "HPN"
