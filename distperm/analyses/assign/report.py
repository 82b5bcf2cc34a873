"""The report of `assign`."""

import numpy as np
import pandas as pd

from distperm.analyses.assign.reasons import REASONS
from distperm.analyses.subtypes import page_tables
from distperm.analyses.subtypes.methods import describe_patients
from distperm.analyses.subtypes.mixture_charts import point_size
from distperm.analyses.subtypes.strips import NO_CLASS, class_colours, patient_link
from distperm.comparison.patients import PATIENT
from distperm.narration import counted
from distperm.report.chart import Axis, Chart, Mark, Panel, Points
from distperm.report.content import Block, Column, Content, Excerpt, Table, View
from distperm.report.explorer import Report
from distperm.report.style import INK
from distperm.runs.result import BaseResult

_SURE, _TOP = 0.95, 10
_CLASSES = {
    "subtype": page_tables.CLASS,
    "new": Column("New samples", "Those that were given this class."),
    "size": Column("In the model's cohort", "Its patients in the cohort that defined it."),
    "distinct": page_tables.DISTINCT,
}


def components(result: BaseResult) -> Chart:
    cohort, scores, subtypes = result.tables["cohort"], result.tables["scores"], result.tables["samples"]["subtype"]
    # With one component, the second axis only spreads the points.
    old, new = (np.asarray(table.get("PC2", np.linspace(0, 1, len(table)))) for table in (cohort, scores))
    colours, is_placed, marks = class_colours(result), scores["PC1"].notna(), list[Mark]()
    for name, colour in colours.items():
        own, size = cohort["subtype"].isin([name]).to_numpy(), 0.8 * point_size(len(cohort))
        tips = [f"A patient of {name} in the model's cohort"] * own.sum()
        marks.append(Points(cohort["PC1"][own], old[own], size, 0.2, colour=colour, tips=tips))
    for name, colour in (colours | {NO_CLASS: INK}).items():
        if len(own := np.flatnonzero(subtypes.fillna(NO_CLASS).isin([name]) & is_placed)):
            size, link = 1.2 * point_size(len(scores)), patient_link(result, own)
            marks.append(Points(scores["PC1"][own], new[own], size, colour=colour, name=name, link=link))
    caption = "The new samples, over the model's own patients (pale), on the main patterns of expression."
    if unplaced := int((~is_placed).sum()):
        caption += f" Not drawn: {counted(unplaced, 'sample')} on another scale or with too few genes."
    y = Axis("Component 2") if "PC2" in scores else Axis(ticks=[])
    return Chart("The classes", caption, [Panel(marks, Axis("Component 1"), y, height=2.8)], width=4.8)


def _sample_table(result: BaseResult) -> Table:
    columns = {
        "sample": PATIENT,
        "subtype": page_tables.CLASS._replace(meaning="The class that it was given, if any."),
        "status": Column("Status", "Whether it has a class, or why not.", words={"ok": "assigned", **REASONS}),
        **page_tables.memberships(result),
        "distance": Column("Distance", "To the nearest class, in that class's standard deviations."),
        "n_genes": Column("Genes", "The model's genes for which it has a value."),
    }
    return Table(
        "Patients", result.tables["samples"], columns, "Each new sample's class, or why it has none.", "samples.tsv"
    )


def _cautions(result: BaseResult) -> list[str]:
    counts, assigned = result.run["counts"], result.tables["samples"].dropna(subset="subtype")
    blurred = ", ".join(sorted(set(assigned["subtype"][~assigned["distinct"]])))
    unsure, lacking = (
        int((assigned.filter(like="membership_").max(axis=1) < _SURE).sum()),
        counts["genes"] - counts["found"],
    )
    return [
        *[f"The borders of {blurred} may be arbitrary cuts through a continuum."] * bool(blurred),
        *[f"The class of {counted(unsure, 'sample')} has a probability under {_SURE:.0%}."] * bool(unsure),
        *[f"The new matrix lacks {lacking:,} of the model's genes."] * bool(lacking),
        "The probabilities are the model's own, and tend to be too sure.",
        "Nothing corrects for another platform or batch, and a small shift can move samples between classes unnoticed.",
    ]


def _content(result: BaseResult) -> Content:
    counts, samples, classes = result.run["counts"], _sample_table(result), pd.DataFrame(result.run["classes"])
    classes["new"] = (
        result.tables["samples"]["subtype"].value_counts().reindex(classes["subtype"], fill_value=0).to_numpy(int)
    )
    views = {
        ("class", name): View(
            f"Class {name}", text="Its markers come from the model's cohort, and its patients are new."
        )
        for name in classes["subtype"]
    }
    facts = {
        "new samples": f"{counts['samples']:,}",
        "given a class": f"{classes['new'].sum():,}",
        f"of the model's {counts['genes']:,} genes found": f"{counts['found']:,}",
    }
    overview: list[Block] = [
        components(result),
        Table("Classes", classes, _CLASSES, "Click a class for its patients and genes."),
        Excerpt("The first patients", samples, samples.rows.head(_TOP)),
    ]
    tabs: dict[str, list[Block]] = {
        "Overview": overview,
        "Patients": [samples],
        "Genes": [page_tables.signature_table(result)],
    }
    return Content(facts, _cautions(result), tabs, views)


def _methods(result: BaseResult) -> list[str]:
    steps, counts = ", ".join(result.run["steps"]), result.run["counts"]
    return [
        describe_patients(result.run["options"], counts["samples"]),
        *[f"Each was preprocessed ({steps}) as the training cohort was."] * bool(steps),
        f"Each one's values in {counts['found']:,} genes were standardised as the training cohort's were, projected on "
        "its principal components by least squares, and given the most probable class of its Gaussian mixture.",
        "No class was given to a sample whose spread, residual or distance from the classes lay well beyond those of "
        "held-out training samples.",
    ]


REPORT = Report({"components": components}, _content, _methods)
