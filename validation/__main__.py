"""Print the tables of docs/validation.md, and draw its figure."""

from pathlib import Path

import pandas as pd

from distperm.report.style import PALETTE, new_figure
from validation import calibration, classes, tails, ties
from validation.tails import OTHERS, SUMS

SEED = 7


def show(title, table):
    print(f"\n## {title}\n\n{table.to_string(float_format='{:.3g}'.format)}", flush=True)


def summarised(table, by):
    return pd.DataFrame(
        {**{key: tails.summarise(part) for key, part in table.groupby(by, sort=False)}, "all": tails.summarise(table)}
    ).T


def draw(tables):
    figure, axes = new_figure(2, size=(4.6, 3.2))
    for panel, table in zip(axes, tables, strict=True):
        for colour, (name, genes) in zip(PALETTE, table.groupby("statistic", sort=False), strict=False):
            panel.scatter(-genes["exact"], genes["error"], s=6, color=colour, alpha=0.6, linewidths=0, label=name)
        panel.set(xlabel="Exact −log10 p", ylabel="Error in log10 p")
        panel.legend(fontsize=7, ncols=2, markerscale=2)
    figure.savefig(Path(__file__).parents[1] / "docs/images/tails.png", dpi=110)


if __name__ == "__main__":
    studies = [tails.study(names, SEED) for names in (SUMS, OTHERS)]
    draw(studies)
    for study in studies:
        show("Tails against exact answers", summarised(study, "statistic"))
        print(
            f"Errors over 1: {(study['error'].abs() > 1).sum()}. "
            f"Largest SE above p = 0.001: {study['se'][study['estimate'] > -3].max():.3f}"
        )
    show("Tails against long sampling", summarised(tails.designed(SUMS + OTHERS, SEED), "design"))
    show("Heavily tied genes", summarised(ties.study(seed=SEED), "strata"))
    show("Shares of null genes", calibration.null_shares(SUMS + OTHERS, 200_000, SEED))
    planted = {name: calibration.planted(name, 20_000, 2_000, 1, SEED) for name in SUMS + OTHERS}
    alone = {name: calibration.planted(name, 20_001, 1, 3, SEED)["found"] for name in SUMS + OTHERS}
    show("Planted effects, at q < 0.05", pd.DataFrame(planted).T.assign(**{"one in 20,000 found": pd.Series(alone)}))
    shares = {
        (kind, name): calibration.confounded(kind, name, 5_000, SEED)
        for kind in calibration.CONFOUNDERS
        for name in SUMS + OTHERS
    }
    show(
        "Confounders, over the statistics",
        pd.DataFrame(shares).T.groupby(level=0, sort=False).agg(["min", "median", "max"]),
    )
    shares = {
        (f"{shape}, {n} samples, {covariates} covariates", name): calibration.many_covariates(
            shape, name, 10_000, SEED, n, covariates, cohorts=20
        )
        for n, covariates in ((80, 12), (30, 3))
        for shape in ("mostly zero", "skewed")
        for name in SUMS + OTHERS
    }
    show(
        "Several covariates, over the statistics",
        pd.DataFrame(shares).T.groupby(level=0, sort=False).agg(["median", "max"]),
    )

    recovery = {share: [classes.planted(seed, penetrance=share)[0] for seed in range(20)] for share in (0.95, 0.8)}
    show("Adjusted Rand index, by penetrance", pd.DataFrame(recovery).describe().T)
    alarms = {"structureless calls": [sum(map(classes.structureless_alarm, range(200))) / 200]}
    for name, shape in classes.CONTINUA.items():
        alarms[name] = pd.DataFrame([classes.continuum_alarms(seed, *shape) for seed in range(200)]).mean().tolist()
    show("False alarms in 200 trials", pd.DataFrame(alarms.values(), list(alarms), ["significant", "distinct"]))
