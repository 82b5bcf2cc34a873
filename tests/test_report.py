"""Reports, opened in a real browser."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_cohort, need
from playwright.sync_api import expect, sync_playwright

import distperm
from distperm.comparison import figures
from distperm.comparison.regions import find_regions

AWKWARD = ["<script>alert(1)</script>", "$x^$", "</script><img src=x>", "_a&amp;\\$"]


@pytest.fixture(scope="module")
def opened():
    need("chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)

        @contextmanager
        def open_report(result):
            page, trouble = browser.new_page(), []
            url = Path(result.path, "report.html").as_uri()
            page.on(
                "request",
                lambda request: request.url == url or request.url.startswith("data:") or trouble.append(request.url),
            )
            for event in ("console", "pageerror", "dialog"):
                page.on(event, trouble.append)
            page.goto(url)
            expect(page.locator(".searchable tbody tr").first).to_be_visible()
            yield page
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
            assert not trouble
            page.close()

        yield open_report
        browser.close()


def column(page, number):
    return page.locator(".searchable").first.locator(f"tbody td:nth-child({number})").all_text_contents()


def check_search_and_sort(page, result):
    genes = result.ranked()
    assert column(page, 2) == genes["gene"][:15].tolist()
    for _ in range(2):
        page.get_by_role("button", name="score").click()
    assert column(page, 2)[0] in result.genes.nlargest(3, "score")["gene"].tolist()
    page.locator("input").fill(genes["gene"].iloc[-1].lower())
    assert genes["gene"].iloc[-1] in column(page, 2)


def test_awkward_names_are_shown_as_typed(opened, tmp_path):
    cohort = make_cohort()
    rename = dict(zip(["G0", "G1", "G4", "G11"], AWKWARD, strict=True)) | {"S0": AWKWARD[1], "S1": AWKWARD[0]}
    expression, by = (frame.rename(index=rename, columns=rename) for frame in (cohort.expression, cohort.by))
    sheet = (
        cohort.sheet.rename(index=rename)
        .replace({"tumour": AWKWARD[0], "x": AWKWARD[1]})
        .rename(columns={"batch": AWKWARD[1]})
    )
    annotation = pd.DataFrame({"chromosome": ["$^$"] * 30 + ["2"] * 30, "start": range(60)}, expression.index)
    explained = distperm.explain(expression, by=by > 0.5, annotation=annotation, out=tmp_path / "a", quiet=True)
    outliers = distperm.outliers(
        expression, samples=sheet, group="status", case=AWKWARD[0], statistic="lsoss,t", out=tmp_path / "b", quiet=True
    )
    for result in (explained, outliers):
        with opened(result) as page:
            for name in AWKWARD:
                page.locator("input").fill(name)
                assert set(column(page, 2)) == {name}
        assert "<script>" not in result._repr_html_()
    with opened(
        distperm.subtypes(outliers, samples=sheet, show_columns=[AWKWARD[1]], out=tmp_path / "c", quiet=True)
    ) as page:
        page.locator("input").last.fill("script")
        assert AWKWARD[0] in page.locator("body").inner_text()
    assert explained.plot_gene("$x^$").axes[0].get_title().startswith(r"\$x^\$")


def test_sixty_thousand_genes_make_a_small_page(opened, tmp_path):
    rng = np.random.default_rng(0)
    ids = [f"ENSG{number:011d}.{number % 17}" for number in rng.choice(300_000, 60_000, replace=False)]
    annotation = pd.DataFrame(
        {"symbol": [f"{number:X}" for number in rng.integers(16**6, size=60_000)], "chr": 1, "start": range(60_000)},
        ids,
    )
    values = pd.DataFrame(rng.normal(size=(60_000, 20)), ids).add_prefix("S")
    sheet = pd.DataFrame({"case": np.arange(20) < 10}, values.columns)
    options = {"statistic": "all", "method": "fixed", "permutations": 200, "annotation": annotation, "fwer": True}
    result = distperm.outliers(
        values, samples=sheet, group="case", case=True, out=tmp_path / "out", quiet=True, **options
    )
    assert Path(result.path, "report.html").stat().st_size < 5_000_000
    with opened(result) as page:
        page.locator("input").fill(result.ranked()["gene"].iloc[-1])
        assert column(page, 1)[0] == "60000"


@pytest.mark.parametrize("cohort_name", ["pollack2002_breast", "tcga_acc", "cptac_ucec", "west2001_breast"])
def test_real_cohorts(opened, public, tmp_path, cohort_name):
    folder = public / "data" / cohort_name
    options = {"annotation": folder / "genes.tsv", "out": tmp_path / "out", "quiet": True}
    if "west" in cohort_name:
        result = distperm.outliers(
            folder / "expression.tsv.gz", samples=folder / "samples.tsv", group="group", case="LN+", **options
        )
    else:
        result = distperm.explain(
            folder / "expression.tsv.gz", by=folder / "copy_number.tsv.gz", keep_suspect_samples=True, **options
        )
        regions = pd.read_csv(tmp_path / "out/regions.tsv", sep="\t")
        assert ("CDK4" if "acc" in cohort_name else "GRB7") in ",".join(regions["genes"]).split(",")
    with opened(result) as page:
        check_search_and_sort(page, result)
    if "cptac" in cohort_name:
        assert [[text.get_text() for text in panel.texts] for panel in result.plot("samples").axes] == [
            [],
            ["S090"],
            ["S090"],
        ]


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
    assert ("Yekutieli" in page, "floor:1" in page, "Hochberg" in page, "Tomlins" in page) == (True, True, False, False)


def test_a_failure_while_drawing_loses_nothing(cli, cohort, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(figures, "new_figure", lambda *_, **__: 1 / 0)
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
    page = re.sub(r'(base64,|data-table=")[^"]*', "", result.report())
    assert [word for word in ("private", "secret", tmp_path.name) if word in page] == []
    assert all(f"Read {name}.tsv: 60 genes" in page for name in ("e", "c", "spot quality"))
