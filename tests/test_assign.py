"""`assign`: new samples in a stored mixture, with the cohort's own preprocessing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import distperm
from validation.mixture import QUIET, cohort, index_of

VALUES, (FRESH, TRUTH) = cohort(0)[0], cohort(1, (30, 20, 10))


@pytest.fixture(scope="module")
def model():
    return distperm.subtypes(VALUES, **QUIET)


def test_fresh_samples_are_classed_even_with_genes_missing(model):
    assert index_of(distperm.assign(model, FRESH, **QUIET), TRUTH) > 0.9
    fewer = FRESH.sample(700, random_state=0)
    result = distperm.assign(model, fewer, **QUIET)
    assert index_of(result, TRUTH) > 0.9
    assert f"by {model.tables['model']['gene'].isin(fewer.index).sum()} of the model's 500 genes" in result.summary()


@pytest.mark.parametrize(
    "steps", ["quantile,drop-low:9:30,floor:1,log2,center-genes", "drop-low:9:30,cpm,log2p1,center-samples"]
)
def test_the_cohorts_own_cases_come_back_alone_or_together(steps):
    counts = (2**VALUES).round(1).mask(np.random.default_rng(0).random(VALUES.shape) < 0.01)
    model = distperm.subtypes(counts, preprocess=steps, **QUIET)
    together, alone = (distperm.assign(model, own, **QUIET) for own in (counts, counts[["S7"]][::-1]))
    assert together.samples["subtype"].tolist() == model.samples["subtype"].tolist()
    pd.testing.assert_series_equal(alone.samples.iloc[0], together.samples.iloc[7], check_names=False, check_exact=True)
    genes = model.tables["model"]
    values = model.array("expression")[genes["row"]]
    prepared = ((values.T - genes["mean"].to_numpy()) / genes["sd"].to_numpy()).clip(-3, 3) - genes["centre"].to_numpy()
    loadings = genes.filter(like="loading").to_numpy()
    expected = [np.linalg.lstsq(loadings[own == own], own[own == own])[0] for own in prepared]
    np.testing.assert_allclose(together.tables["scores"], expected, atol=1e-9)
    with pytest.raises(distperm.InputError, match="depends on all of a sample's genes"):
        distperm.assign(model, counts.loc[genes["gene"]], **QUIET)


def test_own_steps_may_change_the_scale_but_not_tie_the_samples_together(model):
    assert index_of(distperm.assign(model, 2**FRESH, preprocess="log2", **QUIET), TRUTH) > 0.9
    with pytest.raises(distperm.InputError, match="depend on the other samples"):
        distperm.assign(model, FRESH, preprocess="quantile", **QUIET)


def test_samples_that_do_not_belong_get_no_class(model):
    one = FRESH["S0"]
    odd = {
        "ok": one,
        "other_scale": 2**one,
        "other_scale, natural log": one * np.log(2),
        "other_scale, centred": one - one.mean(),
        "far": cohort(2, (0, 0, 0, 1))[0]["S0"],
        "too_few_genes": one.where(np.arange(1000) < 200),
    }
    samples = distperm.assign(model, pd.DataFrame(odd), **QUIET).samples
    assert samples["status"].tolist() == samples["sample"].str.split(",").str[0].tolist()
    assert (
        samples["subtype"].notna().tolist()
        == samples["membership_C1"].notna().tolist()
        == list(samples["status"] == "ok")
    )


def test_one_patient_from_the_folders_of_outliers(cli):
    both = VALUES.join(cohort(3, (30,), 0)[0].add_prefix("N"))
    sheet = pd.DataFrame({"case": both.columns.isin(VALUES.columns)}, both.columns)
    options = {"samples": sheet, "group": "case", "case": True, "method": "fixed", "permutations": 200, **QUIET}
    quick = {"bootstraps": 1, "shuffles": 40, "no_report": True, **QUIET}
    found = distperm.outliers(2**both, preprocess="log2", **options)
    distperm.subtypes(found, out="classes", **quick)
    (2 ** FRESH[["S59"]]).to_csv("patient.tsv", sep="\t")
    assert "1 to C3" in cli("assign classes patient.tsv --workers 1 --out out")
    assert pd.read_csv("out/samples.tsv", sep="\t")[["sample", "subtype"]].to_numpy().tolist() == [["S59", "C3"]]
    assert "The classes" in Path("out/report.html").read_text()

    centred = distperm.subtypes(distperm.outliers(both, preprocess="center-genes", **options), **quick)
    centred.arrays.pop("fit_of_step_1", None)
    for source, matrix, message in (
        (centred, FRESH, "does not hold what 'center-genes' learnt"),
        (found, FRESH, "needs a result of `subtypes`"),
        (distperm.subtypes(found, model="tree", **quick), FRESH, "--model mixture"),
        (distperm.subtypes(found, max_p=1e-9, **quick), FRESH, "found no classes"),
        ("classes", FRESH.add_prefix("x", axis=0), "Found 0 of the model's"),
    ):
        with pytest.raises(distperm.InputError, match=message):
            distperm.assign(source, matrix, **QUIET)
