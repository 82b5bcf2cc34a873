"""Reading the causes, checking them, and lining them up with the expression."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from distperm.analyses.cis.options import CisOptions
from distperm.analyses.cis.scales import choose_scale, describe_scale, known_scale, to_log2_ratios
from distperm.comparison.table import Status, status_in_other
from distperm.data.alignment import average_probes, widen
from distperm.data.checks import check_values
from distperm.data.cohort import Cohort
from distperm.data.dataset import Dataset, Measurement
from distperm.data.genes import find_genes, find_probes, line_up, tell_of_matches
from distperm.data.lazy import LazyMatrix
from distperm.data.summary import Summary, summarise
from distperm.inputs.genes.ids import GeneMatch
from distperm.inputs.segments.maf import is_from_maf
from distperm.narration import counted
from distperm.runtime.refs import Ref
from distperm.store.matrices import Matrix


@dataclass(frozen=True)
class LinedUp:
    """A cause, with the expression's genes and samples."""

    name: str
    alternative: str
    values: LazyMatrix
    status: Ref[np.ndarray]
    """Each gene's, so far. It waits for the cause's checks."""
    scale: Ref[str] | None
    """For copy number: the scale that it came in."""
    is_averaged: bool
    is_from_maf: bool


class _Found(NamedTuple):
    matrix: Matrix
    places: np.ndarray
    """Of its samples among the dataset's."""
    genes: GeneMatch
    """Its candidates are the probes to average."""


def read_causes(cohort: Cohort, options: CisOptions) -> tuple[Dataset, list[LinedUp]]:
    """Give the preprocessed dataset of the samples that have expression and any cause, and each cause."""
    roles = {name: "explanatory" if name == "by" else name.replace("_", " ") for name in options.alternatives}
    matrices = {name: cohort.read_other(getattr(options, name), name, role) for name, role in roles.items()}
    data = Dataset.of(cohort, cohort.everyone.apply_options(list(matrices.values())).match_any(matrices))
    found = {}
    for name, matrix in matrices.items():
        samples, places = data.samples.within(matrix)
        values = LazyMatrix.of_samples(matrix.values, samples.columns_in(matrix))
        match = (find_probes if name == "methylation" else find_genes)(cohort.genes, cohort.files[0], matrix)
        if name == "methylation":
            _tell_of_probes(data, match, matrix, len(places))
        else:
            match = GeneMatch(line_up(data.plan, data.genes, match, matrix, values, is_one_of_several=True), {})
        if not match.candidates:  # A probe's position is not its gene's.
            data = data.described_by(matrix.genes, match.rows)
        data = data.with_matrix(name, Measurement(matrix.name, matrix.genes, values, samples))
        found[name] = _Found(matrix, places, match)
    data = data.preprocessed()
    return data, [_line_up(data, options, name, own) for name, own in found.items()]


def _tell_of_probes(data: Dataset, match: GeneMatch, matrix: Matrix, samples: int) -> None:
    rows = match.rows.copy()
    rows[list(match.candidates)] = [probes[0] for probes in match.candidates.values()]
    tell_of_matches(data.plan, data.genes["gene"], rows, match, matrix, samples, is_one_of_several=True)
    if several := _count_averaged(match):
        data.plan.note(f"{matrix.name} has several rows for {counted(several, 'gene')}, which are averaged.")


def _count_averaged(match: GeneMatch) -> int:
    return sum(len(probes) > 1 for probes in match.candidates.values())


def _line_up(data: Dataset, options: CisOptions, name: str, found: _Found) -> LinedUp:
    plan, (source, _, values, samples) = data.plan, data.matrices[name]
    summary, scale = summarise(plan, values, 1), None
    ids = (samples or data.samples).ids
    plan.note(checks := plan.derive(check_values, summary, source, ids, options.keep_suspect_samples))
    if name == "copy_number":
        scale = plan.derive(choose_scale, known_scale(options, found.matrix), summary, source, checks)
        plan.note(plan.derive(describe_scale, scale, source, bool(options.copy_number_scale)), scale)
        values = values.then(partial(to_log2_ratios, scale))
    is_averaged = _count_averaged(found.genes) > 0
    values = average_probes(plan, values, found.genes)
    status = plan.derive(_status, summary, found.genes, data.is_ambiguous, checks)
    values = widen(values, found.places, len(data.samples.ids))
    return LinedUp(name, options.alternatives[name], values, status, scale, is_averaged, is_from_maf(found.matrix))


def _status(seen: Summary, match: GeneMatch, is_ambiguous: np.ndarray, _checks: list[str]) -> np.ndarray:
    status, averaged = status_in_other(seen, match.rows, is_ambiguous), list(match.candidates)
    status[averaged] = np.where(is_ambiguous[averaged], Status.AMBIGUOUS_ID, Status.OK)
    return status
