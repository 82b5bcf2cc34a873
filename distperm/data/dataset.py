"""Named lazy matrices over one set of samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from distperm.data.cohort import Cohort
from distperm.data.fitted import Applied
from distperm.data.genes import find_genes
from distperm.data.lazy import LazyMatrix, SideBySide
from distperm.data.passes import reorder
from distperm.data.preprocessing import preprocess
from distperm.data.samples import Selection
from distperm.data.steps import divide_by, mask_where_below
from distperm.errors import InputError, examples
from distperm.inputs.genes.ids import AMBIGUOUS
from distperm.options.syntax import parse_step
from distperm.runtime.plan import Plan


class Measurement(NamedTuple):
    """One matrix of a dataset: its name in messages, its own genes, and its values for the dataset's samples."""

    name: str
    genes: pd.DataFrame
    values: LazyMatrix
    samples: Selection | None = None
    """Its own, if it has only some of the dataset's."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Each method gives a new dataset. Matrices go by their option's name, such as `expression` and `by`."""

    cohort: Cohort
    samples: Selection
    matrices: Mapping[str, Measurement]
    history: Sequence[Applied] = ()
    """The steps that the expression has been through."""

    @classmethod
    def of(cls, cohort: Cohort, selection: Selection) -> Self:
        """Take the expression of the selected samples, ordered by id, and size the plan's tasks for it."""
        samples, plan, first = selection.finish(), cohort.loader.plan, cohort.files[0]
        shape = len(cohort.genes), max(len(matrix.samples) for matrix in cohort.files)
        plan.choose_sizes(shape, getattr(first.values, "chunks", (0,))[0], cohort.options.chunk_genes)
        source = first.values
        if len(cohort.files) > 1:
            files = zip(cohort.files, cohort.rows, strict=True)
            source = SideBySide(tuple(reorder(plan, LazyMatrix.whole(matrix.values), rows) for matrix, rows in files))
        expression = Measurement(first.name, cohort.genes, LazyMatrix.of_samples(source, samples.columns))
        return cls(cohort, samples, {"expression": expression})

    @property
    def plan(self) -> Plan:
        return self.cohort.loader.plan

    @property
    def genes(self) -> pd.DataFrame:
        return self.matrices["expression"].genes

    @property
    def is_ambiguous(self) -> np.ndarray:
        """Marks the genes that could be several rows of one expression file."""
        return np.asarray((self.cohort.rows == AMBIGUOUS).any(axis=0))

    def with_matrix(self, option: str, measurement: Measurement) -> Self:
        return replace(self, matrices={**self.matrices, option: measurement})

    def described_by(self, other: pd.DataFrame, rows: np.ndarray) -> Self:
        """Take the symbols and positions that the genes lack from their rows in another matrix."""
        lacking = [
            name for name in ("symbol", "chromosome", "start", "end") if name in other and name not in self.genes
        ]
        genes = self.genes.assign(**{column: other[column].reindex(rows).to_numpy() for column in lacking})
        return self.with_matrix("expression", self.matrices["expression"]._replace(genes=genes))

    def preprocessed(self) -> Self:
        """Apply each matrix's quality mask, reference and steps."""
        done = {option: self._preprocess(option) for option in self.matrices}
        matrices = {option: self.matrices[option]._replace(values=values) for option, (values, _) in done.items()}
        return replace(self, matrices=matrices, history=done["expression"][1])

    def _preprocess(self, option: str) -> tuple[LazyMatrix, list[Applied]]:
        measurement, prefix = self.matrices[option], self.cohort.options.prefix_of(option)
        own, values = self.cohort.options.of_matrix(prefix), measurement.values
        for limit in own.quality_mask:
            companions = [self._companion(source, f"{prefix}quality_mask", measurement) for source in limit.matrices]
            values = values.then(partial(mask_where_below, companions, limit.below))
        if own.reference is not None:
            values = values.then(partial(divide_by, self._companion(own.reference, f"{prefix}reference", measurement)))
        steps = list(map(parse_step, own.preprocess))
        return preprocess(self.plan, values, steps, measurement.name, is_expression=not prefix)

    def _companion(self, source: Any, option: str, main: Measurement) -> LazyMatrix:
        cohort = self.cohort
        matrix = cohort.loader.matrix(source, option, option, cohort.options, cohort.annotation)
        rows = find_genes(main.genes, cohort.files[0], matrix).rows
        if (rows < 0).any():
            lacking = examples(main.genes["gene"][rows < 0])
            raise InputError(f"{matrix.name} must have every gene of {main.name} once, unlike {lacking}.")
        return reorder(
            self.plan, LazyMatrix.of_samples(matrix.values, (main.samples or self.samples).columns_in(matrix)), rows
        )
