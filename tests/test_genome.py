"""Genes along the genome, regions, and the figures that show them."""

import io

import numpy as np
import pandas as pd
import pytest

from distperm.analyses.cis import genome_figures
from distperm.analyses.cis.tracks import genome_tracks, locus_tracks
from distperm.data.genome import Genome
from distperm.errors import InputError
from distperm.runs.result import BaseResult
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
    tables = {"genes": table.iloc[::-1], "peaks": peaks, "carriers": found.carriers(samples)}
    arrays = {**found.arrays(), "copy_number": values, "sample": samples}
    return BaseResult({"build": found.genome.build}, tables, arrays)


@pytest.fixture(scope="module")
def result():
    values = np.zeros((len(GENES), 20))
    values[700:703, :8] = np.linspace(1, 2, 8)
    return result_of(GENES, values)


def test_the_tracks_hold_the_peak_and_its_carriers(result):
    whole = genome_tracks(result)
    assert whole.peaks[["x", "height"]].values.tolist() == [whole.amplitudes.loc[700, ["x", "gain"]].tolist()]
    assert whole.peaks["height"][0] == pytest.approx(8 * 1.2 / 20, abs=1e-4)
    for where in 1, "G701":
        tracks = locus_tracks(result, where)
        assert tracks.samples == [f"$S_{i}^$" for i in range(7, -1, -1)]
        start, end = tracks.segments.query("value == 2")[["start", "end"]].iloc[0]
        assert GENES["start"][699] < start < GENES["start"][700] < GENES["start"][702] < end < GENES["start"][703]
    assert locus_tracks(result).genes.query("in_focus")["name"].tolist() == ["G700", "G701", "G702"]
    assert locus_tracks(result, "1p", ["$S_9^$"]).samples == ["$S_9^$"]


@pytest.mark.parametrize(
    ("where", "samples", "message"),
    [(2, (), "no peak 2"), ("G70x", (), "no gene 'G70x'"), ("chr1:1-2", (), "wider"), (1, ["Z"], "no sample")],
)
def test_a_bad_locus_is_explained(result, where, samples, message):
    with pytest.raises(InputError, match=message):
        locus_tracks(result, where, samples)


def test_the_figures_name_the_peak_and_the_samples(result):
    whole, near = genome_figures.genome(result), genome_figures.locus(result)
    assert [text.get_text().split() for text in whole.axes[0].texts] == [
        [result.tables["peaks"]["band"][0], "G702", "G701", "G700"]
    ]
    assert near.axes[1].get_yticklabels()[0].get_text() == r"\$S_7^\$"
    for figure in whole, near:
        figure.savefig(io.BytesIO(), dpi=30)


def test_the_figures_need_no_peak_and_no_build():
    flat = result_of(human_genes(300, known_build=False), np.zeros((300, 5)))
    whole, near = genome_figures.genome(flat), genome_figures.locus(flat, "chr2")
    assert not whole.axes[0].texts
    assert near.axes[1].texts[0].get_text() == "No sample has a change here."
    for figure in whole, near:
        figure.savefig(io.BytesIO(), dpi=30)
