"""From a source's columns about its genes to the one gene table that the rest uses."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distperm.inputs.genes.positions import as_positions, chromosome_names
from distperm.inputs.layouts.names import GENE_COLUMNS, MISSING, plain
from distperm.store.matrices import GENE_POSITIONS, GENE_TEXT

# GENCODE's lift37 releases add `_2` to the version.
_GENE = r"ENS[A-Z]*G\d+(?:\.\d+(?:_\d+)?)?(?:_PAR_Y)?"
_ENSEMBL = re.compile(r"(ENS[A-Z]*G\d+)(?:\.\d+(?:_\d+)?)?(_PAR_Y)?")
_COMPOUND_IDS = tuple(
    map(
        re.compile,
        (
            rf"(?P<second>{_GENE})",
            rf"ENS[^|]+\|(?P<second>{_GENE})\|(?:[^|]*\|){{3}}(?P<symbol>[^|]+)\|.*",  # GENCODE's FASTA headers
            rf"(?P<second>{_GENE})\s*\((?P<symbol>.+)\)",
            r"(?P<symbol>[^|]*?)\s*\|\s*(?P<second>\d+|ENS\S+)",
            r"(?P<symbol>[^|]*?)\s*\((?P<second>\d+|ENS\S+)\)",
            r"(?P<second>ENS[^|]+|M?STRG\.\d+|XLOC_\d+|gene[-:][^|]+)\|(?P<symbol>.+)",
            rf"(?P<second>{_GENE})[_:,; ]+(?P<symbol>.+)",
            rf"(?P<symbol>.+?)[_:,; ]+(?P<second>{_GENE})",
        ),
    )
)
_ENTREZ = re.compile(r"-?\d+(\.0)?")
"""GISTIC gives negative numbers to the genes that have none."""


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def as_text(values: Any) -> list[str]:
    """Write ids or levels as text: nothing for a missing one, and 7 for 7.0."""
    items = values.tolist() if hasattr(values, "tolist") else values
    return [value.strip() if isinstance(value, str) else _text(value) for value in items]


def without_version(identifier: str) -> str:
    match = _ENSEMBL.fullmatch(identifier)
    return match[1] + (match[2] or "") if match else ""


def gene_table(ids: Sequence[str], others: Mapping[str, Sequence[Any]] | None = None, title: str = "") -> pd.DataFrame:
    """Build the table from the id column, titled `title`, and the source's other columns by their names."""
    columns: dict[str, Any] = {"gene": list(ids)}
    spare_ids: list[list[str]] = []
    for name, values in [(title, ids), *(others or {}).items()]:
        role = GENE_COLUMNS.get(plain(name), "other")
        if role == "id" and values is not ids:
            spare_ids.append(as_text(values))
        elif role in GENE_POSITIONS and role not in columns:
            # featureCounts lists every exon, in order.
            columns[role] = as_positions([cell.split(";")[0 if role == "start" else -1] for cell in as_text(values)])
        elif role in GENE_TEXT and role not in columns:
            # In the id column NA is a gene. Anywhere else it says that nothing is known.
            columns[role] = [cell if values is ids or cell.lower() not in MISSING else "" for cell in as_text(values)]
    for spare in spare_ids:
        if any(map(without_version, spare)):
            columns.setdefault("ensembl", spare)
        elif not all(_ENTREZ.fullmatch(cell) or cell.lower() in MISSING for cell in spare):
            columns.setdefault("symbol", ["" if cell.lower() in MISSING else cell for cell in spare])
        else:
            columns.setdefault("entrez", spare)

    _split_compound_ids(columns)
    if "entrez" in columns:
        numbers = (cell.removesuffix(".0") for cell in columns["entrez"])
        columns["entrez"] = [number if number.isdigit() and number != "0" else "" for number in numbers]
    if "ensembl" in columns:
        columns["ensembl"] = list(map(without_version, columns["ensembl"]))
    if "chromosome" in columns:
        columns["chromosome"] = chromosome_names(columns["chromosome"])
    if "start" in columns:
        columns.setdefault("end", columns["start"])
    for second in ("entrez", "ensembl", "symbol"):
        if second in columns:
            columns["gene"] = [own or other for own, other in zip(columns["gene"], columns[second], strict=True)]
    return pd.DataFrame({name: columns[name] for name in (*GENE_TEXT, *GENE_POSITIONS) if name in columns})


def _split_compound_ids(columns: dict[str, Any]) -> None:
    """Read `ERBB2|2064`, `ERBB2 (2064)`, `MSTRG.7|ERBB2` and Ensembl ids into their own columns."""
    ids = columns["gene"]
    found: dict[str, Any] = defaultdict(lambda: [""] * len(ids), columns)
    for row in [row for row, gene in enumerate(ids) if "|" in gene or gene.endswith(")") or "ENS" in gene]:
        if not (match := next(filter(None, (pattern.fullmatch(ids[row]) for pattern in _COMPOUND_IDS)), None)):
            continue
        symbol, second = match.groupdict().get("symbol"), match["second"]
        if second.isdigit() or without_version(second):
            found["entrez" if second.isdigit() else "ensembl"][row] = second
        if symbol is not None:
            found["symbol"][row] = "" if symbol == "?" else symbol
    columns.update(found)


def numbered(count: int) -> list[str]:
    """Name the rows or columns of a bare array."""
    return list(map(str, range(count)))


def is_row_number(ids: Sequence[str]) -> bool:
    """Tell whether a column only counts the rows, as R's and pandas' default index does."""
    return list(ids) in (numbered(len(ids)), numbered(len(ids) + 1)[1:])
