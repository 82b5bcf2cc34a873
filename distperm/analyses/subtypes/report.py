"""The report of `subtypes`."""

import pandas as pd

from distperm.analyses.subtypes.figure import tree
from distperm.analyses.subtypes.mixture_figure import components, markers
from distperm.report.page import Report, Section, figure_section, table_section
from distperm.runs.result import BaseResult
from distperm.stats.catalog import STATISTICS

_ABOVE_CHANCE = (
    " if that share was clearly above chance (a noncentral hypergeometric p under 0.05 divided by the number of "
    "classes, and a quarter of the way from the background rate to full coverage), and otherwise to none."
)
_MOST_DRAWN_BESIDE_A_MIXTURE = 500


def _is_mixture(result: BaseResult) -> bool:
    return bool(result.run["options"].get("model") == "mixture")


def _sections(result: BaseResult) -> list[Section]:
    sections, is_mixture = [], _is_mixture(result)
    if "scores" in result.tables:
        sections.append(figure_section("The cases", components, result))
    if "markers" in result.arrays:
        sections.append(figure_section("Marker genes", markers, result))
    if "calls" in result.arrays and not (is_mixture and result.run["counts"]["cases"] > _MOST_DRAWN_BESIDE_A_MIXTURE):
        sections.append(figure_section("The tree", tree, result))
    if result.run["classes"]:
        caption = (
            "p_value is for there being any groups; p_gap is for a gap between this class and each other one."
            if is_mixture
            else "p_value is against shuffled calls; p_gaussian is against one continuum of co-expressed genes."
        )
        sections += [
            Section("Classes", caption, table=pd.DataFrame(result.run["classes"])),
            table_section("Signatures", result.tables["signatures"].drop(columns="row")),
        ]
    cases = result.tables["samples"]
    return [*sections, table_section("Cases", cases[["subtype", *cases.columns.drop("subtype")]])]


def _selection(result: BaseResult) -> str:
    options = result.run["options"]
    limit = f"q < {options['max_q']:g}" if options["max_q"] else f"p < {options['max_p'] or 0.05:g}"
    return f"genes with {limit} by " + STATISTICS[options["statistic"]].words.format(**result.run["source"]["options"])


def _mixture_methods(result: BaseResult) -> list[str]:
    options, counts = result.run["options"], result.run["counts"]
    if "groups" not in result.run:
        return ["There were too few genes or cases to fit a mixture."]
    genes = _selection(result) if "source" in result.run else "genes of the highest variance"
    steps = f", after the steps {', '.join(options['preprocess'])}," if options["preprocess"] else ""
    return [
        f"The values of {counts['genes']:,} {genes} in {counts['cases']:,} cases were{steps} standardised and clipped "
        "at 3 SD. Mixtures of Gaussians with one covariance were fitted to the principal components that stand above "
        f"noise ({result.run['groups']['components']}).",
        "The largest standardised gain in likelihood, in at most 1,000 random cases, was compared with those "
        f"of {result.run['groups']['nulls']} data sets from one Gaussian (seed {options['seed']}).",
        "At p ≤ 0.01, the numbers of components and classes were chosen by the integrated completed likelihood. "
        "A class was called distinct if, on its discriminant against every other, fewer cases lay midway than at "
        "either mean (binomial p ≤ 0.05).",
    ]


def _methods(result: BaseResult) -> list[str]:
    if _is_mixture(result):
        return _mixture_methods(result)
    options, counts = result.run["options"], result.run["counts"]
    return [
        f"The outlier calls of the {counts['genes']:,} {_selection(result)} were used to cluster "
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


REPORT = Report({"components": components, "markers": markers, "tree": tree}, _sections, _methods)
