"""Promoter methylation, which silences 2% of the genes in a quarter of the tumours."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from distperm.tools.planted.effect import Effect, free_genes


@dataclass(frozen=True, eq=False)
class Methylation(Effect):
    is_tumour: np.ndarray
    seed: int

    def block(self, rows: slice) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        rng, silenced = np.random.default_rng([self.seed, 6, rows.start]), self.answers["silenced"][rows, None]
        shape = len(silenced), len(self.is_tumour)
        methylated = silenced & self.is_tumour & (rng.random(shape) < 0.25)
        logits = rng.normal(-2, 0.5, (len(silenced), 1)) + rng.normal(0, 0.4, shape) + 3 * methylated
        return -1.5 * methylated, {"methylation": 1 / (1 + np.exp(-logits))}


def plant_methylation(genes: pd.DataFrame, samples: pd.DataFrame, seed: int) -> Methylation:
    silenced = np.zeros(len(genes), bool)
    silenced[np.random.default_rng([seed, 5]).choice(free_genes(genes), len(genes) // 50, replace=False)] = True
    return Methylation({"silenced": silenced}, (samples["status"] == "tumour").to_numpy(), seed)
