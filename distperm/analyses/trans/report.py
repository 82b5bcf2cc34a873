"""The report of `trans`."""

from collections.abc import Callable

import numpy as np

from distperm.analyses.trans import figures, page_tables
from distperm.analyses.trans.locus_figures import genome_map, locus, locus_chart
from distperm.analyses.trans.methods import describe_methods
from distperm.analyses.trans.views import hotspot_names
from distperm.comparison import charts, page
from distperm.comparison.patients import SampleChecks
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.narration import counted
from distperm.report.chart import Chart
from distperm.report.content import Block, Column, Content, Excerpt, View
from distperm.report.explorer import Report
from distperm.report.gene_plots import GenePlots

_TOP_HOTSPOTS = 10


def _checks(result: Result) -> SampleChecks:
    return SampleChecks.of(result, {"expression": page.expression_title(result)})


def _cautions(result: Result) -> list[str]:
    options, sentences = result.run["options"], page.cautions(result, page_tables.REASONS)
    shuffles = counted(options["permutations"], "shuffle")
    if (least := 1 / (options["permutations"] + 1)) < HIT_Q:
        sentences.append(f"With {shuffles}, no p can be below {least:.2g}.")
    if "cis" not in options["adjust"]:
        sentences.append("A gene's own copy number was not allowed for, and it can look like a distant effect.")
    if "instability" not in options["adjust"]:
        sentences.append("Unstable tumours differ at every locus, and this was not allowed for.")
    if len(result.tables["hotspots"]):
        sentences.append(
            "A hotspot is an association: a subtype, or the share of normal cells, can move both a locus and many "
            "genes. Its peak marks a wide region, and need not be the gene that acts."
        )
    if (result.ranked()["q_value"] < HIT_Q).any():
        sentences.append("A pseudogene that shares reads with its parent gene seems to follow the parent's locus.")
    return sentences


def _views(result: Result, plots: GenePlots, values: np.ndarray) -> dict[tuple[str, str], View]:
    hotspots, views = result.tables["hotspots"], {}
    for hotspot, name, own in zip(hotspots.to_dict("records"), hotspot_names(hotspots), values, strict=True):
        number, count, rising = hotspot["hotspot"], hotspot["n_genes"], hotspot["n_up"]
        text = (
            f"Its copy number goes with {counted(count, 'gene')} on other chromosomes: {rising:,} rising with it and "
            f"{count - rising:,} falling. Genes move in groups, so it takes {result.run['hotspot_count']:,} to "
            f"reach p < {HIT_Q}."
        )
        drawn = [locus_chart(result, hotspot["locus_row"], own), figures.targets_chart(result, plots, number)]
        views["hotspot", str(number)] = View(f"Hotspot {number}: {name}", drawn, text)
    return views


def _content(result: Result) -> Content:
    result = page.in_memory(result)
    checks, plots, genes = _checks(result), figures.gene_plots(result), page_tables.genes(result)
    tabs: dict[str, list[Block]] = {"Overview": [genome_map(result)], "Genes": [genes]}
    tabs["Pairs"], views, patients = [page_tables.pairs(result)], dict[tuple[str, str], View](), list[Block]()
    if len(found := result.tables["hotspots"]):
        hotspots = page_tables.hotspots(result)
        values = page.rows_reader(result, "copy_number")(found["locus_row"].to_numpy(int))
        rows = hotspots.rows.head(_TOP_HOTSPOTS).drop(columns=["genes", "start", "end"])
        tabs["Overview"].append(Excerpt("The hotspots", hotspots, rows))
        tabs["Hotspots"] = [hotspots, page_tables.targets(result)]
        views, patients = _views(result, plots, values), [page_tables.copy_numbers(result, values)]
    tabs["Overview"] += [page.top_genes(result, genes), page.genes_chart(result, plots, None, None)]
    instability = Column("Instability", "How much of the genome is changed, by rank: 0 is typical, and 2 very much.")
    tabs["Patients"] = [checks.table({instability: result.array("instability")[:].round(2)}), *patients]
    fates = page.fates(result, page_tables.REASONS, dict.fromkeys(result.layers, "Genes"))
    tabs["Checks"] = [checks.chart(), charts.p_values(result, title="The genes' p-values"), fates]
    facts = page.facts(result) | {"loci": f"{len(result.tables['loci']):,}", f"hotspots (p < {HIT_Q})": f"{len(found)}"}
    return Content(facts, [*checks.cautions(), *_cautions(result)], tabs, views, plots)


FIGURES: dict[str, Callable[..., Chart]] = {
    "map": genome_map,
    "genes": figures.genes,
    "locus": locus,
    "targets": figures.targets,
    "samples": lambda result: _checks(result).chart(),
    "p-values": lambda result, statistic=None: charts.p_values(result, statistic),
}
REPORT = Report(FIGURES, _content, describe_methods)
