"""`trans` against a matrix product for each shuffle, and against MatrixEQTL: `python -m benchmarks.trans`.

Both sides run on one thread, and CPU seconds are compared. Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE first.
"""

import resource
import time
from unittest import mock

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import distperm
from benchmarks.genome_baselines import genome, trans_product
from benchmarks.harness import SEED, folder, r_has, r_seconds
from distperm.analyses.trans.tasks import Scanner
from distperm.stats.trans.scan import nominal_cut

PERMUTATIONS = 1_000
_TIMED = 125
"""One of a default run's eight blocks of shuffles. With fewer, the block's setting up weighs more than it should."""


def cpu_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def run_seconds(made, copy_number, adjust, timed):
    """Run `timed` shuffles. Give the seconds of all but their stage, and each one's share of that stage."""
    frames = [pd.DataFrame(values, made.genes["gene"]).add_prefix("S") for values in (made.expression, copy_number)]
    options = {"copy_number": frames[1], "annotation": made.genes, "adjust": adjust, "workers": 1, "quiet": True}
    shuffle, spent = Scanner.shuffle, []

    def clocked(*arguments):
        start = time.process_time()
        tally = shuffle(*arguments)
        spent.append(time.process_time() - start)
        return tally

    with mock.patch.object(Scanner, "shuffle", clocked):
        whole = cpu_seconds(distperm.trans, frames[0], permutations=timed, **options)
    return whole - sum(spent), sum(spent) / timed


def product_seconds(made, copy_number):
    """Time one scan, without what the product does only once."""
    chromosome, cut = made.genes["chromosome"].to_numpy(), nominal_cut(copy_number.shape[1] - 2)
    fixed = cpu_seconds(trans_product, made.expression, copy_number, chromosome, cut, -1)
    scans = max(1, 300 // copy_number.shape[1])
    return (cpu_seconds(trans_product, made.expression, copy_number, chromosome, cut, scans - 1) - fixed) / scans


def compare(n_genes, n_samples, noise=0.0, timed=_TIMED):
    made = genome(n_genes, n_samples, SEED)
    copy_number = made.copy_number + noise * np.random.default_rng(SEED).standard_normal((n_genes, n_samples), "f")
    product = product_seconds(made, copy_number) * (PERMUTATIONS + 1)
    for adjust in ("none", "cis,instability"):
        fixed, each = run_seconds(made, copy_number, adjust, timed)
        whole = fixed + each * PERMUTATIONS
        print(
            f"{n_genes:,} x {n_samples:,}{', unsegmented' * bool(noise)}, --adjust {adjust}: {fixed:.1f} s and "
            f"{each:.4f} s a shuffle, so {whole:,.0f} s; the product {product:,.0f} s; {product / whole:.1f} times",
            flush=True,
        )


def matrix_eqtl(n_genes, n_samples):
    if not r_has("MatrixEQTL"):
        return
    made = genome(n_genes, n_samples, SEED)
    with folder() as place:
        for name in ("copy_number", "expression"):
            getattr(made, name).T.astype(float).tofile(place / name)
        setup = (
            f"read <- function(name) {{ x <- SlicedData$new(matrix(readBin(name, 'double', {n_genes * n_samples}), "
            f"{n_genes})); x$ResliceCombined(2000); x }}; x <- read('copy_number'); y <- read('expression')"
        )
        call = "Matrix_eQTL_engine(x, y, output_file_name = NULL, pvOutputThreshold = 1e-8, verbose = FALSE)"
        peer = r_seconds("MatrixEQTL", setup, call, place)
    _, each = run_seconds(made, made.copy_number, "none", _TIMED)
    print(f"{n_genes:,} x {n_samples:,}, one scan: MatrixEQTL {peer:.2f} s (wall), distperm {each:.4f} s")


def main():
    with threadpool_limits(1):
        small = genome(200, 50, SEED)
        run_seconds(small, small.copy_number, "cis,instability", 1)  # This compiles.
        compare(20_000, 100)
        compare(20_000, 1_000, timed=64)
        print(f"Peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
        compare(5_000, 100, noise=0.1, timed=32)
        compare(5_000, 1_000, noise=0.1, timed=20)
        matrix_eqtl(5_000, 1_000)


if __name__ == "__main__":
    main()
