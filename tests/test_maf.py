"""A MAF in each tool's layout gives the matrix that its calls spell out."""

import numpy as np
import pandas as pd
import pytest

from distperm import InputError, explain
from distperm.inputs.matrices import open_matrix
from distperm.inputs.segments.maf import ingest_maf, is_from_maf, is_maf
from distperm.inputs.text.delimited import open_text
from distperm.options.matrices import Reading
from distperm.store.paths import StorePath

# The header, then a silent, an altering and a truncating class.
LAYOUTS = {
    "GDC": ("Hugo_Symbol Tumor_Sample_Barcode Variant_Classification", "3'UTR In_Frame_Del Frame_Shift_Ins"),
    "Funcotator": ("Hugo_Symbol Tumor_Sample_Barcode Variant_Classification", "FIVE_PRIME_UTR MISSENSE NONSENSE"),
    "DepMap": ("HugoSymbol ModelID VariantInfo", "synonymous_variant missense_variant intron_variant&stop_gained"),
    "Xena": ("gene sample effect", "Silent Missense_Mutation Splice_Site"),
}
HEADER = "Hugo_Symbol Entrez_Gene_Id Variant_Classification Tumor_Sample_Barcode\n"


@pytest.fixture
def read(tmp_path):
    def read(files, **options):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.replace(" ", "\t").encode() if isinstance(content, str) else content)
        places, reading = [StorePath.of(tmp_path / name) for name in files], Reading(**options)
        with open_text(places[0]) as text:
            assert is_maf(text, reading)
        matrix = ingest_maf(places, "the calls", reading, StorePath.of(tmp_path / "target.zarr"))
        assert is_from_maf(matrix)
        return pd.DataFrame(matrix.values[:], matrix.genes["gene"].tolist(), matrix.samples)

    return read


@pytest.mark.parametrize(("variants", "least"), [("altering", 1), ("truncating", 2)])
@pytest.mark.parametrize(("separator", "ending", "encoding"), [("\t", "\n", "utf-8"), (";", "\r\n", "utf-8-sig")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_back(read, monkeypatch, layout, separator, ending, encoding, variants, least):
    monkeypatch.setattr("distperm.inputs.text.delimited._BLOCK_BYTES", 500)
    monkeypatch.setattr("distperm.store.matrices._CHUNK_CELLS", 64)
    header, classes = (words.split() for words in LAYOUTS[layout])
    rng = np.random.default_rng([list(LAYOUTS).index(layout), least, len(ending)])
    calls = [(f"G{gene}", f"S{sample}", harm) for gene, sample, harm in rng.integers(0, [25, 12, 3], (150, 3))]
    frame = pd.DataFrame([(*call[:2], classes[call[2]], 'a "b"; c') for call in calls], columns=[*header, "Note"])
    files = {
        f"{number}.txt": (
            "#version 2.4\n"
            + part.iloc[:, rng.permutation(4)].to_csv(sep=separator, index=False)
            + separator * 3
            + "\n"
        )
        .replace("\n", ending)
        .encode(encoding)
        for number, part in enumerate([frame[:120], frame[120:]])
    }
    found = read(files, variants=variants)
    assert (set(found.index), set(found)) == ({call[0] for call in calls}, {call[1] for call in calls})
    expected = pd.DataFrame(0.0, found.index, found.columns)
    for gene, sample, harm in calls:
        expected.loc[gene, sample] = max(expected.loc[gene, sample], float(harm >= least))
    np.testing.assert_array_equal(found, expected)


def test_a_sample_is_wild_type_if_it_is_named_anywhere(read):
    found = read({"m.maf": "#sequenced_samples: S1 S3\n" + HEADER + "A 1 Nonsense_Mutation S1\nUnknown 0 IGR S2\n"})
    assert found.to_dict("index") == {"A": {"S1": 1, "S2": 0, "S3": 0}}


def test_aliquots_of_a_sample_pool_their_calls(read):
    found = read({"m.maf": HEADER + "A 1 Splice_Site TCGA-00-0001-01A-11D\nB 2 Splice_Site TCGA-00-0001-01A-11W\n"})
    assert found.to_numpy().tolist() == [[1], [1]]


def test_two_genes_that_became_one_date_stay_apart(read):
    found = read({"m.maf": HEADER + "1-Mar 55016 Splice_Site S1\n1-Mar 64757 Splice_Site S2\n"})
    assert found.to_numpy().tolist() == [[1, 0], [0, 1]]


def test_files_of_unnamed_or_unmutated_samples(read):
    rows = {"S1.maf": "A 1 Silent __UNKNOWN__\n", "S2.maf": "A 1 Splice_Site TUMOR\n" + HEADER, "S3.maf": ""}
    assert read({name: HEADER + row for name, row in rows.items()}).to_dict("index") == {"A": {"S1": 0, "S2": 1}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "A 1 Odd_Change S1\n", "not known: .?Odd_Change"),
        (HEADER + "A 1 Silent S1\n" * 3 + "A 1\n", "line 5: 2 cells"),
        (HEADER + "A 1 Silent S1\nB 2 Silent \n", "'B' has no sample"),
        (HEADER, "has no calls"),
        (HEADER + "Unknown 0 IGR S1\n", "no call that names a gene"),
        ("Hugo_Symbol Variant_Classification Case\nA Silent S1\n", "--id-column"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read({"m.maf": content})


@pytest.mark.parametrize("index", [None, "Hugo_Symbol"])
def test_dataframe_reads_as_its_file(read, tmp_path, index):
    lines = "TP53 7157 Missense_Mutation S1\nKRAS  Silent S2\nKRAS 3845 Nonsense_Mutation S3\n  IGR S4\n"
    expected = read({"calls.maf": HEADER + lines})
    frame = pd.read_csv(tmp_path / "calls.maf", sep="\t", index_col=index)
    matrix = open_matrix(frame, "by", Reading(), None)
    assert is_from_maf(matrix)
    pd.testing.assert_frame_equal(pd.DataFrame(matrix.values, matrix.genes["gene"].tolist(), matrix.samples), expected)
    with pytest.raises(InputError, match="the by matrix has classes of variant that are not known: 'Odd'"):
        open_matrix(frame.replace("Silent", "Odd"), "by", Reading(), None)


def test_explain_takes_a_dataframe_of_calls(cohort, tmp_path):
    genes, samples = cohort.expression.index[:5], cohort.expression.columns
    calls = [(gene, name, "Silent" if n % 3 else "Splice_Site") for gene in genes for n, name in enumerate(samples)]
    frame = pd.DataFrame(calls, columns=["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"])
    frame.to_csv(tmp_path / "calls.maf", sep="\t", index=False)
    options = {"label": "above:0", "workers": 1, "no_report": True, "quiet": True}
    found, expected = (explain(cohort.expression, by=by, **options).genes for by in (frame, tmp_path / "calls.maf"))
    pd.testing.assert_frame_equal(found, expected)
