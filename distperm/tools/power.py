"""`distperm power`: the ROC study of Wang and Rekaya 2010, for any design."""

import itertools

import numpy as np
import pandas as pd

from distperm.clusters.executor import Executor
from distperm.narration import Narrator
from distperm.report.chart import Axis, Chart, Lines, Panel
from distperm.report.drawing import draw, to_bytes
from distperm.report.style import PALETTE
from distperm.runtime.sizes import slices
from distperm.stats.catalog import lookup
from distperm.stats.design import Design
from distperm.stats.genes import GeneBatch
from distperm.store.ledger import Ledger, check_output_folder
from distperm.store.paths import StorePath
from distperm.store.tables import to_tsv
from distperm.tools.options import PowerOptions

_BLOCK_CELLS = 1 << 20
_SHARES_ACTIVATED = (0.1, 0.25, 0.5, 0.75, 1)


def _scores(options: PowerOptions, k: int, u: float) -> np.ndarray:
    """Score standard normal genes with u added to k cases, as (statistics, genes)."""
    n, scores = options.cases + options.controls, []
    for rows in slices(options.genes, max(_BLOCK_CELLS // n, 1)):
        values = np.random.default_rng([options.seed, k, rows.start]).normal(size=(rows.stop - rows.start, n))
        values[:, :k] += u
        genes = GeneBatch.prepare(values, np.broadcast_to(np.arange(n) < options.cases, values.shape), Design.build(n))
        scores.append([lookup(name).null(genes).observed for name in options.statistic])
    return np.hstack(scores)


def _roc(null: np.ndarray, activated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the false and true positive rates. Tied scores make a diagonal step, so they count half."""
    cuts = np.r_[np.unique(np.r_[null, activated]), np.inf][::-1]
    false, true = (1 - np.searchsorted(np.sort(scores), cuts) / len(scores) for scores in (null, activated))
    return false, true


def power(options: PowerOptions, narrator: Narrator) -> None:
    out = StorePath.of(str(options.out))
    check_output_folder(out, ["auc.tsv", "roc.png"], overwrite=options.overwrite)
    counts = options.activated or sorted({max(round(share * options.cases), 1) for share in _SHARES_ACTIVATED})
    designs = [(k, u) for u, k in itertools.product(options.shift, counts)]
    with Executor("threads", None, narrator) as executor:
        null, *activated = executor.map("Simulating", lambda design: _scores(options, *design), [(0, 0.0), *designs])

    rows, panels, columns = [], [], min(len(counts), 5)
    for (k, u), scores in zip(designs, activated, strict=True):
        curves = dict(zip(options.statistic, map(_roc, null, scores), strict=True))
        rows.append({"k": k, "u": u} | {name: round(np.trapezoid(y, x), 4) for name, (x, y) in curves.items()})
        lines = [Lines(*curves[name], name=name, colour=colour) for name, colour in zip(curves, PALETTE, strict=False)]
        panels.append(Panel(lines, Axis("False positive rate"), Axis("True positive rate"), f"k = {k}, u = {u:g}", 1.7))
    image, table = to_bytes(draw(Chart("", "", panels, columns, 2.2 * columns)), "png", 150), pd.DataFrame(rows)
    Ledger(out, "power").write({"auc.tsv": to_tsv(table), "roc.png": image})
    narrator.say(
        f"Area under the ROC curve, with u SDs added to k of {options.cases} cases, against "
        f"{options.controls} controls:"
        f"\n\n{table.to_string(index=False, float_format='{:.3f}'.format)}\n\nResults are in {out}: auc.tsv, roc.png."
    )
