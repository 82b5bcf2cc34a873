"""The report: one HTML file that needs no network. It knows no analysis, and draws the sections that it is given."""

import base64
import gzip
import inspect
import io
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.errors import InputError
from distperm.report.paths import folder_remover
from distperm.report.works import WORKS

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("distperm.report"), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.globals["cells"] = None
_drawing = threading.Lock()
"""Matplotlib is not made for threads, and a config's analyses run side by side."""


class Section(NamedTuple):
    title: str
    caption: str = ""
    image: str = ""
    table: pd.DataFrame | None = None
    searchable: str = ""


def figure_section(title: str, draw: Callable[..., Figure], result: Any, **choices: Any) -> Section:
    """Draw a figure. The function's docstring is the caption."""
    image = io.BytesIO()
    draw(result, **choices).savefig(image, format="png", dpi=125)
    return Section(title, inspect.getdoc(draw) or "", base64.b64encode(image.getvalue()).decode())


def table_section(title: str, table: pd.DataFrame, caption: str = "") -> Section:
    """Compress a table for the page's script to search and sort, with numbers cut to what is shown."""
    columns = {}
    for name in table:
        values = table[name].astype(object).where(table[name].notna(), None).tolist()
        if table[name].dtype.kind == "f":
            form = "{:.3f}" if name == "log10_p" else "{:.3g}"
            values = [None if value is None else form.format(value).replace("inf", "Infinity") for value in values]
        columns[name] = {"numeric": table[name].dtype.kind in "fiu", "values": values}
    packed = gzip.compress(json.dumps(columns, separators=(",", ":")).encode(), 5, mtime=0)
    return Section(title, caption, searchable=base64.b64encode(packed).decode())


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


@dataclass(frozen=True)
class Report:
    """What an analysis shows of its result. Each function takes the result."""

    figures: Mapping[str, Callable[..., Figure]]
    sections: Callable[[Any], Sequence[Section]]
    methods: Callable[[Any], Sequence[str]]

    def plot(self, result: Any, figure: str, **choices: Any) -> Figure:
        if figure not in self.figures:
            raise InputError(f"This result has no figure {figure!r}. It has {', '.join(self.figures)}.")
        return self.figures[figure](result, **choices)

    def page(self, result: Any) -> str:
        run = result.run
        paragraph = " ".join([f"The analysis used distperm {run['versions']['distperm']}.", *self.methods(result)])
        with _drawing:
            sections = self.sections(result)
        return _TEMPLATES.get_template("report.html").render(
            run=run,
            question=result.question(),
            answer=[
                *result.answer(),
                *(f"Warning: {text}" for text in map(folder_remover(run), run.get("warnings", ()))),
            ],
            sections=sections,
            notes=list(map(folder_remover(run), run["notes"])),
            methods=paragraph,
            works=[f"{key}. {work}" for key, work in sorted(WORKS.items()) if key in paragraph],
            cell=_cell,
        )
