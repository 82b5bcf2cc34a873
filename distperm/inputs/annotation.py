"""Gene symbols and positions, from a table, BED, GTF, refFlat or probeMap. Positions count from 1, ends included."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.builds import declared_build
from distperm.inputs.files import extension
from distperm.inputs.gene_ids import match_genes
from distperm.inputs.gene_table import as_text, gene_table
from distperm.inputs.layouts import GENE_COLUMNS, ID_ROLES, MISSING, plain
from distperm.inputs.lines import is_idle
from distperm.inputs.text import Text, open_text
from distperm.store.matrices import GENE_POSITIONS
from distperm.store.place import Place

_GTF_LINE = re.compile(rb"([^\t]*\t){3}\d+\t\d+\t([^\t]*\t){3}.*gene_id[ =]")
_ATTRIBUTE = {name: re.compile(name + r'[ =]"?([^";]+)') for name in ("gene_id", "gene_name")}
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
    place = Place.of(source)
    with open_text(place) as text:
        build = declared_build(place.name, *(line.decode() for line in text.head if line.startswith(b"#")))
        if any(map(_GTF_LINE.match, text.head)):
            return Annotation(str(place), _merge_loci(_from_gtf(text), np.inf), build)
        headless = _headless_layout(text, extension(place))
        if headless is None:
            return Annotation(str(place), _from_table(text.frame(), str(place)), build)
        after, width, columns = headless
        frame = text.frame(list(map(str, range(width))), after).iloc[:, list(columns.values())]
        genes = _from_table(frame.set_axis(list(columns), axis=1), str(place))
        return Annotation(str(place), genes.assign(start=genes["start"] + 1), build)


def _headless_layout(text: Text, suffix: str) -> tuple[int, int, dict[str, int]] | None:
    """Recognise BED and refFlat, which count from 0: give the lines to skip, the width and the columns."""
    for index, line in enumerate(text.head):
        if is_idle(line) or line.startswith((b"track", b"browser")) or len(cells := text.split(line)) < 3:
            continue
        if len(cells) >= 11 and cells[3] in "+-" and cells[4].isdigit():
            return index, 11, {"symbol": 0, "chromosome": 2, "start": 4, "end": 5}
        if cells[1].isdigit() and cells[2].isdigit():
            if len(cells) < 4:
                raise text.error(index + 1, "a BED file needs the gene's name in its fourth column.")
            return index, len(cells), {"gene": 3, "chromosome": 0, "start": 1, "end": 2}
        if suffix != "bed":
            break
    return None


def _from_gtf(text: Text) -> pd.DataFrame:
    """Take the `gene` lines or, in a file that has none, the span of each gene's features."""
    rows: list[tuple[str, ...]] = []
    has_genes = False
    for first, lines in text.blocks(0):
        for number, line in enumerate(lines, first):
            is_gene = b"\tgene\t" in line
            if (has_genes and not is_gene) or line.startswith(b"#") or not line.strip():
                continue
            if not _GTF_LINE.match(line):
                raise text.error(number, "this is not a GTF line with nine fields and a gene_id.")
            if is_gene and not has_genes:
                rows, has_genes = [], True
            fields = line.decode().split("\t")
            names = (match[1] if (match := pattern.search(fields[8])) else "" for pattern in _ATTRIBUTE.values())
            rows.append((*names, fields[0], fields[3], fields[4]))
    ids, *others = zip(*rows, strict=True)
    return gene_table(ids, dict(zip(("symbol", "chromosome", "start", "end"), others, strict=True)))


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
    genes = genes.assign(start=np.fmin(genes["start"], genes["end"]), end=np.fmax(genes["start"], genes["end"]))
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
