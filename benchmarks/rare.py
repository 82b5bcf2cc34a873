"""The time and memory of `outliers` with no controls: `python -m benchmarks.rare [GENES SAMPLES]`.

With a shape, the matrix is read from a Zarr store, and the result is written to a folder.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import zarr

import distperm

_ROWS = 200


def _blocks(genes, samples):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(5, samples))
    for _ in range(genes // _ROWS):
        shared = rng.normal(8, 2, (_ROWS, 1)) + rng.normal(0, 0.3, (_ROWS, 5)) @ factors
        yield shared + rng.normal(0, 0.5, shared.shape)


def _measure(label, matrix, **options):
    wall, cpu = time.perf_counter(), time.process_time()
    distperm.outliers(matrix, quiet=True, workers=1, no_report=True, **options)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{label}: {wall:.1f} s, {cpu:.1f} s of CPU on one worker, at most {peak:.2f} GB")


def main(genes=0, samples=0):
    distperm.outliers(np.vstack(list(_blocks(400, 50))), quiet=True)
    if not genes:
        _measure("20,000 x 1,000 in memory", np.vstack(list(_blocks(20_000, 1_000))))
        return
    with tempfile.TemporaryDirectory() as folder:
        stored = zarr.create_array(Path(folder, "e.zarr"), shape=(genes, samples), chunks=(_ROWS, samples), dtype="f4")
        for number, block in enumerate(_blocks(genes, samples)):
            stored[number * _ROWS : (number + 1) * _ROWS] = block
        _measure(f"{genes:,} x {samples:,} from Zarr", stored, out=Path(folder, "out"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
