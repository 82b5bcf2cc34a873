"""The known layouts of a matrix in one table, and the words that columns use for what they measure."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from distperm.inputs.layouts.names import GEO_FIRST, GEO_LAST, plain


@dataclass(frozen=True)
class WideLayout:
    """What is particular to one tool's table. With only its sentences, the general rules read it."""

    name: str
    recognised: str
    read: str
    signatures: tuple[tuple[str, ...], ...] = ()
    """The header has all the columns of one of these."""
    sample_columns: tuple[str, ...] = ()
    """The rows are samples, named by the first of these that the table has."""
    gene_columns: Mapping[str, str] = field(default_factory=dict)
    """The only columns that describe the genes, each with its usual name."""
    sample_pattern: str = ""
    """Only columns of such a name are samples."""
    names_measures: bool = False
    """Only columns that name a measurement and a sample hold values."""
    keep_flags: tuple[str, ...] = ()
    drop_flags: tuple[str, ...] = ()
    """A row is read if every one of `keep_flags` is set, and none of these."""
    markers: tuple[bytes, bytes] | None = None
    """The lines before and after the table."""


WIDE_LAYOUTS = (
    WideLayout(
        "TSV, CSV, R, UCSC Xena, featureCounts",
        "A header of sample ids.",
        "The gene ids come first, or in a column with a name such as `gene`.",
    ),
    WideLayout(
        "cBioPortal data file, GISTIC2",
        "`Hugo_Symbol` or `Gene Symbol`.",
        "`Entrez_Gene_Id`, `Locus ID` and `Cytoband` describe the genes. `NP` is missing.",
    ),
    WideLayout(
        "cBioPortal download",
        "`STUDY_ID` and `SAMPLE_ID`.",
        "The rows are samples.",
        signatures=(("STUDY_ID", "SAMPLE_ID"),),
        sample_columns=("SAMPLE_ID",),
    ),
    WideLayout(
        "Long table",
        "A gene column, `Sample_Id` or `sample`, and `Value` or a measurement such as `tpm`.",
        "A pair that is not listed is missing. `layer` picks the value column.",
    ),
    WideLayout(
        "Firehose",
        "A second header row of repeated words.",
        "That row is left out. If it tells a sample's columns apart, `layer` picks one word.",
    ),
    WideLayout("GCT 1.2 and 1.3", "`#1.2` or `#1.3`.", "Metadata is left out, and the stated sizes are checked."),
    WideLayout(
        "GEO series matrix",
        "`!series_matrix_table_begin`.",
        "The end marker is checked.",
        markers=(GEO_FIRST, GEO_LAST),
    ),
    WideLayout(
        "GEO DataSet",
        "`ID_REF` and `IDENTIFIER`.",
        "`IDENTIFIER` is the symbol, and the `GSM` columns are the samples.",
        signatures=(("ID_REF", "IDENTIFIER"),),
        gene_columns={"ID_REF": "id", "IDENTIFIER": "symbol", "Gene ID": "entrez"},
        sample_pattern=r"GSM\d+",
        markers=(b"!dataset_table_begin", b"!dataset_table_end"),
    ),
    WideLayout(
        "DepMap",
        "`ModelID`, `DepMap_ID`, or columns such as `ERBB2 (2064)`.",
        "The rows are samples. Only a model's default entry is read.",
        signatures=(("ModelID",), ("DepMap_ID",)),
        sample_columns=("ModelID", "DepMap_ID"),
        keep_flags=("IsDefaultEntryForModel", "is_default_entry"),
    ),
    WideLayout(
        "TCGAbiolinks, GenomeStudio, Ballgown",
        "Several columns for each sample, such as `S1_copy_number` and `S1_min_copy_number`.",
        "Bounds, errors and detection p-values are left out. Among other measurements, `layer` picks one.",
    ),
    WideLayout(
        "MaxQuant",
        "`Protein IDs` or `Majority protein IDs`, with `Gene names` or `Reverse`.",
        "`layer` picks a measurement, such as `LFQ intensity`. Decoys, contaminants and proteins identified only by "
        "site are left out. A 0 stays 0.",
        signatures=tuple(
            (ids, other) for ids in ("Protein IDs", "Majority protein IDs") for other in ("Gene names", "Reverse")
        ),
        gene_columns={"Protein IDs": "accession", "Majority protein IDs": "accession", "Gene names": "symbol"},
        names_measures=True,
        drop_flags=("Reverse", "Potential contaminant", "Contaminant", "Only identified by site"),
    ),
    WideLayout(
        "FragPipe",
        "`Protein ID` and `Protein Probability`.",
        "`layer` picks a measurement, such as `MaxLFQ Intensity`. A 0 stays 0.",
        signatures=(("Protein ID", "Protein Probability"),),
        gene_columns={"Protein ID": "accession", "Gene": "symbol"},
        names_measures=True,
    ),
)
GENERAL = WIDE_LAYOUTS[0]
FLAG_IS_SET = frozenset(("yes", "y", "true", "t", "1", "+"))

MEASURES = frozenset(
    "count counts readcount readcounts reads tpm fpkm rpkm cpm rpm intensity ibaq signal beta abundance abundances "
    "quantity area ratio expression expr value copy cn log2 logr log2ratio estimate unstranded stranded coverage cov "
    "peptides zscore vst rlog".split()
)
SIDE_MEASURES = frozenset(
    "min max minimum maximum lower upper sd se stderr stdev std pval pvalue detection call flag nbeads beads "
    "identification".split()
)
"""Words for a column that says how sure a value is, and is never the value."""
QUALIFIERS = frozenset(
    "lfq maxlfq raw normalized normalised norm scaled expected total unique razor spectral sequence number read avg "
    "mean median length uq first second ms reporter corrected type bead p abs".split()
)
"""Words that are part of a measurement's name only beside one of the others."""

STATISTICS = frozenset(
    map(
        plain,
        "baseMean log2FoldChange lfcSE stat pvalue p_val padj p_adjust adj.P.Val p_val_adj qvalue q_val FDR logFC "
        "log2FC FoldChange logCPM AveExpr mean average median sum total stdev variance gc_content gc_percent "
        "percent_gc percentage_gene_gc_content Gene_%_GC_content effective_length transcript_length exon_length "
        "tx_length Detection_Pval Detection_P_value".split(),
    )
)
"""Columns of numbers about a gene, such as DESeq2's, edgeR's and limma's results."""

SAMPLE_TITLES = tuple(
    map(plain, "sample_id sample sample_name Tumor_Sample_Barcode barcode patient_id patient case_id cell_line".split())
)
"""Titles of a column of sample ids, the surest first. In the corner, they may as well stand for the header's names."""
SAMPLE_LIKE = re.compile(r"(TCGA|TARGET|GTEX)[-.]\w+[-.]\w+.*|(GSM|[SED]RR)\d{4,}|(ACH|C3[LN])[-.]\d{5}.*")
WELL_KNOWN_GENES = frozenset("A1BG A2M AAAS ACTB BRCA1 CDKN2A EGFR ERBB2 ESR1 GAPDH KRAS MYC PIK3CA PTEN TP53".split())


def layout_of(header: list[str]) -> WideLayout:
    titles = set(map(plain, header))
    fitting = (known for known in WIDE_LAYOUTS if any(titles >= set(map(plain, names)) for names in known.signatures))
    return next(fitting, GENERAL)
