"""Annotations in each layout, and chromosomes' names."""

import numpy as np
import pytest

from distperm import InputError
from distperm.inputs.genes.annotation import read_annotation
from distperm.inputs.genes.positions import chromosome_names


def feature(chromosome, kind, start, end, attributes):
    return f"{chromosome}\tx\t{kind}\t{start}\t{end}\t.\t+\t.\t{attributes}\n"


LAYOUTS = {
    "ensembl.gff3": "##gff-version 3\n"
    + "".join(feature(f"scaffold{n}", "scaffold", 1, 900, f"ID=scaffold:{n}") for n in range(70))
    + feature(17, "gene", 101, 200, "ID=gene:ENSG00000000001;Name=A;description=a gene %3B;gene_id=ENSG00000000001")
    + feature(17, "mRNA", 101, 150, "ID=transcript:T1;Parent=gene:ENSG00000000001;Name=A-201")
    + "###\n"
    + feature("X", "ncRNA_gene", 11, 20, "ID=gene:ENSG00000000002;Name=B"),
    "refseq.gff": feature("NC_000017.11", "region", 1, 900, "ID=NC_000017.11:1..900;Name=17")
    + feature("NC_000017.11", "gene", 101, 200, "ID=gene-A;Dbxref=GeneID:7157,HGNC:HGNC:1;Name=A;gene=A")
    + feature("NC_000023.11", "pseudogene", 11, 20, "ID=gene-B;Dbxref=GeneID:2064;Name=B")
    + "##FASTA\n>17\nACGT\n",
    "gencode.gff3": feature("chr17", "gene", 101, 200, "ID=ENSG00000000001.2;havana_gene_id=OTT1;gene_name=A")
    + feature("chrX", "gene", 11, 20, "ID=ENSG00000000002.1;gene_id=ENSG00000000002.1;gene_name=B"),
    "refseq.gtf": feature("NC_000017.11", "gene", 101, 200, 'gene_id "A_1"; description "a gene x"; gene "A";')
    + feature("NC_000023.11", "gene", 11, 20, 'gene_id "B"; gene "B";'),
    "commented.tsv": "# made by hand\n#gene\tchrom\tstart\tend\nA\t17\t101\t200\nB\t23\t11\t20\n",
    "commented.csv": "# gene,chrom,start,end\nA,17,101,200\nB,X,11,20\n",
    "commented.txt": "#chrom\tstart\tend\tstrand\tgene\n17\t100\t200\t+\tA\nX\t10\t20\t-\tB\n",
    "ucsc.txt": "#geneName\tchrom\tstrand\ttxStart\ttxEnd\nA\tchr17\t+\t100\t200\nB\tchrX\t-\t10\t20\n",
    "bare.tsv": "A\t17\t101\t200\nB\tX\t11\t20\n",
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_genes(tmp_path, name, ending):
    (tmp_path / name).write_bytes(LAYOUTS[name].replace("\n", ending).encode())
    genes = read_annotation(str(tmp_path / name)).genes
    assert genes.get("symbol", genes["gene"]).tolist() == ["A", "B"]
    assert genes[["chromosome", "start", "end"]].to_numpy().tolist() == [["17", 101, 200], ["X", 11, 20]]


def test_refseq_gives_entrez_ids(tmp_path):
    (tmp_path / "a.gff").write_text(LAYOUTS["refseq.gff"])
    assert read_annotation(str(tmp_path / "a.gff")).genes["entrez"].tolist() == ["7157", "2064"]


def test_a_gff_without_genes_is_refused(tmp_path):
    (tmp_path / "a.gff").write_text(feature(1, "repeat", 1, 9, "ID=r1"))
    with pytest.raises(InputError, match="no line of the type gene"):
        read_annotation(str(tmp_path / "a.gff"))


def test_a_gene_with_one_end_has_no_span(tmp_path):
    (tmp_path / "a.tsv").write_text("gene\tchr\tstart\tend\nA\t1\t\t9\nB\t1\t5\tNA\nC\t1\t9\t5\nC\t1\t\t90\n")
    genes = read_annotation(str(tmp_path / "a.tsv")).genes
    np.testing.assert_array_equal(genes[["start", "end"]], [[np.nan, np.nan], [np.nan, np.nan], [5, 9]])


@pytest.mark.parametrize(
    ("names", "expected"),
    [("chr1 23 24 chrM", "1 X Y MT"), ("23 24 X", "23 24 X"), ("23 25 MT", "23 25 MT"), ("23 29", "23 29")],
)
def test_numbers_stand_for_letters_only_where_the_genome_lacks_them(names, expected):
    assert chromosome_names(names.split()) == expected.split()
