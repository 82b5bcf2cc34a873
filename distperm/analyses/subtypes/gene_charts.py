"""The plots of single genes by class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from distperm.analyses.subtypes.strips import NO_CLASS, class_colours, class_numbers, roles
from distperm.comparison import page
from distperm.comparison.regions import gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.chart import Axis, Chart
from distperm.report.gene_plots import GenePanel, GenePlots, Group, Scatter
from distperm.report.style import GREY
from distperm.runs.gene_rows import find_rows
from distperm.runs.result import BaseResult

_TOP_GENES = 8


def gene_plots(result: BaseResult, genes: pd.DataFrame) -> GenePlots:
    numbers, colours = class_numbers(result), class_colours(result)
    colours |= {NO_CLASS: GREY} if numbers.max() == len(colours) else {}
    marked: dict[int, str] = {}
    for row, role in zip(result.tables["signatures"]["row"], roles(result.tables["signatures"]), strict=True):
        marked[row] = f"{marked[row]}, {role}" if row in marked else role

    def read(_: np.ndarray, expression: np.ndarray) -> Scatter:
        codes = np.broadcast_to(numbers, expression.shape)
        return Scatter(codes.astype(float), codes)

    axis = Axis("Class", (-0.5, len(colours) - 0.5), list(range(len(colours))), list(colours), len(colours) > 5)
    groups = [Group(name, colour) for name, colour in colours.items()]
    panel = GenePanel(axis, groups, read, lambda rows: [marked.get(row, "marks no class") for row in rows])
    source = Result(result.run.get("source", result.run), {}, result.arrays)
    return GenePlots(
        genes[["row", "gene"]].assign(name=gene_names(genes)).drop_duplicates("row"),
        result.tables["samples"]["sample"].tolist(),
        page.rows_reader(source, "expression"),
        page.expression_title(source),
        [panel],
        "Each point is a patient.",
    )


def genes(result: BaseResult, genes: Sequence[str] | None = None) -> Chart:
    if "expression" not in result.arrays:
        raise InputError("This result holds no expression. Run `subtypes` again, with --out and --overwrite.")
    known, signatures = result.tables["input_genes"], result.tables["signatures"]
    if genes is None:
        each = max(_TOP_GENES // max(len(result.run["classes"]), 1), 1)
        rows = signatures.groupby("subtype").head(each)["row"].to_numpy()
    else:
        rows = find_rows(known, list(map(str, np.atleast_1d(genes))))
    if not len(rows):
        raise InputError("There is no gene to draw. Name some.")
    return gene_plots(result, known).chart(list(dict.fromkeys(rows.tolist())), "The first genes of each class")
