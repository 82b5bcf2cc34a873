"""Every analysis on awkward data of three sizes, so that whatever is slow, or grows too fast, stands out."""

import time
from functools import partial

import numpy as np
import pandas as pd

import distperm
from benchmarks.harness import SEED, folder, with_missing
from distperm.tools.options import SimulateOptions
from distperm.tools.simulate import simulate

SIZES = (1_000, 120), (10_000, 120), (1_000, 1_200)


def _designs(expression, sheet):
    rng = np.random.default_rng(SEED)
    sheet = sheet.assign(plate=rng.choice(list("abcd"), len(sheet)), age=rng.random(len(sheet)))
    sheet = sheet.assign(purity=rng.random(len(sheet)))
    moved = expression + rng.normal(0, 1, (len(expression), 2)) @ sheet[["age", "purity"]].to_numpy().T
    gaps = pd.DataFrame(with_missing(expression.to_numpy()), expression.index, expression.columns)
    return {
        "plain": (expression, {"samples": sheet}),
        "gaps": (gaps, {"samples": sheet}),
        "ties": ((2 * expression).round() / 2, {"samples": sheet}),
        "strata": (expression, {"samples": sheet, "strata": "plate"}),
        "covariates": (moved, {"samples": sheet, "covariates": "age,purity"}),
    }


def _analyses(here):
    copies, methylation = (
        pd.read_csv(here / f"{name}.tsv", sep="\t", index_col=0) for name in ("copy_number", "methylation")
    )
    placed = {"copy_number": here / "segments.seg", "annotation": here / "genes.tsv"}
    groups = {"group": "status", "case": "tumour"}
    return {
        "explain": partial(distperm.explain, by=copies),
        "outliers": partial(distperm.outliers, **groups),
        "outliers, no controls": distperm.outliers,
        "cis": partial(distperm.cis, **placed),
        "cis, two causes": partial(distperm.cis, methylation=methylation, **placed),
        "trans, 20 shuffles": partial(distperm.trans, permutations=20, **placed),
    }


def in_python(sizes=SIZES, only=""):
    """CPU seconds on one thread, with default options, on the cohorts of `distperm simulate`"""
    table = {}

    def timed(name, cell, function, *arguments, **options):
        start = time.process_time()
        result = function(*arguments, workers=1, quiet=True, **options)
        table.setdefault((name, cell[0]), {})[cell[1]] = time.process_time() - start
        return result

    for genes, samples in [(400, 120), *sizes]:  # The first compiles.
        with folder() as here:
            simulate(SimulateOptions.check({"genes": genes, "samples": samples, "seed": SEED, "out": here}))
            expression, sheet = (
                pd.read_csv(here / f"{n}.tsv", sep="\t", index_col=0) for n in ("expression", "samples")
            )
            analyses = {name: run for name, run in _analyses(here).items() if name.startswith(only)}
            for design, (values, options) in _designs(expression, sheet).items():
                cell = f"{genes:,} x {samples:,}", design
                results = {name: timed(name, cell, run, values, **options) for name, run in analyses.items()}
                if not only:
                    timed("subtypes", cell, distperm.subtypes, results["outliers"])
                    timed("enrich", cell, distperm.enrich, results["cis"], sets=here / "gene_sets.gmt")
    return {key: row for key, row in sorted(table.items(), key=lambda item: item[0][0]) if key[1] != "400 x 120"}
