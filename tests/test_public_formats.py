"""Files as the real sources write them, against pandas told exactly how to read each."""

import numpy as np
import pandas as pd
import pytest
from conftest import sheet_of
from test_inputs import read  # noqa: F401

import distperm
from distperm.inputs.genes.annotation import read_annotation

WIDE = {
    **{
        f"cbioportal/data_{name}.txt": (1, {})
        for name in (
            "cna_log2 expression_median expression_median_Zscores methylation_hm27 "
            "copy_number_alteration_discrete_gistic"
        ).split()
    },
    "firehose/GBM.medianexp.txt": (0, {"skiprows": [1]}),
    "firehose/REBUILT_HNSC.RSEM_genes_normalized.data.txt": (0, {"skiprows": [1]}),
    "gct/Leukemia_hgu95av2.gct": (1, {"skiprows": 2}),
    "gct/all_aml_test.gct": (1, {"skiprows": 2}),
    "gct/cptac_brca_cnv_v1.3.gct": (3, {"skiprows": [0, 1, *range(3, 57)]}),
    "gistic2/all_data_by_genes.txt": (2, {}),
    "gistic2/all_thresholded.by_genes.txt": (2, {}),
    "geo_series_matrix/GSE285754_series_matrix.txt": (0, {"comment": "!"}),
    "depmap/REBUILT_OmicsCNGene.csv": (0, {"sep": ","}),
    "depmap/REBUILT_OmicsExpressionProteinCodingGenesTPMLogp1.csv": (0, {"sep": ","}),
}


@pytest.fixture
def formats(public):
    return public / "data/formats"


def assert_equal(matrix, expected):
    assert (matrix.genes["gene"].tolist(), matrix.samples) == (list(map(str, expected.index)), list(expected.columns))
    np.testing.assert_array_equal(matrix.values[:], expected.astype(float))


@pytest.mark.parametrize("name", WIDE)
def test_wide_matrices(read, formats, name):  # noqa: F811
    labels, options = WIDE[name]
    expected = pd.read_csv(formats / name, index_col=0, dtype=str, **{"sep": "\t"} | options)
    assert_equal(read(formats / name), expected.T if "depmap" in name else expected.iloc[:, labels:])


def test_long_matrix_star_counts_and_empty_series(read, formats):  # noqa: F811
    rows = pd.read_csv(formats / "cbioportal/data_cna_discrete.txt", sep="\t")
    expected = rows.pivot(index="Hugo_Symbol", columns="Sample_Id", values="Value")
    assert_equal(
        read(formats / "cbioportal/data_cna_discrete.txt"),
        expected.loc[rows["Hugo_Symbol"].unique(), rows["Sample_Id"].unique()],
    )
    counts = pd.read_csv(formats / "gdc_star_counts/test_set_1.final.tsv", sep="\t", comment="#", index_col=0)
    assert_equal(read(formats / "gdc_star_counts"), counts["unstranded"][4:].to_frame("test_set_1.final"))
    with pytest.raises(distperm.InputError, match="no rows of data"):
        read(formats / "geo_series_matrix/GSE99709_series_matrix.txt.gz")


def test_sheets(formats):
    clinical = sheet_of(str(formats / "cbioportal/data_clinical_samples.txt"))
    assert clinical.table.shape == (845, 3)
    ids = ["TCGA-A2-A04P-01A-31R"]
    assert clinical.take(ids, clinical.rows_of(ids)[0]).column("subtype").tolist() == ["basal-like"]
    for name, sizes in (("Leukemia", [24, 24]), ("all_aml_test", [21, 14])):
        assert (
            sheet_of(str(formats / f"gct/{name}.cls")).column("class").tolist()
            == np.repeat(["ALL", "AML"], sizes).tolist()
        )


@pytest.mark.parametrize(
    ("name", "gene", "locus"),
    [
        ("gene_annotation/ensembl_grch37.head.gtf", "DDX11L1", ["1", 11869, 14412]),
        ("gene_annotation/gencode.real.head.gtf", "ENSG00000223972", ["1", 11869, 14409]),
        ("gene_annotation/my-refflat.bed", "PLCXD1", ["Y", 142990, 170022]),
        ("gene_annotation/refflat-mini.txt", "WASH7P", ["1", 14362, 29370]),
        ("xena/gencode.v36.annotation.gtf.gene.probemap", "DOC2B", ["17", 142789, 181650]),
    ],
)
def test_annotations(formats, name, gene, locus):
    from distperm.inputs.genes.table import gene_table

    described, _ = read_annotation(str(formats / name)).describe(gene_table([gene]))
    assert described[["chromosome", "start", "end"]].iloc[0].tolist() == locus


@pytest.mark.parametrize(
    "name", ["seg/READ.hg18.seg.txt", "seg/TCGA.AB.3009.hg19.seg.txt", "cbioportal/data_cna_hg19.seg"]
)
def test_segments(read, formats, name):  # noqa: F811
    rows = pd.read_csv(formats / name, sep="\t").set_axis(
        ["sample", "chromosome", "start", "end", "probes", "mean"], axis=1
    )
    loci = rows[["chromosome", "start", "end"]].rename_axis("gene").reset_index()
    matrix = read(formats / name, annotation=read_annotation(loci))
    assert matrix.samples == rows["sample"].unique().tolist()
    np.testing.assert_allclose(
        matrix.values[:][rows.index, pd.factorize(rows["sample"])[0]], rows["mean"], atol=1e-3
    )  # A few segments share a base with the next.


def test_acc_segments_give_its_gene_level_matrix(read, public):  # noqa: F811
    folder = public / "data/tcga_acc"
    annotation = read_annotation(str(folder / "genes.tsv"))
    matrix = read(folder / "segments.seg.gz", annotation=annotation)
    expected = pd.read_csv(folder / "copy_number.tsv.gz", sep="\t", index_col=0)
    found = pd.DataFrame(matrix.values[:], matrix.genes["gene"], matrix.samples).loc[expected.index, expected.columns]
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=0)
    with pytest.raises(distperm.InputError, match=r"on hg18 and .* on hg19"):
        read(public / "data/formats/seg/READ.hg18.seg.txt", annotation=annotation)
