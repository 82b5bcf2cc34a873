"""Recovery and false alarms of `subtypes` by the mixture, and how `assign` fares."""

import numpy as np
import pandas as pd

import distperm
from validation.classes import adjusted_rand_index

QUIET = {"quiet": True, "workers": 1}


def cohort(seed, sizes=(20, 15, 10), penetrance=0.8, shift=3.0):
    """Give 1,000 genes and the true classes. Each class activates 30 genes, each in a share of its members."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    values = rng.normal(size=(1000, len(truth)))
    for number in range(len(sizes)):
        values[30 * number : 30 * number + 30] += (
            shift * (truth == number) * (rng.random((30, len(truth))) < penetrance)
        )
    genes = [f"G{row}" for row in range(1000)]
    return pd.DataFrame(values + 4 + np.arange(1000)[:, None] % 7, genes).add_prefix("S"), truth


def index_of(result, truth):
    return adjusted_rand_index(truth, result.samples["subtype"].fillna("none"))


def recovery(seed, *, through_outliers=False, **shape):
    values, truth = cohort(seed, **shape)
    if not through_outliers:
        result = distperm.subtypes(values, seed=seed, **QUIET)
    else:
        both = values.join(cohort(seed + 1000, (40,), 0)[0].add_prefix("N"))
        sheet = pd.DataFrame({"case": both.columns.isin(values.columns)}, both.columns)
        found = distperm.outliers(
            both, samples=sheet, group="case", case=True, method="fixed", permutations=400, **QUIET
        )
        result = distperm.subtypes(found, bootstraps=1, shuffles=40, seed=seed, **QUIET)
    return index_of(result, truth), result.classes["distinct"].sum()


def continuum(seed, kind):
    """Give 600 genes in 40, 80 or 160 cases with no classes. 180 of them follow one, two or three factors."""
    rng, cases, factors = np.random.default_rng(seed), 40 << seed % 3, 1 + seed // 3 % 3
    draw = {"skewed": rng.standard_exponential, "uniform": lambda size: rng.uniform(-1.73, 1.73, size)}
    signal = np.zeros((600, cases))
    signal[:180] = np.repeat(draw.get(kind, rng.standard_normal)((factors, cases)), 180 // factors, axis=0)
    if kind != "counts":
        return rng.uniform(0.7, 2) * signal + rng.normal(size=signal.shape)
    means = rng.lognormal(3, 2, (600, 1)) * np.exp(0.7 * signal) * rng.lognormal(0, 0.3, cases)
    return rng.negative_binomial(5, 5 / (5 + means))


def alarms(seed, kind):
    """Tell whether groups are found, and whether any is called distinct."""
    steps = "cpm,log2p1" if kind == "counts" else ()
    classes = distperm.subtypes(continuum(seed, kind), preprocess=steps, seed=seed, **QUIET).classes
    return len(classes) > 0, classes["distinct"].any()


def assignment(seed, **shape):
    """Classify 200 fresh samples. Give their index, and for those assigned the stated and the true share right."""
    (values, truth), (fresh, fresh_truth) = (
        cohort(seed, **shape),
        cohort(seed + 1000, **shape | {"sizes": (90, 65, 45)}),
    )
    model = distperm.subtypes(values, **QUIET)
    if not len(model.classes):
        return {}
    meaning = pd.crosstab(model.samples["subtype"], truth).idxmax(axis=1)
    result = distperm.assign(model, fresh, **QUIET)
    given = result.samples.assign(truth=fresh_truth).dropna(subset="subtype")
    strangers = cohort(seed + 2000, (0, 0, 0, 50), **{key: shape[key] for key in shape.keys() - {"sizes"}})[0]
    return {
        "index": index_of(result, fresh_truth),
        "unassigned": 1 - len(given) / len(fresh_truth),
        "stated": given.filter(like="membership_").max(axis=1).mean(),
        "right": (given["subtype"].map(meaning) == given["truth"]).mean(),
        "index, 70% of genes": index_of(
            distperm.assign(model, fresh.sample(700, random_state=0), **QUIET), fresh_truth
        ),
        "a fourth class refused": distperm.assign(model, strangers, **QUIET).samples["subtype"].isna().mean(),
    }


def main():
    for shape in ({}, {"penetrance": 0.6}, {"penetrance": 0.6, "shift": 1.5, "sizes": (60, 45, 30)}):
        trials = pd.DataFrame(filter(None, (assignment(seed, **shape) for seed in range(10))))
        print("assign", shape, len(trials), trials.mean().round(3).to_dict(), flush=True)
    for penetrance in (0.8, 0.6):
        for through in (False, True):
            trials = np.array([recovery(seed, penetrance=penetrance, through_outliers=through) for seed in range(20)])
            print(
                f"{penetrance=} {through=}: index, distinct",
                trials.mean(axis=0),
                "least",
                trials.min(axis=0),
                flush=True,
            )
    print("ten classes of 40", [recovery(seed, sizes=(40,) * 10, penetrance=0.6) for seed in range(3)], flush=True)
    for kind in ("Gaussian", "skewed", "counts", "uniform"):
        print(kind, "groups, distinct", np.mean([alarms(seed, kind) for seed in range(63)], axis=0), flush=True)


if __name__ == "__main__":
    main()
