"""The tables of a page of classes. `assign` shows some of them too."""

from collections.abc import Mapping

import pandas as pd

from distperm.comparison import page
from distperm.comparison.charts import SIDES
from distperm.comparison.patients import PATIENT
from distperm.report.content import Column, Table
from distperm.runs.result import BaseResult

YES_OR_NO = {True: "yes", False: "no"}
CLASS = Column("Class", "A group of like patients.", link="class")
DISTINCT = Column("Distinct", "Whether it is a group of its own, and not part of a continuum.", words=YES_OR_NO)
_CORE = {
    True: "in it with a probability of 95% or more",
    False: "on its own branch of the tree",
}


def is_mixture(result: BaseResult) -> bool:
    return bool(result.run["options"].get("model") == "mixture")


def memberships(result: BaseResult) -> dict[str, Column]:
    names = [found["subtype"] for found in result.run["classes"]]
    meaning = "The model's probability that the patient is in {}. It tends to be too sure."
    return {f"membership_{name}": Column(f"In {name}", meaning.format(name), "percent") for name in names}


def class_table(result: BaseResult) -> Table:
    chance = (
        "one cloud of patients would look so grouped" if is_mixture(result) else "shuffled calls give such a branch"
    )
    tallies = {
        f"{column} in {part}": Column(f"{column}{suffix}", f"The sample sheet's values among its {who}.")
        for column in result.tables["sheet"]
        for part, suffix, who in (("all", "", "patients"), ("the core", ", core", "core patients"))
    }
    columns = {
        "subtype": CLASS,
        "size": Column("Patients", "All that are in it."),
        "distinct": DISTINCT,
        "core": Column("Core", f"Its patients who are {_CORE[is_mixture(result)]}."),
        "signature": Column("Genes", "The genes that mark it."),
        "support": Column("Support", "How often its branch comes back when the genes are resampled.", "percent"),
        "p_value": Column("p", f"How often {chance}.", "p"),
        "p_gap": Column("p, gap", "For a gap between it and every other class. Distinct needs 0.05 or less.", "p"),
        "p_gaussian": Column("p, continuum", "How often genes that merely move together give such a branch.", "p"),
    }
    return Table(
        "Classes", pd.DataFrame(result.run["classes"]), columns | tallies, "Click a class for its patients and genes."
    )


def signature_table(result: BaseResult, file: str = "") -> Table:
    rows = page.without_repeats(result.tables["signatures"])
    columns = {
        **page.GENE,
        "subtype": CLASS._replace(meaning="The class that it marks."),
        "direction": Column("Direction", "Whether it is higher or lower there than in every other class.", words=SIDES),
        "effect": Column("Effect", "The class's mean less the other patients', in standard deviations."),
    }
    if "effect" in rows:
        return Table("Marker genes", rows, columns, "Up to 50 for each class, the strongest first.", file)
    return Table("Signature genes", rows, columns, "The genes that are outliers in all of a class's core.", file)


def patient_table(result: BaseResult) -> Table:
    sheet, names = result.tables["sheet"], [found["subtype"] for found in result.run["classes"]]
    rows = result.tables["samples"].assign(**{f"sheet {title}": own.to_numpy() for title, own in sheet.items()})
    rows["core"] = rows["core"].astype("boolean").where(rows["subtype"].notna())
    meaning = "The share of the genes of {} that the patient carries."
    columns: Mapping[str, Column] = {
        "sample": PATIENT,
        "subtype": CLASS._replace(meaning="The patient's class, if any."),
        "core": Column("Core", f"Whether the patient is {_CORE[is_mixture(result)]}.", words=YES_OR_NO),
        **{f"sheet {title}": Column(str(title), "From the sample sheet.") for title in sheet},
        **memberships(result),
        **{f"coverage_{name}": Column(f"Genes of {name}", meaning.format(name), "percent") for name in names},
    }
    return Table("Patients", rows, columns, "Each patient's class.", "samples.tsv")


def tree_gene_table(result: BaseResult) -> Table:
    rows = page.without_repeats(result.tables["selected"]).assign(carriers=result.array("calls")[:].sum(axis=1))
    columns = {**page.GENE, "carriers": Column("Outliers", "The patients in whom it is an outlier.")}
    return Table("The genes of the tree", rows, columns, "In the order of their p-values as outlier genes.")
