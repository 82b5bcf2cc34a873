"""Telling whether a file holds one sample, segments or mutations."""

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from distperm.errors import InputError
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.samples import ANY_TABLE, GENE_WORDS, NO_TABLES
from distperm.inputs.samples.file_names import split_name
from distperm.inputs.samples.files import SampleFile, recognise
from distperm.inputs.segments.maf import is_maf
from distperm.inputs.segments.matrix import is_segments
from distperm.inputs.text.delimited import Text, open_text
from distperm.inputs.text.files import extension, open_binary
from distperm.inputs.text.workbooks import is_workbook
from distperm.options.matrices import Reading
from distperm.store.paths import StorePath


@dataclass(frozen=True)
class Part:
    """A file that may hold a part of a matrix."""

    place: StorePath
    kind: str
    """`segments`, `maf`, or the name of the layout of `sample`."""
    sample: SampleFile | None = None

    @property
    def is_sure(self) -> bool:
        """Its columns say what it is, which mere ids and numbers do not."""
        return self.kind != ANY_TABLE.name

    @property
    def is_open(self) -> bool:
        """It has several columns of numbers, and so may be a whole matrix."""
        return not self.is_sure and self.sample is not None and len(self.sample.choices) > 1

    @property
    def shape(self) -> Hashable:
        """What the tables of an unknown tool have in common. A single column may be named after its sample."""
        if self.is_sure or self.sample is None:
            return None
        return self.sample.has_header, len(self.sample.header), self.is_open and tuple(map(plain, self.sample.choices))

    @property
    def is_of_genes(self) -> bool:
        return not GENE_WORDS.isdisjoint(re.split(r"[ ._-]", f"{self.kind} {self.ending}"))

    @property
    def ending(self) -> str:
        return split_name(self.place.name)[1].lower()


@dataclass(frozen=True)
class Parts:
    files: list[Part]
    sheets: list[StorePath] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def part_of(text: Text, reading: Reading) -> Part | None:
    """Tell what an open file is, unless it can only be a whole matrix or nothing."""
    if reading.layout in ("wide", "long"):
        return None
    if reading.layout in ("segments", "maf"):
        return Part(text.place, reading.layout)
    sample = None
    with suppress(InputError):  # Segments need no header, and the reader of whole matrices says what is wrong.
        sample = recognise(text, reading)
    if reading.layout is None and not (sample and sample.layout.columns):
        if is_maf(text, reading):
            return Part(text.place, "maf")
        if is_segments(text, reading):
            return Part(text.place, "segments")
    return None if sample is None else Part(text.place, sample.layout.name, sample)


def probe(place: StorePath, reading: Reading) -> Part | InputError | None:
    """Look at the first lines of a file that may be anything. An error means that it is not even text."""
    if extension(place) in NO_TABLES:
        return None
    try:
        if extension(place) == "xls":  # It may be text under that name. A real one is slow to open.
            with open_binary(place) as stream:
                if is_workbook(stream):
                    return None
        with open_text(place) as text, suppress(InputError):
            return part_of(text, reading)
    except InputError as error:
        return error
    return None
