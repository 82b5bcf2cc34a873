"""`subtypes` after the tree: coverage, the remaining cases' classes, and the sheet columns shown."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import distperm
from distperm.stats.clustering.classes import assign, coverages

SIGNATURES = [np.arange(200) // 50 == number for number in range(2)]
CORES = [list(range(10)), list(range(10, 20))]


def with_cores(others):
    return np.column_stack([*[SIGNATURES[0]] * 10, *[SIGNATURES[1]] * 10, *others])


def test_coverage_is_the_share_and_only_a_clear_one_assigns():
    genes = np.arange(200)
    stray, both, most, everywhere, nothing = (
        genes < 7,
        genes < 100,
        (genes >= 60) & (genes < 100),
        genes % 5 > 0,
        genes < 0,
    )
    calls = with_cores([stray, both, most, everywhere, nothing])
    assert coverages(calls, SIGNATURES)[20:].tolist() == [[0.14, 0], [1, 1], [0, 0.8], [0.8, 0.8], [0, 0]]
    assert assign(calls, CORES, SIGNATURES).tolist() == [0] * 10 + [1] * 10 + [-1, 0, 1, -1, -1]


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_assignment_follows_the_stated_rule(seed):
    rng = np.random.default_rng(seed)
    calls = with_cores(rng.random((10, 200)) < np.repeat(rng.random((10, 4)), 50, axis=1))
    for case, found in list(enumerate(assign(calls, CORES, SIGNATURES)))[20:]:
        counts = [calls[signature, case].sum() for signature in SIGNATURES]
        best = np.argmax(counts)
        background = np.where(with_cores(np.zeros((10, 200), bool)), np.nan, calls)
        usual, parts = np.nanmean(background[SIGNATURES[best]]), (SIGNATURES[best], ~SIGNATURES[best])
        within, beyond = (
            ((background[part] == 1).sum() + 0.5) / ((background[part] == 0).sum() + 0.5) for part in parts
        )
        odds = within / beyond
        rare = stats.nchypergeom_fisher.sf(counts[best] - 1, 200, 50, calls[:, case].sum(), odds) < 0.025
        assert found == (best if rare and counts[best] / 50 > usual + (1 - usual) / 4 else -1)


def test_cases_of_no_class_are_rarely_assigned():
    rng = np.random.default_rng(0)
    calls = with_cores(rng.random((1000, 200)) < rng.random((1000, 1)))
    assert (assign(calls, CORES, SIGNATURES)[20:] >= 0).mean() < 0.05


def test_shown_columns_come_from_a_sheet(cli, cohort):
    cli("outliers e.tsv --samples s.tsv --group status --case tumour --statistic t --no-report --out outliers")
    later = cohort.sheet.assign(grade=cohort.sheet.index + "!").drop("S1").rename(index=str.lower)[::-1]
    later[["grade"]].to_csv("later.csv")
    run = "subtypes outliers --bootstraps 1 --shuffles 40 --no-report --show-columns Grade --out classes"
    assert "Add --samples" in cli(run, status=2)
    assert "lacks 1 case: 'S1'" in cli(run, "--samples", "later.csv")
    result = distperm.open_result("classes")
    assert result.tables["sheet"].to_dict("list") == {
        "Grade": ["" if case == "S1" else f"{case}!" for case in result.samples["sample"]]
    }
    Path("s.cls").write_text("3 2 1\n# A B\n0 0 1\n")
    for sheet, message in (
        (later[["batch"]].add_prefix("x", axis=0), "No samples in common"),
        ("s.cls", "no sample ids"),
    ):
        with pytest.raises(distperm.InputError, match=message):
            distperm.subtypes("outliers", samples=sheet, show_columns="batch", quiet=True)
