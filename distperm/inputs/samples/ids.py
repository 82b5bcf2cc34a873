"""Matching sample ids: exactly, then loosely, then as TCGA barcodes, and then without what tools add to them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from distperm.inputs.layouts.sheets import FILE_ENDINGS, FILE_STEPS, GLUED_STEPS, MEASURES, PAIR_SEPARATORS
from distperm.options.sheets import SheetOptions


def _any_of(words: Sequence[str]) -> str:
    return "(?:" + "|".join(sorted(words, key=len, reverse=True)).replace("_", "[-_. ]") + ")"


_BARCODE = re.compile(r"(tcga\.\w\w\.\w{4})(?:\.(\d\d)[a-z]?(?:\..*)?)?")
_NEXT_BARCODE = re.compile(r"\.{1,3}(?:vs\.{1,3})?(?=tcga\.)")
_FIRST_NORMAL_TYPE = "10"
_FILE = re.compile(rf"\.{_any_of(FILE_ENDINGS)}$", re.I)
_LAST_STEP = re.compile(
    rf"(?:^|[-_. ]){_any_of([*FILE_ENDINGS, *FILE_STEPS, *MEASURES])}$|[-_. ]?{_any_of(GLUED_STEPS)}$", re.I
)
_MEASURE = re.compile(rf"^{_any_of(MEASURES)}[-_.: ]+|[-_.: ]{{1,2}}[(\[]?{_any_of(MEASURES)}[)\]]?$", re.I)
_LONGEST_PATH = 1024


@lru_cache(1 << 16)
def _folded(sample: str) -> str:
    """Ignore case, stray spaces, and the X that R puts before a digit."""
    return re.sub(r"^x(?=[\d.])", "", " ".join(sample.casefold().split()))


@lru_cache(1 << 16)
def _mangled(sample: str) -> str:
    """Also write a dot for other punctuation, as R does."""
    return re.sub(r"[^\w]", ".", _folded(sample))


@lru_cache(1 << 16)
def _participant_and_type(sample: str) -> tuple[str, str] | None:
    """Read a barcode. A participant's tumour and normal together, in either order, stand for the tumour."""
    if "tcga" not in sample.lower():
        return None
    matches = [_BARCODE.fullmatch(part) for part in _NEXT_BARCODE.split(_mangled(sample).replace("_", "."))]
    named = {(match[1], match[2] or "") for match in matches if match}
    if not all(matches) or len({participant for participant, _ in named}) > 1:
        return None
    meant = {parts for parts in named if parts[1] < _FIRST_NORMAL_TYPE} or named
    return meant.pop() if len(meant) == 1 else None


def _barcode(sample: str) -> str | None:
    parts = _participant_and_type(sample)
    return ".".join(parts) if parts else None


def _tumour_of_participant(sample: str) -> str | None:
    parts = _participant_and_type(sample)
    return f"{parts[0]}." if parts and "" < parts[1] < _FIRST_NORMAL_TYPE else None


_TIERS: list[tuple[Callable[[str], str | None], Callable[[str], str | None]]] = [
    (str, str),
    (_folded, _folded),
    (_mangled, _folded),
    (_folded, _mangled),
    (_barcode, _barcode),
    # A barcode with no sample type stands for the participant's tumour, never for a normal.
    (_tumour_of_participant, _barcode),
    (_barcode, _tumour_of_participant),
]


@lru_cache(1 << 16)
def bare_id(sample: str, affixes: tuple[str, ...] = ()) -> str:
    """Take off the user's affixes, and a file's folders and endings or the name of a measure."""
    is_file = _FILE.search(sample)
    for affix in affixes:
        sample = sample.removeprefix(affix).removesuffix(affix)
    if len(sample) > _LONGEST_PATH:
        return sample
    if not is_file:
        return _MEASURE.sub("", sample)
    for name in reversed(re.split(r"[/\\]", sample)):
        while (shorter := _LAST_STEP.sub("", name)) != name:
            name = shorter
        if name:
            return name
    return sample


def _unless_shared(ids: Sequence[str], short: list[str]) -> list[str]:
    """Give the short ids, but never the same one for ids that differ."""
    owners = defaultdict(set)
    for sample, name in zip(ids, short, strict=True):
        owners[_folded(name)].add(sample)
    return [name if len(owners[_folded(name)]) == 1 else sample for sample, name in zip(ids, short, strict=True)]


def _pair_members(ids: list[str], others: list[str]) -> list[str]:
    """Let `A_vs_B` stand for the one that the other side has, unless that side has both of some pair."""
    known = set(map(_folded, others))
    pairs = [[] if "tcga" in sample.lower() else re.split(PAIR_SEPARATORS, sample) for sample in ids]
    present = [{member for member in pair if _folded(member) in known} if len(pair) == 2 else set() for pair in pairs]
    if any(len(members) > 1 for members in present):
        return ids
    return _unless_shared(ids, [min(members, default=sample) for sample, members in zip(ids, present, strict=True)])


def _spellings(
    left: Sequence[str], right: Sequence[str], affixes: tuple[str, ...]
) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    yield left, right
    ours, theirs = (_unless_shared(ids, [bare_id(sample, affixes) for sample in ids]) for ids in (left, right))
    if (ours, theirs) != (list(left), list(right)):
        yield ours, theirs
    if (members := (_pair_members(ours, theirs), _pair_members(theirs, ours))) != (ours, theirs):
        yield members


def group_columns(samples: Sequence[str], options: SheetOptions | None = None) -> list[list[int]]:
    """Group the columns that are one sample: a repeated id, or aliquots of one TCGA sample."""
    exact, affixes = (options.exact_ids, tuple(options.id_affixes)) if options else (False, ())
    groups = defaultdict(list)
    for column, sample in enumerate(samples):
        is_barcode = not exact and "TCGA" in sample.upper()
        groups[(is_barcode and _barcode(bare_id(sample, affixes))) or sample].append(column)
    return list(groups.values())


def match_samples(left: Sequence[str], right: Sequence[str], options: SheetOptions | None = None) -> list[list[int]]:
    """List, for each left id, the right ids that it meets by the strictest rule that finds any."""
    exact, affixes = (options.exact_ids, tuple(options.id_affixes)) if options else (False, ())
    found: list[list[int]] = [[] for _ in left]
    taken: set[int] = set()
    for ours, theirs in _spellings(left, right, affixes):
        for left_key, right_key in _TIERS:
            index = defaultdict(list)
            for position, sample in enumerate(theirs):
                if sample and position not in taken:
                    index[right_key(sample)].append(position)
            index.pop(None, None)
            for position, sample in enumerate(ours if index else ()):
                if not found[position]:
                    found[position] = index.get(left_key(sample), [])
                    taken.update(found[position])
            if exact or all(found) or len(taken) == len(right):
                return found
    return found
