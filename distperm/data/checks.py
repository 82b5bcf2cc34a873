"""The checks of a matrix that is to explain the expression."""

import numpy as np

from distperm.data.preprocessing import check_logarithms
from distperm.data.summary import Summary
from distperm.errors import InputError, examples


def check_values(seen: Summary, name: str, samples: list[str], keep_suspects: bool) -> list[str]:
    """Refuse an empty matrix or a broken sample, and give the notes on lesser faults."""
    notes = check_logarithms(seen.facts, name)
    if not seen.n_values.any():
        raise InputError(f"{name} has no values left for the selected samples.")
    if infinite := seen.facts["infinite"].sum():
        notes.append(f"{infinite:,} infinite values of {name} count as missing.")
    if suspects := [samples[index] for index in np.flatnonzero(seen.suspects())]:
        finding = (
            f"In {name}, the values of {examples(suspects)} spread over ten times as wide as the cohort's "
            f"(SD {np.nanmax(seen.sd):.3g}, against a median of {np.nanmedian(seen.sd):.3g})."
        )
        if not keep_suspects:
            raise InputError(
                f"{finding} A broken array can take over the result. "
                f"Add --exclude-samples {','.join(suspects)}, or --keep-suspect-samples."
            )
        notes.append(f"{finding} Kept, as asked.")
    return notes
