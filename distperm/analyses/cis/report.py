"""The report of `cis`."""

import pandas as pd
from matplotlib.figure import Figure

from distperm.analyses.cis import figures, genome_figures
from distperm.analyses.cis.catalog import CAUSES, JOINT
from distperm.analyses.cis.methods import describe_methods
from distperm.analyses.cis.result import Cis
from distperm.comparison.figures import p_values, sample_panels
from distperm.comparison.regions import HIT_Q
from distperm.comparison.sections import MOST_LISTED, REASONS, gene_table_section
from distperm.report.page import Report, Section, figure_section

_SHOWN_LOCI = 2
"""Of each kind."""
_REASONS = REASONS | {
    "too_few_samples": "too few samples with both values, or too few carriers of a mutation",
    "constant": "the expression or the cause is the same in all samples",
    "unmatched": "not in the cause's file",
    "collinear": "the other causes and the covariates determine this one",
    "too_sparse": "mostly zeros, in too small a cohort to adjust for other causes or covariates",
}


def _p_values(result: Cis, cause: str | None = None) -> Figure:
    return p_values(result, cause)


def _samples(result: Cis) -> Figure:
    """Each sample's values (median, quartiles, 1% to 99%). A broken sample stands apart."""
    return sample_panels(result, ["expression", *(name for name in CAUSES if name != "mutations")], None)


def _peak_sections(result: Cis) -> list[Section]:
    caption = (
        f"Recurrent focal events, to p = 0.25: {len(result.peaks):,}, all in peaks.tsv. Candidates are the genes that "
        "follow their copy number, by amplitude and then by r. Neighbours that share their events cannot be told apart."
    )
    sections = [figure_section("Focal gains and losses", genome_figures.genome, result)]
    if result.peaks.empty:
        return sections
    sections.append(Section("Focal peaks", caption, table=result.peaks_in_brief().head(MOST_LISTED)))
    found = result.peaks[result.peaks["p_value"] < HIT_Q]
    if len(result.first_candidates()):
        sections.append(figure_section("The first candidates", figures.candidates, result))
    for peak in found.groupby("kind").head(_SHOWN_LOCI)["peak"].tolist():
        sections.append(figure_section(f"Peak {peak}", genome_figures.locus, result, where=peak))
    return sections


def _sections(result: Cis) -> list[Section]:
    sections = _peak_sections(result) if "peaks" in result.tables else []
    sections.append(gene_table_section(result))
    tested = [name for name in result.causes if len(result.ranked(name))]
    words = {name: "all causes together" if name == JOINT else CAUSES[name].words for name in tested}
    titles = {name: f"The top genes for {words[name]}" for name in tested} | {JOINT: "Genes with a second cause"}
    sections += [figure_section(titles[name], figures.genes, result, cause=name) for name in tested]
    sections += [figure_section(f"P-values for {words[n]}", p_values, result, statistic=n) for n in tested]
    fates = pd.crosstab(result.genes["status"], result.genes["cause"])[result.causes]
    fates = fates.loc[[status for status in _REASONS if status in fates.index]].reset_index()
    table = fates.assign(meaning=fates["status"].map(_REASONS))
    return [*sections, figure_section("Samples", _samples, result), Section("What was tested", table=table)]


REPORT = Report(
    {
        "genes": figures.genes,
        "candidates": figures.candidates,
        "genome": genome_figures.genome,
        "locus": genome_figures.locus,
        "p-values": _p_values,
        "samples": _samples,
    },
    _sections,
    describe_methods,
)
