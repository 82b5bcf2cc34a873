"""The genes of a GTF or GFF3 file."""

import re
from urllib.parse import unquote

import pandas as pd

from distperm.errors import InputError
from distperm.inputs.genes.table import gene_table
from distperm.inputs.text.delimited import Text

_FEATURE = re.compile(rb"([^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[012.]\t")
_GENE_LINE = re.compile(rb"[^\t]*\t[^\t]*\t\w*gene\t")
"""GFF3 has a type for each kind, such as `ncRNA_gene` and `pseudogene`."""


def _attribute(name: str, prefix: str = "") -> re.Pattern[str]:
    """Match an attribute by its whole name. With the name first, the search is a fast one for plain text."""
    return re.compile(rf'{name}(?<!\w{name})[ =]"?{prefix}([^";\r\n]+)')


_GENE_ID = _attribute("gene_id")
_IDS = (_GENE_ID, _attribute("ID", "(?:gene[:-])?"))
_SYMBOLS = (_attribute("gene_name"), _attribute("Name"), re.compile(r'; gene "([^"]+)'))
_ENTREZ = re.compile(r"GeneID:(\d+)")


def is_gff(text: Text) -> bool:
    return any(map(_FEATURE.match, text.head))


def _first(patterns: tuple[re.Pattern[str], ...], line: str) -> str:
    for pattern in patterns:
        if match := pattern.search(line):
            return unquote(match[1])
    return ""


def read_gff(text: Text) -> pd.DataFrame:
    """Take the gene lines or, in a file that has none, the features that have a `gene_id`."""
    rows: list[tuple[str, ...]] = []
    has_genes = has_ended = False
    for first, lines in text.blocks(0):
        for number, line in enumerate(lines, first):
            is_gene = b"gene\t" in line and _GENE_LINE.match(line) is not None
            if (has_genes and not is_gene) or has_ended or not line.strip():
                continue
            if line.startswith(b"#"):
                has_ended = line.startswith(b"##FASTA")
                continue
            if not _FEATURE.match(line):
                raise text.error(number, "this is not a GTF or GFF3 line, with nine fields.")
            if is_gene and not has_genes:
                rows, has_genes = [], True
            *fields, attributes = line.decode().split("\t", 8)
            symbol = _first(_SYMBOLS if is_gene else _SYMBOLS[:1], attributes)
            if gene := (_first(_IDS, attributes) or symbol) if is_gene else _first((_GENE_ID,), attributes):
                entrez = _first((_ENTREZ,), attributes) if is_gene else ""
                rows.append((gene, symbol, entrez, fields[0], fields[3], fields[4]))
            elif is_gene:
                raise text.error(number, "this gene has no gene_id, ID or Name.")
    if not rows:
        raise InputError(f"{text.place} has no line of the type gene, and none with a gene_id.")
    ids, *others = zip(*rows, strict=True)
    columns = dict(zip(("symbol", "entrez", "chromosome", "start", "end"), others, strict=True))
    if not any(columns["entrez"]):
        del columns["entrez"]
    return gene_table(ids, columns)
