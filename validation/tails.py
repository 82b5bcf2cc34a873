"""Estimated p-values against exact ones, from 0.01 to the depths."""

import itertools
from unittest import mock

import numpy as np
import pandas as pd
from scipy import stats

import distperm
from validation import exact

SUMS = ("snr", "mean-difference", "welch", "rank-sum", "t", "os")
OTHERS = ("copa", "ort", "most", "lsoss")
_SUM_SIZES = ((100, 3), (300, 5), (1000, 12), (600, 30), (1000, 50), (200, 60), (160, 80), (400, 200))
_OTHER_SIZES = ((100, 3), (120, 6), (150, 15), (100, 30), (80, 40), (120, 100), (1000, 100))


def coarsened(values, levels):
    """Round to a few values that keep the shape: bins of equal width, with the two extremes apart."""
    if len(np.unique(values)) <= levels:
        return values
    edges = np.linspace(*np.quantile(values, [0.02, 0.98]), levels - 1)[1:-1]
    bins = np.digitize(values, edges) + 1
    bins[values == values.min()], bins[values == values.max()] = 0, levels
    return pd.Series(values).groupby(bins).transform("mean").round(3).to_numpy()


def _few_valued(name, values, k, depths, rng):
    """Yield (values, members, exact log10 p), keeping as many distinct values as can be enumerated."""
    for levels in (100, 40, 20, 12, 9, 7, 6, 5, 4, 3):
        distinct, counts = np.unique(coarsened(values, levels), return_counts=True)
        if (taken := exact.count_vectors(counts, k, 400_000 if name in SUMS else 60_000)) is not None:
            break
    log10_p = exact.hypergeometric_null(name, distinct, counts, taken)
    for depth in rng.uniform(2, max(min(depths, -log10_p.min() * 1.05), 2), 4):
        chosen = np.argmin(np.abs(log10_p + depth))
        members = np.concatenate([np.arange(count) < take for count, take in zip(counts, taken[chosen], strict=True)])
        yield np.repeat(distinct, counts), members, log10_p[chosen]


def _many_valued(name, values, k, rng):
    """The same for fine-grained values, where the statistic has a recursion or a formula."""
    for lean in rng.uniform(0.2, 1, 2) ** 2 * (40 if name != "copa" else 10) / np.sqrt(k):
        members = (
            stats.rankdata(
                -lean * stats.norm.ppf(stats.rankdata(values) / (len(values) + 1)) - rng.normal(size=len(values))
            )
            <= k
        )
        if name == "copa":
            yield values, members, exact.copa_log10_p(values, members)
        elif name == "rank-sum":
            yield values, members, exact.subset_sum_log10_p((2 * stats.rankdata(values)).astype(int), members)
        else:
            integers = np.round(values * 300 / np.ptp(values)).astype(int)
            yield integers.astype(float), members, exact.subset_sum_log10_p(integers, members)


def run(name, values, labels, seed=0, **options):
    """Test genes, and list them in their order. `labels` may differ between genes only for `explain`."""
    options |= {"statistic": name, "seed": seed, "quiet": True}
    if name in SUMS[:4]:
        result = distperm.explain(values, by=np.broadcast_to(labels, values.shape), **options)
    else:
        sheet = options.pop("samples", pd.DataFrame()).assign(case=labels)
        result = distperm.outliers(values, samples=sheet, group="case", case=True, **options)
    return result.genes.sort_values("row")


# Only genes with few values have exact answers, and distperm would enumerate those. The estimators are on trial here.
@mock.patch("distperm.stats.tails.tied.MOST_COMPOSITIONS", 0)
def study(names, seed=0, share=1.0):
    """Give one row per gene whose exact p is under 0.01 and whose labelings are too many to enumerate."""
    rng, rows = np.random.default_rng(seed), []
    for name in names:
        for shape, (n, k) in itertools.product(exact.SHAPES, _SUM_SIZES if name in SUMS else _OTHER_SIZES):
            if rng.random() > share:
                continue
            values = exact.draw_values(shape, n, rng)
            genes = (
                []
                if name in OTHERS and n > 500
                else list(_few_valued(name, values, k, 70 if name in SUMS else 12, rng))
            )
            has_formula = name == "copa" and len(set(values)) == n
            if has_formula or (name in ("mean-difference", "t", "rank-sum") and n * k <= 20_000):
                genes += _many_valued(name, values, k, rng)
            for gene, members, truth in genes:
                if truth < -2 and (name in SUMS or truth > -12):
                    found = run(name, gene[None], members, int(rng.integers(2**31))).iloc[0]
                    rows.append((name, shape, n, k, truth, found["log10_p"], found["log10_p_se"], found["method"]))
    table = pd.DataFrame(rows, columns=["statistic", "shape", "n", "k", "exact", "estimate", "se", "method"])
    return table.assign(error=table["estimate"] - table["exact"])


def summarise(table):
    estimated = table[table["method"] != "bound"]
    error = estimated["error"]
    return pd.Series(
        {
            "genes": len(table),
            "deepest": table["exact"].min(),
            "95% within": error.abs().quantile(0.95),
            "worst": error.abs().max(),
            "lowest": error.min(),
            "highest": error.max(),
            "bias": error.mean(),
            "within 2 SE": (error.abs() <= 2 * estimated["se"]).mean(),
            "bounds": len(table) - len(estimated),
            "loose bounds": (table["estimate"][table["method"] == "bound"] > -12).sum(),
            "false bounds": (table["error"][table["method"] == "bound"] < 0).sum(),
        }
    )


def designed(names, seed=0, shapes=exact.SHAPES, draws=4_000_000):
    """Compare tails with very long sampling, on values that are not rounded, with strata or a covariate."""
    rng, rows, n = np.random.default_rng(seed), [], 96
    designs = {
        "plain": {},
        "strata": {"strata": "batch"},
        "pairs": {"strata": "pair"},
        "covariate": {"covariates": "age"},
    }
    sheet = pd.DataFrame({"batch": np.arange(n) // 2 % 3, "pair": np.arange(n) // 2, "age": rng.normal(size=n)})
    for name, (design, options) in itertools.product(names, designs.items()):
        members = np.arange(n) % 2 == 0 if design == "pairs" else rng.random(n) < 0.25
        values = np.array([exact.draw_values(shape, n, rng) for shape in shapes for _ in range(24)])
        values += rng.uniform(0, 2.5, (len(values), 1)) * members * (rng.random(values.shape) < 0.6)
        found = run(name, values, members, seed, samples=sheet, **options)
        found = found[(found["method"] == "tail") & (found["p_value"] > 50 / draws)].head(len(shapes))
        if len(found):
            long = run(
                name,
                values[found["row"]],
                members,
                seed + 1,
                samples=sheet,
                method="fixed",
                permutations=draws,
                **options,
            )
            error = np.hypot(found["log10_p_se"].to_numpy(), long["log10_p_se"].to_numpy())
            rows += [(name, design, *row, "tail") for row in zip(long["log10_p"], found["log10_p"], error, strict=True)]
    table = pd.DataFrame(rows, columns=["statistic", "design", "exact", "estimate", "se", "method"])
    return table.assign(error=table["estimate"] - table["exact"])
