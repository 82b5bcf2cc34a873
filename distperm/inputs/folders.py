"""Choosing the files of a folder that make up its matrix."""

from collections import defaultdict
from collections.abc import Hashable

from distperm.errors import InputError, examples
from distperm.inputs.layouts.samples import GDC_SHEET
from distperm.inputs.parts import Part, Parts, probe
from distperm.inputs.samples.file_names import split_name
from distperm.inputs.samples.files import read_genes
from distperm.inputs.text.files import extension
from distperm.narration import counted
from distperm.options.matrices import Reading
from distperm.store.paths import StorePath


def find_parts(folder: StorePath, reading: Reading) -> Parts:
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


def _probe_all(places: list[StorePath], reading: Reading) -> dict[StorePath, Part | InputError | None]:
    """A stated layout picks the files that look like it. Only if none does is it forced on them all."""
    if reading.layout in ("segments", "maf"):
        found = {place: probe(place, reading.model_copy(update={"layout": None})) for place in places}
        kinds = {place: part.kind for place, part in found.items() if isinstance(part, Part)}
        if reading.layout in kinds.values():
            return found | {place: None for place, kind in kinds.items() if kind != reading.layout}
    return {place: probe(place, reading) for place in places}


def _ending(place: StorePath) -> tuple[str, str]:
    return split_name(place.name)[1].lower(), extension(place)


def no_samples(name: str) -> InputError:
    return InputError(
        f"{name} is a folder, but neither a Zarr store nor one with a file for each sample. "
        "To read whole matrices, name the files themselves."
    )


def _choose(parts: list[Part], name: str, reading: Reading) -> list[Part]:
    groups: dict[Hashable, list[Part]] = defaultdict(list)
    for part in parts:
        groups[part.kind, part.ending, part.shape].append(part)
    # Tables of several columns are samples only if they have the same ones.
    kinds = [group for group in groups.values() if len(group) > 1 or reading.layer or not group[0].is_open]
    if not kinds:
        raise no_samples(name)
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
        columns = {tuple(group[0].sample.choices) for group in kinds if group[0].sample}
        other_way = f", or name with {reading.flag('layer')} a column that only they have" if len(columns) > 1 else ""
        raise InputError(
            f"{name} holds several kinds of files: {found}. Put those of one kind in a folder of their own "
            f"(links will do){other_way}."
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
    one, other = first[0], second[0]
    if one.kind != other.kind or ours & theirs or ((one.is_open or other.is_open) and one.shape != other.shape):
        return False
    if one.is_sure or one.sample is None or other.sample is None:
        return True
    # A table of library sizes has the same shape as HTSeq's counts.
    genes = set(read_genes(one.sample)[0].to_pylist())
    try:
        return not genes.isdisjoint(read_genes(other.sample)[0].to_pylist())
    except InputError:
        return one.shape == other.shape  # Then it is a damaged sample, and reading it will say how.
