"""Tables with several columns for each sample, such as `S1_count` and `S1_fpkm`."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise

from distperm.errors import InputError, examples
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.wide import MEASURES, QUALIFIERS, SIDE_MEASURES

_TOKEN = re.compile(r"[^\W_]+")
_HEADS = MEASURES | SIDE_MEASURES
_WORDS = _HEADS | QUALIFIERS
_BARE = "value"
"""The kind of a column that is named by its sample alone."""

Kinds = dict[str, dict[int, str]]
"""For each kind of measurement, its columns and their samples."""


def _words(name: str) -> list[str]:
    return _TOKEN.findall(name.lower())


def is_measure(name: str) -> bool:
    """Tell whether a name says only what is measured, as `raw_counts` does."""
    words = _words(name)
    return _WORDS.issuperset(words) and not _HEADS.isdisjoint(words)


def _split(name: str) -> tuple[str, str]:
    """Give the longest measurement that a name starts or ends with, and the rest."""
    if _HEADS.isdisjoint(_words(name)):
        return _BARE, name
    if is_measure(name):
        return name, ""
    tokens = list(_TOKEN.finditer(name))
    cuts = [(name[: one.end()], name[other.start() :]) for one, other in pairwise(tokens)]
    found = [(kind, sample) for cut in cuts for kind, sample in (cut, cut[::-1]) if is_measure(kind)]
    return max(found, key=lambda pair: len(pair[0]), default=(_BARE, name))


def _with_affix(names: Mapping[int, str], affix: str) -> dict[int, str]:
    words = r"[\W_]+".join(map(re.escape, _words(affix)))
    pattern = re.compile(rf"(?i){words}[\W_]+(.+)|(.+?)[\W_]+{words}")
    return {column: match[1] or match[2] for column, name in names.items() if (match := pattern.fullmatch(name))}


def kinds_in(names: Mapping[int, str], second_row: list[str] | None) -> Kinds:
    """Group columns by what they measure, which their names or a second header row say."""
    kinds: Kinds = {}
    for column, name in names.items():
        kind, sample = (second_row[column] or _BARE, name) if second_row else _split(name)
        if sample:
            kinds.setdefault(kind, {})[column] = sample
    return kinds


def _sharing_samples(kinds: Kinds) -> Kinds:
    """Keep the kinds most of whose samples have another kind too."""
    samples = {kind: set(columns.values()) for kind, columns in kinds.items()}
    counts = Counter(sample for own in samples.values() for sample in own)
    repeated = {sample for sample, count in counts.items() if count > 1}
    shared = {kind: kinds[kind] for kind, own in samples.items() if 2 * len(own & repeated) > len(own)}
    return shared if len(shared) > 1 else {}


def choose_measure(
    names: Mapping[int, str],
    second_row: list[str] | None,
    layer: str | None,
    flag: str,
    error: Callable[[str], InputError],
    *,
    required: bool,
) -> tuple[str, dict[int, str]] | None:
    """Give the measurement to read, with its columns and their samples, or None if each column is a sample."""
    kinds = kinds_in(names, second_row)
    named = {kind: columns for kind, columns in kinds.items() if kind != _BARE}
    if layer is not None:
        for kind, columns in (_sharing_samples(kinds) | named).items():
            if plain(kind) == plain(layer):
                return kind, columns
        if columns := _with_affix(names, layer):
            return layer, columns
        raise error(
            f"there is no layer {layer!r}. " + (f"It has {examples(named, 12)}." if named else "It has no layers.")
        )
    offered = named if required else _sharing_samples(kinds)
    main = [kind for kind in offered if SIDE_MEASURES.isdisjoint(_words(kind))]
    if len(main) == 1:
        return main[0], offered[main[0]]
    if offered:
        raise error(f"each sample has several columns. Choose with {flag} among: {examples(main or offered, 12)}.")
    return None
