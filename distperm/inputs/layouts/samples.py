"""What the tools that write a file for each sample call things."""

from dataclasses import dataclass, field


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


@dataclass(frozen=True)
class SampleLayout:
    name: str
    columns: tuple[str, ...]
    """Those that tell the layout, the id column first."""
    values: tuple[str, ...] = ()
    """The columns to choose from, the default first. With none, the file's only other column of numbers is read."""
    first_id: str | None = None
    """For a file with no header, which has exactly `columns`: the id in its first row."""
    labels: dict[str, str] = field(default_factory=dict)
    """Columns about the gene that the tool gives unusual names."""
    splits_genes: bool = False
    """A gene whose transcripts do not overlap can take several rows, and not the same ones in each sample."""

    @property
    def recognised(self) -> str:
        if self.first_id:
            return f"No header, {len(self.columns)} columns, and `{self.first_id}` first."
        if self.columns:
            return f"The columns {_listed(self.columns)}."
        return "Ids and one column of numbers, with or without a header; or the same header in every file."

    @property
    def read(self) -> str:
        if not self.values:
            return "Its column of numbers, or the one that `layer` names."
        default, *others = self.values
        summed = " The rows of a split gene are added up." if self.splits_genes else ""
        return f"`{default}`, or with `layer` {_listed(tuple(others))}.{summed}"


_STRANDS = ("unstranded", "stranded_first", "stranded_second")
ANY_TABLE = SampleLayout("HTSeq and other tables", ())
SAMPLE_LAYOUTS = (
    SampleLayout(
        "GDC STAR counts",
        ("gene_id", *_STRANDS),
        (*_STRANDS, "tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"),
    ),
    SampleLayout(
        "GDC gene-level copy number",
        ("gene_id", "copy_number", "min_copy_number", "max_copy_number"),
        ("copy_number", "min_copy_number", "max_copy_number"),
    ),
    SampleLayout(
        "GDC miRNA counts",
        ("miRNA_ID", "read_count", "reads_per_million_miRNA_mapped"),
        ("read_count", "reads_per_million_miRNA_mapped"),
    ),
    SampleLayout("STAR", ("gene_id", *_STRANDS), _STRANDS, first_id="N_unmapped"),
    SampleLayout("salmon", ("Name", "TPM", "NumReads"), ("TPM", "NumReads")),
    SampleLayout("kallisto", ("target_id", "est_counts", "tpm"), ("tpm", "est_counts")),
    SampleLayout(
        "RSEM isoforms",
        ("transcript_id", "expected_count", "IsoPct"),
        ("TPM", "expected_count", "FPKM", "IsoPct"),
    ),
    SampleLayout("RSEM genes", ("gene_id", "expected_count", "TPM"), ("TPM", "expected_count", "FPKM")),
    SampleLayout(
        "StringTie genes",
        ("Gene ID", "Coverage", "FPKM", "TPM"),
        ("TPM", "FPKM", "Coverage"),
        labels={"Reference": "chromosome"},
        splits_genes=True,
    ),
    SampleLayout("StringTie transcripts", ("t_name", "t_id", "cov", "FPKM"), ("FPKM", "cov")),
    SampleLayout(
        "Cufflinks",
        ("tracking_id", "FPKM", "FPKM_status"),
        ("FPKM", "coverage"),
        labels={"gene_short_name": "symbol"},
        splits_genes=True,
    ),
    SampleLayout("featureCounts", ("Geneid", "Chr", "Start", "End", "Strand", "Length")),
    ANY_TABLE,
)

FILE_TYPES = frozenset("gz bgz bz2 xz zst zip txt tsv csv tab xls".split())
TOOL_WORDS = frozenset(
    "abund abundance abundances af augmented bintest call called cnr cns count counts cr ctab data expression "
    "featurecounts fpkm gene genes htseq igv isoform isoforms kallisto level3betas "
    "methylation_array sesame mirbase21 mirnas modelbegin modelfinal "
    "out output quant quantification raw readspergene results rna_seq rsem salmon seg segments sf star "
    "stringtie t_data tpm tracking transcript transcripts uq".split()
)
"""What tools and pipelines put after the sample's id, in the name of a file or of its folder."""
GENE_WORDS = frozenset(("gene", "genes"))
ALIGNMENTS = (".bam", ".sam", ".cram")
GDC_SHEET = "gdc_sample_sheet"
NO_TABLES = frozenset(
    "bai bam bw cnn cnr cram crai fa fasta fastq fq gff gtf h5 h5ad html json log ods parquet pdf png pq "
    "rds sam summary vcf xlsm xlsx yaml yml".split()
)
"""Extensions of files that are never one sample's text, and are not opened to find out."""
