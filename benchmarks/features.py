"""Every statistic, method, design, step and rule side by side, so that a slow one stands out."""

import numpy as np
import pandas as pd

import distperm
from benchmarks import baselines
from benchmarks.harness import SEED, seconds, with_missing
from validation.tails import OTHERS, SUMS, run


def statistics():
    """ms for 2,000 genes x 200 samples, 40 in group 1; 2% of the genes differ; 10,000 permutations"""
    rng, labels = np.random.default_rng(SEED), np.arange(200) % 5 == 0
    values = rng.normal(size=(2000, 200))
    values[::50] += labels
    sheet = pd.DataFrame({"batch": rng.integers(4, size=200), "purity": rng.random(200)})
    designs = {
        "plain": (values, {}),
        "missing": (with_missing(values), {}),
        "strata": (values, {"samples": sheet, "strata": "batch"}),
        "covariate": (values, {"samples": sheet, "covariates": "purity"}),
    }
    table = {}
    for name in SUMS + OTHERS:
        run(name, values[:100], labels)
        table[name] = {
            (method, design): f"{1000 * seconds(run, name, matrix, labels, method=method, repeats=2, **options):.0f}"
            for method in ("fixed", "auto")
            for design, (matrix, options) in designs.items()
        }
    return table


def steps_and_rules():
    """ms for a whole run on 10,000 genes x 1,000 samples in memory, with 16 permutations"""
    expression, copies = baselines.cohort(10_000, 1_000, SEED)
    steps = "floor:5 log2 log2p1 cpm center-samples center-genes quantile drop-low:6:100".split()
    rules = "top:0.05 bottom:0.05 above:0.5 below:-0.2 z-above:3 z-below:2 cluster-high:0.5 cluster-low:0.1".split()
    cases = {step: {"preprocess": step, "label": "above:0.5"} for step in steps}
    cases |= {rule: {"label": rule} for rule in rules} | {"given": {"by": copies > 0.5}}
    cases["quality mask"] = {"label": "above:0.5", "quality_mask": [{"matrices": expression, "below": 6}]}
    quick = {"by": copies, "method": "fixed", "permutations": 16, "quiet": True}
    return {
        name: {"ms": f"{1000 * seconds(distperm.explain, expression, **quick | options):.0f}"}
        for name, options in cases.items()
    }
