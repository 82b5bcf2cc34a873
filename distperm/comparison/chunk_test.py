"""The task that tests one chunk of genes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from distperm.comparison.table import Status, TestedGenes
from distperm.data.lazy import Block, LazyMatrix
from distperm.stats.catalog import Statistic
from distperm.stats.design import Design
from distperm.stats.engine import permutation_test
from distperm.stats.genes import GeneBatch
from distperm.stats.pvalues import Sampling


class Labelled(NamedTuple):
    """A chunk's labels (1, 0, or -1 for missing), and its genes' status so far."""

    labels: np.ndarray
    status: np.ndarray
    explanatory: np.ndarray | None = None


class Groups(ABC):
    """How an analysis divides each gene's samples into two groups."""

    stored: ClassVar[Mapping[str, type]] = {}
    """The fields of `Labelled` that belong in the result, with their types."""

    @abstractmethod
    def read(self, rows: slice) -> Labelled: ...


def beyond_group0(values: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the values that lie above all of their gene's group 0, and those below."""
    group0 = np.where(labels == 0, values, np.nan)
    return values > np.fmax.reduce(group0, axis=1)[:, None], values < np.fmin.reduce(group0, axis=1)[:, None]


@dataclass(frozen=True)
class ChunkTest:
    expression: LazyMatrix
    groups: Groups
    design: Design
    statistics: Sequence[Statistic]
    alternative: str
    sampling: Sampling
    min_group: int
    list_attainable: bool
    outputs: Mapping[str, Any]

    def read(self, rows: slice) -> tuple[Block, Labelled, GeneBatch]:
        block, labelled = self.expression.read(rows), self.groups.read(rows)
        rounding = block.facts["magnitude"], block.facts["precision"]
        return block, labelled, GeneBatch.prepare(block.values, labelled.labels, self.design, *rounding)

    def __call__(self, rows: slice) -> TestedGenes:
        block, labelled, genes = self.read(rows)
        for name, values in {"expression": block.values, **labelled._asdict()}.items():
            if name in self.outputs:
                self.outputs[name][rows] = values
        facts, constant = genes.facts, block.facts["constant"] | (genes.constant & (genes.usable > 1))
        too_few = np.minimum(facts["n1"], facts["n0"]) < self.min_group
        status = np.select(
            [labelled.status != Status.OK, block.facts["filtered"], constant, too_few],
            [labelled.status, Status.FILTERED, Status.CONSTANT, Status.TOO_FEW_SAMPLES],
            Status.OK,
        )
        marked, n_infinite = labelled.labels == 1, block.facts["infinite"].sum()
        above, below = beyond_group0(block.values, labelled.labels) if "calls" in self.outputs else (marked, marked)
        del block, labelled, values
        tests, (n_outliers, n_beyond) = [], np.zeros((2, len(genes), len(self.statistics)), int)
        for index, statistic in enumerate(self.statistics):
            tested = permutation_test(
                genes,
                status == Status.OK,
                statistic,
                self.alternative,
                self.sampling,
                list_attainable=self.list_attainable,
            )
            if tested.calls is not None:
                self.outputs["calls"][index, rows] = tested.calls
                n_outliers[:, index], marked = tested.calls.sum(axis=1), tested.calls if index == 0 else marked
                n_beyond[:, index] = (tested.calls & np.where(tested.less[:, None], below, above)).sum(axis=1)
            tests.append(replace(tested, calls=None))
        return TestedGenes(
            status=status,
            n_group1=facts["n1"].astype(int),
            n_group0=facts["n0"].astype(int),
            mean_group1=facts["mean1"].copy(),
            mean_group0=facts["mean0"].copy(),
            score=np.column_stack([tested.score for tested in tests]),
            less=np.column_stack([tested.less for tested in tests]),
            p_values=np.column_stack([tested.p_values for tested in tests]),
            n_outliers=n_outliers,
            n_beyond_controls=n_beyond,
            attainable=np.vstack(
                [np.insert(tested.attainable, 0, index, axis=1) for index, tested in enumerate(tests)]
            ),
            n_marked=marked.sum(axis=0),
            n_infinite=n_infinite,
            failure=np.array(max((tested.failure or "" for tested in tests), key=len)),
        )
