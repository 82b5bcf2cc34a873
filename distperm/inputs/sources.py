"""Several sources given for one option: whether they are one matrix, and what they are called."""

from typing import Any

from distperm.errors import InputError
from distperm.inputs.folders import find_parts
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.samples import GDC_SHEET
from distperm.inputs.parts import Part, Parts, probe
from distperm.inputs.samples.file_names import ids_from_paths
from distperm.inputs.tables.measures import is_measure
from distperm.inputs.text.files import check_exists
from distperm.narration import counted
from distperm.options.matrices import Reading
from distperm.store.paths import StorePath

_MOST_FILES_OF_A_SAMPLE = 200


def name_of(source: Any, role: str) -> str:
    if isinstance(source, list) and isinstance(source[0], str):
        return f"{StorePath.of(source[0])} and {counted(len(source) - 1, 'other file')}"
    return str(StorePath.of(source)) if isinstance(source, str) else f"the {role} matrix"


def _part(place: StorePath, reading: Reading) -> Part | None:
    """Give what a file is, or the only such file in a sample's folder, unless it is a whole matrix."""
    if not place.is_folder():
        check_exists(place)
        part = probe(place, reading)
        if not isinstance(part, Part):
            return None
        if part.sample and part.is_open and reading.layout is None:
            is_sample = part.sample.column_named(reading.layer or "") or all(map(is_measure, part.sample.choices))
            return part if is_sample else None
        return part
    if place.is_web or (place / "zarr.json").exists() or len(place.files()) > _MOST_FILES_OF_A_SAMPLE:
        return None
    try:
        first, *others = find_parts(place, reading).files
    except InputError:
        return None
    return None if others else first


def as_one_matrix(sources: list[Any], reading: Reading) -> Parts | None:
    """Give the parts if each source holds a sample, or else segments or mutations; None for whole matrices."""
    if not all(isinstance(source, str) for source in sources):
        return None
    files: list[Part] = []
    sheets = []
    for place in map(StorePath.of, sources):
        if place.name.startswith(GDC_SHEET):
            sheets.append(place)
        elif (part := _part(place, reading)) and (not files or part.kind == files[0].kind):
            files.append(part)
        else:
            return None
    # Tables whose one column has a name of its own are matrices of one sample, and need not list the same genes.
    titles = {plain(part.sample.choices[0]) for part in files if part.sample and not part.is_sure}
    return Parts(files, sheets) if files and (len(titles) < len(files) or reading.layout) else None


def gather(sources: list[Any], reading: Reading) -> list[Any]:
    """Give the sources of whole matrices as they are, and those of one matrix as one list."""
    if len(sources) == 1:
        return sources
    if as_one_matrix(sources, reading):
        return [sources]
    # This is what the shell makes of `--by *.cns`.
    parts = [_part(StorePath.of(source), reading) for source in sources if isinstance(source, str)]
    if stray := [part.place for part in parts if part and part.sample is None]:
        raise InputError(
            f"{stray[0]} holds segments or mutations, and is among the expression files. "
            "Give --by their folder, or repeat --by for each file."
        )
    return sources


def names_that_count(sources: list[Any], reading: Reading) -> list[Any]:
    """Give what the paths of sources say of their samples. Where it changes, so does the input."""
    places = [StorePath.of(source) for source in sources if isinstance(source, str)]
    if not any(_part(place, reading) for place in places):
        return []
    return [ids_from_paths(places)[0], *((place.name, ids_from_paths([place])[0]) for place in places)]
