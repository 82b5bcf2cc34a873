"""How the sources write sample sheets and sample ids. A new source is usually a new row or word here."""

from dataclasses import dataclass

from distperm.inputs.layouts.names import MISSING_LEVEL, SAMPLE_COLUMNS, plain


@dataclass(frozen=True)
class SheetLayout:
    name: str
    recognised: str
    read: str
    sample_columns: tuple[str, ...] = ()
    patient_columns: tuple[str, ...] = ()
    placeholders: tuple[str, ...] = ()
    """What it writes for a missing value. Case, square brackets and underscores do not count."""


SHEET_LAYOUTS = (
    SheetLayout(
        "Any table of samples",
        "A column that names the samples.",
        "A row for each sample. Words such as `NA`, `Unknown` and `Not done` are missing values.",
        patient_columns=("patient", "patient_id", "subject", "subject_id", "participant", "participant_id", "donor_id"),
        placeholders=(
            *("unknown", "missing", "no data", "not known", "not done", "not tested", "not assessed", "not determined"),
            *("not performed", "not recorded", "not specified", "not stated", "unavailable", "---", "#ref!", "#name?"),
        ),
    ),
    SheetLayout(
        "GDC clinical table or sample sheet",
        "`case_submitter_id`, `cases.submitter_id`, `Case ID` or `Sample ID`.",
        "A case's rows are merged. `'--` and `Not Reported` are missing, and a pooled `Tumor, Tumor` is `Tumor`.",
        sample_columns=("sample_submitter_id", "samples.submitter_id", "submitter_id.samples"),
        patient_columns=("case_submitter_id", "cases.submitter_id", "submitter_id", "case_id", "cases.case_id"),
        placeholders=("'--", "not reported", "not allowed to collect"),
    ),
    SheetLayout(
        "TCGA Biotab or Xena phenotypes",
        "`bcr_patient_barcode`, `bcr_sample_barcode` or `_PATIENT`.",
        "`[Not Available]`, `[Discrepancy]` and the like are missing.",
        sample_columns=("bcr_sample_barcode",),
        patient_columns=("bcr_patient_barcode",),
        placeholders=("not available", "not applicable", "not evaluated", "discrepancy"),
    ),
    SheetLayout(
        "cBioPortal clinical files",
        "`SAMPLE_ID` or `PATIENT_ID`, under lines that start with `#`.",
        "Give both files as `samples`, and they are joined by patient.",
        patient_columns=("PATIENT_ID",),
    ),
    SheetLayout(
        "nf-core sample sheet or SRA run table",
        "A row for each lane or run.",
        "A sample's rows are merged.",
        placeholders=("not collected", "not provided", "restricted access"),
    ),
    SheetLayout(
        "GEO series matrix, as a sheet",
        "A `!Sample_geo_accession` line.",
        "Each `!Sample_` line is a column, and so is each name in the characteristics' `name: value`.",
    ),
    SheetLayout("CLS", "The extension `.cls`.", "One column, `class`, in the order of the matrix's columns."),
)

SAMPLE_TITLES = (set(SAMPLE_COLUMNS) - {"id", "patientid"}) | {
    plain(title) for layout in SHEET_LAYOUTS for title in layout.sample_columns
}
PATIENT_TITLES = {plain(title) for layout in SHEET_LAYOUTS for title in layout.patient_columns}
ID_TITLES = SAMPLE_TITLES | PATIENT_TITLES | {"id"}
COUNTER_TITLES = ("", "x", "no", "index", "unnamed0")
"""Over whole numbers, these head the row numbers that R, pandas and people add."""

PLACEHOLDERS = MISSING_LEVEL | {word for layout in SHEET_LAYOUTS for word in layout.placeholders}
ABSENCES = ("none", "-")
"""Beside the cases alone, these are the untreated or the negative. Beside other controls, they may be missing."""
DOUBTFUL_VALUES = (
    r"none|-|\?+|x|n[./]?[dkr]|unk|tbd|-9+|99+|\[.*\]|(stage |grade )x|[cp]?[tnmg]x|"
    r".*\b(unknown|missing|pending|equivocal|indeterminate|undetermined|unspecified|unclassified|unassigned|undefined|"
    r"uncertain|inconclusive|failed|not (reported|available|evalua\w+)|cannot be)\b.*"
)
"""Values that may or may not be missing, and so never become controls unasked."""
NEGATIONS = {"no", "non", "not", "without", "free", "negative", "neg", "normal", "adjacent", "control", "wt", "-"}
"""With one of these, a value that repeats the cases' words still means something else, as `non-tumour` does."""

GEO_FIELD, GEO_IDS, GEO_TRAITS = "!Sample_", "geo_accession", "characteristics_"

FILE_ENDINGS = "bam sam cram cel idat gpr fastq fq txt tsv csv tab sf h5 results count counts gz".split()
"""An id that ends in one of these is a file's name, and may be its path."""
FILE_STEPS = (
    "sorted sort sortedByCoord sortedByName out toTranscriptome markdup mkdup md dedup rmdup recal bqsr trimmed "
    "filtered merged unique final mapped star hisat2 bwa htseq featureCounts genes hg19 hg38 GRCh37 GRCh38 "
    "accepted_hits quant abundance"
).split()
"""What pipelines add to a file's name, or call a file in a folder that is named for the sample."""
GLUED_STEPS = ("Aligned", "ReadsPerGene")
"""STAR adds these with no separator."""
MEASURES = (
    "fpkm fpkm_uq rpkm tpm cpm rsem count counts raw_count raw_counts read_count read_counts readcount expected_count "
    "normalized_count normalized_counts reads expression expr log2 log2ratio signal avg_signal intensity lfq_intensity"
).split()
"""What tools put before or after a sample's id, to say what its column holds."""
PAIR_SEPARATORS = r"\s*[,;]\s*|[-_. ]vs[-_. ]+|__"
