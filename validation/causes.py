"""Covariates and several causes in `cis`: false positive rates, and the joint test's tails."""

import itertools
import math

import numpy as np
import pandas as pd
from scipy import special, stats

from distperm.stats.correlation.joint import weigh_causes
from distperm.stats.design import Design
from distperm.stats.pvalues import Method, Sampling

GENES = {"normal": np.asarray, "skewed": np.exp, "mostly zero": lambda values: np.maximum(values - 1.2, 0)}
CAUSES = {"continuous": np.asarray, "0/1": lambda values: (values > 1.2) * 1.0}


def p_values(expression, causes, design=None, statistic="normal-scores"):
    design = design or Design.build(expression.shape[1])
    return weigh_causes(expression, causes, design, statistic, ["greater"] * len(causes), Sampling()).p_values


def rates(found):
    p = found["p_value"][~np.isnan(found["p_value"])]
    return {"tested": len(p), "% at 5%": 100 * np.mean(p < 0.05), "% at 0.1%": 100 * np.mean(p < 0.001)}


def confounded(gene, cause, n, covariates, genes, seed, causes=1):
    """Null genes, whose covariates explain half the variance of both sides before these take their shapes."""
    rng = np.random.default_rng(seed)
    numeric, weights = rng.normal(size=(covariates, n)), rng.normal(size=(genes, covariates))
    shared = weights / np.linalg.norm(weights, axis=1, keepdims=True) @ numeric
    expression, *others = shared + rng.normal(size=(1 + causes, genes, n))
    design = Design.build(n, numeric=numeric)
    statistic = "pearson" if gene == "skewed" else "normal-scores"  # Normal scores would undo the skew.
    return rates(p_values(GENES[gene](expression), list(map(CAUSES[cause], others)), design, statistic)[:, -1])


def inert(gene, cause, n, genes, seed):
    """A cause with no effect, which correlates at 0.7 with one that has. Only its own row needs a p-value."""
    rng = np.random.default_rng(seed)
    true, noise, other = rng.normal(size=(3, genes, n))
    causes, flat = [CAUSES[cause](true + other), true], Sampling("fixed", 2_000)
    found = weigh_causes(GENES[gene](true + noise), causes, Design.build(n), "normal-scores", ["greater"] * 2, flat)
    return rates(found.p_values[:, 0])


def joint_null(gene, n, genes, seed):
    """The joint test of a heavy-tailed, a continuous and a 0/1 cause, none of which has an effect."""
    rng = np.random.default_rng(seed)
    causes = [rng.standard_t(3, (genes, n)), rng.normal(size=(genes, n)), CAUSES["0/1"](rng.normal(size=(genes, n)))]
    return rates(p_values(GENES[gene](1.4 * rng.normal(size=(genes, n))), causes)[:, -1])


def two_valued_gene(n, rng, dimensions=2):
    """Give a gene of 0s and 1s, causes with four combinations of values, the exact log10 p of R squared, and 0."""
    sizes = 1 + rng.multinomial(n - 4, rng.dirichlet([8, 3, 2, 1]))
    points = rng.standard_t(3, (4, dimensions))
    causes = np.repeat(points, sizes, axis=0)
    basis = np.linalg.qr(causes - causes.mean(axis=0))[0]
    high, signal = int(np.clip(n * rng.uniform(0.05, 0.5), 3, 100)), basis @ rng.normal(size=dimensions)
    latent = rng.uniform(4, 14) * signal / np.linalg.norm(signal) + rng.normal(size=n)
    gene = (latent >= np.sort(latent)[-high]) * 1.0

    counts = np.indices(np.minimum(sizes[1:], high) + 1).reshape(3, -1).T
    counts = np.column_stack([high - counts.sum(axis=1), counts])
    counts = counts[(counts[:, 0] >= 0) & (counts[:, 0] <= sizes[0])]
    reached = np.square(counts @ basis[sizes.cumsum() - 1]).sum(axis=1) >= np.square(gene @ basis).sum() * (1 - 1e-9)
    log_chances = stats.multivariate_hypergeom.logpmf(counts[reached], sizes, high)
    return gene, causes.T, special.logsumexp(log_chances) / math.log(10), 0.0


def sampled_gene(n, rng, shape, draws=300_000):
    """Give a gene, three causes, and log10 p of R squared with its error, from plain shuffles."""
    causes = np.array([rng.standard_t(2.5, n), np.round(rng.normal(size=n)), rng.permutation(n) < max(2, n // 12)])
    basis = np.linalg.qr(causes.T - causes.mean(axis=1))[0]
    shuffles = rng.permuted(np.tile(GENES[shape](1.4 * rng.normal(size=n)), (draws, 1)), axis=1)
    scores = np.square(shuffles @ basis).sum(axis=1)
    chosen = scores.argsort()[-int(10 ** rng.uniform(2, 3.6))]
    hits = np.count_nonzero(scores >= scores[chosen] * (1 - 1e-9))
    return shuffles[chosen], causes, math.log10(hits / draws), hits**-0.5 / math.log(10)


def tail_errors(cases):
    rows = []
    for gene, causes, truth, error in cases:
        found = p_values(gene[None], list(causes[:, None]), statistic="pearson")[0, -1]
        rows.append(
            (truth, found["log10_p"] - truth, math.hypot(found["log10_p_se"], error), found["method"] == Method.BOUND)
        )
    return pd.DataFrame(rows, columns=["truth", "error", "se", "bound"])


def summarise(table):
    return {
        "genes": len(table),
        "deepest": table["truth"].min(),
        "% within 0.15": 100 * (table["error"].abs() < 0.15).mean(),
        "lowest": table["error"].min(),
        "highest": table["error"].max(),
        "% within 2 SE": 100 * (table["error"].abs() < 2 * table["se"] + 1e-6).mean(),
        "bounds": table["bound"].sum(),
    }


def show(title, rows):
    print(f"\n## {title}\n\n{pd.DataFrame(rows).T.to_string(float_format='{:.3g}'.format)}", flush=True)


if __name__ == "__main__":
    rng, kinds = np.random.default_rng(7), list(itertools.product(GENES, CAUSES))
    exact = {n: [two_valued_gene(n, rng, 2 + index % 2) for index in range(40)] for n in (12, 30, 100, 1_000)}
    show("Joint tails against exact answers", {n: summarise(tail_errors(cases)) for n, cases in exact.items()})
    sampled = {(shape, n): [sampled_gene(n, rng, shape) for _ in range(6)] for shape in GENES for n in (20, 80)}
    show("Joint tails against long sampling", {key: summarise(tail_errors(cases)) for key, cases in sampled.items()})
    designs = itertools.product(((40, 1), (80, 12)), kinds)
    show("Confounders", {(*size, *kind): confounded(*kind, *size, 10_000, 7) for size, kind in designs})
    show("The joint test, with confounders", {kind: confounded(*kind, 80, 12, 4_000, 7, 2) for kind in kinds[-2:]})
    show("The joint test of null genes", {gene: joint_null(gene, 80, 40_000, 7) for gene in ("normal", "mostly zero")})
    show("An inert cause", {kind: inert(*kind, 80, 10_000, 7) for kind in kinds[:1] + kinds[-2:]})
