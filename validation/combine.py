"""Combining cohorts: its level, its power, and the pooled correlation. Each simulated gene is a trial of its own."""

import io
import subprocess

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve
from scipy.stats import combine_pvalues, norm

import distperm
from distperm.analyses.combine.arithmetic import censored_z

NULL_GENES, PLANTED_GENES = 50_000, 4_000
QUIET = {"quiet": True, "workers": 1}


def framed(values, cohort):
    return pd.DataFrame(values).rename(index="G{}".format, columns=f"{cohort}-{{}}".format)


def correlated(rng, genes, n, r=0.0, amplified=0.0):
    """Give expression and its cause, which is normal, or has a share of samples far above the rest."""
    cause = rng.normal(size=(genes, n)) + 8 * (rng.random((genes, n)) < amplified)
    cause /= np.sqrt(1 + 64 * amplified * (1 - amplified))
    return r * cause + np.sqrt(1 - r**2) * rng.normal(size=(genes, n)), cause


def grouped(rng, genes, sizes, shift=0.0, zeros=0.0, share=1.0):
    """Give expression, in which a share of group 1 is shifted, and the labels."""
    labels = np.repeat([1, 0], sizes)
    values = rng.normal(size=(genes, len(labels))) + shift * labels * (rng.random((genes, len(labels))) < share)
    return (np.maximum(values - norm.ppf(zeros), 0) if zeros else values), labels


def run(command, cohort, values, against, strata=None, **options):
    expression = framed(values, cohort)
    sheet = pd.DataFrame({"cohort": 0 if strata is None else strata}, expression.columns)
    options |= QUIET | ({} if strata is None else {"strata": "cohort"})
    if command == "cis":
        return distperm.cis(expression, by=framed(against, cohort), samples=sheet, **options)
    sheet["group"] = against
    if command == "explain":
        return distperm.explain(expression, by_column="group", samples=sheet, **options)
    return distperm.outliers(expression, group="group", case="1", samples=sheet, **options)


def simulate(command, sizes, genes, data, seed):
    rng = np.random.default_rng(seed)
    return [(correlated if command == "cis" else grouped)(rng, genes, size, **data) for size in sizes]


def combined(command, cohorts, **options):
    results = [run(command, number, *cohort, **options) for number, cohort in enumerate(cohorts)]
    return distperm.combine(results, **QUIET), results


UP, BOTH = {"alternative": "greater"}, {"alternative": "two-sided"}
OS = UP | {"statistic": "os"}
NULLS = {
    "cis, 40 + 40": ("cis", [40, 40], {}, UP),
    "cis, 8 + 120": ("cis", [8, 120], {}, UP),
    "cis, two-sided, 40 + 40": ("cis", [40, 40], {}, BOTH),
    "explain, 3 v 3, twice": ("explain", [(3, 3)] * 2, {}, UP),
    "explain, 3 v 3, six times": ("explain", [(3, 3)] * 6, {}, UP),
    "explain, 3 v 3 + 10 v 70": ("explain", [(3, 3), (10, 70)], {}, UP),
    "explain, two-sided, 70% zeros, 3 v 12, six times": ("explain", [(3, 12)] * 6, {"zeros": 0.7}, BOTH),
    "outliers by os, 20 v 20, three times": ("outliers", [(20, 20)] * 3, {}, OS),
    "outliers by lsoss, two-sided, 6 v 6, three times": ("outliers", [(6, 6)] * 3, {}, BOTH),
}
EFFECTS = {
    "cis, r = 0.3, 40 three times": ("cis", [40] * 3, {"r": 0.3}, UP),
    "cis, r = 0.3, 20 + 100": ("cis", [20, 100], {"r": 0.3}, UP),
    "cis, two-sided, r = 0.3, 20 six times": ("cis", [20] * 6, {"r": 0.3}, BOTH),
    "explain, 1.2 SD, 5 v 35, twice": ("explain", [(5, 35)] * 2, {"shift": 1.2}, UP),
    "explain, 1.5 SD, 3 v 3, four times": ("explain", [(3, 3)] * 4, {"shift": 1.5}, UP),
    "outliers, 3 SD in 30%, 15 v 15, twice": ("outliers", [(15, 15)] * 2, {"shift": 3, "share": 0.3}, UP),
    "outliers by os, 5 SD in 20%, 20 v 20, three times": ("outliers", [(20, 20)] * 3, {"shift": 5, "share": 0.2}, OS),
}


def shares(p):
    return {"5%": 100 * (p < 0.05).mean(), "0.1%": 100 * (p < 0.001).mean()}


def level(command, sizes, data, options, seed):
    result, _ = combined(command, simulate(command, sizes, NULL_GENES, data, seed), **options)
    return shares(result.ranked()["p_value"])


def level_with_probes(seed, genes=NULL_GENES):
    """One cohort has three probes for each gene, whose noise correlates by a half."""
    rng = np.random.default_rng(seed)
    values, labels = grouped(rng, genes, (7, 7))
    probes = framed(np.repeat(values, 3, axis=0) + rng.normal(size=(3 * genes, 14)), "array")
    probes.index = [f"G{row // 3}" for row in range(3 * genes)]
    sheet = pd.DataFrame({"group": labels}, probes.columns)
    array = distperm.explain(probes, by_column="group", samples=sheet, **UP, **QUIET)
    other = run("explain", "other", *grouped(rng, genes, (7, 7)), **UP)
    return shares(distperm.combine([array, other], **QUIET).ranked()["p_value"])


def censored_tail(weights, above, alpha, step=0.001):
    """Give the chance that the censored sum of uniform p-values passes the normal limit, by convolution."""
    edges = np.arange(-9, 9 + step, step)
    z, mass = censored_z(norm.logsf(edges[:-1] + step / 2), above), np.diff(norm.cdf(edges))
    density, start = np.ones(1), 0
    for weight in np.array(weights) / np.linalg.norm(weights):
        cells = np.round(weight * z / step).astype(int)
        density, start = fftconvolve(density, np.bincount(cells - cells.min(), mass)), start + cells.min()
    return density[(start + np.arange(len(density))) * step > norm.isf(alpha)].sum()


def power(command, sizes, data, options, seed):
    genes = PLANTED_GENES // (4 if command == "outliers" else 1)
    cohorts = simulate(command, sizes, genes, data, seed)
    result, singles = combined(command, cohorts, **options)
    values, against = (np.concatenate(parts, axis=-1) for parts in zip(*cohorts, strict=True))
    strata = np.repeat(np.arange(len(sizes)), [np.sum(size) for size in sizes])
    pooled = run(command, "all", values, against, strata, **options)
    found = [shares(each.ranked()["p_value"])["0.1%"] for each in (result, pooled, *singles)]
    return {"best cohort": max(found[2:]), "combined": found[0], "pooled in strata": found[1]}


def pooling(sizes, data, seed):
    """The true r is that of the normal scores in very large cohorts."""
    fast = {"method": "fixed", "permutations": 1, **UP}
    genes = combined("cis", simulate("cis", sizes, 10_000, data, seed), **fast)[0].ranked()
    true = run("cis", "large", *simulate("cis", [10_000], 100, data, seed)[0], **fast).ranked()["score"].mean()
    covers = (genes["r_low"] < true) & (true < genes["r_high"])
    return {
        "true r": true,
        "covered": 100 * covers.mean(),
        "p_heterogeneity < 0.05": shares(genes["p_heterogeneity"])["5%"],
    }


_METAFOR = """d <- read.csv("stdin"); write.csv(t(sapply(split(d, d$gene), function(g) {
    m <- metafor::rma(measure="ZCOR", ri=g$score, ni=g$n_samples, method="EE")
    c(tanh(c(m$beta, m$ci.lb, m$ci.ub)), m$QEp)})))"""


def against_peers(sizes=(20, 45, 80)):
    """Print the largest differences from SciPy and, if R has it, from metafor."""
    result, singles = combined("cis", simulate("cis", sizes, 300, {"r": 0.3}, 0), **UP)
    genes = result.genes.set_index("gene")
    p = np.array([each.genes.set_index("gene")["p_value"][genes.index] for each in singles])
    ratios = (combine_pvalues(p, "stouffer", np.sqrt(sizes)[:, None]).pvalue / genes["p_value"])[(p < 0.9).all(axis=0)]
    print(f"SciPy, on {len(ratios)} genes with every p under 0.9: {(ratios - 1).abs().max():.1g}, relative")
    rows = pd.concat([each.genes for each in singles]).to_csv()
    try:
        text = subprocess.run(
            ["Rscript", "-e", _METAFOR], input=rows, text=True, capture_output=True, check=True
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        print("Skipped the comparison with metafor: it needs R and that package.")
        return
    theirs = pd.read_csv(io.StringIO(text), index_col=0).loc[genes.index].to_numpy()
    print(f"metafor: {abs(genes[['r', 'r_low', 'r_high', 'p_heterogeneity']].to_numpy() - theirs).max():.1g}")


def show(title, rows):
    print(f"\n## {title}\n\n{pd.DataFrame(rows).T.to_string(float_format='{:.3g}'.format)}", flush=True)


def main():
    against_peers()
    weights = [[1] * k for k in (2, 3, 5, 10, 30)] + [[1, 3], [1, 10], [1, 1, 5], [1] * 9 + [4]]
    ratios = [censored_tail(w, above, a) / a for w in weights for above in (0.5, 0.9) for a in (0.25, 0.05, 1e-3, 1e-6)]
    print(f"True level over stated level, for uniform p-values: at most {max(ratios):.3f}")
    levels = {name: level(*design, seed) for seed, (name, design) in enumerate(NULLS.items())}
    show("Percent of null genes", levels | {"explain, three probes + one, 7 v 7": level_with_probes(0)})
    show("Power at 0.1%", {name: power(*design, seed) for seed, (name, design) in enumerate(EFFECTS.items())})
    designs = {
        "r = 0, 20 + 100": ([20, 100], {}),
        "r = 0.5, 20 + 100": ([20, 100], {"r": 0.5}),
        "r = 0.5, 80 + 80": ([80, 80], {"r": 0.5}),
        "r = 0.5, 5% amplified, 80 + 80": ([80, 80], {"r": 0.5, "amplified": 0.05}),
        "r = 0.8, 5% amplified, 80 + 80": ([80, 80], {"r": 0.8, "amplified": 0.05}),
    }
    show("Pooled r, in percent", {name: pooling(*design, seed) for seed, (name, design) in enumerate(designs.items())})


if __name__ == "__main__":
    main()
