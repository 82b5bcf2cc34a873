"""The report of `trans`, with its methods paragraph."""

import pandas as pd
from matplotlib.figure import Figure

from distperm.analyses.cis.scales import treatment
from distperm.analyses.trans import figures
from distperm.analyses.trans.views import hotspots_in_brief
from distperm.comparison.figures import p_values, sample_panels
from distperm.comparison.methods import describe_preparation
from distperm.comparison.result import Result
from distperm.comparison.sections import REASONS
from distperm.report.page import Report, Section, figure_section, table_section
from distperm.stats.correlation.catalog import CORRELATIONS
from distperm.stats.trans.scan import NOMINAL_P

_MOST_ROWS = 100_000
_GENE_COLUMNS = "rank gene symbol chromosome locus locus_chromosome score p_value q_value status".split()
_REASONS = REASONS | {
    "too_few_samples": "missing in over half of the samples",
    "too_sparse": "at its minimum in over half of the samples",
    "unmatched": "no position, or no locus on another chromosome",
    "collinear": "determined by what is regressed out",
}
_ADJUSTED = {
    "cis": "the gene's own copy number",
    "instability": "the sample's instability (the normal score of its mean absolute deviation from the loci's medians)",
}


def _samples(result: Result) -> Figure:
    """Each sample's expression (median, quartiles, 1% to 99%). A broken sample stands apart."""
    return sample_panels(result, ["expression"], None)


def _sections(result: Result) -> list[Section]:
    sections = [figure_section("Loci and the genes that follow them", figures.genome_map, result)]
    if len(result.tables["hotspots"]):
        caption = (
            "Each is found after those above it are regressed out. `up` counts the targets that rise with its copy "
            "number, and targets.tsv lists them all. A peak marks a region; it need not be the gene that acts."
        )
        sections.append(Section("Hotspots", caption, table=hotspots_in_brief(result.tables["hotspots"])))
    genes = result.genes[[name for name in _GENE_COLUMNS if name in result.genes]].head(_MOST_ROWS)
    fates = [(count, status, _REASONS[status]) for status, count in result.run["counts"]["status"].items()]
    return [
        *sections,
        table_section("Genes", genes, "Each gene's best locus. Click a heading to sort. The full table is genes.tsv."),
        figure_section("The top genes", figures.genes, result),
        figure_section("P-values", p_values, result),
        figure_section("Samples", _samples, result),
        Section("What was tested", table=pd.DataFrame(fates, columns=["genes", "status", "meaning"])),
    ]


def _methods(result: Result) -> list[str]:
    options, counts = result.run["options"], result.run["counts"]
    sentences = [describe_preparation(options, "", "Expression")]
    if any(options[f"copy_number_{step}"] for step in ("preprocess", "reference", "quality_mask")):
        sentences.append(describe_preparation(options, "copy_number_", "Copy-number"))
    sentences += [
        f"Copy number was given as {treatment(result.run['copy_number_scale'])}. Neighbouring genes with the same "
        f"values formed one locus, which gave {counts['loci']:,} loci.",
        f"Gaps in copy number ({counts['copy_number_gaps']:,}) took the sample's nearest value on the chromosome."
        * bool(counts["copy_number_gaps"]),
        f"Missing expression values ({counts['expression_gaps']:,}) were set to the gene's middle."
        * bool(counts["expression_gaps"]),
        "Genes that were missing, or at their minimum, in over half of the samples were left out.",
        f"In {counts['samples']:,} samples, each of {len(result.ranked()):,} genes was scored against every locus on "
        f"the other chromosomes by {CORRELATIONS[options['statistic']].words}.",
    ]
    given = [*(_ADJUSTED[name] for name in options["adjust"] if name != "none"), *options["covariates"]]
    if given:
        sentences.append(f"Regressed out of both sides, and again after each shuffle, were {', '.join(given)}.")
    if options["strata"]:
        sentences.append(f"Values were centred, and shuffled, within the strata of {options['strata']}.")
    sentences.append(
        f"The loci's samples were shuffled {options['permutations']:,} times (seed {options['seed']}), alike for all "
        "genes. A gene's largest |r| was compared with its own in the shuffles. For genes, and for the best locus per "
        "gene and chromosome, the false discovery rate at a threshold was the mean shuffled count past it over the "
        f"observed count. A locus's count of genes at a nominal two-sided p < {NOMINAL_P} was compared with each "
        "shuffle's largest count. Of the loci with p < 0.05, the one with the largest sum of r² over those genes was "
        "called a hotspot and regressed out, and the scan was repeated until none was left."
    )
    return list(filter(None, sentences))


REPORT = Report(
    {"map": figures.genome_map, "genes": figures.genes, "p-values": p_values, "samples": _samples}, _sections, _methods
)
