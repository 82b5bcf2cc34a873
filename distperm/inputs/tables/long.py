"""Text matrices with one row per gene and sample, as cBioPortal writes them."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distperm.errors import InputError, examples
from distperm.inputs.genes.table import gene_table
from distperm.inputs.layouts.names import is_id_column, plain
from distperm.inputs.layouts.wide import SAMPLE_TITLES
from distperm.inputs.tables.measures import is_measure
from distperm.inputs.text.columns import cut_columns
from distperm.inputs.text.delimited import Text
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, check_size, finish_matrix, write_values
from distperm.store.paths import StorePath

_BLOCK_CELLS, _MOST_COLUMNS = 1 << 20, 12
_JOINT = "\N{UNIT SEPARATOR}"


def _value_columns(header: list[str], reading: Reading, taken: list[int]) -> list[int]:
    free = {column: name for column, name in enumerate(header) if column not in taken}
    free = {column: name for column, name in free.items() if name not in reading.ignore_columns}
    wanted = plain(reading.layer or "value")
    if named := [column for column, name in free.items() if plain(name) == wanted]:
        return named[:1]
    measures = [column for column, name in free.items() if is_measure(name)]
    if reading.layout == "long":
        return measures or list(free)
    # In a table with many columns, `MAX` is a gene.
    return measures if len(header) <= _MOST_COLUMNS else []


def long_columns(header: list[str], reading: Reading | None = None) -> tuple[list[int], int, list[int]] | None:
    """Find the gene id columns, the sample column and those that may hold the values, if the table has all three."""
    reading, titles = reading or Reading.check({}), list(map(plain, header))
    sample = next((titles.index(title) for title in SAMPLE_TITLES if title in titles), None)
    if sample is None:
        return None
    ids = [column for column, name in enumerate(header) if is_id_column(name) and name not in reading.ignore_columns]
    if reading.id_column is not None:
        own = [column for column, title in enumerate(titles) if title == plain(reading.id_column) and column != sample]
        ids = own and list(dict.fromkeys(own + ids))
    values = _value_columns(header, reading, [sample, *ids])
    return (ids, sample, values) if ids and values else None


def _choose_columns(text: Text, reading: Reading) -> tuple[list[int], int, int]:
    if (found := long_columns(text.header, reading)) is None:
        raise text.error(
            text.header_line,
            f"a long table needs the columns gene, sample and value, and this has {examples(text.header, 12)}. "
            f"Name the genes' with {reading.flag('id_column')}, and the values' with {reading.flag('layer')}.",
        )
    ids, sample, values = found
    names = [text.header[column] for column in values]
    if len(names) > 1 or (reading.layer not in (None, text.worksheet) and plain(names[0]) != plain(reading.layer)):
        raise text.error(
            text.header_line, f"choose the values with {reading.flag('layer')} among: {examples(names, 12)}."
        )
    return ids, sample, values[0]


def _encode(keys: pa.Array, codes: dict[str, int]) -> np.ndarray:
    encoded = keys.dictionary_encode()
    return np.array([codes.setdefault(key, len(codes)) for key in encoded.dictionary.to_pylist()], np.int32)[
        encoded.indices
    ]


def ingest_long(text: Text, reading: Reading, target: StorePath) -> Matrix:
    """Keep 16 bytes for each row, never its text. A pair that is not listed is missing."""
    name, (id_columns, sample_column, value_column) = str(text.place), _choose_columns(text, reading)
    numbers = text.number_parser(reading.decimal)
    genes: dict[str, int] = {}
    samples: dict[str, int] = {}
    parts, wanted = [], [sample_column, value_column, *id_columns]
    for first, lines in text.blocks(text.header_line):
        (sample, cells, *keys), line_numbers = cut_columns(text, first, lines, len(text.header), wanted)
        values = numbers.parse_cells(cells.to_pylist(), text.locator(line_numbers, [text.header[value_column]]))
        parts.append((_encode(pc.binary_join_element_wise(*keys, _JOINT), genes), _encode(sample, samples), values))
        check_size(name, len(genes), len(samples))
    numbers.finish()
    if not genes:
        raise InputError(f"{name} has a header but no rows of data.")
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    sorted_rows, step = rows[order], max(_BLOCK_CELLS // len(samples), 1)

    def blocks() -> Iterator[np.ndarray]:
        for first in range(0, len(genes), step):
            entries = order[slice(*np.searchsorted(sorted_rows, [first, first + step]))]
            cells = rows[entries] - first, columns[entries]
            block = np.full((min(step, len(genes) - first), len(samples)), np.nan)
            block[cells] = values[entries]
            clashes = entries[(block[cells] != values[entries]) & ~np.isnan(values[entries])]
            if len(clashes):
                gene, sample = list(genes)[rows[clashes[0]]].split(_JOINT)[0], list(samples)[columns[clashes[0]]]
                raise InputError(f"{name} gives gene {gene!r} two different values in sample {sample!r}.")
            yield block

    write_values(target, name, blocks(), len(samples), transposed=False)
    ids, *others = (list(map(str.strip, column)) for column in zip(*(key.split(_JOINT) for key in genes), strict=True))
    title, *titles = (text.header[column] for column in id_columns)
    table = gene_table(ids, dict(zip(titles, others, strict=True)), title)
    note = f"It has a row for each gene and sample, with the values in {text.header[value_column]!r}."
    return finish_matrix(target, Matrix(name, None, table, list(samples), notes=[*text.notes, note]))
