"""The report of `subtypes`."""

import pandas as pd

from distperm.analyses.subtypes.figure import tree
from distperm.report.page import Report, Section, figure_section, table_section
from distperm.runs.result import BaseResult
from distperm.stats.catalog import STATISTICS

_ABOVE_CHANCE = (
    " if that share was clearly above chance (a noncentral hypergeometric p under 0.05 divided by the number of "
    "classes, and a quarter of the way from the background rate to full coverage), and otherwise to none."
)


def _sections(result: BaseResult) -> list[Section]:
    sections = [figure_section("The tree", tree, result)] if "calls" in result.arrays else []
    if result.run["classes"]:
        caption = "p_value is against shuffled calls; p_gaussian is against one continuum of co-expressed genes."
        sections += [
            Section("Classes", caption, table=pd.DataFrame(result.run["classes"])),
            table_section("Signatures", result.tables["signatures"].drop(columns="row")),
        ]
    cases = result.tables["samples"]
    return [*sections, table_section("Cases", cases[["subtype", *cases.columns.drop("subtype")]])]


def _methods(result: BaseResult) -> list[str]:
    options, counts = result.run["options"], result.run["counts"]
    limit = f"q < {options['max_q']:g}" if options["max_q"] else f"p < {options['max_p'] or 0.05:g}"
    score = STATISTICS[options["statistic"]].words.format(**result.run["source"]["options"])
    return [
        f"The outlier calls of the {counts['genes']:,} genes with {limit} by {score} were used to cluster "
        f"{counts['cases']:,} cases, by merging those that share the most outlier genes (Wang and Rekaya 2010).",
        f"Support comes from {options['bootstraps']:,} bootstrap samples of the genes (seed {options['seed']}).",
        f"Each subtree was tested against {options['shuffles']:,} trees of calls shuffled with fixed gene "
        "and case totals, "
        "and as many of cases drawn from one Gaussian with the covariance of the genes' normal scores, adjusting for "
        "the choice of subtree by the maximum over sizes.",
        "Classes are disjoint subtrees of at most 80% of the cases with p < 0.05 under shuffling, taken in "
        "order of members times shared genes, rarer ones weighing more. "
        "Other cases were assigned to the signature that they cover best"
        + ("." if result.is_first_algorithm else _ABOVE_CHANCE),
    ]


REPORT = Report({"tree": tree}, _sections, _methods)
