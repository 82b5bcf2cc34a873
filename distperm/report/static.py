"""Plain HTML, which needs no script: the templates, and a few rows of a table as text with links."""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import numpy as np
import pandas as pd

from distperm.report.content import Column, Table
from distperm.report.words import p_text

_MOST_LISTED = 8


class Cell(NamedTuple):
    heading: str
    parts: list[tuple[str, str]]
    """Each text, with the view that it opens, if any."""
    more: int
    """How many of a list are left out."""
    is_number: bool


def slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")


def value_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) and not isinstance(value, bool) else str(value)


def _texts(value: Any, column: Column, is_bound: bool) -> list[str]:
    if pd.isna(value) or value == "":
        return []
    if column.words or column.link or column.form == "list":
        text = (column.words or {}).get(value, str(value))
        return text.split(",") if column.form == "list" else [text]
    if column.form == "log10_p":
        return [p_text(value, "bound" * is_bound)]
    if column.form == "p" and value > 0:
        return [p_text(math.log10(value))]
    return [f"{value:.0%}" if column.form == "percent" else value_text(value)]


def cells(table: Table, rows: pd.DataFrame) -> list[list[Cell]]:
    """Word these rows of a table, in those of its columns that they have."""
    part, lines = replace(table, rows=rows), []
    columns = [(column, rows[name].dtype.kind in "fiu" and not column.words) for name, column in part.shown.items()]
    for *values, is_bound in zip(*(rows[name].tolist() for name in part.shown), part.bounds.tolist(), strict=True):
        line = []
        for value, (column, is_number) in zip(values, columns, strict=True):
            texts = _texts(value, column, is_bound)
            parts = [(text, column.link and f"#{column.link}/{quote(text, safe='')}") for text in texts[:_MOST_LISTED]]
            line.append(Cell(column.heading, parts, len(texts) - len(parts), is_number))
        lines.append(line)
    return lines


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("distperm.report"), autoescape=True, undefined=jinja2.StrictUndefined
)
TEMPLATES.globals |= {"cells": cells, "slug": slug, "cell": value_text}


def notebook_view(question: str, answer: list[str], table: pd.DataFrame) -> str:
    shown = Table("", table, {name: Column(name) for name in table.columns})
    return TEMPLATES.get_template("notebook.html").render(question=question, answer=answer, table=shown)
