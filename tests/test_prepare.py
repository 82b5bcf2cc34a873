"""Preprocessing and labelling, against NumPy and limma, in memory and through Zarr."""

import numpy as np
import pandas as pd
import pytest
from conftest import in_input_order, make_cohort
from hypothesis import given
from hypothesis import strategies as st

import distperm
from distperm.clusters.executor import Executor
from distperm.data import passes
from distperm.data.lazy import LazyMatrix
from distperm.data.quantiles import exact_quantiles
from distperm.data.summary import summarise
from distperm.narration import Narrator
from distperm.runtime import sizes
from distperm.runtime.plan import Plan

QUICK = {"quiet": True, "no_report": True, "method": "fixed", "permutations": 16, "chunk_genes": 16}


@pytest.fixture(params=["memory", "zarr"])
def run(request, tmp_path, monkeypatch):
    # Several strips, each in several parts, as for a large cohort on a large cluster.
    monkeypatch.setattr(sizes, "_STRIP_CELLS", 1000)
    monkeypatch.setattr(sizes, "_LEAST_STRIP_CELLS", 1)
    monkeypatch.setattr(passes, "_CHEAP_CELLS", 0)
    monkeypatch.setattr(Executor, "slots", 9)
    out = tmp_path / "out" if request.param == "zarr" else None
    return lambda expression, by, **options: distperm.explain(expression, by=by, out=out, **QUICK | options)


@pytest.mark.parametrize(
    ("steps", "literal"),
    [
        ("log2", np.log2),
        ("log2p1", lambda x: np.log2(1 + x)),
        ("cpm,floor:15000", lambda x: (x / x.sum() * 1e6).clip(lower=15000)),
        ("center-genes,center-samples", lambda x: (y := x.sub(x.median(axis=1), axis=0)) - y.median()),
        ("center-samples,center-genes", lambda x: (y := x - x.median()).sub(y.median(axis=1), axis=0)),
        ("drop-low:5:5,center-samples", lambda x: (y := x[(x < 5).sum(axis=1) < 5].reindex(x.index)) - y.median()),
    ],
)
def test_steps(run, cohort, steps, literal):
    result = run(cohort.expression, cohort.by, preprocess=steps)
    expected = literal(cohort.expression)
    np.testing.assert_allclose(result.matrix("expression"), expected, rtol=1e-12, atol=1e-12)
    assert (in_input_order(result)["status"] == "filtered").tolist() == expected.isna().all(axis=1).tolist()


def test_quantile_is_limmas(run, cohort, r, tmp_path):
    r("limma", "x <- round(as.matrix(read.delim('e.tsv', row.names=1))); write.csv(normalizeQuantiles(x), 'q.csv')")
    result = run(cohort.expression.round(), cohort.by, preprocess="quantile")
    np.testing.assert_allclose(result.matrix("expression"), pd.read_csv(tmp_path / "q.csv", index_col=0), rtol=1e-12)


def two_means(row, gap):
    ordered = np.sort(row.dropna())
    k = min(range(1, len(ordered)), key=lambda k: k * ordered[:k].var() + (len(ordered) - k) * ordered[k:].var())
    return (row >= ordered[k]) & (ordered[k:].mean() - ordered[:k].mean() >= gap)


def robust_z(x):
    return (x - x.median()) / (1.4826 * (x - x.median()).abs().median())


@pytest.mark.parametrize(
    ("rule", "literal", "side"),
    [
        ("top:0.2", lambda x: x > np.nanquantile(x, 0.8), "greater"),
        ("bottom:0.2", lambda x: x < np.nanquantile(x, 0.2), "less"),
        ("above:0.1", lambda x: x > 0.1, "greater"),
        ("below:-0.05", lambda x: x < -0.05, "less"),
        ("z-above:2", lambda x: robust_z(x) > 2, "greater"),
        ("z-below:1", lambda x: robust_z(x) < -1, "less"),
        ("cluster-high:1", lambda x: x.apply(two_means, axis=1, gap=1), "greater"),
        ("cluster-low:1", lambda x: (-x).apply(two_means, axis=1, gap=1), "less"),
    ],
)
def test_rules(run, cohort, rule, literal, side):
    by = cohort.by.mask(cohort.expression.isna().to_numpy()[::-1])
    result = run(cohort.expression, by, label=rule)
    np.testing.assert_array_equal(result.matrix("labels"), np.where(by.isna(), -1, literal(by)))
    assert result.run["options"]["alternative"] == side


@pytest.mark.parametrize(
    ("make", "options", "literal"),
    [
        (lambda x: x > 0.5, {}, lambda x: x),
        (lambda x: (2 * x).round().clip(-2, 2), {}, lambda x: x == 2),
        (lambda x: x.round() + 2, {}, lambda x: x == 3),
        (
            lambda x: x,
            {"label": "above:0.9", "neutral": "-0.1:0.1"},
            lambda x: (x > 0.9) - 1 * (x.abs() > 0.1) * (x <= 0.9),
        ),
        (lambda x: x.astype("f4"), {"label": "above:0.1"}, lambda x: x.astype(float).round(2) > 0.1),
    ],
)
def test_defaults_neutral_and_float32(run, cohort, make, options, literal):
    by = make(cohort.by)
    np.testing.assert_array_equal(run(cohort.expression, by, **options).matrix("labels"), literal(by).astype(int))


def test_strata_are_cut_on_their_own(run, cohort):
    by = cohort.by + 3 * (cohort.sheet["batch"] == "x")
    labels = run(cohort.expression, by, samples=cohort.sheet, strata="batch", label="top:0.2").matrix("labels")
    for _, members in cohort.sheet.groupby("batch"):
        np.testing.assert_array_equal(labels[members.index], by[members.index] > np.quantile(by[members.index], 0.8))


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 8]), st.floats(0.001, 0.999), st.integers(1, 300), st.booleans())
def test_quantiles_are_exact(seed, decimals, share, genes, misleading):
    rng = np.random.default_rng(seed)
    values, strata = rng.standard_t(2, (genes, 9)).round(decimals), np.arange(9) % 2
    values[1:][rng.random((genes - 1, 9)) < 0.2] = np.nan
    plan, matrix = Plan(Executor("threads", 1, Narrator(None)), Narrator(None)), LazyMatrix.whole(values)
    plan.choose_sizes(values.shape, 0, 64)
    summary = summarise(plan, matrix, 2)
    plan.compute(summary).picks[...] += 5 * misleading
    expected = [np.nanquantile(values[:, strata == stratum], share) for stratum in (0, 1)]
    assert plan.compute(exact_quantiles(plan, matrix, summary, strata, plan.derive(float, share))).tolist() == expected


def test_shuffled_genes_are_lined_up_through_strips(run):
    cohort = make_cohort(genes=300)
    result = run(cohort.expression, cohort.by.sample(frac=0.9, random_state=0), label="above:0.5")
    matched = in_input_order(result)["status"] != "unmatched"
    assert matched.sum() == 270
    np.testing.assert_array_equal(result.matrix("explanatory"), cohort.by.where(matched, axis=0))


def test_quality_mask_and_reference(run, cohort):
    red, green = cohort.expression, cohort.expression[::-1].set_axis(cohort.expression.index)
    limits = [{"matrices": [red, green], "below": 7}, {"matrices": cohort.by.iloc[::-1, ::-1], "below": -0.15}]
    result = run(red, cohort.by, reference=green, quality_mask=limits)
    np.testing.assert_array_equal(
        result.matrix("expression"), (red / green).mask((red < 7) & (green < 7) | (cohort.by < -0.15))
    )


def test_a_constant_gene_stays_constant_through_centring(run, cohort):
    cohort.expression.iloc[0] = 7.0
    cohort.expression.iloc[1] = np.linspace(0.1, 0.2, 40)
    statuses = in_input_order(run(cohort.expression, cohort.by, preprocess="floor:0.5,log2p1,cpm", label="above:0.5"))
    assert statuses["status"].iloc[0] == statuses["status"].iloc[1] == "constant"


@pytest.mark.parametrize(
    ("change", "steps", "message"),
    [
        (lambda x: x - 6, "log2", "floor:X.*log2p1"),
        (lambda x: (x - 6).clip(lower=0), "center-samples", "cpm or quantile"),
        (lambda x: x, "floor:6,log2,center-samples", "cpm or quantile"),
        (lambda x: x - 6, "cpm", "negative"),
        (lambda x: x, "drop-low:1000:1,quantile", "No gene can be tested"),
    ],
)
def test_unsuitable_steps_are_refused(run, cohort, change, steps, message):
    with pytest.raises(distperm.InputError, match=message):
        run(change(cohort.expression), cohort.by, preprocess=steps)


def test_a_few_values_without_a_logarithm_are_reported(run, cohort):
    cohort.expression.iloc[0, :3] = [0, -1, 0]
    assert any(
        note.startswith("3 values") for note in run(cohort.expression, cohort.by, preprocess="log2").run["notes"]
    )
