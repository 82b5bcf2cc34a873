"""Small files that would cost gigabytes, and their harmless relatives."""

import gzip
import zipfile

import openpyxl
import pytest
from conftest import sheet_of

import distperm
from distperm.inputs.genes.annotation import read_annotation
from distperm.inputs.matrices import open_matrix
from distperm.inputs.text import lines
from distperm.options.matrices import Reading
from distperm.options.yaml_file import load_yaml
from distperm.store.paths import StorePath

BED = b"1\t10\t20\tA\n"


def read_matrix(path):
    with open(f"{path}.bed", "wb") as file:
        file.write(BED)
    return open_matrix(path, "by", Reading(), StorePath.of(f"{path}.zarr"), read_annotation(f"{path}.bed"))


READERS = {
    "wide": (read_matrix, b"gene\tS1\tS2\n", b"A\t1\t2\n"),
    "long": (read_matrix, b"Hugo_Symbol\tSample_Id\tValue\n", b"A\tS1\t2\n"),
    "segments": (read_matrix, b"sample\tchrom\tstart\tend\tmean\n", b"S1\t1\t1\t99\t0.5\n"),
    "sheet": (sheet_of, b"sample\tstatus\n", b"S1\ttumour\n"),
    "bed": (read_annotation, b"", BED),
    "gtf": (read_annotation, b"", b'1\tx\tgene\t1\t9\t.\t+\t.\tgene_id "A";\n'),
}


def packed(tmp_path, start, piece, name="x.txt.gz"):
    """Write the start, and then 200 MB of the piece."""
    (tmp_path / name).write_bytes(gzip.compress(start) + gzip.compress(piece * (2**20 // len(piece))) * 200)
    return str(tmp_path / name)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("rows", [0, 100])
@pytest.mark.parametrize(
    "piece", [b"\n", b"\t" * 999 + b"\r\n", b"# note\n", b"\ta"], ids=lambda piece: repr(piece[-3:])
)
def test_endless_text_is_refused(tmp_path, monkeypatch, reader, rows, piece):
    monkeypatch.setattr(lines, "MOST_IDLE_LINES", 1000)
    monkeypatch.setattr(lines, "_MOST_UNBROKEN_BYTES", 1 << 22)
    monkeypatch.setattr("distperm.inputs.text.delimited._BLOCK_BYTES", 1 << 16)
    read, header, row = READERS[reader]
    with pytest.raises(distperm.InputError, match=r"x\.txt\.gz is past the limit"):
        read(packed(tmp_path, (header + row * rows) * bool(rows), piece))


@pytest.mark.parametrize(("name", "piece"), [("x.txt.gz", b"\r"), ("x.cls.gz", b"\n")])
def test_other_endless_sheets_are_refused(tmp_path, name, piece):
    with pytest.raises(distperm.InputError, match="past the limit"):
        sheet_of(packed(tmp_path, b"", piece, name))


def test_a_sheet_of_endless_columns_is_refused(tmp_path):
    (tmp_path / "s.tsv").write_bytes((b"sample" + b"\ta" * 100_000 + b"\n") * 2)
    with pytest.raises(distperm.InputError, match="100,000 columns"):
        sheet_of(str(tmp_path / "s.tsv"))


def test_a_table_padded_to_the_end_of_a_worksheet_is_read(tmp_path):
    (tmp_path / "m.csv").write_bytes(b"gene,S1,S2\r\nA,1,2\r\n" + b",,\r\n" * 1_048_573 + b"B,3,4\r\n")
    assert read_matrix(str(tmp_path / "m.csv")).values[:].tolist() == [[1, 2], [3, 4]]


def write_xlsx(path, stray):
    book = openpyxl.Workbook()
    for row in (["gene", "S1", "S2"], ["A", 1, 2.5]):
        book.active.append(row)
    book.active[stray] = " "
    book.save(path)
    return str(path)


@pytest.mark.parametrize("stray", ["CQ1048576", "XFD1048576"])
def test_a_far_stray_cell_is_refused(tmp_path, stray):
    with pytest.raises(distperm.InputError, match=r"m\.xlsx.*stray cell"):
        read_matrix(write_xlsx(tmp_path / "m.xlsx", stray))


def test_a_blank_cell_far_below_a_narrow_table_is_harmless(tmp_path):
    assert read_matrix(write_xlsx(tmp_path / "m.xlsx", "B100000")).values[:].tolist() == [[1, 2.5]]


def test_a_far_stray_cell_in_ods_is_refused(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    rows = (
        f"<table:table-row>{cell}</table:table-row>"
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="90"/>{cell}</table:table-row>'
    )
    with zipfile.ZipFile(tmp_path / "m.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    with pytest.raises(distperm.InputError, match="stray cell"):
        sheet_of(str(tmp_path / "m.ods"))


def doubling(first, form, levels=30):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {form.replace('@', f'*a{n}')}\n" for n in range(levels))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: &a [*a]", "line 1: this alias is inside"),
        ("a: &a\n  b: {<<: *a}", "line 2: this alias is inside"),
        (doubling("x", "[@, @]"), "past the limit"),
        (doubling("{k: v}", "{<<: [@, @]}"), "past the limit"),
        (doubling("x" * 100_000, "[@, @]", 8), "past the limit"),
        (doubling("x", "[@]", 60), "past the limit"),
        ("a: " + "[" * 5000, "past the limit"),
    ],
    ids=range(7),
)
def test_yaml_that_unfolds_without_end_is_refused(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(distperm.InputError, match=message):
        load_yaml(str(tmp_path / "c.yaml"))


def test_ordinary_aliases_and_merges_are_read(tmp_path):
    (tmp_path / "c.yaml").write_text("a: &a {by: &f x}\nb: {<<: *a, samples: *f}")
    assert load_yaml(str(tmp_path / "c.yaml"))["b"] == {"by": "x", "samples": "x"}
