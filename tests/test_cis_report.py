"""The figures and the page of `cis`, without positions. Those along the genome are in test_genome.py."""

import io

import numpy as np
import pandas as pd
import pytest

import distperm
from distperm.errors import InputError
from distperm.report.chart import Labels, Lines, Points
from distperm.report.content import Table

QUICK = {"quiet": True, "workers": 1, "method": "fixed", "permutations": 999, "no_report": True}
AWKWARD = "<script>$x^$"
GENES, SAMPLES = [AWKWARD, *(f"G{i}" for i in range(1, 12))], [f"<b>$S_{j}^$" for j in range(40)]


def frame(values):
    return pd.DataFrame(values, GENES, SAMPLES)


RANDOM = np.random.default_rng(0)
CALLS, MUTATED = frame(RANDOM.integers(-2, 3, (12, 40))), frame(1 * (RANDOM.random((12, 40)) < 0.2))
NOISE = frame(RANDOM.normal(size=(12, 40)))
EXPRESSION = NOISE + CALLS.mul(np.arange(12) < 4, axis=0)


@pytest.fixture(scope="module")
def result():
    return distperm.cis(EXPRESSION, copy_number=CALLS, mutations=MUTATED.drop("G5"), **QUICK)


def marks(panel, kind):
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def test_a_gene_is_drawn_against_each_cause_in_the_readers_terms(result):
    copies, mutations = result.chart("genes", genes=[AWKWARD]).panels
    assert (copies.x.title, copies.x.labels[-1]) == ("Copy number (calls)", "amplified")
    assert mutations.x.labels == ["wild type", "mutated"]
    x, carriers, y = CALLS.loc[AWKWARD], MUTATED.loc[AWKWARD], EXPRESSION.loc[AWKWARD]
    named = {mark.name: set(mark.link.ids) for panel in (copies, mutations) for mark in marks(panel, Points)}
    for name, members in ("gained", x > 0), ("lost", x < 0), ("mutated", carriers > 0):
        assert named[name] == set(x.index[members])
    trend, medians = marks(copies, Lines)
    slope = np.linalg.lstsq(np.column_stack([x, carriers, np.ones(40)]), y)[0][0]
    assert trend.y == pytest.approx(y.mean() + slope * (np.array([-2, 2]) - x.mean()))
    assert medians.y[::3].tolist() == y.groupby(x).median().tolist()
    assert np.isnan(marks(mutations, Lines)[0].y).all()
    assert copies.title.startswith(f"{AWKWARD}\npartial r 0.")
    titles = [panel.title for panel in result.chart("genes", genes=["G5"]).panels]
    assert (titles[0].startswith("G5\nr "), titles[1]) == (True, "G5\nnot in that file")


def test_a_volcano_has_its_causes_scores_and_the_chosen_label(result):
    (names,) = marks(result.chart("volcano", cause="mutations", label=["G7"]).panels[0], Labels)
    test = result.ranked("mutations").set_index("gene").loc["G7"]
    assert (names.texts, list(names.x), list(names.y)) == (["G7"], [test["score"]], [-test["log10_p"]])


def test_the_map_of_calls_has_gains_losses_and_mutations(result):
    (cells,) = result.chart("calls", genes=["G1", "G5"]).panels[0].marks
    drawn = pd.DataFrame(np.array(cells.scale.names)[cells.values.astype(int)], cells.row_link.ids, cells.link.ids)
    for gene in "G1", "G5":
        cases = [(MUTATED.loc[gene] > 0) & (gene != "G5"), CALLS.loc[gene] > 0, CALLS.loc[gene] < 0]
        assert (
            drawn.loc[gene, SAMPLES].tolist() == np.select(cases, ["mutated", "gained", "lost"], "no change").tolist()
        )


def test_the_page_explains_its_columns_and_keeps_names_as_text(result):
    content, page = result.content(), result.report()
    assert list(content.tabs) == ["Overview", "Genes", "Patients", "Checks"]
    assert content.facts["hits for copy number, of 12 tested"] == "4"
    assert any(each.startswith("For mutations, 1 of the 12 genes could not") for each in content.cautions)
    tables = [block for tab in content.tabs.values() for block in tab if isinstance(block, Table)]
    assert all(column.meaning for name, column in tables[0].shown.items() if name not in ("gene", "symbol"))
    assert "12 genes in 40 samples" in page
    assert all(words not in page for words in (AWKWARD, "<b>$S", "Walter et al."))
    for name in "genes", "volcano", "calls":
        result.plot(name).savefig(io.BytesIO(), dpi=30)


def test_one_cause_with_no_hit_has_a_page_but_no_calls_or_genome():
    result = distperm.cis(NOISE, methylation=frame(np.random.default_rng(1).random((12, 40))), **QUICK)
    assert result.content().facts == {"samples": "40", "of 12 genes tested": "12", "hits (q < 0.05)": "0"}
    assert "The top genes for methylation" in result.report()
    for figure, message in ("calls", "copy_number or mutations"), ("genome", "position"), ("candidates", "no peaks"):
        with pytest.raises(InputError, match=message):
            result.chart(figure)


@pytest.mark.parametrize(
    ("cause", "first"), [("copy_number", "Focal gains and losses"), ("methylation", "Along the genome")]
)
def test_a_page_with_positions_but_no_peak_opens_with_the_genome(cause, first):
    places = pd.DataFrame({"gene": GENES, "chromosome": ["1", "2"] * 6, "start": np.arange(1, 13) * 10**6})
    result = distperm.cis(EXPRESSION, **{cause: NOISE / 50}, annotation=places, **QUICK)
    content = result.content()
    assert (content.tabs["Overview"][0].title, content.views) == (first, {})
    assert "ranked as candidates" not in result.report()
    (names,) = marks(result.chart("genome", label=["G3"]).panels[0], Labels)
    assert names.texts == ["G3"]
    result.plot("locus", where="chr2").savefig(io.BytesIO(), dpi=30)
