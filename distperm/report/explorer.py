"""The report: one HTML file that needs no network. It knows no analysis, and lays out the content that it is given."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from distperm.errors import InputError
from distperm.options.base import flag
from distperm.report.chart import Chart
from distperm.report.content import Content, Table
from distperm.report.packing import pack, pack_chart, pack_gene_plots, pack_table, packed_length
from distperm.report.paths import folder_remover
from distperm.report.static import TEMPLATES
from distperm.report.works import WORKS

MOST_BYTES = 15_000_000
_BESIDE_THE_DATA = 300_000
_LEAST_FOR_GENES = 2_000_000
_LIBRARIES = {
    "plotly": ("plotly", "package_data/plotly.min.js"),
    "dataTables": ("itables", "html/dt_bundle.js"),
}


@cache
def _libraries() -> dict[str, str]:
    """Read the scripts that two packages ship. The packages themselves are slow to import."""
    return {
        name: pack(Path(str(distribution(package).locate_file(f"{package}/{file}"))).read_bytes())
        for name, (package, file) in _LIBRARIES.items()
    }


def _data(content: Content, charts: list[Chart], tables: list[Table]) -> dict[str, Any]:
    data = {
        "libraries": _libraries(),
        "charts": list(map(pack_chart, charts)),
        "tables": list(map(pack_table, tables)),
        "views": [
            {"kind": kind, "id": name, **view._asdict(), "charts": list(map(pack_chart, view.charts))}
            for (kind, name), view in content.views.items()
        ],
    }
    room = max(MOST_BYTES - _BESIDE_THE_DATA - packed_length(data), _LEAST_FOR_GENES)
    return data | {"genes": content.gene_plots and pack_gene_plots(content.gene_plots, room)}


@dataclass(frozen=True)
class Report:
    """What an analysis shows of its result. Each function takes the result."""

    figures: Mapping[str, Callable[..., Chart]]
    content: Callable[[Any], Content]
    methods: Callable[[Any], Sequence[str]]

    def chart(self, result: Any, figure: str, **choices: Any) -> Chart:
        if figure not in self.figures:
            raise InputError(f"This result has no figure {figure!r}. It has {', '.join(self.figures)}.")
        choices = {name: value for name, value in choices.items() if value is not None}
        taken = list(inspect.signature(self.figures[figure]).parameters)[1:]
        if unknown := choices.keys() - set(taken):
            others = f"It takes {', '.join(taken)}." if taken else "It has no choices."
            raise InputError(f"The figure {figure!r} does not take {min(unknown)} ({flag(min(unknown))}). {others}")
        return self.figures[figure](result, **choices)

    def plot(self, result: Any, figure: str, **choices: Any) -> Any:
        from distperm.report.drawing import draw  # Matplotlib is slow to load, and the page does not need it.

        return draw(self.chart(result, figure, **choices))

    def page(self, result: Any) -> str:
        run, content, without_folders = result.run, self.content(result), folder_remover(result.run)
        paragraph = " ".join([f"The analysis used distperm {run['versions']['distperm']}.", *self.methods(result)])
        blocks = [block for tab in content.tabs.values() for block in tab]
        charts = [block for block in blocks if isinstance(block, Chart)]
        tables = [block for block in blocks if isinstance(block, Table)]
        numbers = {id(block): number for kind in (charts, tables) for number, block in enumerate(kind)}
        return TEMPLATES.get_template("page.html").render(
            run=run,
            question=result.question(),
            answer=result.answer(),
            warnings=list(map(without_folders, run.get("warnings", ()))),
            content=content,
            data=_data(content, charts, tables),
            kind_of=lambda block: type(block).__name__,
            number_of=lambda block: numbers[id(block)],
            tab_of=lambda table: next(name for name, tab in content.tabs.items() if any(table is each for each in tab)),
            notes=list(map(without_folders, run["notes"])),
            methods=paragraph,
            works=[f"{key}. {work}" for key, work in sorted(WORKS.items()) if key in paragraph],
        )
