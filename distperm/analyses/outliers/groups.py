"""Choosing the cases and the controls from a column of the sheet."""

import re
import shlex

import numpy as np

from distperm.analyses.outliers.options import OutliersOptions
from distperm.data.samples import Selection
from distperm.errors import InputError, examples
from distperm.inputs.layouts.sheets import ABSENCES, DOUBTFUL_VALUES, NEGATIONS
from distperm.inputs.sheets.table import Sheet, level_key

_WORD = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?|[+<>]|-(?![^\W_])|(?<![^\W_])-(?=\d)")
_GRADE = re.compile(r"(\d+|[ivx]+)[a-d]?")
_SHORTEST_MISSPELT = 5


def mark_cases(sheet: Sheet, options: OutliersOptions) -> np.ndarray:
    group, case = options.cases
    return sheet.equals(group, *sheet.listed(group, case))


def select_groups(selection: Selection, options: OutliersOptions) -> Selection:
    """Keep the cases and the controls. With no `control`, these are all others, if none of them is in doubt."""
    (group, case), control = options.cases, options.control
    selection = selection.require(group)
    sheet = selection.sheet
    cases, is_case = sheet.listed(group, case), mark_cases(sheet, options)
    if control is None:
        others = {level_key(value): value for value in sheet.column(group)[~is_case]}
        _check_controls(options, cases, sorted(others.values()))
        return selection
    controls = sheet.listed(group, control)
    if shared := [value for value in cases if level_key(value) in map(level_key, controls)]:
        raise InputError(f"--case and --control are both {examples(shared)}.")
    return selection.keep(is_case | sheet.equals(group, *controls), f"with another {group} than {case} or {control}")


def _check_controls(options: OutliersOptions, cases: list[str], others: list[str]) -> None:
    if len(others) == 1 and level_key(others[0]) in ABSENCES:
        return
    alike = [
        value
        for value in others
        if any(_is_respelt(value, case) or (len(others) > 1 and _is_variant(value, case)) for case in cases)
    ]
    settled = set(map(level_key, [*alike, *options.keep_values]))
    doubtful = [
        value for value in others if level_key(value) not in settled and re.fullmatch(DOUBTFUL_VALUES, level_key(value))
    ]
    if not alike and not doubtful:
        return
    doubts = [(alike, f"look like the cases, {examples(cases)}"), (doubtful, "look like missing values")]
    found = ", and some ".join(f"{doubt}: {examples(values, 10)}" for values, doubt in doubts if values)
    unclear = set(map(level_key, alike + doubtful))
    clear = [value for value in others if level_key(value) not in unclear]
    controls = shlex.quote(",".join(clear)) if 0 < len(clear) <= 20 else "VALUE,VALUE"
    more = f" To count the like values as cases, give --case {shlex.quote(','.join(cases + alike))}." * bool(alike)
    raise InputError(
        f"With no --control, all other values of {options.group!r} would be controls, but some {found}. "
        f"Name the controls, as in --control {controls}, and the other samples are left out.{more}"
    )


def _words(value: str) -> list[str]:
    """Cut a value into words, numbers and signs, so that `ER-` is not `ER+`, and `non-tumour` has two words."""
    return _WORD.findall(level_key(value))


def _is_respelt(value: str, case: str) -> bool:
    """Tell whether two values differ only in punctuation, or by a slip in one long word, as `tumor` and `tumour` do."""
    ours, theirs = _words(value), _words(case)
    if "".join(ours) == "".join(theirs):
        return bool(ours)
    differing = [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(short) < _SHORTEST_MISSPELT or not long.isalpha() or short[0] != long[0]:
        return False
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :] and long[at:] != "i"
    # Another last letter names another class, as in LuminalA and LuminalB.
    is_swap = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return is_swap or short[at + 1 :] == long[at + 1 :] != ""


def _is_variant(value: str, case: str) -> bool:
    """Tell whether a value is a kind of the case, as `Basal-like` and `Stage IIIA` are, or its initial."""
    ours, theirs = _words(value), _words(case)
    if not ours or not theirs:
        return False
    if set(theirs) < set(ours):
        return not (set(ours) - set(theirs)) & NEGATIONS
    if ours[:-1] != theirs[:-1]:
        return False
    if _GRADE.fullmatch(ours[-1]) and _GRADE.fullmatch(theirs[-1]):
        return ours[-1].rstrip("abcd") == theirs[-1]
    short, long = sorted([ours[-1], theirs[-1]], key=len)
    return len(ours) == len(short) == 1 and long.isalpha() and long.startswith(short)
