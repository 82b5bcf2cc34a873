"""The figures of `enrich`."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from distperm.comparison.regions import HIT_Q
from distperm.errors import InputError
from distperm.report.chart import Axis, Boxes, Chart, Labels, Lines, Link, Mark, Panel, Points, Rule, segments
from distperm.report.labels import padded
from distperm.report.style import BLUE, GREY, INK, PAGE_WIDTH, RED
from distperm.stats.gene_sets_ranked import RunningSum

_MOST_ACROSS, _MOST_LINES = 3, 8
RUNNING_SUM = (
    "Going down the genes by r, the sum rises at a set's genes (ticks) and falls at the others. Its extreme is the "
    "enrichment score. The dark ticks, before a peak or after a trough, are the leading genes."
)


def _wrapped(name: str, width: int) -> str:
    """Break a set's name, which is often long and has no spaces, over lines."""
    return "\n".join(textwrap.wrap(name.replace("_", " "), width, max_lines=_MOST_LINES, placeholder="…"))


def top_sets(result: Any) -> Chart:
    top = result.top().sort_values("score", ascending=False)
    names, score, is_hit = top["set"].to_numpy(), top["score"].to_numpy(), top["q_value"].to_numpy() < HIT_Q
    labels, q = [_wrapped(name, 40) for name in names], np.array([f"q = {q:.2g}" for q in top["q_value"]])
    lines = np.array([label.count("\n") + 1.6 for label in labels])
    y, is_up = lines.cumsum() - lines / 2, score > 0
    groups = (
        (is_hit & is_up, RED, f"q < {HIT_Q}, up"),
        (is_hit & ~is_up, BLUE, f"q < {HIT_Q}, down"),
        (~is_hit, GREY, f"q ≥ {HIT_Q}"),
    )
    marks: list[Mark] = [
        Boxes(0, score[own], y[own] - 0.6, y[own] + 0.6, colour=colour, name=name, link=Link("set", names[own]))
        for own, colour, name in groups
        if own.any()
    ]
    # Each q stands across the axis from its bar, where there is always room.
    marks += [Labels(0, y[is_up], q[is_up], "left", -1), Labels(0, y[~is_up], q[~is_up], "right", 1)]
    reach = abs(score).max() or 1
    x = Axis("Score (standard errors)", padded([*score, -0.6 * reach * is_up.any(), 0.6 * reach * (~is_up).any()]))
    rows = Axis("", (float(lines.sum()), 0), y, labels)
    panel = Panel([*marks, Rule("x", 0, False, colour=INK)], x, rows, height=0.115 * lines.sum() + 0.2)
    caption = (
        f"The surest sets in each direction, {len(top):,} of {len(result.sets):,}. The score says how far a set's "
        "genes stand out from a random set's. Grey sets are no hits, whatever their score."
    )
    return Chart("The top sets", caption, [panel])


def running_sum(ranking: pd.DataFrame, places: np.ndarray, is_up: bool, title: str = "", height: float = 2) -> Panel:
    """Draw the set whose genes have these places in the ranking."""
    walk, x, count = RunningSum.of(ranking["score"].to_numpy(), places), places + 1, len(ranking)
    (es, leading), colour = walk.extreme(), RED if is_up else BLUE
    low, high = min(walk.before.min(), 0), max(walk.after.max(), 0)
    floor, ceiling = padded([low, high], 0.2, 0.06)
    top, link = floor + 0.13 * (high - low), Link("gene", ranking["gene"].to_numpy()[places])
    tips = [f"r = {r:.2f}" for r in ranking["score"].to_numpy()[places]]
    marks = [
        Rule("y", 0),
        Lines(np.r_[0, np.repeat(x, 2), count], np.r_[0, np.column_stack(walk).ravel(), 0], colour=colour),
        segments(x, floor, x, top, colour=GREY, width=0.5),
        segments(x[leading], floor, x[leading], top, width=0.5),
        Points(x, (floor + top) / 2, opacity=0, link=link, tips=tips),  # A line cannot be clicked.
        Points([x[leading][-1]], [es], 3, tips=[f"Enrichment score: {es:.2f}"]),
    ]
    across = Axis("Genes, from high r to low", (0, count + 1), [1, count], ["1", f"{count:,}"])
    return Panel(marks, across, Axis("Running sum", (floor, ceiling)), title, height)


def _rejoined(pieces: list[str], known: pd.Series) -> list[str]:
    """The command line cuts its list at commas, which a set's own name can hold."""
    whole = {tuple(filter(None, map(str.strip, name.split(",")))): name for name in known} | {
        (name,): name for name in known
    }
    names = []
    while pieces:
        length = next((length for length in range(len(pieces), 1, -1) if tuple(pieces[:length]) in whole), 1)
        names.append(whole.get(tuple(pieces[:length]), pieces[0]))
        pieces = pieces[length:]
    return names


def running_sums(result: Any, sets: str | Sequence[str] | None = None) -> Chart:
    if sets is None:
        names = result.top(_MOST_ACROSS)["set"].tolist()
    else:
        names = _rejoined([sets] if isinstance(sets, str) else list(sets), result.sets["set"])
    if not names:
        raise InputError("Name at least one set to draw.")
    columns, table, panels = min(len(names), _MOST_ACROSS), result.sets.set_index("set"), []
    for name in names:
        places, row = result.genes_of(name).index.to_numpy(), table.loc[name]
        title = f"{_wrapped(name, 26 if columns == _MOST_ACROSS else 38)}\nq = {row['q_value']:.2g}"
        panels.append(running_sum(result.ranking, places, row["score"] > 0, title, 1.5))
    return Chart("Running sums", RUNNING_SUM, panels, columns, min(3.5 * columns, PAGE_WIDTH))
