"""The public cohorts, which are not ours to distribute."""

import os
from pathlib import Path


def public_data(part):
    """Give the cohorts' folder, or else say that the `part` which needs them is skipped."""
    folder = Path(os.environ.get("DISTPERM_PUBLIC_DATA", Path(__file__).parents[2] / "shared")) / "data"
    if folder.is_dir():
        return folder
    print(f"Skipped {part}: the public cohorts are absent. Set DISTPERM_PUBLIC_DATA to their folder.", flush=True)
    return None
