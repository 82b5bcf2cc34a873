"""Gene symbols and positions, from a table, BED, GTF, GFF3, refFlat or probeMap. They count from 1, ends included."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.genes.builds import declared_build
from distperm.inputs.genes.gff import is_gff, read_gff
from distperm.inputs.genes.ids import match_genes
from distperm.inputs.genes.positions import locus_column
from distperm.inputs.genes.table import as_text, gene_table
from distperm.inputs.layouts.names import GENE_COLUMNS, ID_ROLES, MISSING, plain
from distperm.inputs.text.delimited import Text, open_text, trimmed
from distperm.inputs.text.files import extension
from distperm.inputs.text.lines import is_idle
from distperm.store.matrices import GENE_POSITIONS
from distperm.store.paths import StorePath

_SAME_LOCUS = 500_000
"""Rows of one name this close together are a gene's transcripts or exons; further apart they are copies."""


@dataclass(frozen=True)
class Annotation:
    name: str
    genes: pd.DataFrame
    build: str | None = None

    def describe(self, genes: pd.DataFrame) -> tuple[pd.DataFrame, int]:
        """Fill in a gene table from this annotation, and count the genes that were found."""
        rows = match_genes(genes, self.genes).rows
        described = genes.copy()
        for column in self.genes.columns.drop("gene"):
            known, empty = (
                self.genes[column].to_numpy()[np.maximum(rows, 0)],
                np.nan if column in GENE_POSITIONS else "",
            )
            usable = (rows >= 0) & pd.notna(known) & (known != "")
            described[column] = np.where(usable, known, genes.get(column, empty))
        return described, int((rows >= 0).sum())


def read_annotation(source: Any) -> Annotation:
    if isinstance(source, pd.DataFrame):
        frame = source if isinstance(source.index, pd.RangeIndex) else source.reset_index(allow_duplicates=True)
        return Annotation("the annotation", _from_table(frame.rename(columns=str), "the annotation"))
    if not isinstance(source, str):
        raise InputError(f"The annotation must be a path or a DataFrame, not {type(source).__name__}.")
    place = StorePath.of(source)
    with open_text(place) as text:
        build = declared_build(place.name, *(line.decode() for line in text.head if line.startswith(b"#")))
        if is_gff(text):
            return Annotation(str(place), _merge_loci(read_gff(text), np.inf), build)
        layout = _under_commented_header(text) or _headless(text)
        frame, first_base = layout or (text.frame(), 1)
        genes = _from_table(frame, str(place))
        return Annotation(str(place), genes if first_base else genes.assign(start=genes["start"] + 1), build)


def _under_commented_header(text: Text) -> tuple[pd.DataFrame, int] | None:
    """Read by a header such as `#gene chrom start end`: give the rows, and the number of a chromosome's first base."""
    for index, line in enumerate(takewhile(is_idle, text.head)):
        titles = trimmed(text.split(line.replace(b"#", b"", 1)))
        roles = [GENE_COLUMNS.get(plain(title)) for title in titles]
        is_header = len(titles) == len(trimmed(text.first_rows(index)[0]))
        if is_header and {"chromosome", "start"} <= set(roles) and set(ID_ROLES) & set(roles):
            is_bed = roles[:3] == ["chromosome", "start", "end"] or extension(text.place) == "bed"
            return text.frame(titles, index + 1), 0 if is_bed or "txStart" in titles else 1
    return None


def _headless(text: Text) -> tuple[pd.DataFrame, int] | None:
    """Read refFlat, BED, or genes followed by their loci: give the rows, and the number of the first base."""

    def read(after: int, width: int, **columns: int) -> pd.DataFrame:
        frame = text.frame(list(map(str, range(width))), after)
        return frame.iloc[:, list(columns.values())].set_axis(list(columns), axis=1)

    for index, line in enumerate(text.head):
        if is_idle(line) or line.startswith((b"track", b"browser")) or len(cells := text.split(line)) < 3:
            continue
        if len(cells) >= 11 and cells[3] in "+-" and cells[4].isdigit():
            return read(index, 11, symbol=0, chromosome=2, start=4, end=5), 0
        if locus_column(cells) == 1 and all(locus_column(row) != 0 for row in text.first_rows(index)):
            return read(index, len(cells), gene=0, chromosome=1, start=2, end=3), 1
        if cells[1].isdigit() and cells[2].isdigit():
            if len(cells) < 4:
                raise text.error(index + 1, "a BED file needs the gene's name in its fourth column.")
            return read(index, len(cells), gene=3, chromosome=0, start=1, end=2), 0
        if extension(text.place) != "bed":
            break
    return None


def _from_table(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    titles = list(frame.columns)
    roles = [GENE_COLUMNS.get(plain(title)) for title in titles]
    columns = [as_text(frame.iloc[:, index]) for index in range(len(titles))]
    named = [index for role in ID_ROLES for index, found in enumerate(roles) if found == role]
    own = named[0] if named and roles[0] not in ID_ROLES and (roles[0] or all(map(str.isdigit, columns[0]))) else 0
    others = {title: column for index, (title, column) in enumerate(zip(titles, columns, strict=True)) if index != own}
    genes = gene_table(columns[own], others, titles[own])
    if len(genes.columns) == 1:
        raise InputError(f"{name} has no column of symbols, second ids or positions among {examples(titles, 8)}.")
    for role in set(GENE_POSITIONS) & set(roles):
        cells = columns[roles.index(role)]
        bad = [row for row in np.flatnonzero(genes[role].isna()) if cells[row].lower() not in MISSING]
        if bad:
            raise InputError(f"{name}, line {frame.index[bad[0]]}: the {role} {cells[bad[0]]!r} is not a position.")
    return _merge_loci(genes, _SAME_LOCUS) if {"chromosome", "start"} <= set(genes) else genes.drop_duplicates()


def _merge_loci(genes: pd.DataFrame, gap: float) -> pd.DataFrame:
    # With one end blank, the span is unknown.
    ends = genes["start"], genes["end"]
    genes = genes.assign(start=np.minimum(*ends), end=np.maximum(*ends))
    keys = [column for column in genes if column not in GENE_POSITIONS]
    if not genes.duplicated(keys).any():
        return genes
    ordered = genes.assign(group=genes.groupby(keys, sort=False).ngroup()).sort_values(["group", "start"])
    reach = ordered.groupby("group")["end"].cummax().groupby(ordered["group"]).shift()
    locus = ((ordered["group"].diff() != 0) | (ordered["start"] - reach > gap)).cumsum()
    return (
        ordered.groupby(locus)
        .agg({**dict.fromkeys(keys, "first"), "start": "min", "end": "max"})
        .reset_index(drop=True)
    )
