"""Several files for one option, compound gene ids, and the warning about genes that only one matrix has."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import distperm
from distperm.inputs.genes.ids import match_genes
from distperm.inputs.genes.table import gene_table

QUICK = {"method": "fixed", "permutations": 64, "workers": 1, "quiet": True, "label": "above:0.5"}


def scores(result):
    return result.genes.set_index("gene")["score"].sort_index()


@pytest.mark.parametrize("as_files", [False, True])
def test_whole_matrices_are_joined_by_gene(cohort, tmp_path, as_files):
    parts = [cohort.by.iloc[:-2, :15], cohort.by.iloc[:0:-1, 15:]]
    if as_files:
        for number, part in enumerate(parts):
            part.to_csv(tmp_path / f"{number}.csv")
    by = [tmp_path / "0.csv", tmp_path / "1.csv"] if as_files else parts
    result = distperm.explain(cohort.expression, by=by, **QUICK)
    expected = pd.concat(parts, axis=1).loc[cohort.expression.index]
    np.testing.assert_array_equal(result.matrix("explanatory"), expected)
    assert " in the explanatory matrix?" in result.report()


def write_samples(matrix, folder):
    Path(folder).mkdir()
    for sample, column in matrix.items():
        column.to_csv(f"{folder}/{sample}.counts", sep="\t", header=False)
    return [f"{folder}/{sample}.counts" for sample in matrix]


def test_files_of_one_sample_each_and_their_names(cli, cohort):
    expression, by = cohort.expression.iloc[:, :12], cohort.by.iloc[:, :12]
    files, others = write_samples(expression, "e"), write_samples(by, "c")
    options = QUICK | {"by": others, "out": "out", "no_report": True, "history": True, "label": "top:0.3"}
    first = scores(distperm.explain(files, **options))
    pd.testing.assert_series_equal(first, scores(distperm.explain(expression, by=by, **QUICK | {"label": "top:0.3"})))

    # The same contents in the same order, under other names.
    for old, new in ((files[0], "spare"), (files[1], files[0]), ("spare", files[1])):
        Path(old).rename(new)
    renamed = distperm.explain([files[1], files[0], *files[2:]], **options)
    swapped = expression.rename(columns={"S0": "S1", "S1": "S0"})
    np.testing.assert_array_equal(renamed.matrix("expression")[swapped.columns], swapped)


def test_segments_as_a_frame(tmp_path):
    random = np.random.default_rng(0)
    copies = pd.DataFrame(random.normal(0.3, 0.5, (2, 12)), ["A", "B"], [f"S{number}" for number in range(12)])
    genes = pd.DataFrame({"gene": ["A", "B"], "chromosome": ["1", "2"], "start": 100, "end": 200})
    rows = [(s, c, 1, 900, copies.loc[g, s]) for s in copies for g, c in (("A", 1), ("B", 2))]
    segments = pd.DataFrame(rows, columns=["ID", "chrom", "loc.start", "loc.end", "seg.mean"])
    options = QUICK | {"annotation": genes, "out": tmp_path / "out", "no_report": True, "history": True}
    for shift in (0, 0.1):
        result = distperm.explain(
            copies + 1, by=segments.assign(**{"seg.mean": segments["seg.mean"] + shift}), **options
        )
        np.testing.assert_array_equal(result.matrix("explanatory"), copies + shift)


def test_a_pattern_after_by_is_explained(cohort, tmp_path):
    (tmp_path / "S1.cns").write_text("chromosome\tstart\tend\tgene\tlog2\nchr1\t0\t900\t-\t0.5\n")
    with pytest.raises(distperm.InputError, match="repeat --by"):
        distperm.explain([cohort.expression, tmp_path / "S1.cns"], by=cohort.by, **QUICK)


ERBB2 = "ENSG00000141736"


@pytest.mark.parametrize(
    ("written", "symbol", "ensembl"),
    [
        (f"{ERBB2}.5_2", None, ERBB2),
        (f"{ERBB2}.5_2_PAR_Y", None, f"{ERBB2}_PAR_Y"),
        (f"{ERBB2}.5_PAR_Y_ERBB2", "ERBB2", f"{ERBB2}_PAR_Y"),
        (f"{ERBB2}.5_2_ERBB2", "ERBB2", ERBB2),
        (f"{ERBB2}.5_7SK", "7SK", ERBB2),
        (f"{ERBB2}_Y_RNA", "Y_RNA", ERBB2),
        (f"{ERBB2}:ERBB2", "ERBB2", ERBB2),
        (f"{ERBB2} (ERBB2)", "ERBB2", ERBB2),
        (f"ERBB2_{ERBB2}.5", "ERBB2", ERBB2),
        (f"ENST00000269571.10|{ERBB2}.14|OTTHUMG1.2|-|ERBB2-201|ERBB2|4557|protein_coding|", "ERBB2", ERBB2),
        ("MSTRG.40|ERBB2", "ERBB2", None),
        ("gene-ERBB2|ERBB2", "ERBB2", None),
        ("ENSA", None, None),
        ("SNORA1|chr1", None, None),
    ],
)
def test_compound_ids(written, symbol, ensembl):
    gene = gene_table([written]).iloc[0]
    assert (gene["gene"], gene.get("symbol"), gene.get("ensembl")) == (written, symbol, ensembl)


def test_a_symbol_means_the_copy_on_x():
    both = gene_table(["ENSG00000002586.20_PAR_Y", "ENSG00000002586.20"], {"gene_name": ["CD99", "CD99"]})
    assert match_genes(gene_table(["CD99"]), both).rows.tolist() == [1]
    assert match_genes(both, gene_table(["CD99"])).rows.tolist() == [-1, 0]


def test_a_negative_gene_id_costs_only_its_own():
    genes = gene_table(["ERBB2", "hsa-mir-1"], {"Gene ID": ["2064", "-7"]}, "Gene Symbol")
    assert genes["entrez"].tolist() == ["2064", ""]


@pytest.mark.parametrize(("kept", "warned"), [(48, False), (47, True)])
@pytest.mark.parametrize("short", ["expression", "by"])
def test_lacking_over_a_fifth_of_the_genes_is_a_warning(cohort, capsys, short, kept, warned):
    matrices = {"expression": cohort.expression, "by": cohort.by}
    matrices[short] = matrices[short][:kept]
    distperm.explain(matrices["expression"], by=matrices["by"], **QUICK | {"quiet": False})
    lines = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Warning")]
    assert any(f"lacks {60 - kept} of the 60 genes" in line for line in lines) == warned
