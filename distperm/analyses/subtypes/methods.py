"""The methods paragraph of `subtypes`."""

from typing import Any

from distperm.analyses.subtypes.page_tables import is_mixture
from distperm.comparison.methods import describe_preparation
from distperm.runs.result import BaseResult
from distperm.stats.catalog import STATISTICS

_ABOVE_CHANCE = (
    " if that share was clearly above chance (a noncentral hypergeometric p under 0.05 divided by the number of "
    "classes, and a quarter of the way from the background rate to full coverage), and otherwise to none."
)


def describe_patients(options: dict[str, Any], count: int) -> str:
    """Say how the samples were chosen, by the options of the run that read the matrix."""
    wanted = [f"{name} was {' or '.join(values)}" for name, values in options["where"].items()]
    wanted += [f"{options['group']} was {options['case']}"] if options.get("group") else []
    excluded = ", after some were excluded by name" * bool(options["exclude_samples"])
    return f"The data were {count:,} samples" + f", those whose {' and '.join(wanted)}" * bool(wanted) + f"{excluded}."


def _selection(result: BaseResult) -> str:
    options = result.run["options"]
    limit = f"q < {options['max_q']:g}" if options["max_q"] else f"p < {options['max_p'] or 0.05:g}"
    return f"genes with {limit} by " + STATISTICS[options["statistic"]].words.format(**result.run["source"]["options"])


def _mixture(result: BaseResult) -> list[str]:
    run = result.run
    if "groups" not in run:
        return ["There were too few genes or samples to fit a mixture."]
    genes = _selection(result) if "source" in run else "genes of the highest variance"
    sentences = [
        f"The values of {run['counts']['genes']:,} {genes} were standardised and clipped at 3 SD. Mixtures of "
        "Gaussians with one covariance were fitted to the principal components that stand above noise "
        f"({run['groups']['components']}).",
        f"The largest standardised gain in likelihood{', in 1,000 random samples,' * (run['counts']['cases'] > 1000)} "
        f"was compared with those of {run['groups']['nulls']} data sets from one Gaussian "
        f"(seed {run['options']['seed']}).",
    ]
    classed = (
        "At p ≤ 0.01, the numbers of components and classes were chosen by the integrated completed likelihood. "
        "A class was called distinct if, on its discriminant against every other, fewer samples lay midway than at "
        "either mean (binomial p ≤ 0.05). Its markers were the genes that differed most from the other samples, by at "
        "least 0.8 SD and t ≥ 4."
    )
    return sentences + [classed] * bool(run["classes"])


def _tree(result: BaseResult) -> list[str]:
    options, subtrees = result.run["options"], result.tables["subtrees"]
    grown = (
        f"The outlier calls of the {len(result.tables['selected']):,} {_selection(result)} were used to grow a tree, "
        "by merging the samples that share the most outlier genes (Wang and Rekaya 2010)."
    )
    if not subtrees["shared"].any() or subtrees["support"].isna().all():
        return [grown]
    return [
        grown,
        f"Support comes from {options['bootstraps']:,} bootstrap samples of the genes (seed {options['seed']}).",
        f"Each subtree was tested against {options['shuffles']:,} trees of calls shuffled with fixed gene and sample "
        "totals, and as many of samples drawn from one Gaussian with the covariance of the genes' normal scores, "
        "adjusting for the choice of subtree by the maximum over sizes.",
    ]


def methods(result: BaseResult) -> list[str]:
    options = result.run.get("source", result.run)["options"]
    data = [describe_patients(options, result.run["counts"]["cases"]), describe_preparation(options, "", "Expression")]
    tree = _tree(result) if "calls" in result.arrays else []
    if is_mixture(result):
        return [*data, *_mixture(result), *tree]
    classed = (
        "Classes are disjoint subtrees of at most 80% of the samples with p < 0.05 under shuffling, taken in order of "
        "members times shared genes, rarer ones weighing more. Other samples were assigned to the signature that they "
        "cover best" + ("." if result.is_first_algorithm else _ABOVE_CHANCE)
    )
    return [*data, *(tree or [f"There were no {_selection(result)}."]), *[classed] * bool(result.run["classes"])]
