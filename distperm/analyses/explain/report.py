"""The report of `explain`."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from distperm.analyses.explain.terms import Terms, pointer_to_cis
from distperm.comparison import charts, genome_charts, page
from distperm.comparison.genome_charts import PlacedGenes
from distperm.comparison.methods import describe_cohort, describe_preparation, describe_test
from distperm.comparison.patients import PATIENT, SampleChecks, carrier_map
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.data.genome import Region
from distperm.report.chart import Axis, Chart, Scale
from distperm.report.content import Block, Column, Content, Table, View
from distperm.report.explorer import Report
from distperm.report.gene_plots import GenePanel, GenePlots, Group, Scatter
from distperm.report.style import BLUE, GREY, RED, SHADE

_MAPPED_GENES, _DRAWN_REGIONS, _MOST_CARRIER_CELLS = 30, 12, 500_000


def _terms(result: Result) -> Terms:
    """Copy number that goes below 0, and is no whole number, can only be a logarithm."""
    terms = Terms.of(result.run)
    if terms.values != "Copy number" or "explanatory" not in result.arrays:
        return terms
    values = page.rows_reader(result, "explanatory")(result.ranked()["row"].to_numpy(int)[:8])
    is_logged = (values < 0).any() and (values % 1 > 0).any()
    return terms._replace(values="Copy number (log2)") if is_logged else terms


def _gene_plots(result: Result, terms: Terms, statistic: str | None = None) -> GenePlots:
    def read(rows: np.ndarray, _: np.ndarray) -> Scatter:
        values, labels = (page.rows_reader(result, name)(rows) for name in ("explanatory", "labels"))
        return Scatter(values, labels + 1)

    is_yes_or_no = result.run["options"]["label"].startswith(("given", "equals"))
    axis = Axis(terms.values, (-0.5, 1.5), [0, 1], [terms.group0, terms.group1]) if is_yes_or_no else Axis(terms.values)
    groups = [Group("in neither group", GREY), Group(terms.group0, BLUE), Group(terms.group1, RED, is_listed=True)]
    panel = GenePanel(axis, groups, read, page.verdicts_of(result, statistic))
    return page.gene_plots(result, [panel], "Each point is a patient.")


def _genes(result: Result, genes: Sequence[str] | None = None, statistic: str | None = None) -> Chart:
    return page.genes_chart(result, _gene_plots(result, _terms(result), statistic), genes, statistic)


def _volcano(result: Result, statistic: str | None = None, label: Sequence[str] | None = None) -> Chart:
    terms = Terms.of(result.run)
    return charts.difference_volcano(result, f"Mean expression, {terms.group1} less {terms.group0}", statistic, label)


def _calls(result: Result, genes: Sequence[str] | None = None) -> Chart:
    chosen, terms = charts.chosen_genes(result, genes, None, _MAPPED_GENES), Terms.of(result.run)
    labels = page.rows_reader(result, "labels")(chosen["row"].to_numpy(int))
    codes = pd.DataFrame(np.where(labels < 0, np.nan, labels), gene_names(chosen), result.samples)
    caption = f"The top genes, with the patients in whom each is {terms.group1}, and their number."
    return carrier_map("Genes by patient", caption, codes, Scale((SHADE, RED), names=(terms.group0, terms.group1)))


def _checks(result: Result, terms: Terms) -> SampleChecks:
    titles = {"expression": page.expression_title(result)}
    if result.run["options"]["by_column"]:
        return SampleChecks.of(result, titles)
    return SampleChecks.of(result, titles | {"explanatory": terms.values}, f"{terms.group1} genes")


def _carriers(result: Result, terms: Terms) -> Table:
    hits = result.ranked().query(f"q_value < {HIT_Q}")
    read = hits.head(max(_MOST_CARRIER_CELLS // len(result.samples), 1))
    genes, samples = np.nonzero(page.rows_reader(result, "labels")(read["row"].to_numpy(int)) == 1)
    rows = page.without_repeats(read).iloc[genes].assign(sample=np.array(result.samples, object)[samples])
    columns = {**page.GENE, "sample": PATIENT, "rank": Column("Gene's rank"), "chromosome": page.CHROMOSOME}
    caption = f"The patients in whom each hit is {terms.group1}."
    return Table("Who carries which hit", rows, columns, caption, total=int(hits["n_group1"].sum()))


def _regions(result: Result, placed: PlacedGenes) -> tuple[Table, dict[tuple[str, str], View]]:
    regions, views = result.tables["regions"], {}
    places = list(map(Region._make, regions[list(Region._fields)].itertuples(index=False)))
    bands = list(map(placed.genome.band, places))
    for number, (place, band) in enumerate(zip(places, bands, strict=True), 1):
        title = f"Region {number}: {band or f'chromosome {place.chromosome}'}"
        views["region", str(number)] = View(title, [placed.around(place)] if number <= _DRAWN_REGIONS else [])
    columns = {
        "region": Column("Region", link="region"),
        "band" if any(bands) else "chromosome": Column("Place"),
        "start": Column("Start"),
        "end": Column("End"),
        "direction": page.DIRECTION,
        "n_hits": Column("Hits"),
        "log10_p": Column("Best p", "That of its best gene. The region itself is not tested.", "log10_p"),
        "genes": Column("Genes", "Its hits, best first.", "list", "gene"),
    }
    caption = f"Runs of three or more neighbouring hits. The first {_DRAWN_REGIONS} have a figure."
    rows = regions.assign(region=regions.index + 1, band=bands)
    return Table("Regions", rows, columns, caption, "regions.tsv"), views


def _content(result: Result) -> Content:
    result = page.in_memory(result)
    terms, placed, column = _terms(result), PlacedGenes.of(result), result.run["options"]["by_column"]
    checks, plots = _checks(result, terms), _gene_plots(result, terms)
    own = {
        "direction": page.DIRECTION,
        "score": Column("Score", f"The statistic, {result.statistics[0]}; see Methods."),
        **page.P_AND_Q,
        "alpha": Column("α", "The share of the shuffles with a higher score."),
        "n_group1": Column(f"Samples, {terms.group1}"),
        "n_group0": Column(f"Samples, {terms.group0}"),
        "mean_group1": Column(f"Mean, {terms.group1}", "Their mean expression."),
        "mean_group0": Column(f"Mean, {terms.group0}", "Their mean expression."),
    }
    table, views = page.gene_table(result, own), dict[tuple[str, str], View]()
    overview: list[Block] = [placed.whole()] if placed else []
    overview += [page.top_genes(result, table), page.genes_chart(result, plots, None, None), _volcano(result)]
    tabs: dict[str, list[Block]] = {"Overview": overview, "Genes": [table]}
    if placed and "regions" in result.tables:
        regions, views = _regions(result, placed)
        tabs["Regions"] = [regions]
    if column:
        names = np.array(["in neither group", terms.group0, terms.group1], object)[result.array("labels")[0] + 1]
        tabs["Patients"] = [checks.table({Column("Group"): names})]
    else:
        tabs["Patients"] = [_calls(result), _carriers(result, terms), checks.table()]
    tabs["Checks"] = [checks.chart(), *page.p_value_checks(result), page.fates(result)]
    neighbours = "Neighbouring genes are gained and lost together, so a hit may be a passenger, and not a driver."
    cautions = [*page.cautions(result), *checks.cautions(), *[neighbours] * terms.values.startswith("Copy number")]
    cautions += pointer_to_cis(result.genes, result.run["options"])
    return Content(page.facts(result), cautions, tabs, views, plots)


def _methods(result: Result) -> list[str]:
    options, terms = result.run["options"], Terms.of(result.run)
    is_prepared = options["by_preprocess"] or options["by_reference"] or options["by_quality_mask"]
    others = "those from {} to {}".format(*options["neutral"]) if options["neutral"] else "the others"
    return [
        *describe_cohort(result),
        describe_preparation(options, "", "Expression"),
        *[describe_preparation(options, "by_", "Explanatory")] * bool(is_prepared),
        f"One group (“{terms.group1}”) was the {result.run['labels']['description']}"
        + f" in {options['by_column']}" * bool(options["by_column"])
        + f", and it was compared with {others}.",
        *describe_test(result),
    ]


_FIGURES: dict[str, Callable[..., Chart]] = {
    "genes": _genes,
    "volcano": _volcano,
    "genome": genome_charts.genome,
    "locus": genome_charts.locus,
    "calls": _calls,
    "samples": lambda result: _checks(result, _terms(result)).chart(),
    "p-values": lambda result, statistic=None: charts.p_values(result, statistic),
}
REPORT = Report(_FIGURES, _content, _methods)
