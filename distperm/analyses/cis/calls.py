"""The maps of which patient has which peak, or which change in a gene."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.cis.peak_views import peak_names
from distperm.analyses.cis.terms import MUTATED, colour_key, grouping
from distperm.comparison import charts, page
from distperm.comparison.patients import carrier_map
from distperm.comparison.regions import gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.chart import Chart, Scale
from distperm.report.style import BLUE, RED, SHADE, shortened

_MOST_PEAKS, _TOP_GENES = 40, 30
CALLED = "copy_number", "mutations"


def peak_map(result: Result) -> Chart:
    every, carriers = result.tables["peaks"], result.tables["carriers"]
    peaks = every.head(_MOST_PEAKS).set_index("peak")
    first_genes = result.rows_of().drop_duplicates(["chromosome", "start"]).set_index(["chromosome", "start"])["row"]
    rows = first_genes.loc[list(zip(peaks["chromosome"], peaks["start"], strict=True))].to_numpy(int)
    codes = 0 * page.rows_reader(result, "copy_number")(rows)  # NaN for a patient with no value there.
    carriers = carriers[carriers["peak"] <= _MOST_PEAKS]
    kinds = np.where(carriers["peak"].map(peaks["kind"]) == "gain", 1, 2)
    codes[carriers["peak"] - 1, pd.Index(result.samples).get_indexer(carriers["sample"])] = kinds
    caption = "The patients with a focal gain or loss at each peak, and their number. White is unknown."
    caption += f" These are the first {len(peaks)} of {len(every):,} peaks." * (len(every) > len(peaks))
    scale = Scale((SHADE, RED, BLUE), names=("no focal change", "focal gain", "focal loss"))
    chart = carrier_map("Peaks by patient", caption, pd.DataFrame(codes, peaks.index, result.samples), scale, "peak")
    each = zip(peaks.index, peak_names(peaks), peaks["n_carriers"], strict=True)
    labels, (panel,) = [f"{number}: {shortened(name)} ({count})" for number, name, count in each], chart.panels
    return replace(chart, panels=[replace(panel, y=replace(panel.y, labels=labels))])


def gene_map(result: Result, genes: Sequence[str] | None = None, cause: str | None = None) -> Chart:
    causes = [name for name in CALLED if name in result.layers and cause in (None, JOINT, name)]
    if not causes:
        raise InputError("Calls are gains, losses and mutations, so they need the cause copy_number or mutations.")
    chosen = charts.chosen_genes(result, genes, cause or causes[0], _TOP_GENES)
    codes, legend = np.full((len(chosen), len(result.samples)), np.nan), {"no change": SHADE}
    for name in causes if len(chosen) else ():
        values = page.rows_reader(result, name)(chosen["row"].to_numpy(int))
        groups, own = grouping(name, values)
        codes = np.where(own, own + len(legend) - 1, np.fmax(codes, 0 * values))
        legend |= {group.name: group.colour for group in groups[1:]}
    caption = "The patients in whom each gene is changed, and their number. White is unknown."
    caption += colour_key(result) * ("copy_number" in causes)
    caption += " A mutation is drawn over a gain or a loss." * (len(causes) > 1)
    title = "Mutations by patient" if list(legend)[1:] == [MUTATED.name] else "Genes by patient"
    title += f", in the top {len(chosen)} genes" * (genes is None and len(chosen) > 1)
    scale = Scale(list(legend.values()), names=list(legend))
    return carrier_map(title, caption, pd.DataFrame(codes, gene_names(chosen), result.samples), scale)


def calls(result: Result, genes: Sequence[str] | None = None, cause: str | None = None) -> Chart:
    """Map the peaks, unless genes or a cause are named, or there is no peak."""
    if genes is None and cause is None and len(result.tables.get("peaks", ())):
        return peak_map(result)
    return gene_map(result, genes, cause)
