"""The task that tests one chunk of genes against their causes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distperm.analyses.cis.causes import LinedUp
from distperm.analyses.cis.peaks import Focal
from distperm.comparison.table import Status
from distperm.data.lazy import LazyMatrix
from distperm.runtime.records import Joined, Summed
from distperm.stats.correlation.joint import Problem, weigh_causes
from distperm.stats.correlation.scores import scores_of
from distperm.stats.design import Design
from distperm.stats.pvalues import Sampling

_STATUS_OF = np.array(
    [{"NONE": Status.OK, "ABSENT": Status.TOO_FEW_SAMPLES}.get(p.name, getattr(Status, p.name, None)) for p in Problem]
)


class WeighedGenes(NamedTuple):
    """What the testing tasks give. Up to `n_samples` these are (genes, causes), with the joint test last."""

    status: Joined
    score: Joined
    less: Joined
    p_values: Joined
    slope: Joined
    share: Joined
    n_samples: Joined
    focal: Joined
    """(genes, 2): the scores of focal gain and loss."""
    n_infinite: Summed


@dataclass(frozen=True)
class CisTest:
    expression: LazyMatrix
    causes: Sequence[LinedUp]
    design: Design
    statistic: str
    sampling: Sampling
    min_carriers: int
    focal: Focal | None
    outputs: Mapping[str, Any]

    def _drop_rare(self, mutations: np.ndarray, expression: np.ndarray) -> np.ndarray:
        """Blank, and mark, the genes with too few carriers. Thousands of them would raise every other q-value."""
        carriers = np.count_nonzero((np.abs(mutations) > 0) & ~np.isnan(expression), axis=1)
        is_rare: np.ndarray = (carriers > 0) & (carriers < self.min_carriers)
        mutations[is_rare] = np.nan
        return is_rare

    def __call__(self, rows: slice) -> WeighedGenes:
        block = self.expression.read(rows)
        causes = {cause.name: cause.values[rows] for cause in self.causes}
        for name, values in {"expression": block.values, **causes}.items():
            if name in self.outputs:
                self.outputs[name][rows] = values
        before = np.column_stack([cause.status.get()[rows] for cause in self.causes])
        if "mutations" in causes:
            status = before[:, list(causes).index("mutations")]
            status[self._drop_rare(causes["mutations"], block.values) & (status == Status.OK)] = Status.TOO_FEW_SAMPLES
        own = np.select([block.facts["filtered"], block.facts["constant"]], [Status.FILTERED, Status.CONSTANT])
        # A step by samples lends a constant gene the samples' differences, which must not be tested.
        block.values[(own != Status.OK) | (before != Status.OK).all(axis=1)] = np.nan
        sides = [cause.alternative for cause in self.causes]
        found = weigh_causes(block.values, list(causes.values()), self.design, self.statistic, sides, self.sampling)

        if len(causes) > 1:
            before = np.column_stack([before, np.where(before.all(axis=1), before.min(axis=1), Status.OK)])
        status = np.where(before, before, np.where(own[:, None], own[:, None], _STATUS_OF[found.problem]))
        focal = np.full((len(status), 2), np.nan)
        if self.focal:
            focal[:, 0], focal[:, 1] = self.focal.scores(rows, causes["copy_number"], scores_of(block.values))
        numbers = found.score, found.less, found.p_values, found.slope, found.share, found.n_samples
        return WeighedGenes(status.astype(np.int8), *numbers, focal, block.facts["infinite"].sum())
