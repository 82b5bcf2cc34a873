"""A file for each sample, in any tool's layout, reads back as the matrix that was written."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from distperm import InputError
from distperm.inputs.layouts.samples import SAMPLE_LAYOUTS
from distperm.inputs.matrices import open_matrix
from distperm.inputs.samples.file_names import ids_from_paths
from distperm.options.matrices import Reading
from distperm.store.paths import StorePath

STAR_TOP = "".join(f"N_{kind}\t9\t9\t9\n" for kind in ("unmapped", "multimapping", "noFeature", "ambiguous"))
# The file's path, the lines above the rows, a row, and the lines below. Spaces in a row stand for tabs.
TOOLS = {
    "GDC STAR counts": (
        "u{n}/{s}.rna_seq.augmented_star_gene_counts.tsv",
        "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second\n"
        "N_unmapped\t\t\t9\t9\t9\n",
        "{g} A coding {v} 7 8",
        "",
    ),
    "GDC gene-level copy number": (
        "{s}.tsv",
        "gene_id\tgene_name\tchromosome\tstart\tend\tcopy_number\tmin_copy_number\tmax_copy_number\n",
        "{g} A chr1 5 9 {v} 1 3",
        "",
    ),
    "GDC miRNA counts": (
        "{s}.mirbase21.mirnas.quantification.txt",
        "miRNA_ID\tread_count\treads_per_million_miRNA_mapped\tcross-mapped\n",
        "{g} {v} 7.5 N",
        "",
    ),
    "STAR": ("{s}ReadsPerGene.out.tab", STAR_TOP, "{g} {v} 7 8", ""),
    "salmon": ("{s}_quant/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads\n", "{g} 90 80.5 {v} 7", ""),
    "kallisto": ("{s}/kallisto/abundance.tsv", "target_id\tlength\teff_length\test_counts\ttpm\n", "{g} 9 8 7 {v}", ""),
    "RSEM isoforms": (
        "{s}.isoforms.results",
        "transcript_id\tgene_id\tlength\teffective_length\texpected_count\tTPM\tFPKM\tIsoPct\n",
        "{g} A 9 8 7 {v} 6 5",
        "",
    ),
    "RSEM genes": (
        "{s}.genes.results",
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n",
        "{g} T1,T2 9 8 7 {v} 6",
        "",
    ),
    "StringTie genes": (
        "{s}.gene.abundance.txt",
        "Gene ID\tGene Name\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM\n",
        "{g} - chr1 + 5 9 7 6 {v}",
        "",
    ),
    "StringTie transcripts": (
        "{s}/t_data.ctab",
        "t_id\tchr\tstrand\tstart\tend\tt_name\tnum_exons\tlength\tgene_id\tgene_name\tcov\tFPKM\n",
        "1 chr1 + 5 9 {g} 2 4 A B 7 {v}",
        "",
    ),
    "Cufflinks": (
        "{s}/genes.fpkm_tracking",
        "tracking_id\tclass_code\tgene_id\tgene_short_name\tlocus\tlength\tcoverage\tFPKM\tFPKM_conf_lo\tFPKM_status\n",
        "{g} - {g} A chr1:5-9 - - {v} 0 OK",
        "",
    ),
    "featureCounts": (
        "{s}.featureCounts.txt",
        '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a"\n'
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\t{s}.bam\n",
        "{g} 1;1 5;20 9;30 +;+ 16 {v}",
        "",
    ),
    "HTSeq and other tables": ("{s}.htseq.counts", "", "{g} {v}", "__no_feature\t9\n__too_low_aQual\t9\n"),
    "HTSeq with symbols": ("{s}_counts.txt", "", "{g} A {v}", "__no_feature\t\t9\n"),
    "a title and no header": ("{s}.txt", "Counts of May\n\n", "{g} {v}", ""),
    "an empty first column": ("{s}.txt", "", " {g} {v}", ""),
    "a titled column": ("{s}.tsv", "gene\tcount\n", "{g} {v}", ""),
    "a column named after its sample": ("file{n}.tsv", "gene\t{s}\n", "{g} {v}", ""),
}
SAVED = (
    lambda text: text.encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.rstrip("\n").encode(),
    lambda text: (text + "\n\n").encode(),
)


def some_matrix(seed=0, genes=7, samples=3):
    values = np.random.default_rng(seed).lognormal(3, 2, (genes, samples)).round(seed % 4)
    return pd.DataFrame(values, [f"G{row}" for row in range(genes)], [f"S{column}" for column in range(samples)])


def write(tool, matrix, folder="quant", random=None):
    path, top, row, bottom = TOOLS[tool]
    files = []
    for number, (sample, column) in enumerate(matrix.items()):
        column = column.sample(frac=1, random_state=random) if random and number else column
        rows = "".join(row.replace(" ", "\t").format(g=gene, v=value) + "\n" for gene, value in column.items())
        content = SAVED[random.integers(len(SAVED)) if random else 0](top.format(s=sample) + rows + bottom)
        file = Path(folder, path.format(s=sample, n=number))
        if random and random.random() < 0.3:
            file, content = file.with_name(f"{file.name}.gz"), gzip.compress(content)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        files.append(str(file))
    return files


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(source="quant", **options):
        (target := StorePath.of("store")).remove()
        matrix = open_matrix(source, "expression", Reading(**options), target, None, 2)
        read.notes = " ".join(matrix.notes)
        return pd.DataFrame(matrix.values[:], matrix.genes["gene"].tolist(), matrix.samples)

    return read


def assert_equal(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=True, check_dtype=False)


def test_every_layout_is_tried():
    assert {layout.name for layout in SAMPLE_LAYOUTS} <= set(TOOLS)


@pytest.mark.parametrize(("seed", "tool"), list(enumerate(TOOLS)))
def test_any_matrix_reads_back(read, seed, tool):
    random = np.random.default_rng(seed)
    matrix = some_matrix(seed, random.integers(3, 90), random.integers(2, 6))
    files = write(tool, matrix, random=random)
    Path("quant/run.log").write_text("Started\t12\nDone\t13\n")
    Path("quant/README.txt").write_text("Counts of May.\nAsk the core facility, room 3\n")
    Path("quant/samples.tsv").write_text("sample\tstatus\tage\nS0\ttumour\t61\nS1\tnormal\t50\n")
    Path("quant/._S0.tsv").write_bytes(b"\0\5\x16\7")
    assert_equal(read(), matrix)
    assert "Passed over 3 other files" in read.notes
    assert_equal(read(files), matrix)


def test_links_and_a_folder_for_each_sample(read):
    write("salmon", matrix := some_matrix(), "elsewhere")
    Path("quant").mkdir()
    for sample in matrix:
        Path("quant", sample).symlink_to(Path("elsewhere", f"{sample}_quant").resolve())
        Path("quant", sample, "aux_info").mkdir()
        Path("quant", sample, "aux_info/ambig_info.tsv").write_text("UniqueCount\tAmbigCount\n1\t2\n3\t4\n")
    assert_equal(read(), matrix)
    assert_equal(read([f"quant/{sample}" for sample in matrix]), matrix)


def test_genes_go_before_transcripts(read):
    write("RSEM genes", matrix := some_matrix())
    write("RSEM isoforms", matrix + 1)
    assert_equal(read(), matrix)
    assert (read(layer="isopct") == 5).all(axis=None)
    for file in write("salmon", matrix, "salmon"):
        Path(file).rename(file.replace("quant.sf", "quant.genes.sf"))
    write("salmon", matrix + 1, "salmon")
    assert_equal(read("salmon"), matrix)
    Path("salmon/S1_quant/quant.genes.sf").unlink()
    with pytest.raises(InputError, match=r"3 like .*quant.sf; 2 like .*quant.genes.sf"):
        read("salmon")


def test_two_tools_in_one_folder_need_a_choice(read):
    write("STAR", matrix := some_matrix())
    write("RSEM genes", matrix + 1)
    with pytest.raises(InputError, match=r"several kinds.*--layer"):
        read()
    assert_equal(read(layer="unstranded"), matrix)
    with pytest.raises(InputError, match="--layer among 'TPM', 'expected_count'"):
        read("quant/S0.genes.results", layer="counts")


def test_an_unknown_tool_needs_its_column_named(read):
    Path("quant").mkdir()
    for sample, column in (matrix := some_matrix()).items():
        pd.DataFrame({"reads": column, "RPKM": 3}).rename_axis("feature").to_csv(f"quant/{sample}.csv")
    for source in ("quant", [f"quant/{sample}.csv" for sample in matrix]):
        with pytest.raises(InputError, match="--layer among 'reads', 'RPKM'"):
            read(source)
        assert_equal(read(source, layer="reads"), matrix)


def test_other_tables_of_numbers_are_no_samples(read):
    write("HTSeq with symbols", matrix := some_matrix())
    matrix.sum().to_csv("quant/library_sizes.tsv", sep="\t", header=False)
    matrix.to_csv("quant/all_counts.txt", sep="\t")
    Path("quant/old_counts.txt").write_text("File\tName\tSize\tType\nFile\tx\t33\tTXT\n")
    assert_equal(read(), matrix)


def test_a_matrix_and_its_sheet_are_no_samples(read):
    Path("quant").mkdir()
    some_matrix().to_csv("quant/expression.csv")
    Path("quant/ages.csv").write_text("id,age\nS0,50\nS1,60\n")
    with pytest.raises(InputError, match="name the files themselves"):
        read()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[: text.index("G5")], "lacks 'G5', 'G6'"),
        (lambda text: text[: text.index("G5") + 6], "line 7.*truncated"),
        (lambda text: text.replace("G3", "G9"), "lacks 'G3', and adds 'G9'"),
        (lambda text: text + "G3\t1\t1\t1\t1\n", "'G3' cannot be paired"),
        (lambda text: text.replace("G3\t90\t80.5\t", "G3\t90\t80.5\tx"), "line 5, column 'TPM'"),
        (lambda text: "Killed\n", "another kind of table"),
    ],
)
def test_a_damaged_file_is_never_passed_over(read, damage, message):
    file = Path(write("salmon", some_matrix())[1])
    file.write_text(damage(file.read_text()))
    with pytest.raises(InputError, match=f"S1_quant/quant.sf.*{message}"):
        read()


def test_a_first_row_that_looks_like_a_header_costs_no_sample(read):
    file = Path(write("HTSeq and other tables", some_matrix())[1])
    file.write_text(file.read_text().replace("G0\t", "G0\tabout ", 1))
    with pytest.raises(InputError, match=r"S1.htseq.counts.*lacks 'G0'"):
        read()


def test_row_numbers_are_no_ids(read):
    Path("quant").mkdir()
    for seed, (sample, column) in enumerate((matrix := some_matrix()).items()):
        shuffled = column.sample(frac=1, random_state=seed)
        pd.DataFrame({"locus_tag": shuffled.index, "n": shuffled.to_numpy()}).to_csv(f"quant/{sample}.csv")
    assert_equal(read().sort_index(), matrix)


def test_the_rows_of_a_split_gene_are_added(read):
    for file in write("StringTie genes", matrix := some_matrix())[:2]:
        Path(file).write_text(Path(file).read_text() + "G2\t-\tchr1\t+\t50\t90\t1\t1\t4\n")
    matrix.iloc[2, :2] += 4
    assert_equal(read(), matrix)


@pytest.mark.parametrize(
    ("paths", "ids"),
    [
        ("a/P1.T.genes.results a/P2.T.genes.results", "P1.T P2.T"),
        ("a/knock_out.txt a/wild.counts.txt.gz", "knock_out wild"),
        ("a/x_ReadsPerGene.out.tab a/y_ReadsPerGene.out.tab", "x y"),
        ("run1/x/quant.sf run1/y/quant.sf run2/z/quant.sf", "x y z"),
        ("x/1/quant.sf x/2/quant.sf y/1/quant.sf", "x_1 x_2 y_1"),
        ("x/sample.tsv y/sample.tsv", "x y"),
        ("x/quant.sf", "x"),
        ("a/GSM11_liver.txt.gz a/GSM12_lung.txt.gz", "GSM11 GSM12"),
    ],
)
def test_ids_from_paths(paths, ids):
    assert ids_from_paths(list(map(StorePath.of, paths.split())))[0] == ids.split()
