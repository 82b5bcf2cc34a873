"""Combining cohorts, against SciPy, metafor and enumeration."""

import itertools
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, make_cohort
from scipy import stats

import distperm
from distperm.analyses.combine.arithmetic import censored_z, log_q_values, simes, z_of_two_sided
from distperm.errors import InputError
from validation.combine import censored_tail

SIZES = {"a": 20, "b": 30, "c": 45}


def study(name, genes=40):
    made = make_cohort(genes, SIZES[name], seed=ord(name), missing=0.03)
    ids = [f"{name}{number}" for number in range(SIZES[name])]
    made.expression.columns = made.by.columns = made.sheet.index = ids
    return made


def cis(name, change=lambda frame: frame, causes=("copy_number",), **options):
    made = study(name)
    others = {"copy_number": made.by, "by": made.by.sample(frac=1, random_state=0).set_axis(made.by.index)}
    given = {cause: change(others[cause]) for cause in causes}
    return distperm.cis(change(made.expression), samples=change(made.sheet.T).T, **given, quiet=True, **options)


def explain(name, expression=None, **options):
    made = study(name)
    options = {"by_column": "status", "label": "equals:tumour", "samples": made.sheet} | options
    return distperm.explain(made.expression if expression is None else expression, quiet=True, **options)


def outliers(name, **options):
    made = study(name)
    options = {"group": "status", "case": "tumour", "statistic": "t,os"} | options
    return distperm.outliers(made.expression, samples=made.sheet, quiet=True, **options)


def combine(*results, **options):
    return distperm.combine(list(results), quiet=True, **options)


def by_gene(result, layer=None):
    return result.ranked(layer).set_index("gene").sort_index()


def stated(result, **columns):
    """Overwrite what a result found for the gene G0."""
    for name, value in columns.items():
        result.genes.loc[result.genes["gene"] == "G0", name] = value
    return result


@pytest.fixture(scope="module")
def three():
    return [cis(name) for name in SIZES]


@pytest.mark.parametrize("analysis", [cis, outliers])
def test_it_is_scipys_weighted_stouffer(analysis):
    results = [analysis(name) for name in SIZES]
    result, own = combine(*results), [by_gene(each) for each in results]
    found, p = by_gene(result), np.array([each["p_value"] for each in own])
    sizes = [
        each["n_samples"] if analysis is cis else 1 / (1 / each["n_group1"] + 1 / each["n_group0"]) for each in own
    ]
    p_in_sum = np.where(p < 0.9, p, stats.norm.sf(stats.truncnorm.mean(-np.inf, stats.norm.ppf(0.1))))
    expected = stats.combine_pvalues(p_in_sum, "stouffer", np.sqrt(sizes))
    assert 0 < (p >= 0.9).sum() < p.size / 4
    np.testing.assert_allclose(found["p_value"], expected.pvalue, rtol=1e-9)
    np.testing.assert_allclose(found["q_value"], stats.false_discovery_control(expected.pvalue), rtol=1e-9)
    assert found["n_significant"].tolist() == sum(each["q_value"] < 0.05 for each in own).tolist()
    rows = result.by_cohort[result.by_cohort[result.layer] == result.layers[0]]
    np.testing.assert_allclose((rows["z"] * rows["weight"]).groupby(rows["gene"]).sum(), expected.statistic)
    assert result.layers == results[0].layers
    pd.testing.assert_series_equal(by_gene(combine(*results[::-1]))["p_value"], found["p_value"])


def test_pooled_r_and_heterogeneity_are_metafors():
    """From metafor 3.8's rma(measure="ZCOR", ri, ni, method="EE")."""
    given = zip(SIZES, (0.62, 0.15, -0.08), (20, 77, 240), strict=True)
    found = by_gene(combine(*(stated(cis(name), score=r, n_samples=n) for name, r, n in given))).loc["G0"]
    expected = [0.0137457034372, -0.0941942637725, 0.1213662547511, 0.0023726609515]
    assert found[["r", "r_low", "r_high", "p_heterogeneity"]].tolist() == pytest.approx(expected)


def test_a_partial_correlation_has_fewer_degrees_of_freedom():
    results = [cis(name, causes=("copy_number", "by"), strata="batch", covariates="purity") for name in "bc"]
    result, own = combine(*results), [by_gene(each) for each in results]
    z, precision = np.arctanh([each["score"] for each in own]), np.array([each["n_samples"] - 6 for each in own])
    expected = 2 * stats.norm.sf(abs(z[0] - z[1]) / np.sqrt((1 / precision).sum(axis=0)))
    np.testing.assert_allclose(by_gene(result)["p_heterogeneity"], expected)
    joint = by_gene(result, "joint")
    assert joint[["direction", "r", "p_heterogeneity"]].isna().all(axis=None)
    tested = [by_gene(each, "joint").loc["G0"] for each in results]
    expected = stats.combine_pvalues(
        [g["p_value"] for g in tested], "stouffer", [g["n_samples"] ** 0.5 for g in tested]
    )
    assert joint.loc["G0", "p_value"] == pytest.approx(expected.pvalue, rel=1e-9, abs=0)
    assert "has no direction" in result.report()
    fewer = combine(results[0], cis("a"))
    assert fewer.layers == ["copy_number"]
    assert "adjusted differently" in fewer.run["warnings"][0]


@pytest.mark.parametrize("above", [0.5, 0.9])
@pytest.mark.parametrize("weights", [[1, 1], [1, 4], [1] * 8])
def test_censoring_keeps_the_level(weights, above):
    for alpha in (0.05, 1e-3):
        assert 0.3 * alpha < censored_tail(weights, above, alpha) < 1.005 * alpha


def test_ties_do_not_lend_a_two_sided_cohort_to_the_other_side():
    """Half of this null is one tie at the bottom, which 1 - p would count as z = 0."""
    greater = np.r_[np.arange(1, 11) / 20, [1] * 10]
    less = np.r_[1.05 - np.arange(1, 11) / 20, [0.5] * 10]
    z = z_of_two_sided(*(np.log(np.where(p < 0.5, p, 1)) for p in (greater, less)))
    sums = np.array(list(itertools.product(z, repeat=4))).sum(axis=1) / 2
    assert z.mean() < 0
    assert (sums > stats.norm.isf(0.05)).mean() < 0.05


def test_q_values_and_simes_in_logarithms():
    p = np.random.default_rng(0).random(50) ** 4
    for fdr in ("bh", "by"):
        found = np.exp(log_q_values(np.log([np.nan, *p]), fdr))
        np.testing.assert_allclose(found, [np.nan, *stats.false_discovery_control(p, method=fdr)])
    found = np.exp(simes(pd.Series(np.log([0.01, 0.5, 0.012, 0.2, 0.2])), pd.Series([0, 0, 0, 1, 1])))
    np.testing.assert_allclose(found, [0.018, 0.2])
    assert censored_z(np.log([1, 0.5]), 0.9) == pytest.approx([-1.755, 0], abs=1e-3)


def test_any_depth_bounds_and_p_of_one():
    deep = {"log10_p": -900, "n_samples": 20}
    result = combine(stated(cis("a"), **deep), stated(cis("b"), **deep, method="bound"))
    top = result.genes.iloc[0]
    assert stats.norm.logsf(top["score"] / np.sqrt(2)) / np.log(10) == pytest.approx(-900)
    assert top["log10_p"] == pytest.approx(stats.norm.logsf(top["score"]) / np.log(10))
    assert (top["log10_q"], top["method"]) == (pytest.approx(top["log10_p"] + np.log10(40)), "bound")
    assert top["p_value"] > 0
    vetoed = combine(stated(cis("a"), log10_p=-20, n_samples=20), stated(cis("b"), log10_p=0, n_samples=20))
    assert by_gene(vetoed).loc["G0", "score"] == pytest.approx((stats.norm.isf(1e-20) - 1.755) / np.sqrt(2), abs=1e-3)


def test_directions():
    def both(first, second, **options):
        same = {"log10_p": -6, "q_value": 0.001, "n_group1": 9, "n_group0": 9}
        results = (
            stated(explain("a"), direction=first, **same),
            stated(explain("b", **options), direction=second, **same),
        )
        return by_gene(combine(*results)).loc["G0"]

    z = stats.norm.isf(0.5e-6)
    down, opposed, mixed = both("less", "less"), both("less", "greater"), both("less", "less", alternative="less")
    assert (down["direction"], down["n_significant"], down["score"]) == ("less", 2, pytest.approx(-z * np.sqrt(2)))
    assert down["log10_p"] == pytest.approx(np.log10(2 * stats.norm.sf(z * np.sqrt(2))))
    assert opposed[["p_value", "n_significant", "n_opposite"]].tolist() == [pytest.approx(1), 1, 1]
    assert mixed["log10_p"] == pytest.approx(np.log10(stats.norm.sf((z + stats.norm.isf(1e-6)) / np.sqrt(2))))


def test_genes_are_matched_by_any_id():
    plain = by_gene(combine(explain("a"), explain("b")))["p_value"]
    a, b = study("a").expression, study("b").expression
    numbers = np.arange(40)
    table = pd.DataFrame(
        {"gene_id": [f"ENSG{n:011}" for n in numbers], "symbol": a.index, "entrez": 1000 + 7 * numbers}
    )
    ensembl = [
        explain(name, each.set_axis(table["gene_id"] + f".{len(each.T)}")) for name, each in (("a", a), ("b", b))
    ]
    entrez = explain("b", b.set_axis(table["entrez"].tolist()).iloc[::-1])
    compound = explain("a", a.set_axis(table["symbol"] + "|" + table["entrez"].astype(str)))
    for result in (
        combine(*ensembl),
        combine(compound, entrez),
        combine(compound, explain("b")),
        combine(ensembl[0], entrez, annotation=table),
    ):
        assert result.genes.sort_values("row")["p_value"].tolist() == pytest.approx(plain[a.index].tolist())
    with pytest.raises(InputError, match=r"No genes in common.*--annotation"):
        combine(ensembl[0], entrez)


def test_probes_count_once_and_lone_genes_keep_their_p():
    a, b = study("a").expression, study("b").expression
    probes = pd.concat([a, a.iloc[:10], a.iloc[[0]] * 0])
    names = pd.DataFrame({"id": [f"{n}_at" for n in range(len(probes))], "symbol": probes.index})
    array, short = explain("a", probes.set_axis(names["id"]), annotation=names), explain("b", b.iloc[:30])
    result = combine(array, short)
    found = result.genes.set_index("symbol").loc[a.index]
    expected = by_gene(combine(explain("a"), short)).loc[a.index]
    np.testing.assert_allclose(found["p_value"], expected["p_value"])
    assert found["n_cohorts"].tolist() == [2] * 30 + [1] * 10
    np.testing.assert_allclose(found["p_value"][30:], by_gene(explain("a"))["p_value"][a.index[30:]])
    assert result.by_cohort.query("gene == 'G0'")["n_probes"].tolist() == [2, 1]


def without_controls():
    return distperm.outliers(np.random.default_rng(0).normal(size=(250, 40)), quiet=True)


def by_matrix(name, label):
    return explain(name, by=study(name).by, by_column=None, label=label)


@pytest.mark.parametrize(
    ("results", "message"),
    [
        (lambda: [cis("a")], "two or more"),
        (lambda: [cis("a"), study("a").by], "Give the results themselves"),
        (lambda: [cis("a"), explain("b")], "has run `cis`, and 'cohort 2' has run `explain`"),
        (lambda: [cis("a"), cis("b", statistic="spearman")], "has the statistic spearman"),
        (lambda: [cis("a"), cis("b", causes=["by"])], "share no cause"),
        (lambda: [cis("a"), cis("b", alternative="less")], "looked for higher expression"),
        (lambda: [explain("a"), explain("b", statistic="welch")], "share no statistic"),
        (lambda: [explain("a"), by_matrix("b", "top:0.2")], "of a column.*of the explanatory matrix"),
        (lambda: [by_matrix("a", "top:0.2"), by_matrix("b", "bottom:0.2")], "high values.*low values"),
        (lambda: [explain("a"), explain("b", by_column="batch", label="equals:x")], "batch=x.*--same-question"),
        (lambda: [outliers("a"), outliers("b", case="normal")], "status=normal"),
        (
            lambda: [outliers("a"), without_controls()],
            "no controls",
        ),
        (lambda: [combine(cis("a"), cis("b")), cis("c")], "List the results that went into it"),
    ],
)
def test_other_questions_are_refused(results, message):
    with pytest.raises(InputError, match=message):
        combine(*results())


def test_other_words_for_one_question():
    other = explain("b", samples=study("b").sheet.rename(columns={"status": "tissue"}), by_column="tissue")
    expected = combine(explain("a"), explain("b")).genes
    pd.testing.assert_frame_equal(combine(explain("a"), other, same_question=True).genes, expected)


def test_shared_samples(three):
    def named(name, pattern, first=0):
        return cis(name, lambda frame: frame.set_axis([pattern.format(first + n) for n in range(SIZES[name])], axis=1))

    expected = by_gene(combine(*three[:2]))["r"]
    short, long = named("a", "TCGA-OR-{:04}"), named("b", "tcga.or.{:04}.11A.01R", 18)
    with pytest.raises(InputError, match="share 2 samples, each with the same TCGA patient"):
        combine(short, long, distinct_samples=True)
    with pytest.raises(InputError, match="share 20 samples, each with the same expression values"):
        combine(three[0], three[1], named("a", "renamed{}"), distinct_samples=True)
    alike = named("a", "S{}"), named("b", "s{}")
    with pytest.raises(InputError, match=r"share 20 sample ids.*--distinct-samples"):
        combine(*alike)
    bare = [distperm.cis(s.expression.to_numpy(), copy_number=s.by.to_numpy(), quiet=True) for s in map(study, "ab")]
    for result in (combine(*alike, distinct_samples=True), combine(*bare), combine(short, named("b", "TCGA-PK-{:04}"))):
        assert sorted(result.genes["r"]) == pytest.approx(sorted(expected))


def test_shared_samples_are_found_after_a_logarithm():
    made = make_cohort(400, 12, missing=0)
    logged = np.log2(made.expression).iloc[::-1, :6].add_prefix("other")
    results = [
        distperm.cis(
            values, copy_number=made.by.iloc[:, : values.shape[1]].set_axis(values.columns, axis=1), quiet=True
        )
        for values in (made.expression, logged)
    ]
    with pytest.raises(InputError, match="share 6 samples"):
        combine(*results)


@pytest.mark.parametrize("stored", ["format-1", "format-2"])
def test_stored_results_combine(stored, tmp_path):
    zipfile.ZipFile(ROOT / f"tests/fixtures/{stored}.zip").extractall(tmp_path)
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(2, 10)), ["ETV1", "ERG"]).add_prefix("new")
    sheet = pd.DataFrame({"case": [1, 0] * 5}, values.columns)
    for old, new in (
        ("explain", distperm.explain(values, samples=sheet, by_column="case", quiet=True)),
        ("outliers", distperm.outliers(values, samples=sheet, group="case", case="1", quiet=True)),
    ):
        result = combine(tmp_path / old, new)
        assert result.genes["n_cohorts"].tolist() == [2, 2]
        first = result.by_cohort[result.by_cohort["cohort"] == f"{old} 1"].sort_values("id")
        assert first["p_value"].tolist() == pytest.approx(
            by_gene(distperm.open_result(tmp_path / old))["p_value"].tolist()
        )
    old = distperm.open_result(tmp_path / "outliers")
    old.run["options"]["covariates"] = ["age"]
    if old.is_first_algorithm:
        with pytest.raises(distperm.InputError, match="could be too small"):
            combine(old, new)


def test_config_command_skipping_and_dry_run(cli):
    for name in "ab":
        study(name).expression.to_csv(f"{name}.tsv", sep="\t")
        study(name).by.to_csv(f"{name}-cn.tsv", sep="\t")
    Path("c.yaml").write_text(
        "out: all\nno_report: true\ndefaults: {command: cis}\nanalyses:\n  both: {command: combine, results: [a, b]}\n"
        + "".join(f"  {name}: {{expression: {name}.tsv, copy_number: {name}-cn.tsv}}\n" for name in "ab")
    )
    assert "Runs on the result of 'a'" in cli("run c.yaml --dry-run")
    cli("run c.yaml")
    assert "dry run" in cli("combine all/a all/b --out again --dry-run")
    assert not Path("again").exists()
    assert "combined q < 0.05" in cli("combine all/a all/b --out again --no-report")
    assert "up to date" in cli("combine all/a all/b --out again --no-report")
    assert Path("again/genes.tsv").read_text() == Path("all/both/genes.tsv").read_text()
    result = distperm.open_result("again")
    assert result.cohorts[["cohort", "n_samples", "n_shared"]].to_numpy().tolist() == [["a", 20, 40], ["b", 30, 40]]
    assert result.to_xarray()["p_value"].shape == (1, 40)
    assert "different names" in cli("combine all/a all/b --names x --out other", status=2)
    assert "same expression values" in cli("combine all/a all/a --out other", status=2)


def test_forest_plots_and_the_page(three):
    names = ["<b>$x^$</b>", "second", "third"]
    result = combine(*three, names=names)
    gene, own = by_gene(result).loc["G5"], [by_gene(each).loc["G5", "score"] for each in three]
    (axes,) = result.plot("genes", genes=["G5"]).axes
    assert [dots.get_offsets()[0, 0] for dots in axes.collections] == own
    assert list(axes.lines[-1].get_xdata()[:3]) == gene[["r_low", "r", "r_high"]].tolist()
    axes.figure.draw_without_rendering()
    assert {name for _, name in result.content().views} >= set(result.hits()["gene"]) != set()
    page = result.report()
    assert names[0] not in page
    assert "Cochran 1954. The combination" in page


def test_every_figure_without_a_pooled_effect():
    flat = study("b").expression
    flat.loc["G3"] = 1
    lone = combine(explain("a", study("a").expression.drop("G3")), explain("b", flat))
    with pytest.raises(InputError, match="No cohort tested 'G3'"):
        lone.plot("genes", genes=["G3"])
    assert lone.chart("genes", genes=["G1", "G3"]).caption.endswith("No cohort tested 'G3'.")
    assert lone.genes.iloc[-1][["gene", "status", "n_cohorts"]].tolist() == ["G3", "constant", 0]
    result = combine(outliers("a"), outliers("b"))
    assert [axes.get_title() for axes in result.plot("genes", genes=["G1"]).axes] == ["G1: t", "G1: os"]
    for figure in ("agreement", "volcano"):
        assert [text.get_text() for text in result.plot(figure, label=["G1"], statistic="os").axes[0].texts] == ["G1"]
    assert "or 0.5 for os" in result.report()
    assert "Two-sided p-values were halved" in lone.report()
