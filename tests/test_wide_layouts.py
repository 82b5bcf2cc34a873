"""Any table, written in any known layout and container, reads back the same; what is in doubt is refused."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from test_inputs import CLEAN, FRAME, HEADER, ROWS, assert_clean, read  # noqa: F401

import distperm
from distperm.inputs.arrays.objects import from_object
from distperm.inputs.matrices import open_matrix
from distperm.inputs.tables.suspects import suspect_columns
from distperm.inputs.text import delimited as text_module
from distperm.options.matrices import Reading

pytestmark = pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")


def random_table(seed):
    rng = np.random.default_rng(seed)
    genes, samples = rng.integers(3, 90), rng.integers(3, 9)
    values = rng.normal(5, 3, (genes, samples)).round(rng.integers(0, 5))
    values[1:][rng.random((genes - 1, samples)) < 0.1] = np.nan
    symbols = ["".join(rng.choice(list("BCDGKLRST"), rng.integers(1, 4))) + str(number) for number in range(genes)]
    return pd.DataFrame(values, pd.Index(symbols, name="gene"), [f"GSM{9000 + number}" for number in range(samples)])


def beside(table, *forms):
    """Write the table under the first form of name, and other numbers under the rest."""
    parts = [(table + shift).rename(columns=form.format) for shift, form in enumerate(forms)]
    return pd.concat(parts, axis=1).sort_index(axis=1).reset_index()


def maxquant(table):
    frame = beside(table, "LFQ intensity {}", "Intensity {}", "Razor + unique peptides {}", "MS/MS count {}")
    frame = frame.rename(columns={"gene": "Gene names"}).assign(Score=9.5, Intensity=7, Reverse="", id=3)
    frame.insert(0, "Protein IDs", [f"P{row};P{row}-2" for row in frame.index])
    return pd.concat([frame, frame[:1].assign(Reverse="+")], ignore_index=True)


def depmap(table):
    rows = table.T.rename_axis("ModelID").reset_index()
    rows = pd.concat([rows[:2].assign(**{table.index[0]: -1}), rows], ignore_index=True)
    rows.insert(0, "SequencingID", [f"CDS-{row}x" for row in rows.index])
    rows.insert(2, "IsDefaultEntryForModel", np.where(rows.index < 2, "No", "Yes"))
    return rows


def turned(table, **first):
    rows = table.T.reset_index(drop=True)
    return pd.concat([pd.DataFrame(first), rows], axis=1)


LAYOUTS = {
    "plain": (lambda t: t.reset_index(), {}),
    "short symbols": (lambda t: t.assign(Alias=[f"C{row}" for row in range(len(t))]).reset_index(), {}),
    "statistics": (lambda t: t.assign(baseMean=1.5, logFC=0.1, **{"adj.P.Val": 0.5}).reset_index(), {}),
    "ignored": (lambda t: t.assign(weight=1.5).reset_index(), {"ignore_columns": ["Weight"]}),
    "ids last": (lambda t: t.assign(tag=t.index).reset_index(drop=True), {"id_column": "tag"}),
    "cBioPortal download": (lambda t: turned(t, STUDY_ID="brca", SAMPLE_ID=t.columns), {}),
    "samples by their ids": (lambda t: turned(t, array=t.columns), {}),
    "told": (lambda t: turned(t, batch="b", tube=t.columns), {"samples_in_rows": True, "id_column": "tube"}),
    "DepMap": (depmap, {}),
    "bounds": (lambda t: beside(t, "{}_copy_number", "{}_min_copy_number", "{}_max_copy_number"), {}),
    "bare and bounds": (lambda t: beside(t, "{}", "{}.lower", "{}.upper"), {}),
    "GenomeStudio": (lambda t: beside(t, "{}.AVG_Signal", "{}.Detection Pval", "{}.BEAD_STDERR"), {}),
    "counts and FPKM": (lambda t: beside(t, "{}_fpkm", "{}_count"), {"layer": "FPKM"}),
    "STAR": (lambda t: beside(t, "unstranded_{}", "tpm_unstranded_{}"), {"layer": "unstranded"}),
    "unknown words": (lambda t: beside(t, "{} green", "{} red"), {"layer": "green"}),
    "MaxQuant": (maxquant, {"layer": "LFQ intensity"}),
    "GEO DataSet": (lambda t: t.reset_index(names="IDENTIFIER").assign(GI=77).rename_axis("ID_REF").reset_index(), {}),
}
TEXT = [{"sep": "\t"}, {"lineterminator": "\r\n", "encoding": "utf-8-sig"}, {"sep": ";", "decimal": ","}]


def assert_same(matrix, table):
    assert matrix.samples == list(table.columns)
    assert matrix.genes.get("symbol", matrix.genes["gene"]).tolist() == list(table.index)
    np.testing.assert_array_equal(matrix.values[:], table)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_table_reads_back(read, tmp_path, layout):  # noqa: F811
    write, options = LAYOUTS[layout]
    for seed in range(20):
        table = random_table(seed)
        assert_same(open_matrix(write(table), "expression", Reading(**options), None), table)
    for seed, style in enumerate(TEXT):
        table = random_table(seed)
        write(table).to_csv(tmp_path / "m.xls", index=False, **style)
        assert_same(read(tmp_path / "m.xls", **options), table)
    write(table).to_parquet(tmp_path / "m.parquet")
    assert_same(read(tmp_path / "m.parquet", **options), table)


def test_a_workbook_has_notes_and_several_measurements(read, tmp_path):  # noqa: F811
    table = random_table(0)
    with pd.ExcelWriter(tmp_path / "m.xlsx") as book:
        pd.DataFrame({"Table S2": ["From the second batch."]}).to_excel(book, sheet_name="Sheet1", index=False)
        pd.DataFrame({"column": ["a", "b"], "meaning": ["c", "d"]}).to_excel(book, sheet_name="Read me", index=False)
        maxquant(table).to_excel(book, sheet_name="proteins", index=False)
    matrix = read(tmp_path / "m.xlsx", layer="LFQ intensity")
    assert_same(matrix, table)
    assert "Read the worksheet 'proteins'" in matrix.notes[0]
    assert "Left out 1 row marked as 'Reverse'." in matrix.notes


def doubled(first, second):
    rows = ["\t".join([gene, *(f"{cell}\t9" for cell in cells)]) for gene, *cells in map(str.split, ROWS)]
    return "\n".join([first, second, *rows])


SAMPLES_TWICE, KINDS = "gene\tS1\tS1\tS2\tS2\tS3\tS3", "\traw_counts\tRPKM" * 3
SAME = {
    "units": ("\n".join([HEADER, "\tTPM\tTPM\tTPM", *ROWS]), {}),
    "groups below": ("\n".join([HEADER, "group\ttumour\ttumour\tnormal", "batch\ta\ta\tb", *ROWS]), {}),
    "groups above": ("group\ttumour\ttumour\tnormal\n" + CLEAN, {}),
    "one word above": ("unit\tTPM\tTPM\tTPM\n" + CLEAN, {}),
    "pandas' two levels": (pd.concat({"tpm": FRAME}, axis=1).to_csv(), {}),
    "kinds below": (doubled(SAMPLES_TWICE, "gene" + KINDS), {"layer": "raw_counts"}),
    "kinds above": (doubled("kind" + KINDS, SAMPLES_TWICE), {"layer": "raw_counts"}),
    "detection": (doubled("ID_REF" + "".join(f"\tS{n}\tDetection Pval" for n in "123"), ""), {}),
    "not profiled": (CLEAN.replace("\tNA", "\tNP"), {}),
    "line breaks": (FRAME.assign(**{"a\nnote": ["x", "two\nlines, or\n\nfour", "y"]}).to_csv(), {}),
    "long": (FRAME.reset_index().melt("gene", var_name="sample", value_name="tpm").to_csv(index=False), {}),
    "long, told": (
        FRAME.reset_index(names="g").melt("g", var_name="patient", value_name="v").assign(w=1).to_csv(index=False),
        {"layout": "long", "id_column": "g", "layer": "v"},
    ),
}


@pytest.mark.parametrize("variant", SAME)
def test_rows_that_are_no_genes(read, variant):  # noqa: F811
    content, options = SAME[variant]
    assert_clean(read(content, **options))


def test_gct_with_more_metadata_than_the_head(read, monkeypatch):  # noqa: F811
    monkeypatch.setattr(text_module, "_BLOCK_BYTES", 100)
    assert_clean(read("\n".join(["#1.3", "3\t3\t0\t200", HEADER, *["age\t1\t2\t3"] * 200, *ROWS])))


COUNTS = "TP53\t47\t110\t96\nMYC\t3\t0\t12\nEGFR\t8\t1\t5\n"
SYMBOLS = ["TP53", "MYC", "EGFR", "KRAS", "PTEN", "AXL", "BTK"]
TURNED = pd.DataFrame(np.arange(56.0).reshape(8, 7), [f"S{n}" for n in range(8)], SYMBOLS)


@pytest.mark.parametrize(
    ("content", "message", "remedy", "shape"),
    [
        (COUNTS, "--header no", {"header": "no"}, (3, 3)),
        (COUNTS.replace("TP53", "tag"), "--header yes", {"header": "yes"}, (2, 3)),
        (TURNED.to_csv(), "--samples-in-rows", {"samples_in_rows": True}, (7, 8)),
        (TURNED.to_csv(index_label="Sample ID"), "--genes-in-rows", {"genes_in_rows": True}, (8, 7)),
        (SAME["kinds below"][0], "--layer among: 'raw_counts', 'RPKM'", {"layer": "rpkm"}, (3, 3)),
        (maxquant(FRAME).to_csv(index=False), "--layer among.*'LFQ intensity'", {"layer": "Intensity"}, (3, 3)),
        ("gene,sample,tpm,count\nA,S1,1,2\nA,S2,3,4\n", "--layer among: 'tpm', 'count'", {"layer": "count"}, (1, 2)),
    ],
    ids=range(7),
)
def test_doubt_is_refused_and_the_advice_works(read, content, message, remedy, shape):  # noqa: F811
    with pytest.raises(distperm.InputError, match=message):
        read(content)
    assert read(content, **remedy).values.shape == shape


@pytest.mark.parametrize(
    "names", ["101 205 307", "P1_T P1_N P2_T P2_N", "A_rep1 A_rep2 B_rep1 B_rep2", "P1 P1_norm P2 P2_norm", "MAX SD CN"]
)
def test_samples_that_only_resemble_something_else(read, names):  # noqa: F811
    table = pd.DataFrame(np.eye(len(names.split())), columns=names.split()).rename("G{}".format)
    assert read(table.to_csv(index_label="gene")).samples == names.split()


def test_guesses_can_be_overridden(read):  # noqa: F811
    assert read(CLEAN.replace("S2", "Mean")).samples == ["S1", "S3"]
    assert read(CLEAN.replace("S2", "Mean"), keep_columns=["Mean"]).samples == ["S1", "Mean", "S3"]
    assert len(read(depmap(FRAME).to_csv(), ignore_columns=["IsDefaultEntryForModel"]).samples) == 5
    with pytest.raises(distperm.InputError, match="no column 'S9', which --ignore-columns names"):
        read(CLEAN, ignore_columns=["S9"])


def test_a_stray_quote_swallows_no_gene(read):  # noqa: F811
    with pytest.raises(distperm.InputError, match="line 2"):
        read('gene\tS1\tS2\n"A\t1\t2\nB\t3\t4\nC"\t5\t6\nD\t7\t8\n')


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
def test_anndata_raw_and_feature_names(read, tmp_path, kind):  # noqa: F811
    var = pd.DataFrame({"feature_name": SYMBOLS}, [f"ENSG0000000000{n}" for n in range(7)])
    data = anndata.AnnData(kind(TURNED.to_numpy()), TURNED[[]], var)
    data.raw = data
    data = data[:, :2].copy()
    data.write_h5ad(tmp_path / "m.h5ad")
    for matrix in (read(tmp_path / "m.h5ad", layer="raw"), from_object(data, "m", Reading(layer="raw"))):
        assert_same(matrix, TURNED.T)
    assert read(tmp_path / "m.h5ad").notes == ["Read 2 genes. --layer raw has 7."]


def cohort_of(kind, rng):
    """Give 20 usual samples, and real ones that are unlike them."""
    level = rng.lognormal(3, 2, (1500, 1))
    if kind == "ratios":
        return np.repeat(rng.normal(0, 0.3, (30, 20)), 50, axis=0), [rng.normal(0, 0.02, 1500), np.zeros(1500)]
    counts = rng.poisson(level * rng.lognormal(0, 0.4, (1500, 20)))
    odd = [rng.poisson(level[:, 0] * depth * rng.lognormal(0, 1, 1500)) for depth in (0.0005, 0.02, 30)]
    return (counts, odd) if kind == "counts" else (np.log2(counts + 1), np.log2(np.array(odd) + 1))


@pytest.mark.parametrize("kind", ["counts", "logs", "ratios"])
@pytest.mark.parametrize("series", [True, False])
def test_annotation_is_suspect_and_odd_samples_are_not(kind, series):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        usual, odd = cohort_of(kind, rng)
        names = [f"S{n}" if series else chr(65 + n) * 3 for n in range(20)]
        annotation = [rng.uniform(0.35, 0.65, 1500), rng.integers(300, 9000, 1500), usual.mean(axis=1).round(3)]
        for column, is_suspect in [*((column, True) for column in annotation), *((column, False) for column in odd)]:
            values = np.column_stack([column, usual])
            assert list(suspect_columns(values, ["extra", *names])) == ["extra"] * is_suspect
            assert not suspect_columns(values, ["extra", *names], ["extra"]) or not is_suspect


def test_public_samples_are_not_suspect_under_names_of_no_series(public):
    for path in sorted(public.glob("data/[cw]*/*.tsv.gz")):
        values = pd.read_csv(path, sep="\t", index_col=0, nrows=2000).select_dtypes("number").to_numpy()
        names = ["".join(chr(65 + int(digit)) for digit in str(n)) for n in range(values.shape[1])]
        assert not suspect_columns(values, names), path
