"""One file or DataFrame of segments, read into the same five columns whatever tool wrote it."""

import io
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from distperm.errors import InputError
from distperm.inputs.genes.builds import declared_build
from distperm.inputs.genes.positions import as_positions, bare_name, locus_column
from distperm.inputs.genes.table import as_text
from distperm.inputs.layouts.names import SUMMARY_ROWS, plain
from distperm.inputs.layouts.segments import COUNTS_FROM_ZERO, SEGMENT_FILE_WORDS, UNNAMED_SAMPLES
from distperm.inputs.samples.file_names import ids_from_paths
from distperm.inputs.segments.columns import names_locus, role_columns, value_columns
from distperm.inputs.text.delimited import Text, open_text, trimmed
from distperm.inputs.text.files import WORKBOOKS, extension, open_binary, read_whole
from distperm.inputs.text.lines import is_idle
from distperm.inputs.text.numbers import NumberParser
from distperm.options.matrices import Reading
from distperm.store.paths import StorePath

FIRST_ROWS = 60
"""Of a DataFrame, to tell what it holds."""
_MOST_SAM_BYTES = 1 << 28
_SAM_SAMPLE = re.compile(rb"(?m)^@RG\t.*?\bSM:([^\t\r\n]+)")
_FILE_WORDS = re.compile(rf"(?i)(?<=.)([._]({'|'.join(SEGMENT_FILE_WORDS)}))+$")
_NOT_DEFAULT = ("no", "false", "0")


@dataclass(frozen=True)
class SegmentTable:
    name: str
    rows: pd.DataFrame
    """`sample`, `chromosome`, `start`, `end` and `value`. Positions count from 1, ends included."""
    value_titles: list[str]
    names_samples: bool
    """Whether a column names them. If none does, the table is taken to be one sample's."""
    build: str | None = None


def as_cells(frame: pd.DataFrame, columns: list[int] | None = None) -> pd.DataFrame:
    """Give a DataFrame, or some columns, as text in rows numbered from 1. An index of ids counts as a column."""
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame if columns is None else frame.iloc[:, columns]
    cells = pd.DataFrame({index: as_text(frame.iloc[:, index]) for index in range(frame.shape[1])}, dtype=object)
    return cells.set_axis(as_text(frame.columns), axis=1).set_axis(range(1, len(frame) + 1))


def has_sam_header(text: Text) -> bool:
    return text.head[0].startswith((b"@HD\t", b"@SQ\t", b"@RG\t"))


def is_default_entry(flags: pd.Series) -> pd.Series:
    return ~flags.str.lower().isin(_NOT_DEFAULT)


def is_unnamed(samples: pd.Series) -> bool:
    """Tell whether a column of samples holds only the word that a tool writes when it is told no name."""
    return samples.nunique() == 1 and plain(samples.iloc[0]) in UNNAMED_SAMPLES


def samples_of_files(files: list[StorePath]) -> list[str]:
    """Give `S01` for `S01.modelFinal.seg`, or for `S01/segments.txt`."""
    return [_FILE_WORDS.sub("", sample) for sample in ids_from_paths(files)[0]]


def titles_of(text: Text, reading: Reading) -> tuple[list[str], int]:
    """Give the columns' titles, which are their numbers if there is no header, and the line that the rows follow."""
    for index, line in enumerate(text.head):
        cells = trimmed(text.split(line.lstrip(b"#"))) if line.startswith(b"#") or not is_idle(line) else []
        if line.startswith(b"#"):
            if reading.header != "no" and names_locus(cells):
                return cells, index + 1
        elif cells and not line.startswith(b"track "):
            if reading.header == "no" or (reading.header is None and locus_column(cells) is not None):
                width = max(len(trimmed(row)) for row in text.first_rows(index))
                return [str(number + 1) for number in range(width)], index
            break
    return text.header, text.header_line


def worksheet_of(place: StorePath, reading: Reading) -> tuple[str | None, Reading]:
    """In a workbook, `layer` names the worksheet and no column."""
    if extension(place) in WORKBOOKS:
        return reading.layer, reading.model_copy(update={"layer": None})
    return None, reading


def read_file(place: StorePath, reading: Reading, sample: str) -> SegmentTable:
    """`sample` stands in where the file names none."""
    sheet, reading = worksheet_of(place, reading)
    with open_text(place, sheet) as text:
        if not has_sam_header(text):
            return _read_text(text, reading, sample)
    with open_binary(place) as stream:
        content = read_whole(stream, place, _MOST_SAM_BYTES)
    named = _SAM_SAMPLE.search(content)
    # The header has a line for every contig. As comments they are passed over, and the lines keep their numbers.
    text = Text(place, io.BytesIO(re.sub(rb"(?m)^@", b"#", content)))
    return _read_text(text, reading, named[1].decode() if named else sample)


def _read_text(text: Text, reading: Reading, sample: str) -> SegmentTable:
    titles, after = titles_of(text, reading)
    build = declared_build(text.place.name, *(line.decode() for line in text.head[:after] if line.startswith(b"#")))
    parser = text.number_parser(reading.decimal)
    frame = text.frame(titles, after)
    table = read_cells(frame, str(text.place), "line", reading, parser, sample, extension(text.place) == "bed")
    return replace(table, build=build)


def read_cells(
    frame: pd.DataFrame, name: str, unit: str, reading: Reading, parser: NumberParser, sample: str, is_bed: bool = False
) -> SegmentTable:
    """Read a frame of text whose index numbers its lines or rows. `sample` stands in for a missing column."""
    titles, roles = list(frame.columns), role_columns(frame, name, reading)
    values = value_columns(frame, roles, name, reading)
    # Files that were joined end to end repeat their header.
    frame = frame[frame.iloc[:, roles["start"]] != titles[roles["start"]]] if titles[0] != "1" else frame
    if "is_default" in roles and reading.id_column is None:
        frame = frame[is_default_entry(frame.iloc[:, roles["is_default"]])]
    if "sample" in roles:
        ids = frame.iloc[:, roles["sample"]]
        frame = frame[~ids.isin(list(filter(SUMMARY_ROWS.fullmatch, ids.unique())))]
        if is_unnamed(ids):
            del roles["sample"]

    def numbers(column: int) -> np.ndarray:
        cells = frame.iloc[:, column].tolist()
        return parser.parse_cells(cells, lambda row: f"{name}, {unit} {frame.index[row]:,}, column {titles[column]!r}")

    chromosomes = frame.iloc[:, roles["chromosome"]]
    start, end = (as_positions(frame.iloc[:, roles[role]].tolist(), fractions=True) for role in ("start", "end"))
    samples = frame.iloc[:, roles["sample"]].to_numpy() if "sample" in roles else np.full(len(frame), sample, object)
    if (broken := ~(start <= end) | (samples == "")).any():
        raise InputError(
            f"{name}, {unit} {frame.index[broken.argmax()]:,}: a segment needs a sample, and positions with its start "
            "before its end."
        )
    from_zero = is_bed or any(marks <= set(map(plain, titles)) for marks in COUNTS_FROM_ZERO)
    rows = {
        "sample": samples,
        "chromosome": chromosomes.map({name: bare_name(name) for name in chromosomes.unique()}).to_numpy(),
        "start": np.ceil(start) + from_zero,
        "end": np.floor(end),
        "value": np.sum([numbers(column) for column in values], axis=0),
    }
    parser.finish()
    return SegmentTable(name, pd.DataFrame(rows), [titles[column] for column in values], "sample" in roles)
