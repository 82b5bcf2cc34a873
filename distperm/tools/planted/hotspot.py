"""A hotspot: a driver of gains, whose copy number lowers 5% of the genes, all on other chromosomes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from distperm.tools.planted.effect import AMPLICON_HEIGHT, Effect, amplified_in, free_genes
from distperm.tools.planted.segments import Segments

_SLOPE = -0.5


@dataclass(frozen=True, eq=False)
class Hotspot(Effect):
    copy_number: np.ndarray

    def block(self, rows: slice) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        return _SLOPE * self.answers["hotspot_target"][rows, None] * self.copy_number, {}


def plant_hotspot(segments: Segments, genes: pd.DataFrame, samples: pd.DataFrame, seed: int) -> Hotspot:
    row, free = int((genes["driver"] == "gain").argmax()), free_genes(genes)
    chromosome, index = genes["chromosome"].to_numpy(), np.arange(len(genes))
    targets = np.random.default_rng([seed, 8]).permutation(free[chromosome[free] != chromosome[row]])[
        : len(genes) // 20
    ]
    carries = amplified_in(int(genes["amplicon"][row]), (samples["status"] == "tumour").to_numpy(), seed)
    copy_number = segments.copy_number(slice(row, row + 1))[0] + AMPLICON_HEIGHT * carries
    return Hotspot({"hotspot": index == row, "hotspot_target": np.isin(index, targets)}, copy_number)
