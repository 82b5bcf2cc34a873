"""The report of `cis`."""

import pandas as pd
from matplotlib.figure import Figure

from distperm.analyses.cis import figures, genome_figures
from distperm.analyses.cis.catalog import CAUSES, JOINT
from distperm.analyses.cis.methods import describe_methods
from distperm.analyses.cis.peak_views import first_candidates, peaks_in_brief, peaks_of, significant_peaks
from distperm.comparison.figures import p_values, sample_panels
from distperm.comparison.result import Result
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


def _p_values(result: Result, cause: str | None = None) -> Figure:
    return p_values(result, cause)


def _samples(result: Result) -> Figure:
    """Each sample's values (median, quartiles, 1% to 99%). A broken sample stands apart."""
    return sample_panels(result, ["expression", *(name for name in CAUSES if name != "mutations")], None)


def _peak_sections(result: Result) -> list[Section]:
    caption = (
        f"Recurrent focal events, to p = 0.25: {len(peaks_of(result)):,}, all in peaks.tsv. Candidates are the "
        "genes that follow their copy number, by amplitude and then by r. Neighbours that share their events cannot "
        "be told apart."
    )
    sections = [figure_section("Focal gains and losses", genome_figures.genome, result)]
    if peaks_of(result).empty:
        return sections
    sections.append(Section("Focal peaks", caption, table=peaks_in_brief(result).head(MOST_LISTED)))
    found = significant_peaks(result)
    if len(first_candidates(result)):
        sections.append(figure_section("The first candidates", figures.candidates, result))
    for peak in found.groupby("kind").head(_SHOWN_LOCI)["peak"].tolist():
        sections.append(figure_section(f"Peak {peak}", genome_figures.locus, result, where=peak))
    return sections


def _sections(result: Result) -> list[Section]:
    sections = _peak_sections(result) if "peaks" in result.tables else []
    sections.append(gene_table_section(result))
    tested = [name for name in result.layers if len(result.ranked(name))]
    words = {name: "all causes together" if name == JOINT else CAUSES[name].words for name in tested}
    titles = {name: f"The top genes for {words[name]}" for name in tested} | {JOINT: "Genes with a second cause"}
    sections += [figure_section(titles[name], figures.genes, result, cause=name) for name in tested]
    sections += [figure_section(f"P-values for {words[n]}", p_values, result, statistic=n) for n in tested]
    fates = pd.crosstab(result.genes["status"], result.genes["cause"])[result.layers]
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
