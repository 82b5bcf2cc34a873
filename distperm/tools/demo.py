"""`distperm demo`: all three analyses on a simulated cohort, scored against its known answers."""

import io

import pandas as pd

from distperm.analyses import ANALYSES
from distperm.analyses.opening import open_result
from distperm.errors import InputError
from distperm.narration import Narrator
from distperm.runs.lifecycle import run_alone
from distperm.store.ledger import Ledger
from distperm.store.place import Place
from distperm.tools.config import load_config
from distperm.tools.options import DemoOptions, SimulateOptions
from distperm.tools.simulate import CLASSES, simulate

CONFIG = b"""\
# Written by `distperm demo`. Edit a copy, and start it with `distperm run`.
out: .
overwrite: true
defaults: {expression: data/expression.tsv, samples: data/samples.tsv, annotation: data/genes.tsv}
analyses:
  explain: {command: explain, by: data/copy_number.tsv, label: "above:0.5", where: status=tumour}
  outliers: {command: outliers, group: status, case: tumour, statistic: "lsoss,t,most"}
  subtypes: {command: subtypes, outliers: outliers, max_q: 0.05, show_columns: planted_class}
"""


def demo(options: DemoOptions, narrator: Narrator) -> None:
    out = Place.of(str(options.out))
    config, ledger = out / "demo.yaml", Ledger(out, "demo")
    # The config says `overwrite`, which must not reach results that are not the demo's.
    if not config.exists() and {"explain", "outliers", "subtypes"} & set(out.children()):
        raise InputError(f"{out} holds results that the demo would replace. Choose another --out.")
    narrator.say("Simulating a cohort. The first run also compiles the kernels, which later runs reuse.")
    simulate(SimulateOptions.check({"out": (out / "data").url, "overwrite": True}))
    ledger.write({"demo.yaml": CONFIG})
    for name, analysis in load_config(config.url).analyses.items():
        narrator.say(f"\n== {name} ==")
        run_alone(ANALYSES[analysis.command], analysis, narrator.afresh())

    genes, samples = (
        pd.read_csv(io.BytesIO((out / f"data/{name}.tsv").read()), sep="\t", index_col=0)
        for name in ("genes", "samples")
    )
    narrator.say("\n== Against the known answers ==")
    for name, planted, others in (
        ("explain", genes["follows_copy_number"], genes["follows_copy_number"]),
        ("outliers", genes["outlier_in"].notna(), genes["outlier_in"].notna() | genes["follows_copy_number"]),
    ):
        ranked = open_result((out / name).url).ranked()
        hits = ranked.loc[ranked["q_value"] < 0.05, "gene"]
        narrator.say(
            f"{name}: recovered {planted[hits].sum()} of {planted.sum()} planted genes at q < 0.05, with "
            f"{(~others[hits]).sum()} false hits."
        )
    found = open_result((out / "subtypes").url).samples.set_index("sample")["subtype"]
    table = pd.crosstab(samples.loc[found.index, "planted_class"], found)
    narrator.say(
        f"subtypes: recovered {table.idxmax().nunique()} of {len(CLASSES)} planted classes, in {table.shape[1]} found; "
        f"{table.max().sum()} of {len(found)} tumours are with their own class.\n"
        f"Open {out}/explain/report.html, and its siblings."
    )
