"""False positive rates under the null, with planted effects, and with confounders."""

import numpy as np
import pandas as pd
from scipy.special import expit

import distperm
from validation.exact import SHAPES, draw_values
from validation.tails import SUMS, run

LEVELS = (0.05, 1e-3, 1e-4)


def _noise(genes, n, rng):
    """Genes of every shape in turn, with 2% of the values missing."""
    values = np.stack(
        [draw_values(shape, (genes // len(SHAPES) + 1) * n, rng).reshape(-1, n) for shape in SHAPES], axis=1
    )
    return np.where(rng.random((genes, n)) < 0.02, np.nan, values.reshape(-1, n)[:genes])


def null_shares(names, genes, seed=0, n=80):
    rng, rows = np.random.default_rng(seed), {}
    for name in names:
        labels = rng.random((genes, n)) < rng.uniform(0.08, 0.5, (genes, 1)) if name in SUMS[:4] else np.arange(n) < 50
        p = run(name, _noise(genes, n, rng), labels)["p_value"].dropna()
        rows[name] = {"tested": len(p)} | {level: (p < level).mean() for level in LEVELS}
    return pd.DataFrame(rows).T


def planted(name, genes, true_genes, shift, seed=0, n=100):
    """Give the realised FDR at q < 0.05, and the share of the true genes that is found."""
    rng, labels = np.random.default_rng(seed), np.arange(n) < 30
    values = _noise(genes, n, rng)
    values[:true_genes] = rng.normal(size=(true_genes, n)) + shift * labels
    hits = (run(name, values, labels)["q_value"] < 0.05).to_numpy()
    return {"false share": hits[true_genes:].sum() / max(hits.sum(), 1), "found": hits[:true_genes].mean()}


def confounded(kind, name, genes, seed=0, n=240):
    """Give the shares at p < 0.05, without and with the adjustment, where nothing has an effect of its own."""
    rng = np.random.default_rng(seed)
    driver = (np.arange(n) < n // 2) * 1.0 if kind == "subtypes" else rng.uniform(0, 1, n)
    noise = rng.normal(size=(genes, n))
    values = {
        "subtypes": lambda: noise + 1.5 * driver,
        "purity": lambda: noise + 2 * driver,
        "purity, log-normal": lambda: np.exp(noise + 2 * driver),
        "purity, mostly zero": lambda: np.exp(noise) * (rng.random(noise.shape) < 0.4 * driver),
        "purity, growing spread": lambda: noise * (0.2 + 2 * driver) + driver,
    }[kind]()
    labels = rng.random((genes, n) if name in SUMS[:4] else n) < 0.05 + 0.4 * driver
    sheet, adjust = pd.DataFrame({"driver": driver}), "strata" if kind == "subtypes" else "covariates"
    quick = {"method": "fixed", "permutations": 399}
    return {
        "unadjusted": (run(name, values, labels, **quick)["p_value"] <= 0.05).mean(),
        "adjusted": (run(name, values, labels, samples=sheet, **quick, **{adjust: "driver"})["p_value"] <= 0.05).mean(),
    }


CONFOUNDERS = ("subtypes", "purity", "purity, log-normal", "purity, mostly zero", "purity, growing spread")


def many_covariates(shape, name, genes, seed=0, n=80, covariates=12, cohorts=10):
    """Give the shares at 5% and 0.1%, where the covariates' sum moves both the genes and the labels, and no more."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(cohorts):
        sheet = pd.DataFrame(rng.normal(size=(n, covariates))).add_prefix("c")
        driver = sheet.sum(axis=1).to_numpy() / np.sqrt(covariates)
        noise = rng.normal(size=(genes // cohorts, n))
        values = {
            "skewed": lambda noise, driver: np.exp(driver + noise),
            "mostly zero": lambda noise, driver: np.exp(noise) * (rng.random(noise.shape) < expit(3 * driver - 3)),
        }[shape](noise, driver)
        labels = rng.random(noise.shape if name in SUMS[:4] else n) < expit(3 * driver - 1)
        options = {"samples": sheet, "covariates": list(sheet), "method": "fixed", "permutations": 999}
        found.append(run(name, values, labels, int(rng.integers(2**31)), **options)["p_value"].dropna())
    return {level: (pd.concat(found) <= level).mean() for level in LEVELS[:2]}


def kept_under_noise(expression, by, seed=0):
    """Give the share of `explain`'s hits that remain under a covariate of pure noise. Both matrices are DataFrames."""
    sheet = pd.DataFrame({"noise": np.random.default_rng(seed).normal(size=expression.shape[1])}, expression.columns)
    plain, adjusted = (
        set(distperm.explain(expression, by=by, quiet=True, **options).genes.query("q_value < 0.05")["row"])
        for options in ({}, {"samples": sheet, "covariates": "noise"})
    )
    return len(plain & adjusted) / len(plain)
