"""Opening a study's files as the analyses will, so that one that cannot be used gives way to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from distperm.analyses.cis.scales import choose_scale
from distperm.clusters.executor import Executor
from distperm.data.checks import check_values
from distperm.data.genes import find_genes
from distperm.data.lazy import LazyMatrix
from distperm.data.loader import Loader
from distperm.data.parsed import ParsedInputs
from distperm.data.summary import summarise
from distperm.errors import InputError, examples
from distperm.inputs.genes.annotation import Annotation, read_annotation
from distperm.inputs.samples.ids import match_samples
from distperm.inputs.segments.scales import segment_scale
from distperm.narration import Narrator
from distperm.options.cohort import CohortOptions
from distperm.runtime.plan import Plan
from distperm.store.matrices import Matrix
from distperm.store.paths import StorePath
from distperm.store.provenance import Listing
from distperm.tools.study.profiles import Profile

T = TypeVar("T")
_FEWEST_SAMPLES = 3


class Cause(NamedTuple):
    profile: Profile
    matrix: Matrix
    n_samples: int
    """Of the tumours."""
    suspects: list[str]


@dataclass
class Survey:
    """What it parses stays for the analyses, and what it says goes into the config."""

    executor: Executor
    parsed: ParsedInputs
    annotation_path: str | None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.annotation: Annotation | None = read_annotation(self.annotation_path) if self.annotation_path else None
        self._content = cache(lambda path: Listing.of(StorePath.of(path)).content(self.executor.map))

    def _plan(self) -> Plan:
        return Plan(self.executor, Narrator(None))

    def matrix(self, profile: Profile) -> Matrix:
        path, loader = profile.file().url, Loader(self._plan(), self.parsed, self._content)
        options = CohortOptions.check({"expression": path, "annotation": self.annotation_path})
        return loader.matrix(path, "expression", profile.kind, options, self.annotation)

    def attempt(self, profile: Profile, read: Callable[[Profile], T]) -> T | None:
        """Give what `read` makes of a file, or note why it cannot be used."""
        try:
            return read(profile)
        except InputError as error:
            self.cautions.append(f"{profile.title} is not used. {error}")
            return None

    def cause(self, profile: Profile, expression: Matrix, tumours: Sequence[str]) -> Cause:
        matrix = self.matrix(profile)
        matches = zip(tumours, match_samples(tumours, matrix.samples), strict=True)
        columns = {sample: own for sample, own in matches if own}
        if len(columns) < _FEWEST_SAMPLES:
            raise InputError(f"It has {len(columns)} of the {len(tumours):,} tumours that have expression.")
        find_genes(self.described(expression).genes, expression, self.described(matrix))
        plan, values = self._plan(), LazyMatrix.of_samples(matrix.values, list(columns.values()))
        plan.choose_sizes(values.shape, matrix.values.chunks[0], None)
        summary = plan.compute(summarise(plan, values, 1))
        check_values(summary, profile.title, list(columns), keep_suspects=True)
        if profile.kind == "copy_number":
            choose_scale(segment_scale(matrix), summary, profile.title, [])
        suspects = np.array(list(columns))[summary.suspects()].tolist()
        return Cause(profile, matrix, int(np.count_nonzero(summary.n_values)), suspects)

    def check_annotation(self, expression: Matrix) -> None:
        """Every analysis would refuse one that has none of the genes."""
        if self.annotation and not self.annotation.describe(expression.genes)[1]:
            raise InputError(
                f"{self.annotation.name} has genes such as {examples(self.annotation.genes['gene'][:3])}, and the "
                f"study {examples(expression.genes['gene'][:3])}. Give an annotation with the study's kind of id."
            )

    def described(self, matrix: Matrix) -> Matrix:
        if self.annotation is None:
            return matrix
        return Matrix(matrix.name, matrix.values, self.annotation.describe(matrix.genes)[0], matrix.samples)
