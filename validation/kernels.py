"""After `distperm compile --portable`, nothing compiles, and the tables are those of code made for this very CPU.

python -m validation.kernels
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

COMMANDS = (
    "demo --out demo",
    "study demo/data --annotation demo/data/genes.tsv --sets demo/data/gene_sets.gmt --out study",
    "simulate --out large --genes 3000 --samples 90 --seed 1",
    "explain large/expression.tsv --by large/copy_number.tsv --preprocess quantile --statistic rank-sum --out ranks",
    "outliers large/expression.tsv --samples large/samples.tsv --group status --case tumour --statistic all --out all",
    "outliers large/expression.tsv --out rare",
    "subtypes all --model tree --max-q 0.05 --out tree",
    "subtypes large/expression.tsv --out mixture",
    "assign mixture large/expression.tsv --out assigned",
)


def distperm(command, folder, **environment):
    folder.mkdir(exist_ok=True)
    arguments = sys.executable, "-m", "distperm", *command.split()
    subprocess.run(arguments, cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL, check=True)


def tables(folder):
    """Read every table, by its result's folder and its name."""
    return {
        (path.parents[2].relative_to(folder), path.name): pd.read_parquet(path)
        for path in folder.rglob("runs/*/*.parquet")
    }


def check(here):
    distperm("compile --portable --out kernels", here)
    for command in COMMANDS:
        distperm(command, here / "portable", DISTPERM_KERNELS=str(here / "kernels"), NUMBA_CACHE_DIR=str(here / "own"))
        compiled = [path.name for path in (here / "own").rglob("*.kernel")]
        assert not compiled, f"`{command}` compiled {compiled}. Add to distperm/tools/rehearsals.py."
        distperm(command, here / "native", DISTPERM_KERNELS="")
    portable, native = tables(here / "portable"), tables(here / "native")
    assert portable.keys() == native.keys()
    for name, table in portable.items():
        pd.testing.assert_frame_equal(table, native[name], check_exact=True, obj=str(name))
    print(f"{len(COMMANDS)} commands compiled nothing, and their {len(portable)} tables are the same to the bit.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name))
