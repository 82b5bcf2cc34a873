"""Reports, opened in Chromium and Firefox."""

import base64
import io
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, make_cohort, need
from selenium.webdriver import ActionChains, Keys

import distperm
from distperm.report import explorer

AWKWARD = ["<script>alert(1)</script>", "$x^$", "</script><img src=x>", "_a&amp;\\$", "=1+1", "a/b?c#d%", "<b>5'</b>"]
NAMES = dict(zip(["G0", "G1", "G4", "G11", "G8", "G12", "G16"], AWKWARD, strict=True)) | {"G20": "AR", "G24": "ARID1A"}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    cohort, rename = make_cohort(), NAMES | {"S0": AWKWARD[6], "S1": AWKWARD[0]}
    expression, by = (frame.rename(index=rename, columns=rename) for frame in (cohort.expression, cohort.by))
    annotation = pd.DataFrame({"chromosome": ["<i>$^$"] * 30 + ["2"] * 30, "start": range(1, 61)}, expression.index)
    out = tmp_path_factory.mktemp("explained")
    return distperm.explain(expression, by=by, label="above:0.5", annotation=annotation, out=out, quiet=True)


@pytest.fixture(scope="module")
def page(result):
    return Path(result.path, "report.html")


def test_a_table_sorts_filters_exports_and_is_sent_on(browser, result, page):
    genes = result.genes.set_index("gene")
    assert browser.open(page, "genes").column("Gene") == genes.index[:25].tolist()
    browser.type(".tools input", "ar")
    assert browser.column("Gene") == ["AR"]
    browser.type(".tools input", "g2, g3 arid1a")
    assert sorted(browser.column("Gene")) == ["ARID1A", "G2", "G3"]
    browser.type(".tools input", "")
    browser.type("[aria-label='Filter by q']", "<0.05")
    limit = genes["score"].nlargest(7).iloc[-2:].mean()
    browser.type("[aria-label='Filter by Score']", f">{limit} <99")
    browser.shown("th")[3].click()
    wanted = genes.query("q_value < 0.05 and score > @limit").sort_values("score")
    assert 3 < len(wanted) < (genes["q_value"] < 0.05).sum()
    assert browser.column("Gene") == wanted.index.tolist()

    browser.open(page, browser.driver.current_url.partition("#")[2])
    saved = pd.read_csv(io.StringIO(browser.export()), sep="\t")
    assert saved["Gene"].tolist() == [re.sub("^=", "'=", name) for name in wanted.index]
    np.testing.assert_allclose(saved[["Score", "p", "q"]], wanted[["score", "p_value", "q_value"]], rtol=1e-3)


def test_any_gene_is_plotted_and_names_stay_text(browser, result, page):
    browser.open(page, "overview")
    assert set(AWKWARD) & set(browser.texts(".annotation-text"))
    assert "<I>$^$" in browser.texts(".xtick")
    for name in [*AWKWARD, result.genes["gene"].iloc[-1]]:
        (traces,) = browser.go(f"gene/{quote(name, safe='')}").traces()
        assert browser.texts(".subject") == [f"Gene {name}"]
        x, y, labels = (result.matrix(matrix, name).iloc[0] for matrix in ("explanatory", "expression", "labels"))
        for trace in traces:
            own = y[labels == (trace["meta"] == "high")].dropna().sort_values(ascending=False).index
            np.testing.assert_allclose(trace["y"], y[own], atol=0.002)
            np.testing.assert_allclose(sorted(trace["x"]), sorted(x[own]), atol=0.001)
        assert sum(len(trace["x"]) for trace in traces) == y.count()
    browser.go("patients")
    assert not browser.all("main img, main script, main b, main i")
    browser.go("genes").type(".tools input", "=1+1")
    assert browser.export().splitlines()[1].split("\t")[1] == "'=1+1"
    assert "<script>" not in result._repr_html_()
    assert result.plot_gene("$x^$").axes[0].get_title().startswith(r"\$x^\$")


def test_the_search_and_the_points_lead_to_views(browser, result, page):
    browser.open(page, "methods").all("form input")[0].send_keys("ar", Keys.ENTER)
    browser.until(lambda: browser.texts(".subject") == ["Gene AR"])
    point = browser.settle().shown(".scatterlayer .trace:last-child .point")[0]
    ActionChains(browser.driver).move_to_element(point).perform()
    highest = result.matrix("expression", "AR").iloc[0].idxmax()
    browser.until(lambda: browser.all("#tip")[0].text.startswith(f"{highest}\nhigh"))
    ActionChains(browser.driver).click().perform()
    browser.until(lambda: browser.texts(".subject") == [f"Patient {highest}"])
    assert "AR" in browser.settle().texts("td a")


def test_nothing_is_cut_on_a_phone_in_print_or_without_scripts(chromium, result, page, tmp_path):
    command = chromium.driver.execute_cdp_cmd
    chromium.open(page, "genes")
    p_values = chromium.column("p")
    need("pdftotext")
    (tmp_path / "page.pdf").write_bytes(base64.b64decode(chromium.driver.print_page()))
    printed = subprocess.run(
        ["pdftotext", "-layout", tmp_path / "page.pdf", "-"], capture_output=True, text=True
    ).stdout
    assert all(re.search(rf"{p} .* tested", printed) for p in p_values)

    command("Emulation.setDeviceMetricsOverride", {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True})
    for view in ("overview", "genes", "gene/AR"):
        cells = chromium.go(view).shown(":is(td, dd)")
        assert (
            0 < chromium.run("return Math.max(...arguments[0].map(c => c.getBoundingClientRect().right))", cells) <= 360
        )
        assert chromium.run("return document.documentElement.scrollWidth") <= 360
    command("Emulation.clearDeviceMetricsOverride", {})

    command("Emulation.setScriptExecutionDisabled", {"value": True})
    chromium.driver.get(page.as_uri())
    text = chromium.all("body")[0].text
    command("Emulation.setScriptExecutionDisabled", {"value": False})
    for words in (result.answer()[0], "These are the first 25 of 60 rows", p_values[0], "Benjamini", "With JavaScript"):
        assert words in text


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Draw a page of every analysis, nearly all from stored results."""
    folder, cohort = tmp_path_factory.mktemp("pages"), make_cohort()
    shutil.unpack_archive(ROOT / "tests/fixtures/format-2-analyses.zip", folder)
    groups = {"samples": cohort.sheet, "group": "status", "case": "tumour"}
    distperm.outliers(cohort.expression, **groups, out=folder / "outliers", quiet=True)
    for result in list(folder.iterdir()):
        (folder / f"{result.name}.html").write_text(distperm.open_result(result).report())
    return folder


@pytest.mark.parametrize(
    ("analysis", "kinds"),
    [
        ("outliers", "gene patient"),
        ("mixture", "class gene patient"),
        ("assign", "class patient"),
        ("cis", "gene patient peak"),
        ("trans", "gene hotspot"),
        ("enrich", "gene set"),
        ("combine", "gene"),
    ],
)
def test_every_tab_and_kind_of_view_is_drawn(browser, pages, analysis, kinds):
    browser.open(pages / f"{analysis}.html", "methods")
    views = {}
    for tab in [link.get_dom_attribute("href")[1:] for link in browser.all("header nav > a")]:
        assert len(browser.go(tab).shown("[data-chart]")) == len(browser.shown("[data-chart]:has(.main-svg)"))
        links = browser.run("return arguments[0].map(link => link.hash.slice(1))", browser.shown("td a"))
        views = {link.partition("/")[0]: link for link in reversed(links)} | views
    assert set(kinds.split()) <= set(views)
    for kind, view in views.items():
        assert browser.go(view).shown(":is(dd, td)"), view
        assert browser.traces() or kind in ("gene", "patient") or analysis == "assign", view


@pytest.mark.parametrize(("most_bytes", "has_room"), [(explorer.MOST_BYTES, True), (7_000_000, False)])
def test_a_usual_cohort_fits_and_a_larger_one_keeps_its_best(chromium, tmp_path, monkeypatch, most_bytes, has_room):
    monkeypatch.setattr(explorer, "MOST_BYTES", most_bytes)
    ids = [f"ENSG{number:011d}" for number in range(20_000)]
    values, by = (
        pd.DataFrame(each, ids).add_prefix("S") for each in np.random.default_rng(0).normal(size=(2, 20_000, 100))
    )
    result = distperm.explain(values, by=by, label="above:1", method="fixed", permutations=50, quiet=True)
    assert (tmp_path / "page.html").write_text(result.report()) < most_bytes
    first, last = result.genes["gene"].iloc[[0, -1]]
    assert chromium.open(tmp_path / "page.html", f"gene/{first}").traces()
    assert bool(chromium.go(f"gene/{last}").traces()) == has_room
    assert chromium.texts("code") == [f"distperm plot RESULT --gene={last} --out gene.pdf"]


@pytest.mark.parametrize("name", ["pollack2002_breast", "cptac_ucec"])
def test_real_cohorts(chromium, public, tmp_path, name):
    folder = public / "data" / name
    options = {"annotation": folder / "genes.tsv", "keep_suspect_samples": True, "out": tmp_path, "quiet": True}
    distperm.explain(folder / "expression.tsv.gz", by=folder / "copy_number.tsv.gz", **options)
    chromium.open(tmp_path / "report.html", "gene/GRB7")
    assert "Regions" in chromium.texts("h2")
    warnings = " ".join(chromium.go("overview").texts(".warning"))
    assert ("S090" in warnings) == (name == "cptac_ucec")
