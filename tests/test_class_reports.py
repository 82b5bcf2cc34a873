"""The figures and pages of outliers, subtypes, assign and enrich, judged by their data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import distperm
from distperm.report.chart import Cells, Chart, Lines, Points
from distperm.report.content import Table
from distperm.report.drawing import draw, to_bytes

QUIET = {"quiet": True, "no_report": True, "workers": 1}
TUMOUR, GENE, PATIENT = "<script>", "$x^$", "<b>$y^$"
FIXED = {"method": "fixed", "permutations": 2000}


def marks(chart, kind, panel=0):
    return [mark for mark in chart.panels[panel].marks if isinstance(mark, kind)]


def members(chart, panel=0):
    return {mark.name: set(mark.link.ids) for mark in marks(chart, Points, panel) if mark.name}


def heat_map(chart):
    (cells,) = marks(chart, Cells, -1)
    return pd.DataFrame(cells.values, list(cells.row_link.ids), list(cells.link.ids))


def blocks(result, kind):
    return {block.title: block for tab in result.content().tabs.values() for block in tab if isinstance(block, kind)}


@pytest.fixture(scope="module")
def cohort():
    """Three classes of 16 tumours raise 12, 12 and lower 12 genes. There are 24 normals."""
    ids = [PATIENT, *(f"S{number}" for number in range(1, 72))]
    values = pd.DataFrame(
        np.random.default_rng(0).normal(8, 1, (240, 72)), [GENE, *map("G{}".format, range(1, 240))], ids
    )
    for number, shift in enumerate((7, 7, -7)):
        values.iloc[12 * number : 12 * number + 12, 16 * number : 16 * number + 16] += shift
    sheet = pd.DataFrame({"status": [TUMOUR] * 48 + ["normal"] * 24, "age": range(72), "site": ids}, ids)
    return values, sheet


@pytest.fixture(scope="module")
def compared(cohort):
    options = {"group": "status", "case": TUMOUR, "statistic": "lsoss,t", "alternative": "two-sided"}
    return distperm.outliers(cohort[0], samples=cohort[1], **options, **FIXED, **QUIET)


@pytest.fixture(scope="module")
def mixture(cohort):
    options = {"where": {"status": TUMOUR}, "show_columns": ["age", "site"]}
    return distperm.subtypes(cohort[0], samples=cohort[1], **options, **QUIET)


@pytest.fixture(scope="module")
def tree(compared):
    return distperm.subtypes(compared, model="tree", max_q=0.05, bootstraps=20, shuffles=40, **QUIET)


@pytest.fixture(scope="module")
def assigned(mixture, cohort):
    return distperm.assign(mixture, cohort[0].iloc[:, :20].assign(S1=cohort[0]["S1"][:60]), **QUIET)


@pytest.fixture(scope="module")
def enriched(compared, cohort):
    sets = {
        f"{TUMOUR}{GENE}" if not first else f"set, {first}": cohort[0].index[first:][:20] for first in range(0, 200, 20)
    }
    return distperm.enrich(compared, sets=sets, permutations=200, **QUIET)


@pytest.mark.parametrize("name", ["compared", "mixture", "tree", "assigned", "enriched"])
def test_names_stay_text_and_every_link_has_a_row(name, request):
    result = request.getfixturevalue(name)
    page, content = result.report(), result.content()
    assert PATIENT not in page
    assert page.count("<script") == 2
    tables = blocks(result, Table).values()
    known = {
        (c.link, id) for table in tables for key, c in table.shown.items() if c.link for id in table.rows[key].dropna()
    }
    charts = [*blocks(result, Chart).values(), *(chart for view in content.views.values() for chart in view.charts)]
    drawn = [mark for chart in charts for panel in chart.panels for mark in panel.marks]
    links = filter(None, [link for mark in drawn for link in (mark.link, getattr(mark, "row_link", None))])
    assert {(link.kind, id) for link in links for id in link.ids if id} | set(content.views) <= known
    assert to_bytes(draw(charts[-1]), "svg")


def test_outliers_are_named_in_the_sheets_words(compared, cohort):
    ids = cohort[0].columns
    assert members(compared.chart("genes", genes=[GENE])) == {
        "normal": set(ids[48:]),
        TUMOUR: set(ids[16:48]),
        f"{TUMOUR}, high outlier": set(ids[:16]),
    }
    assert members(compared.chart("genes", genes=["G30"]))[f"{TUMOUR}, low outlier"] == set(ids[32:48])
    assert f"samples: 48 {TUMOUR}, 24 normal" in compared.content().facts


@pytest.mark.parametrize("statistic", ["lsoss", "t"])
def test_the_map_of_calls_is_the_table_of_calls(compared, statistic):
    codes = heat_map(compared.chart("calls", statistic=statistic))
    calls = compared.calls[(compared.calls["statistic"] == statistic) & compared.calls["gene"].isin(codes.index)]
    expected = {(c.gene, c.sample): 1 + (c.direction == "less") for c in calls.itertuples()}
    assert codes.shape == (30, 48)
    assert codes.stack().loc[lambda code: code > 0].to_dict() == expected


def test_without_controls_a_gene_has_outliers_on_both_sides():
    values = pd.DataFrame(np.random.default_rng(0).normal(8, 0.3, (300, 50))).add_prefix("S").add_prefix("G", axis=0)
    values.loc["G5", ["S3", "S4"]] = 16, 1
    result = distperm.outliers(values, **QUIET)
    groups = members(result.chart("genes", genes=["G5"]))
    assert (groups["high outlier"], groups["low outlier"]) == ({"S3"}, {"S4"})
    assert heat_map(result.chart("calls")).loc["G5", ["S3", "S4", "S5"]].tolist() == [1, 2, 0]


def test_pages_with_no_hit_and_no_class(cohort):
    noise, sheet = cohort[0][36:], cohort[1].assign(ill=np.arange(72) < 48)
    none = distperm.outliers(noise, samples=sheet, group="ill", case=True, **FIXED, **QUIET)
    assert none.content().facts["hits (q < 0.05)"] == "0"
    assert "Mean, ill true" in none.report().replace("True", "true")
    with pytest.raises(distperm.InputError, match="no hits"):
        none.chart("calls")
    assert distperm.outliers(noise, **QUIET).content().facts["outlying values"] == "0"
    for result in (
        distperm.subtypes(noise, **QUIET),
        distperm.subtypes(noise.iloc[:, :8], **QUIET),
        distperm.subtypes(none, max_q=0.01, model="tree", **QUIET),
        distperm.subtypes(none, max_q=0.01, **QUIET),
    ):
        assert not result.content().views
        assert "No class is significant" in (page := result.report()) or "nothing to cluster" in page
        assert not any(step in page for step in ("bootstrap samples", "called distinct", "were assigned"))


def test_a_mixtures_figures_show_its_classes(mixture, cohort):
    classes = mixture.samples.groupby("subtype")["sample"].agg(set).to_dict()
    assert sorted(map(len, classes.values())) == [16, 16, 16]
    assert list(members(mixture.chart("components")).values()) == list(classes.values())
    chart = mixture.chart("genes", genes=["G200"])
    assert members(chart) == classes
    for mark in marks(chart, Points):
        np.testing.assert_allclose(mark.y, cohort[0].loc["G200", mark.link.ids])
    drawn = heat_map(chart := mixture.chart("markers"))
    values = cohort[0].loc[drawn.index, drawn.columns]
    assert (
        min(np.corrcoef(ours, theirs)[0, 1] for ours, theirs in zip(drawn.values, values.values, strict=True)) > 0.999
    )
    assert [set(drawn.columns[first : first + 16]) for first in (0, 16, 32)] == list(classes.values())
    assert {"age: 0 to 11", "age: 36 to 47", "site: 41 others"} < set(chart.legend())
    for name in classes:
        own = mixture.signatures.query("subtype == @name")["gene"].tolist()
        assert heat_map(mixture.content().views["class", name].charts[0]).index.tolist() == own[:25]
    assert "48 samples, those whose status was &lt;script&gt;" in mixture.report()


def test_a_heat_map_of_many_patients_says_that_it_is_thinned(mixture):
    tables = {name: pd.concat([mixture.tables[name]] * 50, ignore_index=True) for name in ("samples", "sheet")}
    arrays = mixture.arrays | {"markers": np.tile(mixture.arrays["markers"][:], 50)}
    chart = replace(mixture, tables=mixture.tables | tables, arrays=arrays).chart("markers")
    assert heat_map(chart).shape[1] == 2000
    assert chart.panels[-1].x.title.startswith("2,000 of 2,400")


def test_the_trees_leaves_stand_over_their_calls(tree, compared):
    drawn = heat_map(chart := tree.chart("tree"))
    calls = compared.matrix("calls", drawn.index.tolist())[drawn.columns]
    np.testing.assert_array_equal(drawn > 0, calls)
    leaves = marks(chart, Points)[0]
    assert np.asarray(leaves.link.ids)[np.argsort(leaves.x)].tolist() == drawn.columns.tolist()
    assert sorted(drawn.columns, key=lambda id: tree.newick.index(f"'{id}'")) == drawn.columns.tolist()
    assert len(tree.classes) == 3
    for name, genes in tree.signatures.groupby("subtype")["gene"]:
        assert heat_map(tree.content().views["class", name].charts[0]).index.tolist() == genes.tolist()


def test_assigned_samples_are_drawn_by_class(assigned, mixture):
    chart = assigned.chart("components")
    assert members(chart) == assigned.samples.groupby("subtype")["sample"].agg(set).to_dict()
    assert "Not drawn: 1 sample" in chart.caption
    assert blocks(assigned, Table)["Marker genes"].rows["gene"].tolist() == mixture.signatures["gene"].tolist()


def test_each_sets_view_has_its_own_running_sum(enriched, monkeypatch):
    monkeypatch.setattr("distperm.analyses.enrich.report._MOST_DRAWN", 8)
    views, r = enriched.content().views, enriched.ranking.set_index("gene")["score"]
    for name in enriched.sets["set"][:8]:
        inside = r.index.isin(enriched.genes_of(name)["gene"])
        literal = np.where(inside, r.abs() / r[inside].abs().sum(), -1 / (~inside).sum()).cumsum()
        for chart in (views["set", name].charts[0], enriched.chart("running-sums", sets=[name])):
            np.testing.assert_allclose(marks(chart, Lines)[0].y[2:-1:2], literal[inside], atol=1e-12)
    assert "The first 8 sets have a figure" in views["set", enriched.sets["set"][8]].text


def test_a_set_whose_name_has_a_comma_can_be_named_in_a_list(enriched):
    chart = enriched.chart("running-sums", sets=["set", "20", TUMOUR + GENE, "set, 40"])
    assert [panel.title.splitlines()[0] for panel in chart.panels] == ["set, 20", TUMOUR + GENE, "set, 40"]
