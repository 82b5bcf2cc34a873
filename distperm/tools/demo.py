"""`distperm demo`: the analyses on a simulated cohort, scored against its known answers."""

import io
from collections.abc import Callable
from typing import Any

import pandas as pd

from distperm.errors import InputError
from distperm.narration import Narrator
from distperm.store.ledger import Ledger
from distperm.store.paths import StorePath
from distperm.tools.batch import BatchRun
from distperm.tools.config import load_config
from distperm.tools.options import DemoOptions, SimulateOptions
from distperm.tools.simulate import CLASSES, simulate

CONFIG = b"""\
# Written by `distperm demo`. Edit a copy, and start it with `distperm run`.
out: .
title: A simulated cohort with known answers
overwrite: true
defaults: {expression: data/expression.tsv, samples: data/samples.tsv, annotation: data/genes.tsv}
analyses:
  explain: {command: explain, by: data/copy_number.tsv, label: "above:0.5", where: status=tumour}
  outliers: {command: outliers, group: status, case: tumour, statistic: "lsoss,t,most"}
  subtypes: {command: subtypes, outliers: outliers, max_q: 0.05, show_columns: planted_class}
  cis: {command: cis, copy_number: data/segments.seg, methylation: data/methylation.tsv, where: status=tumour}
  trans: {command: trans, copy_number: data/segments.seg, where: status=tumour, permutations: 500}
  enrich: {command: enrich, result: trans, sets: data/gene_sets.gmt, permutations: 2000}
"""


def _recovered(ranked: pd.DataFrame, planted: pd.Series, true: pd.Series) -> str:
    """Count the hits among the planted genes, and those outside all the `true` ones."""
    hits = ranked.loc[ranked["q_value"] < 0.05, "gene"]
    return (
        f"recovered {planted[hits].sum()} of {planted.sum()} planted genes at q < 0.05, with "
        f"{(~true[hits]).sum()} false hits."
    )


def _check_explain(result: Any, genes: pd.DataFrame, _samples: pd.DataFrame) -> list[str]:
    return [_recovered(result.ranked(), genes["follows_copy_number"], genes["follows_copy_number"])]


def _check_outliers(result: Any, genes: pd.DataFrame, _samples: pd.DataFrame) -> list[str]:
    planted = genes["outlier_in"].notna()
    return [_recovered(result.ranked(), planted, planted | genes["follows_copy_number"])]


def _check_subtypes(result: Any, _genes: pd.DataFrame, samples: pd.DataFrame) -> list[str]:
    found = result.samples.set_index("sample")["subtype"]
    table = pd.crosstab(samples.loc[found.index, "planted_class"], found)
    return [
        f"recovered {table.idxmax().nunique()} of {len(CLASSES)} planted classes, in {table.shape[1]} found; "
        f"{table.max().sum()} of {len(found)} tumours are with their own class."
    ]


def _check_cis(result: Any, genes: pd.DataFrame, _samples: pd.DataFrame) -> list[str]:
    drivers, follows = genes["driver"].dropna(), genes["follows_copy_number"] | genes["driver"].notna()
    led = set(zip(result.peaks["candidate"], result.peaks["kind"], strict=True))
    return [
        f"for copy number, {_recovered(result.ranked('copy_number'), follows, follows)}",
        f"for methylation, {_recovered(result.ranked('methylation'), genes['silenced'], genes['silenced'])}",
        f"{len(led & set(drivers.items()))} of {len(drivers)} planted drivers are the first candidate of a peak.",
    ]


def _check_trans(result: Any, genes: pd.DataFrame, _samples: pd.DataFrame) -> list[str]:
    planted, peaks = genes.index[genes["hotspot"]][0], result.hotspots["genes"]
    found = sum(planted in names.split(",") for names in peaks)
    return [
        f"recovered {found} of 1 planted hotspot at its very gene, in {len(peaks)} found.",
        _recovered(result.ranked(), genes["hotspot_target"], genes["hotspot_target"]),
    ]


def _check_enrich(result: Any, _genes: pd.DataFrame, _samples: pd.DataFrame) -> list[str]:
    hits = result.sets.loc[result.sets["q_value"] < 0.05, "set"]
    found = int((hits == "HOTSPOT_TARGETS").sum())
    return [f"recovered {found} of 1 planted set at q < 0.05 for that hotspot, among {len(hits)} found."]


_CHECKS: dict[str, Callable[[Any, pd.DataFrame, pd.DataFrame], list[str]]] = {
    "explain": _check_explain,
    "outliers": _check_outliers,
    "subtypes": _check_subtypes,
    "cis": _check_cis,
    "trans": _check_trans,
    "enrich": _check_enrich,
}
"""For each analysis of the config: takes its result, genes.tsv and samples.tsv, and says what came back."""


def demo(options: DemoOptions, narrator: Narrator) -> None:
    out = StorePath.of(str(options.out))
    config, ledger = out / "demo.yaml", Ledger(out, "demo")
    # The config says `overwrite`, which must not reach results that are not the demo's.
    if not config.exists() and _CHECKS.keys() & set(out.children()):
        raise InputError(f"{out} holds results that the demo would replace. Choose another --out.")
    narrator.say("Simulating a cohort. The first run also compiles the kernels, which later runs reuse.")
    simulate(SimulateOptions.check({"out": (out / "data").url, "overwrite": True}))
    ledger.write({"demo.yaml": CONFIG})
    batch = load_config(config.url)
    with BatchRun.begin(batch.shared, narrator) as running:
        running.run(batch)
        running.raise_failures(batch)
        _score(running.results, out, narrator)
        running.finish(batch)


def _score(results: dict[str, Any], out: StorePath, narrator: Narrator) -> None:
    genes, samples = (
        pd.read_csv(io.BytesIO((out / f"data/{name}.tsv").read()), sep="\t", index_col=0)
        for name in ("genes", "samples")
    )
    narrator.say("\n== Against the known answers ==")
    for name, check in _CHECKS.items():
        for sentence in check(results[name], genes, samples):
            narrator.say(f"{name}: {sentence}")
