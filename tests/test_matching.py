"""Samples and genes meet by id, however each file writes it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same, in_input_order, sheet_of

import distperm
from distperm.inputs.genes.ids import AMBIGUOUS, UNMATCHED, match_genes
from distperm.inputs.genes.table import gene_table
from distperm.inputs.samples.ids import match_samples


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["s1", "S1"], ["S1", "s1"], [[1], [0]]),
        (["1087-1", "Tumour 2"], ["tumour.2 ", "X1087.1"], [[1], [0]]),
        (["TCGA-AB-0001-01A-11R-A39I-07"], ["TCGA-AB-0001-11A-01D", "TCGA.AB.0001.01B.01D"], [[1]]),
        (["TCGA-AB-0001-11A", "TCGA-AB-0001-01"], ["TCGA-AB-0001"], [[], [0]]),
        (["TCGA-AB-0001"], ["TCGA-AB-0001-10A", "TCGA-AB-0001-03A"], [[1]]),
        (["P1+"], ["P1-"], [[]]),
        (["S1", "XS2", "S-3"], ["S10", "S2", "S3"], [[], [], []]),
    ],
)
def test_sample_ids(left, right, expected):
    assert match_samples(left, right) == expected


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["ERBB2", "MYC|4609", "NA", "?|77"], ["NA", "MYC", "ERBB2 (2064)", "?|78"], [2, 1, 0, UNMATCHED]),
        (["ENSG00000141736.14", "ENSG00000002586.20_PAR_Y"], ["ENSG00000002586.19", "ENSG00000141736"], [1, UNMATCHED]),
        (["MLL|4297", "A", "A"], ["A", "KMT2A (4297)"], [1, 0, 0]),
        (["A|2", "A", "C1orf7"], ["A|1", "A|2", "C1ORF7"], [1, AMBIGUOUS, 2]),
        (["A", "A", "1-Mar"], ["A", "A", "1-Mar"], [0, 1, 2]),
        (["1-Mar", "B"], ["B", "1-Mar", "MARCH1"], [UNMATCHED, 0]),
        (["1", "2"], ["A1BG|1", "A2M|2"], [UNMATCHED, UNMATCHED]),
        (["2064", "4609"], ["MYC|4609", "ERBB2|2064"], [1, 0]),
    ],
)
def test_gene_ids(left, right, expected):
    assert match_genes(gene_table(left), gene_table(right)).rows.tolist() == expected


def test_a_second_id_resolves_repeats_blanks_and_dates():
    left = gene_table(["A", "", "1-Mar"], {"Entrez_Gene_Id": [2, 9, 55016]}, "Hugo_Symbol")
    right = gene_table(["A", "A", "Z", "1-Mar", "1-Mar"], {"Locus ID": [1, 2, 9, 64757, 55016]}, "Gene Symbol")
    assert (left["gene"][1], match_genes(left, right).rows.tolist()) == ("9", [1, 2, 4])


def explain(expression, by, **options):
    return distperm.explain(expression, by=by, label="above:0.5", quiet=True, **options)


def test_repeated_genes(cohort):
    by = pd.concat([cohort.by, cohort.by.iloc[[0]], cohort.by.iloc[[3]].set_axis(["G1"])])
    result = explain(cohort.expression.rename({"G2": "G0", "G3": "1-Mar"}), by)
    assert in_input_order(result)["status"][:4].tolist() == ["ok", "ambiguous_id", "ok", "unmatched"]
    assert sum("'1-Mar'" in note for note in result.run["notes"]) == 2


def test_two_columns_for_one_sample(cohort):
    barcodes = [f"TCGA-AB-{column:04d}-01A" for column in range(40)]
    expression, by = (
        cohort.expression.set_axis(barcodes, axis=1),
        cohort.by.set_axis([f"{b}-01D" for b in barcodes], axis=1),
    )
    doubled = expression.assign(**{"TCGA-AB-0000-01B": 100.0})
    with pytest.raises(distperm.InputError, match=r"'TCGA-AB-0000-01A', 'TCGA-AB-0000-01B' are one sample"):
        explain(doubled, by)
    assert_same(explain(doubled, by, duplicate_samples="first"), explain(expression, by))
    assert_same(explain(doubled, by, exclude_samples="TCGA-AB-0000-01B"), explain(expression, by))
    averaged = explain(doubled, by, duplicate_samples="mean").matrix("expression")
    np.testing.assert_allclose(averaged.iloc[:, 0], doubled.iloc[:, [0, -1]].mean(axis=1))
    with pytest.raises(distperm.InputError, match="explanatory matrix has several columns"):
        explain(expression, by.assign(**{"TCGA-AB-0003-01B-02D": 0.0}))


def test_a_bare_array_never_meets_named_samples_by_position(cohort):
    with pytest.raises(distperm.InputError, match="bare array"):
        explain(cohort.expression, cohort.by.to_numpy())


def test_an_annotation_links_ensembl_ids_to_symbols(cohort):
    ensembl = [f"ENSG{row:011d}" for row in range(60)]
    annotation = pd.DataFrame({"symbol": cohort.by.index, "chr": "chr1", "start": np.arange(60) + 1}, ensembl)
    result = explain(cohort.expression.set_axis([f"{gene}.3" for gene in ensembl]), cohort.by, annotation=annotation)
    expected = explain(cohort.expression, cohort.by).genes
    assert result.genes["symbol"].tolist() == expected["gene"].tolist()
    assert result.genes["start"].tolist() == (expected["row"] + 1).tolist()


def test_ids_stay_text(cohort, tmp_path):
    awkward = ["=1+1", "a\tb", '"q"', "@x", "-2", "+3", "line\nbreak"]
    ids = [*awkward, *cohort.by.index[len(awkward) :]]
    result = explain(cohort.expression.set_axis(ids), cohort.by.set_axis(ids), out=tmp_path / "out", no_report=True)
    assert pd.read_parquet(Path(result.path, "genes.parquet")).sort_values("row")["gene"].tolist() == ids
    text = pd.read_csv(Path(result.path, "genes.tsv"), sep="\t").sort_values("row")["gene"].tolist()
    assert text[: len(awkward)] == ["'=1+1", "a\tb", '"q"', "'@x", "'-2", "'+3", "line\nbreak"]


@pytest.mark.parametrize("counter", [None, "No", "ID", ""])
def test_row_numbers_are_never_taken_for_gene_ids(cohort, tmp_path, counter):
    frames = [cohort.expression.reset_index(), cohort.by[::-1].reset_index().sort_values("S0")]
    if counter is not None:
        for name, frame in zip("ab", frames, strict=True):
            frame.set_axis(range(1, 61)).to_csv(tmp_path / name, index_label=counter)
        frames = [tmp_path / "a", tmp_path / "b"]
    assert_same(explain(*frames), explain(cohort.expression, cohort.by))


def test_rows_without_ids_must_be_equally_many(cohort):
    with pytest.raises(distperm.InputError, match="no ids"):
        explain(cohort.expression.reset_index(drop=True), cohort.by[1:].reset_index(drop=True))


def test_a_shared_symbol_does_not_join_different_ids(cohort):
    genes = gene_table(["ENSG00000000001", "ENSG00000000002"], {"symbol": ["Y_RNA"] * 2})
    assert match_genes(genes, gene_table(["Y_RNA"], {"ensembl": ["ENSG00000000001"]})).rows.tolist() == [0, UNMATCHED]
    probes = cohort.expression.assign(symbol="Y")
    files = [probes.drop(columns=probes.columns[20:40])[1:], probes.iloc[:-1, 20:]]
    found = explain(files, cohort.by).matrix("expression").loc[cohort.expression.index]
    np.testing.assert_array_equal(found[1:-1], cohort.expression[1:-1])
    assert (found.iloc[0, :20].count(), found.iloc[-1, 20:].count()) == (0, 0)


def test_the_sheets_id_column(tmp_path):
    ids = ["2", "3", "1"]
    (tmp_path / "r.csv").write_text('"","patient","status"\n"1",2,a\n"2",3,b\n"3",1,c\n')
    for source in (str(tmp_path / "r.csv"), pd.DataFrame({"sample_id": [2, 3, 1, 4]})):
        assert sheet_of(source).rows_of(ids)[0] == [[0], [1], [2]]
    with pytest.raises(distperm.InputError, match="--sample-column"):
        sheet_of(pd.DataFrame({"matched_normal": ["N", "T"], "specimen": ["T", "N"]})).rows_of(["T", "N"])


def test_the_decimal_option_leaves_other_inputs_alone(cohort, tmp_path):
    cohort.expression.to_csv(tmp_path / "commas", sep="\t", decimal=",", float_format="%.3f")
    cohort.by.to_csv(tmp_path / "points", sep="\t", float_format="%.3f")
    options = {"samples": cohort.sheet.assign(purity=cohort.sheet["purity"] + 1.001), "covariates": "purity"}
    found = explain(tmp_path / "commas", tmp_path / "points", decimal="comma", by_decimal="comma", **options)
    assert_same(found, explain(cohort.expression, cohort.by, **options))


def test_sheets_that_would_mislead_are_refused(cohort, tmp_path):
    with pytest.raises(distperm.InputError, match="'0%' is not a number"):
        explain(
            cohort.expression, cohort.by, samples=cohort.sheet.assign(p=[f"{i}%" for i in range(40)]), covariates="p"
        )
    (tmp_path / "q.tsv").write_text('sample\tnote\nS0\t"big\nS1\tx\nS2\t5" mass\n')
    with pytest.raises(distperm.InputError, match="line 2: a quote opens here"):
        sheet_of(str(tmp_path / "q.tsv"))
