"""Reading gene sets: GMT files, and tables of `set` and `gene`."""

from typing import Any, NamedTuple

import pandas as pd

from distperm.errors import InputError
from distperm.inputs.genes.table import as_text
from distperm.inputs.text.files import check_exists, extension, open_binary
from distperm.store.paths import StorePath

MOST_BYTES = 1 << 27
"""All of MSigDB takes a quarter of this."""
_LAYOUT = "A GMT file has a line for each set: its name, a description and its genes, with tabs between them."


class Collection(NamedTuple):
    name: str
    """As messages give it."""
    sets: list[tuple[str, list[str]]]
    """Each set's name, which may repeat, and its genes' ids."""
    lacks_descriptions: bool = False
    """Whether the cells that were skipped as descriptions look like genes."""


def read_gene_sets(source: Any) -> Collection:
    collection = _read_gmt(StorePath.of(source)) if isinstance(source, str) else _from_table(source)
    if not any(genes for _, genes in collection.sets):
        raise InputError(f"There are no gene sets in {collection.name}. {_LAYOUT}")
    return collection


def _from_table(table: Any) -> Collection:
    if not isinstance(table, pd.DataFrame) or not {"set", "gene"} <= set(table):
        raise InputError("`sets` takes GMT files, a mapping from names to genes, or a table of `set` and `gene`.")
    sets: dict[str, list[str]] = {}
    for name, gene in zip(as_text(table["set"]), as_text(table["gene"]), strict=True):
        sets.setdefault(name, []).extend(filter(None, [gene]))
    return Collection("the given sets", list(sets.items()))


def _read_gmt(place: StorePath) -> Collection:
    if not place.is_web:
        check_exists(place)
    if extension(place) == "gmx":
        raise InputError(f"{place} has its sets in columns. Transpose it. {_LAYOUT}")
    with open_binary(place) as stream:
        content = stream.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{place} is past the limit of {MOST_BYTES >> 20} MB for gene sets. Give fewer.")
        lines = [line.decode("utf-8-sig") for line in content.splitlines()]
    sets, descriptions = [], set()
    for number, line in enumerate(lines, 1):
        name, *cells = (cell.strip().strip('"').strip() for cell in line.split("\t"))
        if name.startswith("#") or not (name or any(cells)):
            continue
        if not name or not cells:
            raise InputError(f"{place}, line {number:,}, has no {'tabs' if name else 'name'}. {_LAYOUT}")
        sets.append((name, list(filter(None, cells[1:]))))
        descriptions |= {cells[0]} - {name}
    like_genes = descriptions.intersection(gene for _, genes in sets for gene in genes)
    return Collection(str(place), sets, len(like_genes) > max(1, len(descriptions) / 4))
