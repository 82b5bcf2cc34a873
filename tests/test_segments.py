"""Segments in each tool's layout give the means that a base-by-base count gives."""

import gzip

import numpy as np
import pandas as pd
import pytest

from distperm import InputError
from distperm.inputs.genes.annotation import read_annotation
from distperm.inputs.segments.matrix import from_frame, ingest_segments, is_segment_frame, is_segments
from distperm.inputs.segments.scales import as_log2_ratios, segment_scale
from distperm.inputs.text.delimited import open_text
from distperm.options.matrices import MatrixOptions, Reading
from distperm.store.matrices import open_ingested
from distperm.store.paths import StorePath

BASES = 9000
SAMPLES = ["S01", "S02", "S03"]
GENES = pd.DataFrame(
    [(f"G{c}x{start}", c, start, start + 1499) for c in ("1", "X") for start in range(1, BASES - 1500, 700)],
    columns=["gene", "chromosome", "start", "end"],
)
ANNOTATION = read_annotation(GENES)
SEG = "sample chromosome start end probes log2"
# Each has its header, the columns under it, the one to be read, and its scale.
LAYOUTS = {
    "DNAcopy": ("ID chrom loc.start loc.end num.mark seg.mean", SEG, "log2", "log2"),
    "no header": ("", SEG, "log2", "log2"),
    "no header or probes": ("", "sample chromosome start end log2", "log2", "log2"),
    "commented": ("#Sample Chr Start Stop Markers LRR", SEG, "log2", "log2"),
    "unlisted sample": ("Biopsy Chr Start End Probes logR", SEG, "log2", "log2"),
    "named": ("Name Chr Start End Probes logR", SEG, "log2", "log2"),
    "PureCN": ("ID chrom loc.start loc.end seg.mean C", "sample chromosome before after log2 total", "log2", "log2"),
    "FACETS": (
        "ID chrom cnlr.median start end tcn.em lcn.em",
        "sample number log2 start end total minor",
        "log2",
        "log2",
    ),
    "TITAN": (
        "Sample Chromosome Start_Position.bp. End_Position.bp. Median_Ratio Median_logR Copy_Number",
        "sample chromosome start end ratio log2 total",
        "log2",
        "log2",
    ),
    "ASCAT": ("sample chr startpos endpos nMajor nMinor", "sample chromosome start end major minor", "total", "copies"),
    "DepMap": ("CONTIG START END SEGMENT_COPY_NUMBER ModelID", "chr start end ratio sample", "ratio", "ratio"),
    "CNVkit": ("chromosome start end gene log2 cn", "chr zero end sample log2 total", "log2", "log2"),
    "GATK": ("CONTIG START END LOG2_COPY_RATIO_POSTERIOR_50 CALL", "chr start end log2 minor", "log2", "log2"),
    "Sequenza": (
        "chromosome start.pos end.pos depth.ratio CNt B",
        "chr start end ratio total minor",
        "total",
        "copies",
    ),
    "PURPLE": ("chromosome start end copyNumber baf", "chr start end total ratio", "total", "copies"),
}
PER_SAMPLE = {"CNVkit": "{}.call.cns", "GATK": "x{}.seg", "Sequenza": "{}_segments.txt", "PURPLE": "{}.purple.cnv.tsv"}
SAVINGS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "commas": lambda text: text.replace("\t", ",").encode(),
}


def random_segments(seed):
    rng, rows = np.random.default_rng(seed), []
    for sample in SAMPLES:
        for chromosome, number in (("1", 1), ("X", 23)):
            cuts = [0, *np.sort(rng.choice(np.arange(1, BASES), 4, replace=False)), BASES]
            rows += [(sample, chromosome, number, cuts[i] + 1, cuts[i + 1]) for i in range(5) if rng.random() < 0.85]
    frame = pd.DataFrame(rows, columns=["sample", "chromosome", "number", "start", "end"])
    log2, major, minor = rng.normal(0, 0.3, len(frame)).round(4), *rng.integers([[1], [0]], [[4], [2]], (2, len(frame)))
    frame = frame.assign(log2=log2, ratio=(2**log2).round(4), major=major, minor=minor, total=major + minor, probes=9)
    edges = {"zero": frame["start"] - 1, "before": frame["start"] - 0.5, "after": frame["end"] + 0.5}
    return frame.assign(chr="chr" + frame["chromosome"], **edges)


def counted_by_base(segments, value):
    means = np.full((len(GENES), len(SAMPLES)), np.nan)
    for (sample, chromosome), own in segments.groupby(["sample", "chromosome"]):
        bases = pd.Series(np.nan, range(BASES + 1))
        for start, end, level in own[["start", "end", value]].itertuples(index=False):
            bases.loc[start:end] = level
        for gene in GENES[GENES["chromosome"] == chromosome].itertuples():
            means[gene.Index, SAMPLES.index(sample)] = bases.loc[gene.start : gene.end].mean()
    return means


@pytest.fixture
def read(tmp_path):
    def read(files, annotation=ANNOTATION, **options):
        reading = MatrixOptions(**options).reading._under("by_")
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.replace(" ", "\t").encode() if isinstance(content, str) else content)
        places, target = [StorePath.of(tmp_path / name) for name in files], StorePath.of(tmp_path / "target.zarr")
        with open_text(places[0]) as text:
            assert is_segments(text, reading)
        target.remove()
        ingest_segments(places, "the segments", reading, annotation, target)
        return open_ingested(target, "the segments")

    return read


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_back(read, layout, saving):
    header, columns, value, scale = LAYOUTS[layout]
    segments = random_segments([list(LAYOUTS).index(layout), list(SAVINGS).index(saving)])
    parts = dict(list(segments.groupby("sample"))) if layout in PER_SAMPLE else {"all": segments}
    files = {}
    for sample, part in parts.items():
        text = part[columns.split()].to_csv(sep="\t", index=False, header=header.split() or False)
        if layout == "GATK" and saving != "commas":
            text = "@HD\tVN:1.6\n" + "@SQ\tSN:chrUn\tLN:9\n" * 99 + f"@RG\tID:GATKCopyNumber\tSM:{sample}\n" + text
        name = "{}.seg" if (layout, saving) == ("GATK", "commas") else PER_SAMPLE.get(layout, "cohort.txt")
        files[name.format(sample)] = SAVINGS[saving](text)
    matrix = read(files)
    assert (matrix.samples, segment_scale(matrix)) == (SAMPLES, scale)
    np.testing.assert_allclose(matrix.values[:], counted_by_base(segments, value), atol=1e-12)


@pytest.mark.parametrize("index", [None, "sample"])
def test_a_frame_reads_as_its_file(index):
    segments = random_segments(1)
    frame = segments[SEG.split()].set_index(index) if index else segments[SEG.split()].sample(frac=1, random_state=1)
    assert is_segment_frame(frame)
    matrix = from_frame(frame, "frame", Reading(), ANNOTATION)
    found = matrix.values[:, np.argsort(matrix.samples)]
    np.testing.assert_allclose(found, counted_by_base(segments, "log2"), atol=1e-12)


@pytest.mark.parametrize(
    "content",
    [
        "ID chrom start end S1 mean\nA 1 1 5000 2 3\nB 1 1 5000 2 3\n",
        "gene_id gene_name chromosome start end copy_number\nE1 A 1 1 5000 2\nE2 B 1 1 5000 2\n",
        "A 1 20 3000 4 5\nB 2 20 3000 4 5\n",
    ],
)
def test_genes_with_positions_are_no_segments(tmp_path, content):
    (tmp_path / "m.txt").write_text(content.replace(" ", "\t"))
    with open_text(StorePath.of(tmp_path / "m.txt")) as text:
        assert not is_segments(text, Reading())


ALLELES = "sample chr start end first second\nS1 1 1 9000 3 1\n"
BOTH = "ID chrom start end cnlr.median tcn.em\nS1 1 1 9000 -0.5 4\n"
ONE = "chromosome start end log2\n1 1 9000 0.5\n"


@pytest.mark.parametrize(
    ("content", "options", "value", "scale"),
    [
        (ALLELES, {"layer": "first+second"}, 4, "copies"),
        (ALLELES, {"layer": "Second", "segment_scale": "log2"}, 1, "log2"),
        ("S1 1 1 9000 3 1\n", {"layer": "5+6"}, 4, "copies"),
        (BOTH, {"segment_scale": "copies"}, 4, "copies"),
        (BOTH + BOTH.replace("S1", "S2"), {}, -0.5, "log2"),
        ("ID;chr;start;end;seg.mean\nS1;1;0,5;9000,5;-0,25\n", {}, -0.25, "log2"),
        ("ModelID IsDefaultEntryForModel chr start end cn\nA No 1 1 9000 7\nA Yes 1 1 9000 3\n", {}, 3, "copies"),
    ],
)
def test_the_value_and_its_scale(read, content, options, value, scale):
    matrix = read({"c.seg": content}, **options)
    assert (matrix.values[:][0, 0], segment_scale(matrix)) == (value, scale)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"c.seg": ALLELES}, {}, "first.*second.*--by-layer MAJOR"),
        ({"c.seg": "S1 1 1 9000 3 1\n"}, {}, "--by-layer"),
        ({"c.seg": ALLELES}, {"layer": "third"}, "no column 'third'"),
        ({"c.seg": BOTH}, {"layer": "cnlr.median", "segment_scale": "copies"}, "negative values"),
        ({"c.seg": BOTH + "S1 1 9 5 0 2\n"}, {}, "line 3: a segment needs"),
        ({"c.seg": BOTH + "S1 2 1 5 high 2\n"}, {}, "line 3, column 'cnlr.median'"),
        ({"a.cns": ONE, "a.call.cns": ONE}, {}, "both hold segments of 'a'"),
        ({"a.cns": ONE, "b.cns": ONE.replace("log2", "cn")}, {}, "one kind"),
        ({"a.hg19.seg": ONE, "b.hg38.seg": ONE}, {}, "one genome build"),
        ({"c.seg": "chr start end log2 case\n1 1 9000 1 A\n1 1 9000 0 B\n"}, {}, "--by-id-column"),
    ],
)
def test_refusals(read, files, options, message):
    with pytest.raises(InputError, match=message):
        read(files, **options)


def test_a_placeholder_and_a_total_are_no_samples(read):
    content = "ID chrom loc.start loc.end seg.mean\nSample.1 1 1 9000 0.5\n"
    assert read({"a.seg": content, "b.seg": content}).samples == ["a", "b"]
    assert read({"c.seg": BOTH + "Total 1 1 9000 -0.5 4\n"}).samples == ["S1"]


def test_files_of_one_name_take_their_folders_names(read, tmp_path):
    for sample in SAMPLES:
        (tmp_path / sample).mkdir()
    assert read({f"{sample}/segments.txt": ONE for sample in SAMPLES}).samples == SAMPLES


def test_aliquots_take_their_barcodes_from_the_sample_sheet(read):
    content = gzip.compress(b"GDC_Aliquot,Chromosome,Start,End,Segment_Mean\nuuid,1,1,9000,0.5\n")
    sheet = b"File Name\tSample ID\na.txt\tTCGA-00-0001-01A\n"
    assert read({"a.txt.gz": content, "gdc_sample_sheet.2024.tsv": sheet}).samples == ["TCGA-00-0001-01A"]


def test_a_genome_with_a_chromosome_23_keeps_it_apart_from_x(read):
    genes = pd.DataFrame({"gene": ["A", "B"], "chromosome": ["23", "X"], "start": 1, "end": 9})
    content = "ID chr start end logR\nS1 23 1 99 1\nS1 X 1 99 -1\nS2 23 1 99 2\n"
    np.testing.assert_array_equal(read({"c.seg": content}, read_annotation(genes)).values[:], [[1, 2], [-1, np.nan]])


@pytest.mark.parametrize(
    ("scale", "values"), [("log2", [-8, 0, 1, np.nan]), ("ratio", [0, 1, 2, np.nan]), ("copies", [0, 2, 4, np.nan])]
)
def test_each_scale_converts_to_log2_ratios(scale, values):
    np.testing.assert_array_equal(as_log2_ratios(np.array(values), scale, -2), [-2, 0, 1, np.nan])
