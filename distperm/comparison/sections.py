"""The sections of a comparison's report."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.comparison import figures
from distperm.comparison.regions import along_genome
from distperm.comparison.result import Result
from distperm.report.page import Section, figure_section, table_section

MOST_LISTED = 25
FIGURES: dict[str, Callable[..., Figure]] = {
    "genome": figures.genome,
    "p-values": figures.p_values,
    "agreement": figures.agreement,
}
_MOST_TABLE_ROWS = 100_000
_TABLE_COLUMNS = (
    "rank gene symbol statistic cause score log10_p q_value p_fwer alpha direction slope share n_samples n_group1 "
    "n_group0 n_outliers n_beyond_controls chromosome peak peak_rank method status"
).split()
REASONS = {
    "ok": "tested",
    "too_few_samples": "too few samples in a group",
    "constant": "the same value in all samples",
    "filtered": "left out by drop-low",
    "unmatched": "not in the explanatory matrix",
    "ambiguous_id": "a repeated id with differing values",
    "statistic_failed": "the function gave no score",
}


def gene_table_section(result: Result) -> Section:
    genes, caption = result.genes, "Click a heading to sort. The full table is genes.tsv."
    if len(genes) > _MOST_TABLE_ROWS:
        # The first ranking keeps every gene that fits, so that a search finds it.
        is_first = genes[result.layer] == result.layers[0]
        share = max(_MOST_TABLE_ROWS - is_first.sum(), _MOST_TABLE_ROWS // 10) // max(len(result.layers) - 1, 1)
        genes = genes[genes.groupby(result.layer).cumcount() < np.where(is_first, _MOST_TABLE_ROWS, share)]
        caption += f" Only the best {len(genes):,} of its {len(result.genes):,} rows are here."
    alike = [name for name in ("statistic", "cause", "direction") if name in genes and genes[name].nunique() == 1]
    return table_section(
        "Genes", genes[[name for name in _TABLE_COLUMNS if name in genes and name not in alike]], caption
    )


def comparison_sections(
    result: Result,
    genes: Callable[..., Figure],
    samples: Callable[..., Figure],
    own: Sequence[Section],
    *,
    are_p_values_uniform: bool = True,
) -> list[Section]:
    """Put an analysis's own figures of genes and samples, and its own sections, among the common ones."""
    sections = [gene_table_section(result), figure_section("The top genes", genes, result)]
    if along_genome(result.ranked()) is not None:
        sections.append(figure_section("Along the genome", figures.genome, result))
    sections += own
    if len(result.statistics) > 1:
        sections.append(figure_section("Agreement between the statistics", figures.agreement, result))
    for name in result.statistics if are_p_values_uniform else ():
        sections.append(figure_section(f"P-values by {name}", figures.p_values, result, statistic=name))
    fates = [(count, status, REASONS[status]) for status, count in result.run["counts"]["status"].items()]
    table = pd.DataFrame(fates, columns=["genes", "status", "meaning"])
    return [*sections, figure_section("Samples", samples, result), Section("What was tested", table=table)]
