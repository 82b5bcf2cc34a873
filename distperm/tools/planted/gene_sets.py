"""Gene sets for the simulated cohort: two true ones among random ones."""

import numpy as np
import pandas as pd

_RANDOM_SETS, _SIZES, _LARGEST = 48, (15, 60), 500


def gene_sets(genes: pd.DataFrame, seed: int) -> bytes:
    """Write a GMT file. A true set holds the hotspot's targets or the first class's outlier genes, up to 500."""
    rng, ids = np.random.default_rng([seed, 9]), genes["gene"].to_numpy()
    true = {"HOTSPOT_TARGETS": genes["hotspot_target"], "CLASS_A": genes["outlier_in"] == "A"}
    sets = {name: rng.permutation(ids[is_member])[:_LARGEST] for name, is_member in true.items()}
    for number in range(_RANDOM_SETS):
        sets[f"RANDOM_{number + 1:02}"] = rng.choice(ids, rng.integers(*_SIZES), replace=False)
    return "".join("\t".join([name, "simulated", *sorted(members)]) + "\n" for name, members in sets.items()).encode()
