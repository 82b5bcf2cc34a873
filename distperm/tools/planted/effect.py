"""What a planted effect gives the simulation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

AMPLICON_HEIGHT = 1.2


@dataclass(frozen=True, eq=False)
class Effect(ABC):
    """An effect has its own random numbers, so that adding one changes no other."""

    answers: dict[str, np.ndarray]
    """Further columns of genes.tsv."""

    @abstractmethod
    def block(self, rows: slice) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Give what it adds to these genes' expression, and their rows of its own matrices, by name."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """Give its files that are no matrices, by name."""
        return {}


def free_genes(genes: pd.DataFrame) -> np.ndarray:
    """List the rows that lie in no amplicon, and in which nothing is planted yet."""
    answers = genes.drop(columns=["gene", "chromosome", "start", "end", "amplicon"])
    return np.flatnonzero((genes["amplicon"] < 0) & ~answers.astype(bool).any(axis=1))


def amplified_in(amplicon: int, is_tumour: np.ndarray, seed: int) -> np.ndarray:
    """Mark the samples that carry an amplicon; -1 is none."""
    return (np.random.default_rng([seed, 3, amplicon + 1]).random(len(is_tumour)) < 0.28) & is_tumour & (amplicon >= 0)
