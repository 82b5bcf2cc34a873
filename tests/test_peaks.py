"""Focal peaks, against a literal version and on simulated tumours."""

import itertools

import numpy as np
import pandas as pd
import pytest

from distperm.stats.peaks.recurrence import Runs, rotated_maxima
from distperm.stats.peaks.scores import focal_scores
from validation.peaks import false_alarms, human_genes, peak_table, plant, random_segments, search

GENES = human_genes(3_000)


def quiet(n_samples, seed=0):
    """Segments of a little noise, with no event."""
    return np.repeat(np.random.default_rng(seed).normal(0, 0.05, (len(GENES) // 10, n_samples)), 10, axis=0)


def rows_of(arm):
    return np.flatnonzero(GENES["arm"] == arm)


def literal_heights(values, stretch, flank):
    """Give (gene, sample) heights, with losses negative, for segmented values in genome order."""
    heights, parts = np.zeros(values.shape), [np.flatnonzero(stretch == name) for name in stretch.unique()]
    for sample, column in enumerate(values.T):
        neutral = np.median([np.nanmedian(column[rows]) for rows in parts])
        for rows in parts:
            filled, length = pd.Series(column[rows]).ffill().bfill().to_numpy(), flank * len(rows)
            for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(filled)) + 1):
                middle = (run[0] + run[-1] + 1) / 2
                starts = np.clip([middle, middle - length], 0, len(rows) - length)
                flanks = np.median(filled[(starts[:, None] + (np.arange(15) + 0.5) * length / 15).astype(int)], axis=1)
                f = filled[run[0]] - np.r_[neutral, np.nanmedian(column[rows]), flanks]
                heights[rows[run], sample] = np.clip(f.min() - 0.3, 0, 2) - np.clip(-f.max() - 0.3, 0, 2)
    return heights


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(1)
    values, drivers = random_segments(GENES, 60, rng), (rows_of("8q")[60], rows_of("2p")[30])
    plant(values, drivers[0], 12, 2, rng, reach=5)
    plant(values, drivers[1], 12, -1.8, rng, reach=5)
    return values, drivers


@pytest.mark.parametrize(("known", "stretch", "flank"), [(True, "arm", 0.4), (False, "chromosome", 0.2)])
def test_amplitudes_equal_the_literal_ones(planted, known, stretch, flank):
    values = planted[0][:, :10].copy()
    values[np.random.default_rng(2).random(values.shape) < 0.03] = np.nan
    heights = literal_heights(values, GENES[stretch], flank)
    found = search(human_genes(len(GENES), known), values).arrays()["focal_amplitude"]
    np.testing.assert_allclose(found, np.c_[heights.clip(0).mean(1), (-heights).clip(0).mean(1)], atol=5e-5)


def test_the_first_peak_equals_the_literal_one(planted):
    values = planted[0][:, np.argsort(planted[0][planted[1][0]])[-16:]]
    heights = literal_heights(values, GENES["arm"], 0.4).clip(0)
    amplitude = heights.mean(1)
    rows = np.flatnonzero(amplitude >= 0.75 * amplitude.max())
    found = search(GENES, values)
    peak = found.tables(np.ones(len(GENES)), np.zeros(len(GENES)), GENES["gene"])[0].query("kind == 'gain'").iloc[0]
    assert (peak["start"], peak["end"], peak["n_genes"]) == (*GENES["start"][rows[[0, -1]]], len(rows))
    assert peak["amplitude"] == pytest.approx(amplitude.max(), abs=5e-5)
    carriers = found.carriers(list(map(str, range(16)))).query(f"peak == {peak['peak']}")
    assert set(carriers["sample"].astype(int)) == set(np.flatnonzero(heights[rows].any(0)))
    assert len(carriers) == peak["n_carriers"]
    np.testing.assert_allclose(carriers["amplitude"], np.sort(heights[rows].max(0))[::-1][: len(carriers)], atol=5e-5)


def test_rotations_follow_the_enumerated_null():
    dense = np.array([[3, 3, 0, 0, 0, 0, 1], [0, 2, 5, 0, 0, 0, 0], [0, 0, 0, 0, 4, 4, 4]])
    runs = Runs(*np.array([[0, 0, 2, 3], [0, 6, 7, 1], [1, 1, 2, 2], [1, 2, 3, 5], [2, 4, 7, 4]], np.int32).T.copy())
    exact = [sum(map(np.roll, dense, offsets)).max() for offsets in itertools.product(range(7), repeat=3)]
    drawn = rotated_maxima(runs, 7, 5, 0, 40_000)
    np.testing.assert_allclose(np.bincount(drawn) / len(drawn), np.bincount(exact) / len(exact), atol=0.008)
    np.testing.assert_array_equal(rotated_maxima(runs, 7, 5, 100, 50), drawn[100:150])


def test_focal_scores_equal_the_literal_ones():
    rng = np.random.default_rng(3)
    values, z, medians = rng.normal(size=(6, 30)), rng.normal(size=(6, 30)), rng.normal(0, 0.3, (3, 30))
    values[0, :4], z[1, 5:9], medians[-1] = np.nan, np.nan, np.nan
    arms = np.array([0, 1, 1, 0, 1, -1])
    f, scores = (values - medians[arms])[:5], focal_scores(values, z, medians, arms)
    literal = np.nanmean([np.maximum(f - 0.5, 0) * z[:5], np.minimum(f + 0.5, 0) * z[:5]], axis=2)
    np.testing.assert_allclose(scores[:, :5], literal)
    assert np.isnan(scores[:, 5]).all()


@pytest.mark.parametrize("form", ["ratios", "calls", "unsegmented"])
def test_planted_drivers_come_back(planted, form):
    values, drivers = planted
    if form == "calls":
        values = np.digitize(values, [-1.1, -0.25, 0.25, 1]) - 2.0
    elif form == "unsegmented":
        values = values + np.random.default_rng(4).normal(0, 0.2, values.shape)
    peaks = peak_table(GENES, values).query("p_value < 0.05").sort_values("kind")
    assert peaks["kind"].tolist() == ["gain", "loss"]
    for driver, peak in zip(drivers, peaks.itertuples(), strict=True):
        assert f"G{driver}" in peak.candidates.split(",")
        assert peak.band.startswith(GENES["arm"][driver])


def test_rows_in_any_order_repeats_and_chunks_give_the_same_peaks(planted):
    rows = np.random.default_rng(5).permutation(np.r_[: len(GENES), 5:2900:3])
    genes = GENES.iloc[rows].reset_index(drop=True)
    genes.loc[len(genes)] = {"gene": "unplaced", "chromosome": ""}
    values = np.vstack([planted[0][rows], np.full(60, 3.0)])
    pd.testing.assert_frame_equal(peak_table(genes, values, chunk_genes=97, workers=2), peak_table(GENES, planted[0]))


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("height", [1.0, -1.0])
@pytest.mark.parametrize("share", [0.4, 0.9])
def test_no_broad_event_is_a_peak(known, height, share):
    values, rng = quiet(60), np.random.default_rng(6)
    stretches = [rows_of(arm) for arm in ("1q", "8p", "5p", "18p", "17q")]
    if known:  # Just under half of an arm, at its end and in its middle; and all but a tenth.
        stretches += [rows_of("2q")[-68:], rows_of("4q")[35:98], rows_of("3q")[10:]]
    for rows in stretches:
        values[np.ix_(rows, rng.random(60) < share)] += height
    assert peak_table(human_genes(len(GENES), known), values).empty


def test_the_sex_chromosomes_of_men_make_no_peak():
    genes = pd.concat([GENES, GENES.iloc[:40].assign(chromosome="Y")], ignore_index=True)
    values = np.vstack([quiet(60), np.zeros((40, 60))])
    values[rows_of("Xp")[3] : len(GENES), :30] -= 1  # The pseudoautosomal genes keep two copies.
    values[-40:-35, 30:] = -2
    assert peak_table(genes, values).empty


def test_a_deletion_of_one_gene_is_a_peak_and_a_misplaced_gene_is_none():
    values = quiet(60)
    values[rows_of("1q"), :25] += 1
    values[1505] = values[rows_of("1q")[0]]
    values[2005, 15:] = -2
    assert peak_table(GENES, values)[["kind", "candidates", "n_carriers"]].values.tolist() == [["loss", "G2005", 45]]


def test_an_amplicon_on_a_broad_gain_and_two_on_one_arm_are_found():
    values, rows = quiet(60), rows_of("2q")
    values[rows[:68], :40] += 0.6
    values[rows[30:33], :12] += 1.5
    values[rows[100:102], 6:16] += 1.5
    assert peak_table(GENES, values)[["n_genes", "n_carriers"]].values.tolist() == [[3, 12], [2, 10]]


def test_genes_that_follow_their_copy_number_rank_first():
    values, r, q = quiet(60), np.zeros(len(GENES)), np.ones(len(GENES))
    values[502:507, :10] += 2
    values[502:505, 10] += 2
    r[502:507], q[502:507] = [0.3, 0.1, 0.5, 0.9, np.nan], [0.01, 0.4, 0.001, 1e-9, np.nan]
    table, peak, rank = search(GENES, values).tables(r, q, GENES["gene"])
    assert table["candidates"].tolist() == ["G504,G502,G505"]
    assert rank[502:507].tolist() == [2, 4, 1, 3, 5]
    assert np.flatnonzero(~peak.isna()).tolist() == list(range(502, 507))


def test_few_cohorts_without_a_recurrent_event_have_a_peak():
    assert false_alarms(40, 40, n_genes=1_500) <= 0.1


def test_the_ends_of_arms_make_no_peak_in_a_large_cohort():
    assert false_alarms(3_000, 2, n_genes=1_500) == 0


@pytest.mark.parametrize("values", [np.zeros((len(GENES), 3)), np.full((len(GENES), 3), np.nan)])
def test_flat_or_missing_copy_number_gives_an_empty_table(values):
    assert peak_table(GENES, values).empty


@pytest.mark.parametrize(("cohort", "drivers"), [("tcga_acc", {"ZNRF3", "CDKN2A", "TERT"}), ("cptac_ucec", {"ERBB2"})])
def test_known_drivers_are_candidates(public, cohort, drivers):
    folder = public / "data" / cohort
    genes = pd.read_csv(folder / "genes.tsv", sep="\t", dtype={"chromosome": str})
    values = pd.read_csv(folder / "copy_number.tsv.gz", sep="\t", index_col=0).drop(columns="S090", errors="ignore")
    peaks = peak_table(genes, values.clip(lower=-2).to_numpy()).query("p_value < 0.05")
    assert drivers <= set(",".join(peaks["candidates"]).split(","))
