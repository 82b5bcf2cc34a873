"""Chaining the preprocessing steps. One that needs whole samples is fitted by a stage, and applied per block."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from distperm.data.fitted import Applied
from distperm.data.lazy import Block, LazyMatrix, Rows
from distperm.data.passes import by_samples, facts_of, tile
from distperm.data.quantile_normalisation import normalise_quantiles
from distperm.data.steps import BY_GENES, note_before_offsets, row_medians
from distperm.errors import InputError
from distperm.options.syntax import Term
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined, Summed
from distperm.runtime.refs import Ref

_MOST_UNLOGGABLE = 0.05
_FLOOR_SHARE = 0.001
"""With this share of all values at a floor, the data has silent genes."""


class _Medians(NamedTuple):
    median: Joined
    least: Joined
    n_least: Joined


def _medians_and_floors(strip: np.ndarray) -> _Medians:
    return _Medians(row_medians(strip), strip[:, 0].copy(), (strip == strip[:, :1]).sum(axis=1))


def _sample_offsets(found: _Medians, name: str, floors: frozenset[float], cells: int) -> np.ndarray:
    floor = np.fmin.reduce(found.least)
    count = found.n_least[found.least == floor].sum()
    if any(np.isclose(floor, known, rtol=1e-12, atol=0) for known in floors) and count > max(1, _FLOOR_SHARE * cells):
        raise InputError(
            f"{count:,} values of {name} lie at its floor of {floor:g}. center-samples would hand each "
            "sample's offset to the silent genes and make them hits. Use cpm or quantile instead."
        )
    return found.median


def _subtract(offsets: Ref[np.ndarray], block: Block, _: Rows) -> None:
    block.values -= offsets.get()


class _Totals(NamedTuple):
    total: Joined
    n_negative: Summed


def _totals(strip: np.ndarray) -> _Totals:
    return _Totals(np.nansum(strip, axis=1), (strip < 0).sum())


def _library_sizes(found: _Totals, name: str) -> np.ndarray:
    if found.n_negative:
        raise InputError(f"cpm needs counts, and {name} has {int(found.n_negative):,} negative values.")
    return np.where(found.total > 0, found.total, np.nan)


def _per_million(totals: Ref[np.ndarray], block: Block, _: Rows) -> None:
    block.values /= totals.get()
    block.values *= 1e6
    block.facts["magnitude"] = 0


class _Facts(NamedTuple):
    facts: Joined


def _read_facts(matrix: LazyMatrix, rows: slice) -> _Facts:
    # A logarithm that directly follows a normalisation to positive values loses none.
    if matrix.facts and len(matrix.steps) == 1 and getattr(matrix.source, "is_positive", False):
        return _Facts(matrix.facts.get()[rows])
    return _Facts(matrix.read(rows).facts)


def check_logarithms(facts: np.ndarray, name: str) -> list[str]:
    """Refuse a matrix that lost many values to a logarithm, and tell of one that lost a few."""
    lost, logged = facts["unloggable"].sum(), facts["logged"].sum()
    if lost > _MOST_UNLOGGABLE * logged:
        raise InputError(
            f"{lost / max(logged, lost):.0%} of the values in {name} are too low to have a logarithm. "
            "Put floor:X before log2, use log2p1 for counts, or leave the step out if the values are already logged."
        )
    return [f"{lost:,} values of {name} have no logarithm, and count as missing."] if lost else []


def _checked(facts: np.ndarray, name: str) -> np.ndarray:
    check_logarithms(facts, name)
    return facts


def _wait_for(_check: Ref[list[str]], _block: Block, _rows: Rows) -> None:
    """A step that only makes the matrix's readers wait for a check."""


def _by_whole_samples(plan: Plan, matrix: LazyMatrix, step: Term, name: str, floors: frozenset[float]) -> LazyMatrix:
    matrix = tile(plan, matrix.then(note_before_offsets))
    matrix = replace(matrix, facts=plan.derive(_checked, matrix.facts, name))
    if step.name == "center-samples":
        medians = by_samples(plan, "medians", matrix, _medians_and_floors, _Medians)
        offsets = plan.derive(_sample_offsets, medians, name, floors, int(np.prod(matrix.shape)))
        return matrix.then(partial(_subtract, offsets))
    if step.name == "cpm":
        totals = by_samples(plan, "totals", matrix, _totals, _Totals)
        return matrix.then(partial(_per_million, plan.derive(_library_sizes, totals, name)))
    return normalise_quantiles(plan, matrix)


def preprocess(
    plan: Plan, matrix: LazyMatrix, steps: Sequence[Term], name: str, *, is_expression: bool
) -> tuple[LazyMatrix, list[Applied]]:
    """Add the stages that the steps need. Steps after the last of those stay in the matrix, for its readers to apply.

    Only an expression matrix gets a pass to check its last logarithm. For any other, call `check_logarithms`.
    """
    floors, unchecked, history = {0.0}, False, []
    for step in steps:
        before = matrix
        if step.name in BY_GENES:
            matrix = matrix.then(partial(BY_GENES[step.name], *step.numbers))
            # Follow the values at which a silent gene would now lie.
            if step.name == "floor":
                floors |= set(step.numbers)
            elif step.name.startswith("log2"):
                shifted = (floor + (step.name == "log2p1") for floor in floors)
                floors, unchecked = {0.0, *(float(np.log2(floor)) for floor in shifted if floor > 0)}, True
        else:
            known = frozenset(floors if is_expression else ())
            matrix, unchecked = _by_whole_samples(plan, matrix, step, name, known), False
        history.append(Applied(step, before, matrix))
    facts = matrix.facts
    if is_expression and unchecked:
        chunks = plan.chunks(matrix.shape[0])
        facts = plan.derive(
            facts_of, plan.stage("logarithms", "Preprocessing", partial(_read_facts, matrix), chunks, _Facts)
        )
    if is_expression and facts is not None:
        plan.note(check := plan.derive(check_logarithms, facts, name))
        matrix = matrix.then(partial(_wait_for, check))
    return matrix, history
