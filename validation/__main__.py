"""Print the tables of docs/validation.md, and draw its figure."""

from pathlib import Path

import pandas as pd

from distperm.report.chart import Axis, Chart, Panel, Points
from distperm.report.drawing import draw, to_bytes
from distperm.report.style import GREY, INK, PALETTE
from validation import calibration, classes, tails, ties
from validation.tails import OTHERS, SUMS

SEED = 7
COLOURS = dict(zip(SUMS + OTHERS, (*PALETTE, INK, GREY), strict=True))


def show(title, table):
    print(f"\n## {title}\n\n{table.to_string(float_format='{:.3g}'.format)}", flush=True)


def summarised(table, by):
    return pd.DataFrame(
        {**{key: tails.summarise(part) for key, part in table.groupby(by, sort=False)}, "all": tails.summarise(table)}
    ).T


def errors_by_depth(table):
    points = [
        Points(-genes["exact"], genes["error"], 2.5, 0.6, colour=COLOURS[name], name=name)
        for name, genes in table.groupby("statistic", sort=False)
    ]
    return Panel(points, Axis("Exact −log10 p"), Axis("Error in log10 p"), height=2.4)


if __name__ == "__main__":
    studies = [tails.study(names, SEED) for names in (SUMS, OTHERS)]
    figure = draw(Chart("", "", list(map(errors_by_depth, studies)), 2))
    (Path(__file__).parents[1] / "docs/images/tails.png").write_bytes(to_bytes(figure, "png", 140))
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
