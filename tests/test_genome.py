"""Genes along the genome, regions, and the figures that show them."""

import io

import numpy as np
import pandas as pd
import pytest

from distperm.analyses.cis.result import Cis
from distperm.data.genome import Genome
from distperm.errors import InputError
from distperm.report.chart import Boxes, Labels, Lines, Points
from validation.peaks import human_genes, search

GENES = human_genes(1_500)
HG19, UNKNOWN = Genome.of(GENES), Genome.of(human_genes(1_500, known_build=False))


def test_genes_are_put_in_genome_order_on_their_arms():
    genes = pd.DataFrame({"chromosome": ["X", "10", "", "2", "2", "2"], "start": [5e6, 9e7, 1, 2e8, 1e6, np.nan]})
    assert Genome.of(genes, "hg38").genes["arm"].to_dict() == {4: "2p", 3: "2q", 1: "10q", 0: "Xp"}
    assert Genome.of(genes).genes["arm"].tolist() == ["2", "2", "10", "X"]
    assert Genome.of(genes.iloc[[2, 5]]) is None
    assert Genome.of(genes[["chromosome"]]) is None


def test_the_build_is_inferred_only_where_the_positions_show_it():
    assert (HG19.build, UNKNOWN.build) == ("hg19", None)
    assert Genome.of(pd.DataFrame({"chromosome": ["17"], "start": [83_000_000]})).build == "hg38"
    assert Genome.of(pd.DataFrame({"chromosome": ["17"], "start": [95_000_000]})).build is None


@pytest.mark.parametrize(
    ("text", "region", "band"),
    [
        ("17q12", ("17", 31_800_001, 38_100_000), "17q12"),
        ("chr9P21.3", ("9", 19_900_001, 25_600_000), "9p21.3"),
        ("12q13-q15", ("12", 46_400_001, 71_500_000), "12q13.11-q15"),
        ("17p", ("17", 1, 24_000_000), "17p13.3-p11.1"),
        ("chrX", ("X", 1, 155_270_560), "Xp22.33-q28"),
        ("chr17:37,844,167-37,886,679", ("17", 37_844_167, 37_886_679), "17q12"),
    ],
)
def test_regions_are_read_and_named(text, region, band):
    assert HG19.region(text) == region
    assert HG19.band(HG19.region(text)) == band


@pytest.mark.parametrize(
    ("genome", "text", "message"),
    [
        (HG19, "17q99", "no band q99"),
        (HG19, "chr30:1-2", "none of the genes' chromosomes"),
        (HG19, "17:9-2", "a start and then an end"),
        (UNKNOWN, "17q12", "in bases"),
    ],
)
def test_a_bad_region_is_explained(genome, text, message):
    with pytest.raises(InputError, match=message):
        genome.region(text)


def result_of(genes, values):
    samples, found = np.array([f"$S_{i}^$" for i in range(values.shape[1])]), search(genes, values)
    r, q = np.linspace(-0.2, 0.9, len(genes)), np.zeros(len(genes))
    peaks, peak, rank = found.tables(r, q, genes["gene"])
    table = genes.assign(row=genes.index, cause="copy_number", score=r, q_value=q, peak=peak, peak_rank=rank)
    tables = {"genes": table.assign(status="ok", log10_p=-9.0)[::-1], "peaks": peaks}
    arrays = {**found.arrays(), "copy_number": values, "sample": samples}
    run = {"build": found.genome.build, "causes": ["copy_number"], "copy_number_scale": "log2"}
    return Cis(run, tables | {"carriers": found.carriers(samples)}, arrays)


def marks(panel, kind):
    return [mark for mark in panel.marks if isinstance(mark, kind)]


@pytest.fixture(scope="module")
def result():
    values = np.zeros((len(GENES), 20))
    values[700:703, :8] = np.linspace(1, 2, 8)
    values[705, 7] = np.nan
    return result_of(GENES, values)


def test_the_genome_names_the_peak_at_its_summit(result):
    (panel,) = result.chart("genome").panels
    (names,), summit = marks(panel, Labels), marks(panel, Points)[0]
    assert [text.split() for text in names.texts] == [[result.peaks["band"][0], "G702", "G701", "G700"]]
    assert (summit.link.kind, list(summit.link.ids)) == ("peak", ["1"])
    assert summit.x.tolist() == [HG19.lengths[: GENES["chromosome"][700]].iloc[:-1].sum() + GENES["start"][700]]
    assert summit.y.tolist() == pytest.approx([8 * 1.2 / 20], abs=1e-4)
    assert marks(result.chart("genome", label=["G701", "G5"]).panels[0], Labels)[0].texts == ["G5", "G701"]


@pytest.mark.parametrize("where", [1, "G701"])
def test_a_locus_has_its_carriers_segments_and_gaps(result, where):
    _, carriers, _, _ = result.chart("locus", where=where).panels
    assert carriers.y.labels == [f"$S_{i}^$" for i in range(7, -1, -1)]
    (boxes,), gaps, at = marks(carriers, Boxes), marks(carriers, Lines)[0], GENES["start"] / 1e6
    start, end = boxes.left[boxes.values == 2].item(), boxes.right[boxes.values == 2].item()
    assert at[699] < start < at[700] < at[702] < end < at[703]
    assert gaps.y[:-1].tolist() == [0, 0]
    assert at[704] < gaps.x[0] < at[705] < gaps.x[1] < at[706]


def test_a_locus_names_its_genes_and_any_that_are_chosen(result):
    (names,) = marks(result.chart("locus").panels[2], Labels)
    assert np.array(names.texts)[names.colour == names.colour[names.texts.index("G700")]].tolist() == [
        "G700", "G701", "G702"
    ]  # fmt: skip
    wide = result.chart("locus", where="chr1", samples=["$S_9^$"], label=["G0"])
    assert wide.panels[1].y.labels == ["$S_9^$"]
    assert "The best 60 of" in wide.caption
    assert marks(wide.panels[2], Labels)[0].texts[0] == "G0"


def test_the_map_of_peaks_marks_their_carriers(result):
    (panel,) = result.chart("calls").panels
    assert panel.y.labels == [f"1: {result.peaks['band'][0]} G702 (8)"]
    assert dict(zip(panel.marks[0].link.ids, panel.marks[0].values[0], strict=True)) == {
        f"$S_{i}^$": i < 8 for i in range(20)
    }


@pytest.mark.parametrize(
    ("where", "samples", "message"),
    [(2, (), "no peak 2"), ("G70x", (), "no gene 'G70x'"), ("chr1:1-2", (), "wider"), (1, ["Z"], "no sample")],
)
def test_a_bad_locus_is_explained(result, where, samples, message):
    with pytest.raises(InputError, match=message):
        result.chart("locus", where=where, samples=samples)


def test_the_figures_need_no_peak_and_no_build():
    flat = result_of(human_genes(300, known_build=False), np.zeros((300, 5)))
    assert not marks(flat.chart("genome").panels[0], Labels)
    assert flat.chart("locus", where="chr2").panels[1].marks[0].texts == ["No sample has a change here."]
    for figure in flat.plot("genome"), flat.plot("locus", where="chr2"):
        figure.savefig(io.BytesIO(), dpi=30)
