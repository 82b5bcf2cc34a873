"""What the sources call things. A new layout is usually a new name in one of these tables."""

import re
from functools import lru_cache

_NOT_PLAIN = re.compile(r"[\W_]")


@lru_cache(1 << 12)
def plain(name: str) -> str:
    """Reduce a column's name to its letters and digits, so that `Locus ID` is `locus.id`."""
    return _NOT_PLAIN.sub("", name.casefold())


def _roles(**names: str) -> dict[str, str]:
    return {plain(name): role for role, spellings in names.items() for name in spellings.split()}


GENE_COLUMNS = _roles(
    id="gene genes gene_id id id_ref name probe probe_id probe_set_id clone feature feature_id Hybridization_REF "
    "Composite_Element_REF",
    symbol="symbol gene_symbol Hugo_Symbol hgnc_symbol gene_name external_gene_name feature_name",
    entrez="entrez entrez_id Entrez_Gene_Id entrezgene Locus_ID ncbi_gene_id",
    ensembl="ensembl ensembl_id ensembl_gene_id Gene_stable_ID",
    chromosome="chromosome chrom chr seqname seqnames chromosome_name Chromosome/scaffold_name",
    start="start chromStart loc.start start_position txStart gene_start Gene_start_(bp) position pos",
    end="end chromEnd loc.end end_position txEnd gene_end Gene_end_(bp) stop",
    other="Description gene_description Cytoband band strand length gene_length width gene_type gene_biotype biotype "
    "accession transcript_id transcript_id(s) GWEIGHT "
    "SequencingID ModelConditionID IsDefaultEntryForModel IsDefaultEntryForMC",
)
"""Columns of a matrix or an annotation that describe the row, and are never a sample."""

SAMPLE_COLUMNS = tuple(
    map(plain, "sample sample_id sample_name Tumor_Sample_Barcode barcode ModelID DepMap_ID id patient_id".split())
)
"""Names of a sample id column, the surest first."""

GCT_VERSIONS = ("#1.2", "#1.3")
GEO_FIRST, GEO_LAST = b"!series_matrix_table_begin", b"!series_matrix_table_end"

SUMMARY_ROWS = re.compile(
    r"N_(unmapped|multimapping|noFeature|ambiguous)|__[a-z_]+(aQual)?|(?i:(grand )?totals?:?)|"
    r"no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
)
"""STAR and HTSeq list their uncounted reads among the genes, and spreadsheets their totals."""

GENE_LIKE = re.compile(r"\S+ \((\d+|ENS\S+)\)|\S+\|(\d+|ENS\S+)|ENS[A-Z]*[GT]\d{6,}.*|\S+_at|cg\d{8}|ILMN_\d+")
"""A header of such names means that the samples are in rows, as in DepMap."""

MISSING = frozenset(
    "|.|-|--|?|na|n/a|n.a.|nan|null|<na>|#n/a|#na|#num!|#div/0!|#value!|"
    "[not available]|[not applicable]|[not evaluated]|[unknown]".split("|")
)
MISSING_NUMBER = MISSING | {"none", "unknown", "np", "not profiled", "missing", "'--"}
MISSING_LEVEL = MISSING - {"-"}
"""In a sheet, `None` can be a treatment and `-` a receptor status."""


ID_ROLES = ("id", "symbol", "ensembl", "entrez")


def is_id_column(name: str) -> bool:
    return GENE_COLUMNS.get(plain(name)) in ID_ROLES


def is_known_column(name: str) -> bool:
    return plain(name) in GENE_COLUMNS or plain(name) in SAMPLE_COLUMNS
