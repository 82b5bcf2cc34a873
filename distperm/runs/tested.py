"""What a result tested its genes against, for a later analysis to build on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from distperm.data.samples import Adjustment


@dataclass(frozen=True)
class Tested:
    """Its matrices are a result's own arrays of genes by samples, in memory or stored."""

    words: str
    """Completes "Expression goes up with ...", as "the gene's own copy number" does."""
    genes: pd.DataFrame
    """The genes that count: `row` in the matrices, `gene`, and perhaps `symbol`."""
    expression: Any
    against: Any
    """One value per sample, or a matrix with a row per gene. NaN is missing, and so is -1 among int8 labels."""
    adjustment: "Adjustment"
    own_covariate: Any = None
    """A matrix, whose row for each gene is regressed out of that gene's expression too."""
    caveat: str = ""
    """A sentence that a reader of anything built on these tests must see."""
