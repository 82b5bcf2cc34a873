"""Files as they come, read into the right ids and values."""

import bz2
import functools
import gzip
import http.server
import lzma
import threading
import zipfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import xarray
from conftest import sheet_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import distperm
from distperm.inputs.genes.annotation import read_annotation
from distperm.inputs.matrices import open_matrix
from distperm.inputs.text import delimited as text_module
from distperm.inputs.text.numbers import NumberParser
from distperm.options.matrices import Reading
from distperm.store import matrices
from distperm.store.paths import StorePath

VALUES = np.array([[1.5, -2.25, 0], [np.nan, 4e-5, 1234.5], [7, 8.125, np.nan]])
CLEAN = "gene\tS1\tS2\tS3\nERBB2\t1.5\t-2.25\t0\nNA\tNA\t4e-05\t1234.5\nMYC\t7\t8.125\tNA\n"
FRAME = pd.DataFrame(VALUES, pd.Index(["ERBB2", "NA", "MYC"], name="gene"), ["S1", "S2", "S3"])
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(source, name="matrix.txt", annotation=None, **options):
        if isinstance(source, str | bytes):
            (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / name
        target = StorePath.of(tmp_path / "target.zarr")
        target.remove()
        return open_matrix(str(source), "expression", Reading(**options), target, annotation, 2)

    return read


def assert_clean(matrix, genes=("ERBB2", "NA", "MYC")):
    assert (matrix.genes["gene"].tolist(), matrix.samples) == (list(genes), ["S1", "S2", "S3"])
    np.testing.assert_array_equal(matrix.values[:], VALUES)


def with_columns(names, cells, corner="gene"):
    rows = [f"{corner}\t{names}\tS1\tS2\tS3", *(row.replace("\t", f"\t{cells}\t", 1) for row in ROWS)]
    return "\n".join(rows) + "\n"


def missing_as(word):
    return CLEAN.replace("\tNA", f"\t{word}")


SAME = {
    "comma": CLEAN.replace("\t", ","),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(".", ","),
    "quoted decimal commas": '"' + CLEAN.replace(".", ",").replace("\t", '","').replace("\n", '"\n"')[:-1],
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "title": f"Expression, batch 2\n\n{CLEAN}",
    "padded title": f"Expression\t\t\t\n{CLEAN}",
    "title with commas": "Exported by the core, 2 May, v2\n" + CLEAN.replace("\t", ","),
    "comments": f"# made by a pipeline\n{CLEAN}# end\n",
    "commented header": f"#{CLEAN}",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n\t\t\t\n"),
    "trailing separator": CLEAN.replace("\n", "\t\n"),
    "trailing separator in rows": "\n".join([HEADER, *(row + "\t" for row in ROWS)]),
    "trailing separator in header": "\n".join([HEADER + "\t", *ROWS]),
    "spaces around cells": CLEAN.replace("\t", " , "),
    "signs": CLEAN.replace("\t7", "\t+7").replace("\t-", "\t\N{MINUS SIGN}"),
    **{f"missing as {word!r}": missing_as(word) for word in ("", "NaN", "null", "NULL", "#N/A", "n/a", ".")},
    "write.table": '"S1" "S2" "S3"\n'
    + "".join('"' + row.replace("\t", '" ', 1).replace("\t", " ") + "\n" for row in ROWS),
    "write.table with tabs": CLEAN.removeprefix("gene\t"),
    "write.csv": '"","S1","S2","S3"\n'
    + "".join('"' + row.replace("\t", '",', 1).replace("\t", ",") + "\n" for row in ROWS),
    "row numbers": "\n".join(f"{number or ''}\t{row}" for number, row in enumerate([HEADER, *ROWS])),
    "cBioPortal": with_columns("Entrez_Gene_Id", "2064", "Hugo_Symbol"),
    "GISTIC2": with_columns("Locus ID\tCytoband", "-17\t17q12", "Gene Symbol"),
    "unknown text column": with_columns("remark", 'a 5" end'),
    "annotation last": "\n".join([f"{HEADER}\tEntrez", *(f"{row}\t12" for row in ROWS)]),
    "ids last": "\n".join("\t".join([*row.split("\t")[1:], row.split("\t")[0]]) for row in [HEADER, *ROWS]),
    "positions first": "\n".join([f"chr\tstart\t{HEADER}", *(f"17\t1.500\t{row}" for row in ROWS)]),
    "total row": CLEAN + "Total\t8.5\t5.9\t1234.5\n",
    "row of dashes": CLEAN.replace("\nERBB2", "\n\t-\t-\t-\nERBB2"),
    "grouping row": "Ids\tTumours\t\tNormals\n" + CLEAN,
    "Xena": CLEAN.replace("gene", "sample"),
    "Firehose": "\n".join([HEADER.replace("gene", "Hybridization REF"), "gene_id" + "\tnormalized_count" * 3, *ROWS]),
    "GCT 1.2": "#1.2\n3\t3\n" + with_columns("Description", "5", "Name"),
    "GCT 1.3": "#1.3\n3\t3\t1\t1\n" + with_columns("weight", "5", "id").replace("\nERBB2", "\nage\tna\t1\t2\t3\nERBB2"),
    "GEO": (
        '!Series_title\t"A, B"\n\n!Sample_title\t"a"\t"b"\t"c"\n!series_matrix_table_begin\n'
        f"{CLEAN}!series_matrix_table_end\n"
    ),
    "HTSeq": CLEAN + "__no_feature\t9\t9\t9\n",
    "long": "Hugo_Symbol\tSample_Id\tValue\tcbp_driver\n"
    + "".join(f"{gene}\t{sample}\t{value}\t\n" for sample in FRAME for gene, value in FRAME[sample].items()),
}


@pytest.mark.parametrize("variant", SAME)
def test_variants_give_the_clean_matrix(read, variant):
    assert_clean(read(SAME[variant]))


@pytest.mark.parametrize("variant", ["comma", "BOM and CRLF", "CR", "empty rows", "no last newline", "write.csv"])
def test_lines_are_whole_across_blocks(read, monkeypatch, variant):
    monkeypatch.setattr(text_module, "_BLOCK_BYTES", 50)
    monkeypatch.setattr(matrices, "_CHUNK_CELLS", 50)
    header, body = SAME[variant].split("ERBB2") if variant != "write.csv" else SAME[variant].split('"ERBB2"')
    rows = "ERBB2" + body + ("\n" if variant == "no last newline" else "")
    np.testing.assert_array_equal(read(header + rows * 70).values[:], np.tile(VALUES, (70, 1)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("8.125", "8.1x"), "line 4, column 'S2': '8.1x' is not a number"),
        (CLEAN.replace("8.125", "<0.5"), "'<0.5' is not a number"),
        (CLEAN.replace("\t8.125", ""), "line 4: 3 cells, where the header has 4"),
        (CLEAN.replace("\t8.125", "\t8\t125\t3"), "line 4: 6 cells"),
        (CLEAN.replace("1234.5", "1,234"), "line 3, column 'S3'.*--decimal"),
        (CLEAN.replace("1234.5", "1,234.5"), "--decimal"),
        ("gene\tS1\tS2\nA\t1,234\t7\nB\t2,500\t1\n", "three digits"),
        (CLEAN.replace("S2", ""), "column 3 has values but no name"),
        ("\n".join(ROWS[::2]), "look like values"),
        (HEADER, "no rows"),
        ("S1\tS2\n1.5\t2\n2.5\t3\n-1\t4\n", "Put the ids first"),
        (CLEAN + CLEAN, "line 5, column 'S1': 'S1' is not a number"),
        (SAME["GCT 1.2"].replace("3\t3", "4\t3", 1), "promises 4 rows"),
        (SAME["GCT 1.2"].replace("3\t3", "3\t5", 1), "promises 5 samples"),
        (SAME["GEO"].replace("!series_matrix_table_end", ""), "truncated"),
        (SAME["long"] + "MYC\tS1\t9\t\n", "'MYC' two different values in sample 'S1'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("MYC", "MÜC").encode("latin-1"), "not UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(read, content, message):
    with pytest.raises(distperm.InputError, match=message):
        read(content)


def test_the_decimal_mark_can_be_stated(read):
    assert_clean(read(CLEAN.replace("1234.5", "1,234.5"), decimal="point"))
    assert_clean(read(CLEAN.replace(".", ",").replace("1234", "1.234"), decimal="comma"))


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(["{!r}", "{:.17e}", " {:+.17g} "]))
def test_numbers_come_back_exactly(numbers, form):
    assert NumberParser(None).parse_cells([form.format(number) for number in numbers], str).tolist() == numbers


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compression_and_truncation(read, suffix, codec):
    packed = codec.compress(CLEAN.encode())
    assert_clean(read(packed, f"m.tsv.{suffix}"))
    for damaged in (packed[:-6], CLEAN):
        with pytest.raises(distperm.InputError, match=r"truncated or damaged|not valid"):
            read(damaged, f"m.tsv.{suffix}")


def _zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("m.tsv", CLEAN)


def _annotated(kind):
    return anndata.AnnData(kind(VALUES.T * 0), FRAME.T[[]], FRAME[[]], layers={"counts": kind(VALUES.T)})


CONTAINERS = {
    "m.zip": (_zip, {}),
    "index.parquet": (FRAME.to_parquet, {}),
    "column.parquet": (FRAME.reset_index().to_parquet, {}),
    "rows.parquet": (FRAME.T.to_parquet, {"samples_in_rows": True}),
    "rows.csv": (FRAME.T.to_csv, {"samples_in_rows": True}),
    "m.xlsx": (lambda path: FRAME.to_excel(path, startrow=2, startcol=1), {}),
    "m.zarr": (
        lambda path: (
            xarray.DataArray(FRAME.T, dims=("sample", "gene")).to_dataset(name="x").to_zarr(path, zarr_format=2)
        ),
        {},
    ),
    **{
        f"{kind.__name__}.h5ad": (lambda path, kind=kind: _annotated(kind).write_h5ad(path), {"layer": "counts"})
        for kind in (np.array, sparse.csr_matrix, sparse.csc_matrix)
    },
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(read, tmp_path, name):
    write, options = CONTAINERS[name]
    write(tmp_path / name)
    assert_clean(read(tmp_path / name, **options))
    if not name.endswith(("zarr", "csv")):
        with pytest.raises(distperm.InputError, match=name):
            read((tmp_path / name).read_bytes()[:-100], name, **options)


def test_a_workbook_with_several_sheets_needs_a_choice(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "m.xlsx") as book:
        (FRAME * 2).to_excel(book, sheet_name="doubled")
        FRAME.to_excel(book, sheet_name="plain")
    with pytest.raises(distperm.InputError, match="'doubled', 'plain'"):
        read(tmp_path / "m.xlsx")
    assert_clean(read(tmp_path / "m.xlsx", layer="plain"))


def test_depmap_is_recognised_as_samples_in_rows(read):
    genes = ["ERBB2 (2064)", "NA (1)", "MYC (4609)"]
    matrix = read(FRAME.set_axis(genes).T.to_csv())
    assert_clean(matrix, genes)
    assert matrix.genes[["symbol", "entrez"]].iloc[2].tolist() == ["MYC", "4609"]


def test_a_folder_of_star_counts(read, tmp_path):
    header = "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second\n"
    for number in (1, 2):
        (tmp_path / f"gdc/uuid{number}").mkdir(parents=True)
        rows = (
            f"N_unmapped\t\t\t9\t9\t9\nENSG00000141736.14\tERBB2\tcoding\t{number}\t5\t6\n"
            f"ENSG00000136997.21\tMYC\tcoding\t3\t0\t{number}\n"
        )
        (tmp_path / f"gdc/uuid{number}/f{number}.rna_seq.augmented_star_gene_counts.tsv").write_text(header + rows)
    matrix = read(tmp_path / "gdc")
    assert (matrix.samples, matrix.values[:].tolist(), matrix.genes["symbol"].tolist()) == (
        ["f1", "f2"],
        [[1, 2], [3, 3]],
        ["ERBB2", "MYC"],
    )
    (tmp_path / "gdc/gdc_sample_sheet.tsv").write_text(
        "File Name\tSample ID\nf2.rna_seq.augmented_star_gene_counts.tsv\tTCGA-AA-0001-01A\n"
    )
    matrix = read(tmp_path / "gdc", layer="stranded_second")
    assert (matrix.samples, matrix.values[1].tolist()) == (["f1", "TCGA-AA-0001-01A"], [1, 2])


def test_by_url_without_keeping_its_secret(cli, cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    Path("e.tsv.gz").write_bytes(gzip.compress(Path("e.tsv").read_bytes()))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}"
        try:
            said = cli(f"explain {url}/e.tsv.gz?token=hunter2 --by c.tsv --out out")
            said += cli(f"explain {url}/absent.tsv?token=hunter2 --by c.tsv --out other", status=2)
        finally:
            server.shutdown()
    np.testing.assert_array_equal(distperm.open_result("out").matrix("expression"), cohort.expression)
    assert not any(
        b"hunter2" in content
        for content in [said.encode(), *(f.read_bytes() for f in Path("out").rglob("*") if f.is_file())]
    )


def test_ingest_once_and_use_as_input(cli, cohort):
    assert "60 genes in 40 samples" in cli("ingest e.tsv --out e.zarr")
    assert "--overwrite" in cli("ingest c.tsv --out e.zarr", status=2)
    assert "did not write" in cli("ingest c.tsv --out . --overwrite", status=2)
    cli("ingest s.tsv --out e.zarr --overwrite --layer x", status=2)
    np.testing.assert_array_equal(xarray.open_zarr("e.zarr")["values"].to_pandas(), cohort.expression)
    stored, direct = (distperm.explain(source, by="c.tsv", quiet=True) for source in ("e.zarr", "e.tsv"))
    pd.testing.assert_frame_equal(stored.genes, direct.genes)
    Path("e.zarr/values/c/0/0").unlink()
    assert "is missing" in cli("explain e.zarr --by c.tsv --out out", status=1)


def test_sizes_past_the_limits_are_refused(read):
    with pytest.raises(distperm.InputError, match=r"200,000 samples.*--samples-in-rows"):
        read("\t".join(["gene", *(f"s{i}" for i in range(200_001))]) + "\n" + "\t".join(["A", *"1" * 200_001]))
    with pytest.raises(distperm.InputError, match="5,000,000 genes"):
        distperm.explain(np.broadcast_to(0.0, (10**9, 4)), by=np.zeros((1, 4)), quiet=True)


SHEET = "sample\tstatus\tage\nS1\ttumour\t61.5\nS2\tnormal\tNA\nS3\ttumour\t40\n"


@pytest.mark.parametrize(
    "content",
    [
        SHEET,
        SHEET.replace("\t", ";").replace(".", ","),
        "Cohort A, spring\n\n" + SHEET.replace("\t", ",").replace("\n", ",\r\n"),
        SHEET.upper().replace("NA", "[Not Available]"),
        SHEET.replace("S1\ttumour", "S1\t\uff54umour."),
        SHEET.removeprefix("sample\t"),
        "#Patient\tSample\tStatus\tAge\n#1\t1\t1\t1\nPATIENT_ID\t"
        + SHEET.replace("sample", "SAMPLE_ID").replace("\nS", "\nP\tS"),
        'note,age,sample,status\n"two\nlines, one cell",61.5,S1,tumour\n,,S2,normal\n,40,S3,tumour\n,40,S3,tumour\n',
    ],
)
def test_sheets(tmp_path, content):
    (tmp_path / "s.txt").write_text(content)
    sheet = sheet_of(str(tmp_path / "s.txt"))
    sheet = sheet.take(["S3", "S1", "S2"], sheet.rows_of(["S3", "S1", "S2"])[0])
    assert sheet.equals("status", "tumour").tolist() == [True, True, False]
    np.testing.assert_array_equal(sheet.numbers("age"), [40, 61.5, np.nan])


@pytest.mark.parametrize(("labels", "expected"), [("0 0 1", "AAB"), ("B A A", "BAA"), ("1 0 0", None), ("0 1", None)])
def test_cls(tmp_path, labels, expected):
    (tmp_path / "s.cls").write_text(f"3 2 1\n# A B\n{labels}\n")
    if expected is None:
        with pytest.raises(distperm.InputError, match=r"s\.cls"):
            sheet_of(str(tmp_path / "s.cls"))
    else:
        assert sheet_of(str(tmp_path / "s.cls")).column("class").tolist() == list(expected)


ANNOTATIONS = {
    "genes.tsv": "Symbol\tChr\tStart\tEnd\nA\tchr17\t101\t200\nB\t23\t11\t20\n",
    "genes.csv": "Symbol;Chr;Start;End\nA;17;0.101;200\nB;X;11;20\n",
    "genes.bed": "track name=genes\nchr17\t100\t150\tA\nchr17\t120\t200\tA\nchrX\t10\t20\tB\n",
    "genes.probemap": (
        "#id\tgene\tchrom\tchromStart\tchromEnd\tstrand\nENSG00000000001.4\tA\tchr17\t101\t200\t+\n"
        "ENSG00000000002.1\tB\tchrX\t11\t20\t-\n"
    ),
    "refFlat.txt": (
        "A\tNM_1\tchr17\t+\t100\t200\t100\t200\t1\t100,\t200,\nB\tNM_2\tchrX\t-\t10\t20\t10\t20\t1\t10,\t20,\n"
    ),
    "genes.gtf": "#!genome-build GRCh38\n"
    + "".join(
        f'{chromosome}\tx\t{feature}\t{start}\t{end}\t.\t+\t.\tgene_id "ENSG0000000000{number}.2"; '
        f'gene_name "{name}";\n'
        for chromosome, feature, start, end, number, name in [
            (17, "exon", 101, 120, 1, "A"),
            (17, "exon", 180, 200, 1, "A"),
            ("X", "exon", 11, 20, 2, "B"),
        ]
    ),
}
SEGMENTS = (
    "ID\tchrom\tloc.start\tloc.end\tnum.mark\tseg.mean\nS1\t17\t1\t125\t9\t1\nS1\t17\t126\t175\t9\t-1\n"
    "S1\t23\t1\t99\t9\t0.3\nS2\tchr17\t150\t900\t9\t0.1\n"
)


@pytest.mark.parametrize("name", ANNOTATIONS)
def test_segments_with_each_kind_of_annotation(read, tmp_path, name):
    (tmp_path / name).write_text(ANNOTATIONS[name])
    annotation = read_annotation(str(tmp_path / name))
    described, _ = annotation.describe(pd.DataFrame({"gene": ["B", "A"]}))
    assert described[["chromosome", "start", "end"]].to_numpy().tolist() == [["X", 11, 20], ["17", 101, 200]]
    values = read(SEGMENTS, "c.seg", annotation).values[:]
    np.testing.assert_allclose(values, [[-1 / 3, 0.1], [0.3, np.nan]])
    assert values[1, 0] == 0.3


def test_segments_need_an_annotation_of_their_build(read, tmp_path):
    (tmp_path / "genes.gtf").write_text(ANNOTATIONS["genes.gtf"])
    annotation = read_annotation(str(tmp_path / "genes.gtf"))
    for content, name in ((SEGMENTS, "c.hg19.seg"), (SEGMENTS + "S2\t1\t5\t249200000\t9\t0\n", "c.seg")):
        with pytest.raises(distperm.InputError, match=r"on hg19 and .* on hg38"):
            read(content, name, annotation)
    with pytest.raises(distperm.InputError, match="Add --annotation"):
        read(SEGMENTS, "c.seg")
