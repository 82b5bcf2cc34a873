"""What an analysis hands back, to be stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

MOST_BYTES_KEPT = 1 << 30
"""With no `out`, a result keeps no larger matrix in memory, unless it came from there."""


class SmallArray(NamedTuple):
    values: Any
    dimensions: tuple[str, ...]


@dataclass
class Outcome:
    tables: dict[str, pd.DataFrame]
    facts: dict[str, Any]
    """For run.json. Its `options` are those that the run resolved."""
    outputs: Mapping[str, Any] = field(default_factory=dict)
    """The arrays that tasks filled."""
    arrays: dict[str, SmallArray] = field(default_factory=dict)
    table_arrays: Mapping[str, SmallArray] = field(default_factory=dict)
    """Columns of the tables, stored again for readers of the Zarr group."""
    texts: dict[str, str] = field(default_factory=dict)
    output_dimensions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Needed for each output that is neither (gene, sample) nor (statistic, gene, sample)."""

    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """Name the axes of every array."""
        usual = {name: ("statistic", "gene", "sample")[-len(array.shape) :] for name, array in self.outputs.items()}
        small = {name: array.dimensions for name, array in {**self.arrays, **self.table_arrays}.items()}
        return {**usual, **self.output_dimensions, **small}
