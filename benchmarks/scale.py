"""Time and memory at pan-cancer size. Needs about 30 GB of disk."""

import shutil

import numpy as np

from benchmarks import baselines
from benchmarks.harness import SEED, distperm_process, folder
from distperm.inputs.genes.table import gene_table
from distperm.store.matrices import Matrix, finish_matrix, write_values
from distperm.store.paths import StorePath

_SAMPLES, _BLOCK = 10_000, 2_000
_PAPER = "--preprocess=log2,center-samples,center-genes", "--by-preprocess=log2,center-samples"


def store_cohort(here, genes):
    """Write unlogged values in float64, as text would give. Blocks of genes repeat, with their samples rotated."""
    for name, block in zip("ec", baselines.cohort(_BLOCK, _SAMPLES, SEED), strict=True):
        place, values = StorePath.of(here / f"{name}{genes}.zarr"), 2 ** block.astype(float)
        write_values(
            place, name, (np.roll(values, turn, axis=1) for turn in range(genes // _BLOCK)), _SAMPLES, transposed=False
        )
        finish_matrix(
            place, Matrix(name, None, gene_table([f"g{i}" for i in range(genes)]), [f"s{i}" for i in range(_SAMPLES)])
        )


def pan_cancer():
    """explain from Zarr at 10,000 samples, as a command, with its report"""
    cases = {
        "6,000 genes, the paper's steps": (6_000, *_PAPER, "--method=fixed"),
        "the same, 100,000 permutations": (6_000, *_PAPER, "--method=fixed", "--permutations=100000"),
        "60,000 genes, the paper's steps": (60_000, *_PAPER, "--method=fixed"),
        "6,000 genes, quantile, auto": (6_000, "--preprocess=quantile,log2"),
        "60,000 genes, quantile, auto": (60_000, "--preprocess=quantile,log2"),
    }
    table = {}
    with folder() as here:
        for genes in (_BLOCK, 6_000, 60_000):
            store_cohort(here, genes)
        for name, (genes, *options) in {"compile": (_BLOCK, "--preprocess=quantile,center-genes"), **cases}.items():
            files = here / f"e{genes}.zarr", "--by", here / f"c{genes}.zarr", "--out", here / "out"
            time, memory = distperm_process("explain", *files, *options)
            table[name] = {"seconds": time, "peak MB": f"{memory:.0f}"}
            shutil.rmtree(here / "out")
    return {name: table[name] for name in cases}
