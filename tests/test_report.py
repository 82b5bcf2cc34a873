"""What a report says and holds, and the figures that are written for a paper."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_cohort
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import distperm
from distperm.comparison.regions import find_regions
from distperm.report import explorer
from distperm.report.chart import Labels, Link, Points
from distperm.report.labels import named_points


def marks_of(chart, kind):
    return [mark for panel in chart.panels for mark in panel.marks if isinstance(mark, kind)]


@pytest.fixture
def placed(cohort, tmp_path):
    """G0 to G29 lie on chromosome 1, and the last ten, which cannot be tested, on 3."""
    chromosomes = np.repeat(["1", "2", "3"], [30, 20, 10])
    genes = pd.DataFrame({"chromosome": chromosomes, "start": 10**6 * (1 + np.arange(60))}, cohort.expression.index)
    expression = cohort.expression.copy()
    expression.iloc[50:] = 1
    expression.iloc[32] *= -1
    options = {"label": "above:0.5", "alternative": "two-sided", "quiet": True}
    return distperm.explain(expression, by=cohort.by, annotation=genes, out=tmp_path / "placed", **options)


def test_the_genome_has_every_chromosome_and_shows_direction(placed):
    chart = placed.chart("genome", label=["G32", "G4"])
    assert list(chart.panels[0].x.labels) == ["1", "2", "3"]
    (labels,) = marks_of(chart, Labels)
    log10_p = placed.genes.set_index("gene")["log10_p"]
    assert dict(zip(labels.texts, labels.y, strict=True)) == {"G32": log10_p["G32"], "G4": -log10_p["G4"]}


def test_tied_neighbours_are_named_by_their_rank():
    rng = np.random.default_rng(0)
    labels = pd.DataFrame(np.tile(np.arange(20) < 8, (40, 1)), [f"G{row}" for row in range(40)]).add_prefix("S")
    expression = rng.normal(size=labels.shape) + labels * np.r_[10:20, np.zeros(30)][:, None]
    genes = pd.DataFrame({"chromosome": "1", "start": np.r_[1:11, 10**6 * np.arange(1, 31)]}, labels.index)
    result = distperm.explain(expression, by=labels, annotation=genes, method="fixed", quiet=True)
    assert result.genes["log10_p"][:10].nunique() == 1
    assert marks_of(result.chart("genome"), Labels)[0].texts[0] == result.genes["gene"][0] != "G0"


def test_the_volcano_and_the_map_hold_the_table_and_the_labels(placed):
    genes = placed.genes.set_index("gene")
    for points in marks_of(placed.chart("volcano"), Points):
        own = genes.loc[list(points.link.ids)]
        np.testing.assert_array_equal([points.x, points.y], [own["mean_group1"] - own["mean_group0"], -own["log10_p"]])
    (cells,) = placed.chart("calls", genes=["G8", "G0"]).panels[0].marks
    np.testing.assert_array_equal(cells.values, placed.matrix("labels", ["G8", "G0"])[cells.link.ids])


def test_plot_writes_each_format_and_loses_nothing(placed, cli):
    cli(f"plot {placed.path} --gene G4,G8 --out a.svg")
    assert {"G4", "G8"} <= set(re.findall(r">(\w+)</text>", Path("a.svg").read_text()))
    cli(f"plot {placed.path} --region chr1:1-9000000 --label G4 --out a.PDF")
    assert re.fullmatch(rb"%PDF.*/FontFile2.*", Path("a.PDF").read_bytes(), re.DOTALL)
    cli(f"plot {placed.path} --figure volcano --width 127 --dpi 100 --out a.png")
    with Image.open("a.png") as image:
        assert image.width == 500
    before = Path("a.svg").read_bytes()
    for line, message in {
        "--gene G0 --out a.svg": "already exists",
        "--gene G0 --out a.jpg": "must end in",
        "--gene g4 --out b.svg": "The closest are 'G4'",
        "--out b.svg": "one of genes, volcano, genome",
        "--figure pie --out b.svg": "has no figure 'pie'",
        "--figure samples --label G4 --out b.svg": "does not take label",
        "--figure genome --label G55 --out b.svg": "'G55' cannot be labelled",
    }.items():
        assert message in cli(f"plot {placed.path} {line}", status=2)
    cli(f"plot {placed.path} --gene G4,G8 --out a.svg --overwrite")
    assert (Path("a.svg").read_bytes(), Path("b.svg").exists()) == (before, False)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=8))
def test_names_stay_in_the_panel_and_apart(places):
    x, y = np.transpose(places)
    labels = named_points(x, y, Link("gene", ["GENE1"] * len(x)), ((0, 1), (0, 1)), (4, 3))
    middles = np.column_stack([288 * x + labels.dx, 216 * y + labels.dy])
    assert ((middles > [12, 3.5]) & (middles < [276, 212.5])).all()
    assert (abs(middles[:, None] - middles) < [24, 7]).all(axis=2).sum() == len(x)


def test_the_first_screen_tells_of_a_broken_sample_and_of_untested_genes():
    cohort = make_cohort(200)
    cohort.by["S7"] *= 100
    cohort.expression["S9"] *= 20
    cohort.expression.iloc[150:] = 1
    result = distperm.explain(cohort.expression, by=cohort.by, label="above:0.5", keep_suspect_samples=True, quiet=True)
    content = result.content()
    warnings = [sentence for sentence in content.cautions if sentence.startswith("Warning")]
    assert [re.findall(r"S\d+", sentence) for sentence in warnings] == [["S7"], ["S9"]]
    untested = (result.genes["status"] != "ok").sum()
    assert any(f"{untested} genes ({untested / 200:.0%}) could not be tested" in each for each in content.cautions)
    assert content.facts["samples"] == "40"


def test_the_methods_give_the_samples_the_build_and_the_segments(cohort):
    genes = pd.DataFrame({"chromosome": "1", "start": 249 * 10**6 + 100 * np.arange(60)}, cohort.expression.index)
    segments = pd.DataFrame({"sample": cohort.sheet.index, "chromosome": "1", "start": 1, "end": 249_100_000})
    by = segments.assign(seg_mean=cohort.by.iloc[0].to_numpy() - 0.01)
    options = {"samples": cohort.sheet, "where": "status=tumour", "label": "above:0.5", "quiet": True}
    result = distperm.explain(cohort.expression, by=by, annotation=genes, **options)
    page = result.report()
    for words in ("in 24 of 40 samples, those whose status was tumour", "on hg19", "weighted by the overlap"):
        assert words in page
    assert "Explanatory values were" not in page
    chart = result.chart("genes")
    assert (chart.panels[0].x.title, list(chart.legend())) == ("Copy number (log2)", ["not amplified", "amplified"])


def test_the_page_does_not_load_matplotlib(cohort, tmp_path):
    code = "import distperm, sys; distperm.explain('e.tsv', by='c.tsv').report(); sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ("++..+...+++|++", [["a,b,e", "greater"], ["i,j,k", "greater"]]),
        ("+++---.....|..", [["a,b,c", "greater"], ["d,e,f", "less"]]),
        ("++-+.--+...|..", [["a,b,d", "greater"], ["c,f,g", "less"]]),
        ("++--.......|..", []),
    ],
)
def test_regions_are_runs_of_neighbouring_hits_in_one_direction(marks, expected):
    genes = pd.DataFrame(
        {"q_value": [0.01 if mark in "+-" else 0.5 for mark in marks], "status": "ok", "log10_p": -3.0}
    )
    genes = genes.assign(
        gene=list("abcdefghijklmn"), row=genes.index, rank=genes.index, start=genes.index * 10, end=genes.index * 10 + 5
    )
    directions = ["less" if mark == "-" else "greater" for mark in marks]
    regions = find_regions(genes.assign(chromosome=["1"] * 11 + ["2"] * 3, direction=directions))
    assert regions[["genes", "direction"]].to_numpy().tolist() == expected
    for region in regions.itertuples():
        assert (region.start, region.end) == (10 * (ord(region.genes[0]) - 97), 10 * (ord(region.genes[-1]) - 97) + 5)


def test_rare_outliers_are_pointed_to_and_the_methods_follow_the_options(cohort):
    options = {"samples": cohort.sheet, "group": "status", "case": "tumour", "quiet": True}
    page = distperm.outliers(cohort.expression, fdr="by", preprocess="floor:1", **options).report()
    assert "A run with no --group finds such genes, but takes 40 cases, and there are 24." in page
    assert ("Yekutieli" in page, "raising values below 1" in page, "Hochberg" in page, "Tomlins" in page) == (
        True,
        True,
        False,
        False,
    )


def test_a_failure_while_drawing_loses_nothing(cli, cohort, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(explorer, "pack_table", lambda *_, **__: 1 / 0)
        result = distperm.explain("e.tsv", by="c.tsv", out="out", quiet=True)
    assert "its report failed" in capsys.readouterr().err
    assert (len(result.genes), Path("out/genes.tsv").exists(), Path("out/report.html").exists()) == (60, True, False)
    cli("report out")
    assert "Which genes have higher expression" in Path("out/report.html").read_text()


@pytest.mark.parametrize("working", [".", "Ann's private", "elsewhere"])
def test_the_page_names_files_without_their_folders(cohort, tmp_path, monkeypatch, working):
    folder = tmp_path / "Ann's private/study (secret)"
    folder.mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    e, c, s = (Path(shutil.move(tmp_path / f"{name}.tsv", folder)) for name in "ecs")
    mask = [{"matrices": [shutil.copy(e, folder / "spot quality.tsv")], "below": 0}]
    monkeypatch.chdir(tmp_path / working)
    result = distperm.explain(e, by=c, samples=s, strata="batch", quality_mask=mask, quiet=True)
    monkeypatch.chdir(tmp_path)
    page = re.sub(r"[\w+/]{200,}", "", result.report())
    assert [word for word in ("private", "secret", tmp_path.name) if word in page] == []
    assert all(f"Read {name}.tsv: 60 genes" in page for name in ("e", "c", "spot quality"))
