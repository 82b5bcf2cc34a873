"""index.html: one page over the results of a config, which needs no script and no network."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from distperm.report.chart import Chart
from distperm.report.content import Excerpt, Table
from distperm.report.paths import folder_remover
from distperm.report.static import TEMPLATES
from distperm.runs.identity import describe_options
from distperm.runs.result import BaseResult
from distperm.store.ledger import Ledger
from distperm.store.paths import StorePath
from distperm.store.provenance import digest
from distperm.tools.config import Batch
from distperm.urls import redact
from distperm.version import VERSION

INDEX = "index.html"
_MOST_ROWS, _MOST_EXCERPTS = 5, 2
_MOST_FIGURES = 6
"""With more analyses than this, only the first of each command has a figure."""
_MOST_SVG_BYTES = 400_000


@dataclass(frozen=True)
class _Section:
    name: str
    failure: str = ""
    question: str = ""
    answer: Sequence[str] = ()
    warnings: Sequence[str] = ()
    report: str = ""
    """Its address, if there is one."""
    facts: Mapping[str, str] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    excerpts: Sequence[Excerpt] = ()
    chart: Chart | None = None
    image: str = ""
    is_whole: bool = True


def _image(chart: Chart) -> str:
    """Give a data URL. As an image, an SVG keeps its ids and its texts to itself."""
    from distperm.report.drawing import draw, to_bytes  # Matplotlib is slow to load.

    figure, kind = draw(chart), "svg+xml"
    if len(content := to_bytes(figure, "svg", 200)) > _MOST_SVG_BYTES:
        content, kind = to_bytes(figure, "png", 200), "png"
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _top_rows(block: Excerpt | Table) -> Excerpt:
    return Excerpt(block.title, block if isinstance(block, Table) else block.table, block.rows.head(_MOST_ROWS))


def _described(section: _Section, result: BaseResult, *, with_figure: bool) -> _Section:
    warnings = list(map(folder_remover(result.run), result.run.get("warnings", ())))
    section = replace(section, question=result.question(), answer=result.answer(), warnings=warnings)
    try:
        content = result.content()
        blocks = next(iter(content.tabs.values()))
        tables = [each for each in blocks if isinstance(each, Excerpt | Table) and len(each.rows)]
        excerpts = list(map(_top_rows, tables[:_MOST_EXCERPTS]))
        section = replace(section, facts=content.facts, cautions=content.cautions, excerpts=excerpts)
        chart = next((block for block in blocks if with_figure and isinstance(block, Chart)), None)
        return replace(section, chart=chart, image=_image(chart)) if chart else section
    except Exception as error:  # One result's drawing does not cost the page.
        warnings.append(f"A part of this summary failed ({type(error).__name__}).")
        return replace(section, warnings=warnings, is_whole=False)


def write_index(out: StorePath, batch: Batch, results: dict[str, Any], failures: dict[str, str]) -> None:
    """Write the page, unless it already shows these very runs. A failed analysis may have an earlier result."""
    config, names = batch.shared, [name for name in batch.shared.analyses if name in results or name in failures]
    options = [out.url, *(describe_options(each) for each in batch.analyses.values())]
    without_folders = folder_remover({"options": options})

    def public(text: str) -> str:
        return without_folders(redact(text))

    reports = {name: f"{quote(name)}/report.html" for name in names if (out / name / "report.html").exists()}
    sections = [_Section(name, public(failures.get(name, "")), report=reports.get(name, "")) for name in names]
    texts = {
        "title": config.title,
        "notes": list(map(public, config.notes)),
        "cautions": list(map(public, config.cautions)),
        "skipped": {name: public(reason) for name, reason in config.skipped.items() if name not in batch.analyses},
    }
    state = digest([VERSION, texts, sections, [result.run["run_id"] for result in results.values()]])
    if (out / INDEX).exists() and state.encode() in (out / INDEX).read():
        return
    ledger, commands = Ledger(out, "overview"), set()
    ledger.check_free([INDEX])
    for index, section in enumerate(sections):
        if result := results.get(section.name):
            is_drawn = len(sections) <= _MOST_FIGURES or result.run["command"] not in commands
            sections[index] = _described(section, result, with_figure=is_drawn)
            commands.add(result.run["command"])
    state *= all(section.is_whole for section in sections)  # The next run tries again.
    page = TEMPLATES.get_template(INDEX).render(sections=sections, state=state, version=VERSION, **texts)
    ledger.write({INDEX: page.encode()})
