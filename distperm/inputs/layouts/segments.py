"""What the tools that write copy-number segments and mutation calls name their columns."""

from dataclasses import dataclass

from distperm.inputs.layouts.names import plain


@dataclass(frozen=True)
class SegmentLayout:
    """One tool's table. Each field of names holds them with spaces between, the preferred first."""

    name: str
    recognised: str
    read: str
    log2: str = ""
    """Columns that hold a log2 ratio."""
    unscaled: str = ""
    """Columns whose scale only their values tell. `A+B` is the sum of two alleles."""
    counts_from_zero: str = ""
    """Columns that together show that starts count from 0."""


SEGMENT_LAYOUTS = (
    SegmentLayout(
        "SEG (DNAcopy, IGV, GISTIC, cBioPortal, PureCN)",
        "Sample, chromosome, start, end and `Segment_Mean`, `seg.mean` or a log ratio; or five or six such columns "
        "with no header.",
        "Each gene of `annotation` gets the overlap-weighted mean of its segments, as with all segments below.",
        log2="log2 log2ratio log2_copy_ratio log2R logR log.ratio LRR mean_log2 mean_logR median_log2 log2.mean",
        unscaled="Segment_Mean seg.mean Seg.CN segment_value seg.median segment_median",
        counts_from_zero="chromStart",
    ),
    SegmentLayout(
        "GDC segments",
        "`GDC_Aliquot`, with `Segment_Mean` or `Copy_Number`.",
        "The cart's sample sheet, in the same folder, turns aliquots into barcodes.",
        unscaled="Copy_Number Major_Copy_Number+Minor_Copy_Number",
    ),
    SegmentLayout(
        "CNVkit",
        "`chromosome`, `start`, `end`, `gene` and `log2`.",
        "The column `log2`. Starts count from 0, and the file's name is the sample.",
        unscaled="cn",
        counts_from_zero="gene log2",
    ),
    SegmentLayout(
        "GATK",
        "A header of `@` lines, then `CONTIG`, `START` and `END`.",
        "The mean or the posterior median of the log2 ratio. The `@RG` line names the sample.",
        log2="MEAN_LOG2_COPY_RATIO LOG2_COPY_RATIO_POSTERIOR_50 LOG2_COPY_RATIO",
    ),
    SegmentLayout(
        "FACETS",
        "`cnlr.median` or `tcn.em`.",
        "The log ratio, or else the total copy number.",
        log2="cnlr.median",
        unscaled="tcn.em tcn",
    ),
    SegmentLayout(
        "ichorCNA, TITAN",
        "`seg.median.logR` or `Median_logR`.",
        "The log ratio.",
        log2="seg.median.logR Median_logR",
        unscaled="Corrected_Copy_Number",
    ),
    SegmentLayout(
        "ASCAT, Battenberg, ABSOLUTE, PURPLE, Sequenza",
        "A total such as `CNt`, `copyNumber` or `total_cn`, or two alleles such as `nMajor` and `nMinor`.",
        "The total copy number, which is the sum of the alleles where no column has it.",
        unscaled="CNt total_cn total_copy_number cn_total nTot nTotal Modal_Total_CN modal_cn absolute_cn "
        "nMajor+nMinor nMaj+nMin nA+nB major_cn+minor_cn cn_major+cn_minor major+minor Modal_HSCN_1+Modal_HSCN_2 "
        "majorAlleleCopyNumber+minorAlleleCopyNumber depth.ratio",
    ),
    SegmentLayout(
        "DepMap segments",
        "`ModelID` or `DepMap_ID`, with `SEGMENT_COPY_NUMBER` or `SegmentMean`.",
        "The linear ratio, in each model's default entry.",
        unscaled="SEGMENT_COPY_NUMBER copy_ratio",
    ),
    SegmentLayout(
        "MAF (GDC, cBioPortal, Funcotator, DepMap, Xena)",
        "A gene, a sample and a class of variant, such as `Hugo_Symbol`, `Tumor_Sample_Barcode` and "
        "`Variant_Classification`.",
        "1 where the sample has a protein-altering call in the gene, and 0 otherwise. See `variants`.",
    ),
)


def _names(spellings: str) -> tuple[str, ...]:
    return tuple(map(plain, spellings.split()))


_MOST_COLUMNS = 2000
"""Searched for a role. A matrix can have a hundred times as many, and is opened without that cost."""
VAGUE_VALUES = _names("mean value")
"""A value in a segment table, but too common a word to show that a table is one."""
LOG2_VALUES = tuple(name for layout in SEGMENT_LAYOUTS for name in _names(layout.log2))
VALUES = (
    *((name,) for name in LOG2_VALUES),
    *(_names(value.replace("+", " ")) for layout in SEGMENT_LAYOUTS for value in layout.unscaled.split()),
    *((name,) for name in VAGUE_VALUES),
)
"""The columns that add up to a segment's value, the preferred first."""
COUNTS_FROM_ZERO = tuple(set(_names(layout.counts_from_zero)) for layout in SEGMENT_LAYOUTS if layout.counts_from_zero)

SEGMENT_ROLES = {
    "sample": _names(
        "ModelID DepMap_ID sample sample_id sample_name Tumor_Sample_Barcode barcode GDC_Aliquot aliquot "
        "aliquot_barcode aliquot_id tumor_sample tumour_sample tumor_id tumour_id CCLE_name ProfileID id patient "
        "patient_id"
    ),
    "chromosome": _names("chromosome chrom chr contig seqnames seqname chromosome_name"),
    "start": _names(
        "start loc.start startpos start_position Start_Position(bp) start_bp chromStart chr_start seg.start "
        "segment_start chromosome_start begin"
    ),
    "end": _names(
        "end loc.end endpos end_position End_Position(bp) end_bp chromEnd chr_end chr_stop seg.end segment_end "
        "chromosome_end stop"
    ),
    "probes": _names(
        "Num_Probes num.mark probes num_markers markers n_probes n_markers NUM_POINTS_COPY_RATIO num_targets bins"
    ),
    "is_default": _names("IsDefaultEntryForModel"),
}
"""The names of a segment table's other columns, the surest first."""
SEGMENT_FILE_WORDS = _names(
    "seg segs segment segments cns call called cr modelFinal igv cnv cna somatic purple cncf dnacopy subclones "
    "copynumber bed xlsx maf hg18 hg19 hg38"
)
"""What follows the sample in the name of its file."""

MAF_ROLES = {
    "symbol": _names("Hugo_Symbol gene_symbol symbol gene_name gene"),
    "sample": _names("ModelID DepMap_ID Tumor_Sample_Barcode Tumour_Sample_Barcode sample sample_id sample_name"),
    "class": _names("Variant_Classification VariantInfo Mutation_Type Consequence effect ExonicFunc.refGene"),
    "entrez": _names("Entrez_Gene_Id"),
    "ensembl": _names("EnsemblGeneID gene"),
    "is_default": SEGMENT_ROLES["is_default"],
}
UNNAMED_SAMPLES = _names("__UNKNOWN__ TUMOR TUMOUR Sample.1")
"""What a caller writes when it was not told the sample."""

SILENT, ALTERING, TRUNCATING = range(3)
_CLASSES = {
    TRUNCATING: "Nonsense_Mutation Frame_Shift_Del Frame_Shift_Ins Splice_Site nonsense frameshift stop_gained "
    "frameshift_variant splice_acceptor_variant splice_donor_variant transcript_ablation exon_loss_variant stopgain "
    "frameshift_deletion frameshift_insertion frameshift_substitution splicing splice Splice_Site_SNP Splice_Site_Del "
    "Splice_Site_Ins",
    ALTERING: "Missense_Mutation In_Frame_Del In_Frame_Ins Nonstop_Mutation Translation_Start_Site missense nonstop "
    "Start_Codon_SNP Start_Codon_Del Start_Codon_Ins Stop_Codon_Del Stop_Codon_Ins missense_variant inframe_deletion "
    "inframe_insertion disruptive_inframe_deletion disruptive_inframe_insertion conservative_inframe_deletion "
    "conservative_inframe_insertion stop_lost start_lost initiator_codon_variant protein_altering_variant "
    "nonsynonymous_SNV stoploss startloss nonframeshift_deletion nonframeshift_insertion nonframeshift_substitution "
    "indel read-through",
    SILENT: "Silent Intron 3'UTR 5'UTR 3'Flank 5'Flank IGR RNA lincRNA Splice_Region Targeted_Region Fusion Unknown "
    "De_novo_Start_InFrame De_novo_Start_OutOfFrame De_novo_Start_Out_Frame FIVE_PRIME_UTR THREE_PRIME_UTR "
    "FIVE_PRIME_FLANK THREE_PRIME_FLANK COULD_NOT_DETERMINE synonymous synonymous_SNV synonymous_variant "
    "stop_retained_variant start_retained_variant intron_variant 3_prime_UTR_variant 5_prime_UTR_variant "
    "upstream_gene_variant downstream_gene_variant intergenic_variant intergenic_region splice_region_variant "
    "splice_donor_region_variant splice_donor_5th_base_variant splice_polypyrimidine_tract_variant "
    "non_coding_transcript_variant non_coding_transcript_exon_variant NMD_transcript_variant mature_miRNA_variant "
    "coding_sequence_variant incomplete_terminal_codon_variant regulatory_region_variant TF_binding_site_variant NA",
}
VARIANT_CLASSES = {"": SILENT} | {name: harm for harm, names in _CLASSES.items() for name in _names(names)}
"""How much each class of variant does to the protein, in the words of MAF, Sequence Ontology and ANNOVAR."""


def find_roles(titles: list[str], roles: dict[str, tuple[str, ...]]) -> dict[str, int]:
    """Give the column of each role that the table has."""
    columns = {plain(title): index for index, title in reversed(list(enumerate(titles[:_MOST_COLUMNS])))}
    return {role: columns[name] for role, names in roles.items() for name in reversed(names) if name in columns}
