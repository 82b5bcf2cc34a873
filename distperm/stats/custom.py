"""The permutation distribution of a user's own function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from distperm.stats.genes import GeneBatch
from distperm.stats.null import MaskNull


class FunctionNull(MaskNull):
    """Calls `function(group1, group0, axis=-1)` on arrays that hold one labeling in each row.

    A gene whose own labels make the function fail or give NaN has a NaN score. A shuffle that does
    counts as a hit, which can only raise the p-value.
    """

    def __init__(self, genes: GeneBatch, function: Callable[..., Any]) -> None:
        self.genes, self._function = genes, function
        observed = np.full(len(genes), np.nan)
        for row in np.flatnonzero((genes.facts["n1"] > 0) & (genes.facts["n0"] > 0)).tolist():
            labels = genes.labels[row]
            observed[row] = self._apply(row, labels[None, labels >= 0] == 1)[0]
        super().__init__(genes, observed, genes.tolerance())

    def _apply(self, row: int, members: np.ndarray) -> np.ndarray:
        genes, fact = self.genes, self.genes.facts[row]
        values = np.broadcast_to(genes.original[row, np.flatnonzero(genes.labels[row] >= 0)], members.shape)
        groups = values[members].reshape(-1, int(fact["n1"])), values[~members].reshape(-1, int(fact["n0"]))
        try:
            with np.errstate(all="ignore"):
                return np.asarray(self._function(*groups, axis=-1), float).reshape(len(members))
        except Exception as error:  # One gene must not cost the run; the caller reports the cause.
            self.failure = f"{type(error).__name__}: {error}"
            if len(members) == 1:
                return np.full(1, np.nan)
            return np.concatenate([self._apply(row, half) for half in np.array_split(members, 2)])

    def scores(self, row: int, masks: np.ndarray) -> np.ndarray:
        members = (masks[:, None, :] >> np.arange(16, dtype=np.uint16)[:, None]) & 1
        scores = self._apply(row, members.reshape(-1, masks.shape[1]).astype(bool))
        return np.where(np.isnan(scores), np.inf, scores)

    def _count(self, rows: np.ndarray, masks: np.ndarray, count: int) -> np.ndarray:
        hits = np.zeros((len(rows), 2), np.int64)
        for slot, row in enumerate(rows):
            scores = self.scores(row, masks)[:count]
            hits[slot] = (scores >= self.bounds[row, 0]).sum(), (scores > self.bounds[row, 1]).sum()
        return hits
