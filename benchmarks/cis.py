"""`cis` with every tail resolved, against a matrix product with 10,000 permutations. CPU seconds on one thread."""

import sys
import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import distperm
from benchmarks.genome_baselines import cis_product, genome
from benchmarks.harness import SEED, labelled, with_missing


def cpu_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def variants(cohort):
    """Yield a name, the expression, and the other arguments of `cis`."""
    rng, (genes, samples) = np.random.default_rng(SEED), cohort.expression.shape
    expression, plain = labelled(cohort.expression), {"copy_number": labelled(cohort.copy_number)}
    yield "plain", expression, plain
    yield "5% missing", labelled(with_missing(cohort.expression)), plain
    sheet = pd.DataFrame(rng.normal(size=(samples, 5)), expression.columns.rename("sample"), list("abcde"))
    moved = expression + (rng.normal(0, 0.2, (genes, 5)) @ sheet.to_numpy().T).astype(np.float32)
    yield "five covariates", moved, plain | {"samples": sheet, "covariates": list(sheet)}
    methylation, mutations = rng.beta(2, 5, (genes, samples)), rng.random((genes, samples)) < 0.03
    more = {
        "methylation": labelled(methylation.astype(np.float32)),
        "mutations": labelled(mutations.astype(np.float32)),
    }
    yield "three causes", expression, plain | more


def main(sizes=((20_000, 1_000), (20_000, 100), (2_000, 10_000))):
    for genes, samples in sizes:
        cohort = genome(genes, samples, SEED, breakpoints=genes // 100)
        with threadpool_limits(1):
            baseline = cpu_seconds(cis_product, cohort.expression, cohort.copy_number, 10_000)
            print(f"{genes:,} x {samples:,}: cis_product {baseline:.2f} s", flush=True)
            for name, expression, options in variants(cohort):
                distperm.cis(expression[:300], **options, workers=1, quiet=True)  # Compiles.
                seconds = cpu_seconds(distperm.cis, expression, **options, workers=1, quiet=True)
                print(f"  {name}: {seconds:.2f} s, {baseline / seconds:.2f} times as fast", flush=True)


if __name__ == "__main__":
    main(*([[tuple(map(int, sys.argv[1:]))]] if sys.argv[1:] else []))
