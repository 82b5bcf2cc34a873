"""The report of `subtypes`."""

from collections.abc import Callable, Sequence

import pandas as pd

from distperm.analyses.subtypes import gene_charts, mixture_charts, page_tables, tree_chart
from distperm.analyses.subtypes.methods import methods
from distperm.analyses.subtypes.page_tables import is_mixture
from distperm.narration import counted
from distperm.report.chart import Chart
from distperm.report.content import Block, Content, Note, Table, View
from distperm.report.explorer import Report
from distperm.runs.result import BaseResult

_MOST_DRAWN_BESIDE_A_MIXTURE = 500
_MOST_DRAWN_SIGNATURES = 12
_MOST_IN_PLOTS_OF_GENES = 2_000
"""More patients would make the overview slow. Each gene's view still has its plot."""


def _facts(result: BaseResult) -> dict[str, str]:
    counts, classes = result.run["counts"], result.run["classes"]
    facts = {"patients": counts["cases"], "genes used": counts["genes"]}
    facts["class" if len(classes) == 1 else "classes"] = len(classes)
    if classes and "distinct" in classes[0]:
        facts["distinct"] = sum(found["distinct"] for found in classes)
    if classes and counts["unassigned"]:
        facts["in no class"] = counts["unassigned"]
    return {label: f"{count:,}" for label, count in facts.items()}


def _cautions(result: BaseResult) -> list[str]:
    classes = result.run["classes"]
    if not classes:
        return ["This does not show that there are no subtypes: small or subtle ones are missed, most in few patients."]
    blurred = ", ".join(found["subtype"] for found in classes if not found.get("distinct", True))
    outside = sum(found["assigned"] for found in classes)
    return [
        *[f"The borders of {blurred} may be arbitrary cuts through a continuum."] * bool(blurred),
        *[f"The class of {counted(outside, 'patient')} is less sure: they lie outside its core."] * bool(outside),
        "A batch, or a share of normal tissue, makes as good a class as a kind of tumour does. Compare the classes "
        "with what is known of the samples.",
        "The classes and their genes were found in the same data, so only another cohort can confirm them.",
    ]


def _views(result: BaseResult) -> dict[tuple[str, str], View]:
    views, draw = {}, mixture_charts.markers_of if is_mixture(result) else tree_chart.signature
    for number, found in enumerate(result.run["classes"]):
        name, is_drawn = found["subtype"], number < _MOST_DRAWN_SIGNATURES
        text = f"It has {counted(found['core'] + found['assigned'], 'patient')}, and is marked by "
        text += f"{counted(found['signature'], 'gene')}."
        text += f" Only the first {_MOST_DRAWN_SIGNATURES} classes have a figure." * (not is_drawn)
        charts = [draw(result, name)] if is_drawn and found["signature"] else []
        views["class", name] = View(f"Class {name}", charts, text)
    return views


def _content(result: BaseResult) -> Content:
    has_tree, has_values = "calls" in result.arrays, "expression" in result.arrays
    is_tree_drawn = has_tree and not (
        is_mixture(result) and len(result.tables["samples"]) > _MOST_DRAWN_BESIDE_A_MIXTURE
    )
    patients, signatures = page_tables.patient_table(result), page_tables.signature_table(result, "signatures.tsv")
    overview: list[Block] = [mixture_charts.components(result)] if "scores" in result.tables else []
    trees: list[Block] = [tree_chart.tree(result)] if is_tree_drawn else []
    if has_tree and not is_tree_drawn:
        trees = [Note("The tree", "It is too large for this page. Draw it with distperm plot --figure tree.")]
    overview += [] if is_mixture(result) else trees
    if result.run["classes"]:
        overview.append(page_tables.class_table(result))
    overview += [mixture_charts.markers(result)] if "markers" in result.arrays else []
    if has_values and len(signatures.rows) and len(patients.rows) <= _MOST_IN_PLOTS_OF_GENES:
        overview.append(gene_charts.genes(result))
    genes: list[Table] = [signatures] if len(signatures.rows) else []
    genes += [page_tables.tree_gene_table(result)] if is_tree_drawn else []
    tabs: dict[str, Sequence[Block]] = {
        "Overview": overview,
        "Patients": [patients],
        "Genes": genes,
        "Tree": trees * is_mixture(result),
    }
    plots = None
    if has_values and genes:
        rows = pd.concat([table.rows["row"] for table in genes])
        plots = gene_charts.gene_plots(result, result.tables["input_genes"].set_index("row").loc[rows].reset_index())
    shown = {name: blocks for name, blocks in tabs.items() if blocks or name == "Overview"}
    return Content(_facts(result), _cautions(result), shown, _views(result), plots)


FIGURES: dict[str, Callable[..., Chart]] = {
    "components": mixture_charts.components,
    "markers": mixture_charts.markers,
    "tree": tree_chart.tree,
    "genes": gene_charts.genes,
}
REPORT = Report(FIGURES, _content, methods)
