"""The tables of the focal peaks, their likely drivers and their carriers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distperm.comparison.regions import HIT_Q
from distperm.data.genome import Genome, Region
from distperm.stats.peaks.events import UNIT
from distperm.stats.peaks.recurrence import Peak

_NAMED_CANDIDATES = 8
_PEAK_COLUMNS = {
    "peak": int, "kind": str, "chromosome": str, "start": int, "end": int, "band": str, "n_carriers": int,
    "n_genes": int, "amplitude": float, "p_value": float, "candidate": str, "candidates": str,
}  # fmt: skip


class Listed(NamedTuple):
    p_value: float
    kind: str
    peak: Peak


@dataclass(frozen=True, eq=False)
class Peaks:
    """The peaks that a run found, numbered from 1 by p-value and then by amplitude."""

    genome: Genome
    locus: np.ndarray
    """Each gene's, or -1."""
    listed: list[Listed]
    piles: np.ndarray
    thresholds: np.ndarray
    n_samples: int

    def arrays(self) -> dict[str, np.ndarray]:
        """Give `focal_amplitude` (gene, kind), and `focal_threshold` (kind), past which a peak has p < 0.05."""
        piles, scale = np.where(self.locus[:, None] < 0, np.nan, self.piles.T[self.locus]), UNIT * self.n_samples
        return {"focal_amplitude": piles / scale, "focal_threshold": self.thresholds / scale}

    def tables(self, r: Any, q: Any, names: Any) -> tuple[pd.DataFrame, Any, Any]:
        """Give the table of peaks, and each gene's `peak` and `peak_rank`, from its r and q with copy number.

        Genes that follow their copy number rank first, by amplitude and then by r. A gene in two peaks gets the first.
        """
        r, q, names = np.asarray(r, float), np.asarray(q, float), np.asarray(names, object)
        follows, records = (q < HIT_Q) & (r > 0), []
        peak_of, rank_of = np.zeros((2, len(r)), int)
        for number, (p_value, kind, peak) in enumerate(self.listed, 1):
            rows = np.flatnonzero((self.locus >= peak.start) & (self.locus < peak.start + len(peak.pile)))
            heights = peak.pile[self.locus[rows] - peak.start]
            rows = rows[np.lexsort((self.locus[rows], -r[rows], -heights, ~follows[rows]))]
            is_free = peak_of[rows] == 0
            peak_of[rows[is_free]], rank_of[rows[is_free]] = number, np.flatnonzero(is_free) + 1
            genes = self.genome.genes.loc[rows]
            region = Region(genes["chromosome"].iloc[0], genes["start"].min(), genes["end"].max())
            candidates = list(dict.fromkeys(names[rows[follows[rows]]]))[:_NAMED_CANDIDATES]
            sizes = len(peak.events.sample), len(set(names[rows])), peak.pile.max() / UNIT / self.n_samples
            named = next(iter(candidates), ""), ",".join(candidates)
            records.append((number, kind, *region, self.genome.band(region), *sizes, p_value, *named))
        table = pd.DataFrame(records, columns=list(_PEAK_COLUMNS)).astype(_PEAK_COLUMNS)
        return table, *(pd.arrays.IntegerArray(column, column == 0) for column in (peak_of, rank_of))

    def carriers(self, samples: Sequence[str]) -> pd.DataFrame:
        """List each peak's carriers, highest first, with the first and last base of the genes in their event."""
        genes = self.genome.genes
        loci = genes.groupby(self.locus[genes.index])[["start", "end"]].first().drop(-1, errors="ignore")
        starts, ends = loci.to_numpy().T
        records = [
            (number, samples[sample], starts[start], ends[start:stop].max(), height / UNIT)
            for number, (_, _, peak) in enumerate(self.listed, 1)
            for sample, start, stop, height in sorted(zip(*peak.events, strict=True), key=lambda event: -event[-1])
        ]
        columns = {"peak": int, "sample": str, "start": int, "end": int, "amplitude": float}
        return pd.DataFrame(records, columns=list(columns)).astype(columns)
