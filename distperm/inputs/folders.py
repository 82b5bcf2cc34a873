"""Telling what kind of table a file is, and which of a folder's files make up its matrix."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from distperm.errors import InputError, examples
from distperm.inputs import maf, segments
from distperm.inputs.file_names import split_name
from distperm.inputs.files import extension, open_binary
from distperm.inputs.layouts import plain
from distperm.inputs.layouts_samples import ANY_TABLE, GDC_SHEET, GENE_WORDS, NO_TABLES
from distperm.inputs.sample_files import SampleFile, read_genes, recognise
from distperm.inputs.text import Text, open_text
from distperm.inputs.workbooks import is_workbook
from distperm.narration import counted
from distperm.options.matrices import Reading
from distperm.store.place import Place


@dataclass(frozen=True)
class Part:
    """A file that may hold a part of a matrix."""

    place: Place
    kind: str
    """`segments`, `maf`, or the name of the layout of `sample`."""
    sample: SampleFile | None = None

    @property
    def is_sure(self) -> bool:
        """Its columns say what it is, which mere ids and numbers do not."""
        return self.kind != ANY_TABLE.name

    @property
    def is_of_genes(self) -> bool:
        return not GENE_WORDS.isdisjoint(re.split(r"[ ._-]", f"{self.kind} {self.ending}"))

    @property
    def ending(self) -> str:
        return split_name(self.place.name)[1].lower()


@dataclass(frozen=True)
class Parts:
    files: list[Part]
    sheets: list[Place] = field(default_factory=list)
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
        if maf.is_maf(text, reading):
            return Part(text.place, "maf")
        if segments.is_segments(text, reading):
            return Part(text.place, "segments")
    return None if sample is None else Part(text.place, sample.layout.name, sample)


def probe(place: Place, reading: Reading) -> Part | InputError | None:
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


def find_parts(folder: Place, reading: Reading) -> Parts:
    """Choose the files of one kind below a folder, and pass over the rest."""
    name = str(folder)
    places = [
        folder / path
        for path in folder.files()
        if not any(step.startswith((".", "__MACOSX")) for step in path.split("/"))
    ]
    sheets = [place for place in places if place.name.startswith(GDC_SHEET)]
    found = _probe_all([place for place in places if not place.name.startswith(GDC_SHEET)], reading)
    files = _choose([part for part in found.values() if isinstance(part, Part)], name, reading)
    chosen, endings = {part.place for part in files}, {_ending(part.place) for part in files}
    names, rest = {place.name for place in chosen}, [place for place in found if place not in chosen]
    # A file that is named like the others is a sample's, and must not be lost in silence.
    for place in (place for place in rest if _ending(place) in endings):
        if isinstance(other := found[place], InputError):
            raise InputError(f"{other} If it is no sample's file, move it out of {name}.")
        if place.name in names or (other and other.is_sure and other.ending):
            raise InputError(
                f"{place} is named like {files[0].place}, but is another kind of table. "
                f"Write it again, or move it out of {name}."
            )
    if not rest:
        return Parts(files, sheets)
    others = examples(dict.fromkeys(place.name for place in rest), 4)
    return Parts(files, sheets, [f"Passed over {counted(len(rest), 'other file')} in {name}: {others}."])


def _probe_all(places: list[Place], reading: Reading) -> dict[Place, Part | InputError | None]:
    """A stated layout picks the files that look like it. Only if none does is it forced on them all."""
    if reading.layout in ("segments", "maf"):
        found = {place: probe(place, reading.model_copy(update={"layout": None})) for place in places}
        kinds = {place: part.kind for place, part in found.items() if isinstance(part, Part)}
        if reading.layout in kinds.values():
            return found | {place: None for place, kind in kinds.items() if kind != reading.layout}
    return {place: probe(place, reading) for place in places}


def _ending(place: Place) -> tuple[str, str]:
    return split_name(place.name)[1].lower(), extension(place)


def _choose(parts: list[Part], name: str, reading: Reading) -> list[Part]:
    groups: dict[tuple[str, ...], list[Part]] = defaultdict(list)
    for part in parts:
        # Tables of several columns are samples only if they all have the same ones.
        columns = part.sample.choices if part.sample and not part.is_sure and len(part.sample.choices) > 1 else []
        groups[part.kind, part.ending, *map(plain, columns)].append(part)
    kinds = [group for key, group in groups.items() if len(group) > 1 or len(key) == 2 or reading.layer]
    if not kinds:
        raise InputError(
            f"{name} is a folder, but neither a Zarr store nor one with a file for each sample. "
            "To read whole matrices, name the files themselves."
        )
    kinds = _merged(kinds)
    for is_preferred in (
        lambda group: len(group) > 1,
        lambda group: reading.layer and group[0].sample and group[0].sample.column_named(reading.layer),
        lambda group: group[0].is_sure,
    ):
        kinds = list(filter(is_preferred, kinds)) or kinds
    # Where one tool wrote both for every sample, genes go before transcripts.
    if len({(group[0].kind.split()[0], len(group)) for group in kinds}) == 1:
        kinds = [group for group in kinds if group[0].is_of_genes] or kinds
    if len(kinds) > 1:
        found = "; ".join(f"{len(group):,} like {group[0].place}" for group in kinds[:6])
        raise InputError(
            f"{name} holds several kinds of files: {found}. Put those of one kind in a folder of their own "
            f"(links will do), or name with {reading.flag('layer')} a column that only they have."
        )
    return sorted(kinds[0], key=lambda part: part.place.url)


def _merged(groups: list[list[Part]]) -> list[list[Part]]:
    """Put together the groups that differ only in how their files are named, and hold other samples."""
    merged: list[list[Part]] = []
    for group in sorted(groups, key=len, reverse=True):
        if home := next((other for other in merged if _continues(other, group)), None):
            home += group
        else:
            merged.append(group)
    return merged


def _continues(first: list[Part], second: list[Part]) -> bool:
    ours, theirs = ({split_name(part.place.name)[0].partition(".")[0] for part in group} for group in (first, second))
    if first[0].kind != second[0].kind or ours & theirs:
        return False
    if first[0].is_sure or not (first[0].sample and second[0].sample):
        return True
    if len(first[0].sample.choices) != len(second[0].sample.choices):
        return False
    # A table of library sizes has the same shape as HTSeq's counts.
    return not set(read_genes(first[0].sample)[0].to_pylist()).isdisjoint(read_genes(second[0].sample)[0].to_pylist())
