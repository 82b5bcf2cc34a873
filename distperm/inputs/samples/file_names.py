"""Sample ids from the names of files and of their folders."""

import re
from collections.abc import Sequence

from distperm.inputs.layouts.samples import FILE_TYPES, TOOL_WORDS
from distperm.store.paths import StorePath
from distperm.urls import public_name

_WORD = f"({'|'.join(sorted(TOOL_WORDS))})"
_TYPES = re.compile(rf"(?i)(\.({'|'.join(sorted(FILE_TYPES))}))+$")
_DOTTED_WORDS = re.compile(rf"(?i)((^|\.){_WORD})+$")
_GEO_SAMPLE = re.compile(r"GSM\d+(?=_)")
# STAR joins its own name to the prefix that it is given.
_LAST_WORD = re.compile(rf"(?i)((^|[._-]+){_WORD}|[._-]*readspergene)$")


def split_name(name: str) -> tuple[str, str]:
    """Part `S01.htseq.counts.gz` into `S01` and `.htseq.counts`."""
    stem = bare = _TYPES.sub("", name)
    while word := _LAST_WORD.search(stem):
        stem = stem[: word.start()]
    return stem, bare[len(stem) :]


def _without_shared_words(names: list[str]) -> list[str]:
    """Drop the words that all names end in. One that only some have, as in `knock_out`, is part of an id."""
    while all(words := list(map(_LAST_WORD.search, names))) and len({word[0].lower() for word in words if word}) == 1:
        names = [word.string[: word.start()] for word in words if word]
    return names


def ids_from_paths(files: Sequence[StorePath]) -> tuple[list[str], str]:
    """Give each file's sample, and say where the ids come from."""
    names = [_TYPES.sub("", file.name) for file in files]
    accessions = [found[0] for found in map(_GEO_SAMPLE.match, names) if found]
    if len(set(accessions)) == len(files):
        return accessions, "the GEO accessions in the files' names"
    stems = [_DOTTED_WORDS.sub("", name) for name in _without_shared_words(names)]
    # From the nearest folder upwards, the levels that tell some of the files apart.
    upwards = zip(*(reversed(public_name(file.url).split("/")[:-1]) for file in files), strict=False)
    levels = [list(level) for level in upwards if len(set(level)) > 1 or len(files) == 1]
    if not levels or len(set(stems)) > 1 or (len(files) == 1 and stems[0]):
        return [stem or name for stem, name in zip(stems, names, strict=True)], "the files' names"
    folders = next((level for level in levels if len(set(level)) == len(files)), None)
    folders = folders or ["_".join(parts) for parts in zip(*reversed(levels), strict=True)]
    shortened = _without_shared_words(folders)
    return shortened if all(shortened) else folders, "the names of the files' folders"
