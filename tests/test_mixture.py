"""`subtypes` by the mixture: its fit against a literal one, what it finds, and its two kinds of input."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import distperm
from distperm.stats.clustering import mixture as mix
from distperm.stats.clustering.components import principal_components, whiten
from distperm.stats.clustering.em import best_fit
from distperm.tools.config import load_config
from validation import mixture
from validation.classes import adjusted_rand_index
from validation.mixture import QUIET


def literal_fit(points, uniforms):
    """Give the gain and the memberships of one start. Points are in rows."""
    (n, d), centres, weights = points.shape, [], np.ones(len(points))
    for uniform in uniforms:
        centres.append(points[np.searchsorted(np.cumsum(weights), uniform * weights.sum())])
        distances = ((points[:, None] - np.array(centres)) ** 2).sum(axis=2)
        weights = distances.min(axis=1)
    members = np.eye(len(uniforms))[distances.argmin(axis=1)].T
    for _ in range(30):
        means = [np.average(points, axis=0, weights=own) for own in members]
        scatter = sum((points - mean).T * own @ (points - mean) for mean, own in zip(means, members, strict=True))
        logs = np.array(
            [stats.multivariate_normal.logpdf(points, mean, scatter / n + 0.001 * np.eye(d)) for mean in means]
        )
        logs += np.log(members.mean(axis=1, keepdims=True))
        members = np.exp(logs - logsumexp(logs, axis=0))
    return logsumexp(logs, axis=0).sum() - stats.norm.logpdf(points).sum(), members


@pytest.mark.parametrize(("d", "k", "n"), [(1, 2, 13), (2, 4, 50), (5, 3, 77)])
def test_the_fit_is_the_literal_one(d, k, n):
    rng = np.random.default_rng(n)
    points, uniforms = whiten(rng.standard_exponential((d, n))), rng.random((3, k))
    gain, members = best_fit(points, uniforms, 0.0)
    expected = max((literal_fit(points.T, own) for own in uniforms), key=lambda fit: fit[0])
    assert gain == pytest.approx(expected[0], abs=1e-5)
    np.testing.assert_allclose(members[np.argsort(members.sum(axis=1))], sorted(expected[1], key=sum), atol=1e-5)
    assert best_fit(points, uniforms, n / 2 + 1)[0] == 0


@pytest.mark.parametrize("genes", [35, 1000])
def test_the_components_are_those_of_the_svd(genes):
    values = mixture.cohort(0)[0].to_numpy()[10:][:genes]
    clipped = stats.zscore(values, axis=1).clip(-3, 3)
    _, singular, right = np.linalg.svd(clipped - clipped.mean(axis=1, keepdims=True))
    edge = (singular**2).sum() / 44 * (1 + np.sqrt(44 / len(values))) ** 2
    scores = principal_components(values, 6)[1]
    np.testing.assert_allclose(
        abs(scores @ right[: (singular**2 > edge).sum()].T), 45**0.5 * np.eye(len(scores)), atol=1e-7
    )


def test_a_gap_is_a_binomial_test_of_the_middle_against_the_smaller_end():
    scores = np.repeat([0, 0.3, 0.5, 1, 3], [20, 2, 1, 9, 7])[None]
    found = mix.Mixture(np.full(3, 1 / 3), np.array([[0.0], [1], [3]]), np.eye(1)).p_of_gaps(scores)
    near, far = stats.binom.cdf(3, 12, 0.5), 0.5**7
    np.testing.assert_allclose(found, [near, near, far])


@pytest.mark.parametrize(("penetrance", "through", "least"), [(0.8, False, 0.95), (0.6, True, 0.9)])
def test_planted_classes_are_recovered(penetrance, through, least):
    indices = [mixture.recovery(seed, penetrance=penetrance, through_outliers=through)[0] for seed in range(3)]
    assert np.mean(indices) >= least


def test_more_than_six_classes():
    assert mixture.recovery(0, sizes=(25,) * 8) == (1, 8)


def test_a_continuum_has_no_subtypes():
    assert not any(mixture.alarms(seed, "Gaussian")[0] for seed in (0, 1, 3, 6, 9))
    found = [mixture.alarms(seed, "skewed") for seed in (1, 2, 4)]
    assert [any(column) for column in zip(*found, strict=True)] == [True, False]


def test_a_matrix_gives_the_files_and_the_same_bits_however_it_is_cut(cli):
    values, truth = mixture.cohort(1)
    values.iloc[::7, 3], values.iloc[500] = np.nan, 1.0
    values.assign(S45=np.nan).to_csv("e.tsv", sep="\t")
    pd.DataFrame({"kind": [*truth, 9]}, [*values, "S45"]).to_csv("s.csv", index_label="sample")
    said = cli("subtypes e.tsv --samples s.csv --show-columns kind --workers 1 --out out")
    assert "Found 3 distinct subtypes" in said
    assert "No class is given to 1 case" in said
    assert "Marker genes" in Path("out/report.html").read_text()
    result, classes = distperm.open_result("out"), pd.read_csv("out/classes.tsv", sep="\t")
    assert classes[["size", "kind in all"]].to_numpy().tolist() == [[20, "20 0"], [15, "15 1"], [10, "10 2"]]
    np.testing.assert_allclose(result.samples.filter(like="membership_").sum(axis=1), [1] * 45 + [0])
    markers = result.signatures
    assert len(markers) > 70
    assert (markers["subtype"] == "C" + (markers["row"] // 30 + 1).astype(str)).mean() > 0.97
    assert result.tested_against("C3").words.startswith("being in the subtype C3")
    with pytest.raises(distperm.InputError, match="no tree"):
        _ = result.newick

    values.assign(S45=np.nan).iloc[:, ::-1].to_csv("other.tsv", sep="\t")
    again = distperm.subtypes("other.tsv", workers=3, chunk_genes=70, quiet=True)
    assert (again.run["groups"], again.run["classifier"]) == (result.run["groups"], result.run["classifier"])


def test_options_must_suit_the_input(cli, cohort):
    cli("outliers e.tsv --samples s.tsv --group status --case tumour --statistic t --no-report --out found")
    for line, message in (
        ("e.tsv --model tree", "needs outlier calls"),
        ("e.tsv --max-p 0.1", "--max-p needs a result"),
        ("found --preprocess log2", "--preprocess is for a matrix"),
        ("absent", "absent"),
    ):
        assert message in cli(f"subtypes {line} --out out", status=2)
    assert "do not look logged" in distperm.subtypes(100 * cohort.expression, max_genes=9, **QUIET).summary()
    assert "needs 12 cases, not 5" in distperm.subtypes(cohort.expression.iloc[:, :5], **QUIET).summary()


def test_a_configs_defaults_reach_only_the_input_that_they_suit(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "out: out\ndefaults: {expression: e.tsv, preprocess: log2, covariates: age, max_q: 0.1}\nanalyses:\n"
        "  a: {command: outliers, group: g, case: c}\n  b: {command: subtypes, outliers: a}\n  c: {command: subtypes}\n"
    )
    b, c = map(load_config(str(tmp_path / "c.yaml")).analyses.get, "bc")
    assert (b.outliers, b.expression, b.preprocess, b.max_q) == (f"{tmp_path}/out/a", [], [], 0.1)
    assert (c.outliers, c.expression, c.preprocess, c.max_q) == (None, [f"{tmp_path}/e.tsv"], ["log2"], None)


def test_the_leukaemias(public):
    found = distperm.subtypes(public / "data/formats/gct/Leukemia_hgu95av2.gct", preprocess="floor:20,log2", **QUIET)
    assert adjusted_rand_index(found.samples["sample"].str[:3], found.samples["subtype"]) > 0.8
    assert found.classes["distinct"].tolist() == [True, True]
