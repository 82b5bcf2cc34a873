"""False alarms of `enrich`: shuffled samples and random sets on TCGA's ACC, and simulated confounding."""

from dataclasses import replace

import numpy as np
import pandas as pd

import distperm
from distperm.stats.design import Design
from distperm.stats.gene_sets import Shuffling, profile, score_rows
from validation.public import public_data

_QUICK = {"method": "fixed", "permutations": 16, "quiet": True, "workers": 1}
"""Only what a source tested matters, not its p-values."""


def sets_of(source, sets, **options):
    return distperm.enrich(source, sets=sets, quiet=True, workers=1, **options).sets


def shuffled(source, array, sets, runs):
    """Give the share of runs with any hit, and of sets with a small p, once the samples of `array` are shuffled."""
    values, tables = source.arrays[array], []
    for seed in range(runs):
        order = np.random.default_rng(seed).permutation(values.shape[-1])
        tables.append(sets_of(replace(source, arrays=source.arrays | {array: values[..., order]}), sets, seed=seed))
    return {
        "runs with a hit": np.mean([(table["q_value"] < 0.05).any() for table in tables]),
        **(pd.concat(tables)[["p_value", "p_samples", "p_genes"]] < 0.05).mean(),
    }


def random_sets(source, count):
    rng, genes = np.random.default_rng(0), source.ranked()["gene"].to_numpy()
    sets = {index: rng.choice(genes, int(15 * (500 / 15) ** rng.random()), replace=False) for index in range(count)}
    return dict((sets_of(source, sets)[["p_value", "p_samples", "p_genes"]] < 0.05).mean())


def confounded(n, covariates, is_shared, runs):
    """Give how often p_samples < 0.05 where covariates move both the variable and a set of co-expressed counts."""
    rejected = 0
    for seed in range(runs):
        rng = np.random.default_rng([seed, n])
        given = rng.normal(size=(covariates, n))
        cause, in_set = given.sum(axis=0) / np.sqrt(covariates), (np.arange(60) < 20)[:, None]
        values = rng.poisson(np.exp(1 + 0.5 * (in_set * (cause + rng.normal(size=n)) + rng.normal(size=(60, n)))))
        against = cause + rng.normal(size=n) + (0 if is_shared else rng.normal(size=(60, n)))
        design = Design.build(n, None, given)
        _, left, right = score_rows(values, np.atleast_2d(against), np.ones(60), design)
        own, every = (profile(left[:size], None if is_shared else right[:size]) / size for size in (20, 60))
        shuffling = Shuffling.of(design, against if is_shared else None, seed)
        rejected += shuffling.count((own - every)[..., None], 0, 399).min() < 10
    return rejected / runs


def _say(title, shares):
    print(f"{title}: " + ", ".join(f"{name} {share:.1%}" for name, share in shares.items()), flush=True)


def _on_acc(data):
    acc, (hallmark, reactome) = data / "tcga_acc", (data / f"gene_sets/{n}.gmt.gz" for n in ("hallmark", "reactome"))
    expression = acc / "expression.tsv.gz"
    labels = distperm.outliers(expression, samples=acc / "clinical.tsv", group="subtype", case="C1A", **_QUICK)
    dosage = distperm.cis(expression, copy_number=acc / "copy_number.tsv.gz", **_QUICK)
    _say("Shuffled labels, Hallmark, 200 runs", shuffled(labels, "is_case", hallmark, 200))
    _say("Shuffled labels, Reactome, 40 runs", shuffled(labels, "is_case", reactome, 40))
    _say("Shuffled copy number, Hallmark, 60 runs", shuffled(dosage, "copy_number", hallmark, 60))
    _say("5,000 random sets, C1A against C1B", random_sets(labels, 5_000))
    _say("2,000 random sets, own copy number", random_sets(dosage, 2_000))


if __name__ == "__main__":
    if data := public_data("the shuffled samples and random sets of TCGA's ACC"):
        _on_acc(data)
    for n, covariates in ((30, 2), (30, 12)):
        kinds = {"one variable": True, "one for each gene": False}
        shares = {name: confounded(n, covariates, is_shared, 1_000) for name, is_shared in kinds.items()}
        _say(f"{n} samples, {covariates} confounders, 1,000 runs", shares)
