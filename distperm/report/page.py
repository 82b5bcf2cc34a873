"""The report: one HTML file that needs no network."""

import base64
import gzip
import inspect
import io
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.errors import InputError
from distperm.regions import HIT_Q, along_genome
from distperm.report import figures, words
from distperm.report.methods import methods
from distperm.report.paths import folder_remover
from distperm.results import Finished, Result

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("distperm.report"), autoescape=True, undefined=jinja2.StrictUndefined
)
_MOST_TABLE_ROWS, _MOST_LISTED = 100_000, 25
_TABLE_COLUMNS = (
    "subtype sample core rank gene symbol statistic score log10_p q_value p_fwer alpha direction n_group1 n_group0 "
    "n_outliers chromosome method status"
).split()
_REASONS = {
    "ok": "tested",
    "too_few_samples": "too few samples in a group",
    "constant": "the same value in all samples",
    "filtered": "left out by drop-low",
    "unmatched": "not in the explanatory matrix",
    "ambiguous_id": "a repeated id with differing values",
    "statistic_failed": "the function gave no score",
}


class Section(NamedTuple):
    title: str
    caption: str = ""
    image: str = ""
    table: pd.DataFrame | None = None
    searchable: str = ""


def _drawers(result: Finished) -> dict[str, Callable[..., Figure]]:
    if not isinstance(result, Result):
        from distperm.report.tree_figure import tree  # It loads Numba, which the other reports do without.

        return {"tree": tree}
    return {
        draw.__name__.replace("_", "-"): draw
        for draw in (figures.genes, figures.genome, figures.p_values, figures.agreement, figures.samples)
    }


def plot(result: Finished, figure: str, **choices: Any) -> Figure:
    if figure not in _drawers(result):
        raise InputError(f"This result has no figure {figure!r}. It has {', '.join(_drawers(result))}.")
    return _drawers(result)[figure](result, **choices)


def _figure(result: Finished, title: str, figure: str, **choices: Any) -> Section:
    image = io.BytesIO()
    plot(result, figure, **choices).savefig(image, format="png", dpi=125)
    return Section(title, inspect.getdoc(_drawers(result)[figure]) or "", base64.b64encode(image.getvalue()).decode())


def _packed(table: pd.DataFrame) -> str:
    """Compress a table for the page's script, by columns, with numbers cut to what is shown."""
    columns = {}
    for name in [name for name in _TABLE_COLUMNS if name in table] + [
        name for name in table if name.startswith("coverage")
    ]:
        values = table[name].astype(object).where(table[name].notna(), None).tolist()
        if table[name].dtype.kind == "f":
            form = "{:.3f}" if name == "log10_p" else "{:.3g}"
            values = [None if value is None else form.format(value).replace("inf", "Infinity") for value in values]
        columns[name] = {"numeric": table[name].dtype.kind in "fiu", "values": values}
    return base64.b64encode(gzip.compress(json.dumps(columns, separators=(",", ":")).encode(), 5, mtime=0)).decode()


def _gene_table(result: Result) -> Section:
    genes, caption = result.genes, "Click a heading to sort. The full table is genes.tsv."
    if len(genes) > _MOST_TABLE_ROWS:
        # The first statistic keeps every gene that fits, so that a search finds it.
        is_first = genes["statistic"] == result.statistics[0]
        share = max(_MOST_TABLE_ROWS - is_first.sum(), _MOST_TABLE_ROWS // 10) // max(len(result.statistics) - 1, 1)
        genes = genes[genes.groupby("statistic").cumcount() < np.where(is_first, _MOST_TABLE_ROWS, share)]
        caption += f" Only the best {len(genes):,} of its {len(result.genes):,} rows are here."
    alike = [name for name in ("statistic", "direction") if genes[name].nunique() == 1]
    return Section("Genes", caption, searchable=_packed(genes.drop(columns=alike)))


def _regions(result: Result) -> Section:
    regions = result.tables["regions"]
    caption = f"Runs of three or more neighbouring genes at q < {HIT_Q}: {len(regions):,}, all in regions.tsv."
    shown = regions.head(_MOST_LISTED)
    listed = [names if len(names) < 60 else names[:60].rpartition(",")[0] + ", …" for names in shown["genes"]]
    return Section(
        "Regions",
        caption,
        table=shown.assign(log10_p=shown["log10_p"].map(words.p_text), genes=listed).rename(
            columns={"log10_p": "top p"}
        ),
    )


def _rare_outliers(result: Result) -> Section:
    ranked, cases = result.ranked(), result.run["counts"]["cases"]
    count, gap = (result.array(name)[:][ranked["row"]] for name in ("n_extreme", "extreme_gap"))
    table = ranked.assign(**{"extreme cases": count, "past the controls by": gap})
    table = table[(count > 0) & (count <= max(cases / 5, 1)) & (table["q_value"] >= HIT_Q)]
    table = table.sort_values("past the controls by", key=abs, ascending=False, kind="stable")
    caption = (
        f"A description, not a test. In {len(table):,} genes that are not hits, at most a fifth of the cases lie past "
        "every control and six robust SDs from the median. "
        "So few cases cannot be told from chance, and may be artefacts."
    )
    shown = [name for name in ("gene", "symbol", "extreme cases", "past the controls by", "p_value") if name in table]
    return Section("Rare and extreme outliers", caption, table=table[shown].head(_MOST_LISTED))


def _testing_sections(result: Result) -> list[Section]:
    sections = [_gene_table(result), _figure(result, "The top genes", "genes")]
    if along_genome(result.ranked()) is not None:
        sections += [
            _figure(result, "Along the genome", "genome"),
            *([_regions(result)] if "regions" in result.tables else []),
        ]
    if result.run["command"] == "outliers":
        sections.append(_rare_outliers(result))
    if len(result.statistics) > 1:
        sections.append(_figure(result, "Agreement between the statistics", "agreement"))
    sections += [_figure(result, f"P-values by {name}", "p-values", statistic=name) for name in result.statistics]
    fates = [(count, status, _REASONS[status]) for status, count in result.run["counts"]["status"].items()]
    table = pd.DataFrame(fates, columns=["genes", "status", "meaning"])
    return [*sections, _figure(result, "Samples", "samples"), Section("What was tested", table=table)]


def _subtype_sections(result: Any) -> list[Section]:
    sections = [_figure(result, "The tree", "tree")] if "calls" in result.arrays else []
    if result.run["classes"]:
        caption = "p_value is against shuffled calls; p_gaussian is against one continuum of co-expressed genes."
        sections += [
            Section("Classes", caption, table=result.classes),
            Section("Signatures", searchable=_packed(result.signatures)),
        ]
    return [*sections, Section("Cases", searchable=_packed(result.samples))]


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return (
        f"{value:.3g}"
        if isinstance(value, float)
        else f"{value:,}"
        if isinstance(value, int | np.integer)
        else str(value)
    )


def _render(template: str, result: Finished, **content: Any) -> str:
    notes = list(map(folder_remover(result.run), result.run["notes"]))
    spoken = {"question": words.question(result), "answer": words.answer(result), "notes": notes}
    return _TEMPLATES.get_template(template).render(**spoken, **content, run=result.run, cell=_cell)


def draw(result: Finished) -> str:
    sections = _testing_sections(result) if isinstance(result, Result) else _subtype_sections(result)
    paragraph, works = methods(result)
    return _render("report.html", result, sections=sections, methods=paragraph, works=works)


def notebook_view(result: Any) -> str:
    table = words.top_genes(result, result.statistics[0]) if isinstance(result, Result) else result.classes
    return _render("notebook.html", result, table=table)
