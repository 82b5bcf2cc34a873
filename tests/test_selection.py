"""Samples meet under the names that tools give them, and two samples never become one."""

import numpy as np
import pandas as pd
import pytest

from distperm.data.samples import Selection
from distperm.errors import InputError
from distperm.inputs.genes.table import gene_table
from distperm.inputs.samples.ids import group_columns, match_samples
from distperm.inputs.sheets.table import Sheet
from distperm.narration import Narrator
from distperm.options.sheets import SampleOptions
from distperm.store.matrices import Matrix

FORMS = [
    *("aligned/{}.sorted.bam", "/data/star/{}/Aligned.sortedByCoord.out.bam", "{}Aligned.sortedByCoord.out.bam"),
    *("C:\\runs\\{}.markdup.sorted.BAM", "./{}/accepted_hits.bam", "{}/quant.sf", "{}.genes.results", "{}.CEL.gz"),
    *("{}_FPKM", "{}.raw_count", "TPM.{}", "{} (TPM)", "LFQ intensity {}", "{}.AVG_Signal", "{}_ReadsPerGene.out.tab"),
    *("{}_vs_blood", "blood,{}"),
]
IDS = [f"S{number}" for number in range(10)]


def matrix(ids, name="e", **suspects):
    return Matrix(name, np.zeros((1, len(ids))), gene_table(["A"]), list(ids), suspect_columns=suspects)


def select(expression, sheet=None, **options):
    return Selection.of([expression], sheet, SampleOptions(**options), Narrator(None))


@pytest.mark.parametrize("form", FORMS)
def test_ids_meet_in_any_form_and_order(form):
    rng = np.random.default_rng(0)
    ids = ["S1", "S10", "S1_2", "S1.1", "P-3_T", "P-3_N", "7", "007", "TCGA-AB-0001-01A", "TCGA-AB-0001-11A"]
    ids = ids[:8] if "blood" in form else ids
    order = rng.permutation(len(ids))
    written = [form.format(ids[position]) for position in order]
    assert match_samples(written, ids) == [[position] for position in order]
    assert match_samples(ids, written) == [[position] for position in np.argsort(order)]
    assert not any(match_samples(written, ids, SampleOptions(exact_ids=True)))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["S1_TPM", "S1_FPKM"], ["S1"], [[], []]),
        (["S1_TPM", "S1"], ["S1"], [[], [0]]),
        (["t/S1.bam", "n/S1.bam"], ["S1"], [[], []]),
        (["S1_T", "S2_norm", "NCI/ADR"], ["S1_N", "S2", "ADR"], [[], [], []]),
        (["T1", "N1", "N2"], ["T1_vs_N1", "T2_vs_N2"], [[], [], []]),
        (["TCGA-AB-0001-11A", "TCGA-AB-0001-01A"], ["TCGA-AB-0001-11A-01D;TCGA-AB-0001-01A-11D"], [[], [0]]),
        (["TCGA-AB-0001"], ["TCGA.AB.0001.10A.01D_vs_TCGA.AB.0001.06A.11D"], [[0]]),
        (["TCGA-AB-0001-01"], ["TCGA-AB-0001-01A,TCGA-AB-0001-06A", "TCGA-AB-0001-01A,TCGA-AB-0002-10A"], [[]]),
        ([""], [""], [[]]),
    ],
)
def test_two_samples_never_become_one(left, right, expected):
    assert match_samples(left, right) == expected


def test_aliquots_are_one_sample_under_any_name():
    assert group_columns(["a/TCGA-AB-0001-01A.bam", "a/TCGA-AB-0001-11A.bam", "a/TCGA-AB-0001-01B.bam"]) == [
        [0, 2],
        [1],
    ]


def test_two_measures_of_one_sample_are_refused():
    both = matrix([*IDS[1:], "S0_TPM", "S0_FPKM"])
    with pytest.raises(InputError, match=r"'S0_TPM', 'S0_FPKM' could be the sample 'S0'.*--ignore-columns"):
        select(both, Sheet("s", pd.DataFrame({"sample": IDS})))
    with pytest.raises(InputError, match="--by-ignore-columns"):
        select(matrix(IDS)).match(both)


@pytest.mark.parametrize(
    ("ours", "theirs", "affixes"),
    [("{}_RNA", "{}", "_RNA"), ("{}-R", "{}-D", "-R,-D"), ("X.data.{}.bam", "{}", "X.data.")],
)
def test_unknown_affixes_are_named_and_can_be_given(ours, theirs, affixes):
    expression, by = matrix([*map(ours.format, IDS)]), matrix([*map(theirs.format, IDS[::-1])])
    with pytest.raises(InputError, match=f"--id-affixes={affixes}.$"):
        select(expression).match(by)
    assert select(expression, id_affixes=affixes).match(by).finish().columns_in(by) == [[9 - n] for n in range(10)]


def test_a_column_like_annotation_needs_a_sheet_that_names_it():
    ids = ["GC", *IDS]
    odd, plain = matrix(ids, GC="it lies between 0 and 1"), matrix(ids)
    with pytest.raises(InputError, match=r"'GC', as it lies between 0 and 1.*--ignore-columns GC .*--keep-columns GC"):
        select(odd).finish()
    with pytest.raises(InputError, match="--by-ignore-columns GC"):
        select(plain).match(odd).finish().columns_in(odd)
    with pytest.raises(InputError, match="--ignore-columns GC"):
        select(odd, Sheet("s", pd.DataFrame({"class": IDS}), by_position=True))
    assert select(odd).match(matrix(IDS)).finish().ids == IDS
    assert len(select(odd, Sheet("s", pd.DataFrame({"sample": ids}))).match(odd).finish().columns_in(odd)) == 11


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "warnings"),
    [
        (10, 8, {}, []),
        (10, 7, {}, ["c lacks 3 of the 10 samples of e (30%)"]),
        (7, 10, {}, ["e lacks 3 of the 10 samples of c (30%)"]),
        (10, 10, {"exclude_samples": IDS[:5]}, []),
    ],
)
def test_a_large_share_of_lacking_samples_is_a_warning(ours, theirs, options, warnings):
    selection = select(matrix(IDS[:ours]), **options).apply_options().match(matrix(IDS[:theirs], "c"))
    assert [warning.partition(",")[0] for warning in selection.narrator.warnings] == warnings


def test_narrowing_leaves_the_earlier_selection_as_it_was():
    everyone = select(matrix(IDS[::-1]), exclude_samples="S3")
    fewer = everyone.apply_options().match(matrix(IDS[1:])).finish()
    assert (everyone.ids, everyone.dropped) == (IDS[::-1], {})
    assert fewer.ids == everyone.match(matrix(IDS[1:])).finish().apply_options().ids == ["S1", "S2", *IDS[4:]]
