"""Renew the docs and the signatures that follow from declarations in the code. `make docs` runs this."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from reference import api_page
from signatures import modules

from distperm.analyses import ANALYSES
from distperm.comparison.options import ComparisonOptions
from distperm.inputs.layouts.known import LAYOUTS
from distperm.options.base import Mark, Options
from distperm.options.matrices import MatrixOptions
from distperm.options.running import Running
from distperm.options.sheets import SheetOptions

PAGES = [Path(__file__).with_name(name) for name in ("api.md", "inputs.md", "options.md", "outputs.md")]
_GENERATED = re.compile(r"(<!-- make docs: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(titles: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (titles, *rows)]
    return "\n".join(["", lines[0], "|---" * len(titles) + "|", *lines[1:], "", ""])


def _option(name: str, field: FieldInfo) -> tuple[str, str, str]:
    default = "" if field.is_required() or field.default in (None, [], {}) or field.default is False else field.default
    shown = ",".join(map(str, default)) if isinstance(default, list) else str(default)
    kinds = [field.annotation, *get_args(field.annotation)]
    choices = ", ".join(f"`{choice}`" for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind))
    sentences = [choices and f"{choices}.", field.description]
    if Mark.CONFIG_ONLY in field.metadata:
        sentences.append("Not on the command line.")
    return f"`{name}`", "required" if field.is_required() else shown and f"`{shown}`", " ".join(filter(None, sentences))


def _options(model: type[Options], *elsewhere: type[Options]) -> str:
    """List a model's own options first, and leave out those that another model's table has."""
    listed = {_option(*item) for other in elsewhere for item in other.model_fields.items()}
    names = dict.fromkeys(name for base in model.__mro__ for name in vars(base).get("__annotations__", ()))
    rows = (_option(name, model.model_fields[name]) for name in names if name in model.model_fields)
    return _table(("Option", "Default", "Meaning"), (row for row in rows if row not in listed))


def _analyses_options() -> str:
    texts = []
    for name, analysis in ANALYSES.items():
        bases = ComparisonOptions, MatrixOptions, SheetOptions, Running
        shared = [base for base in bases if issubclass(analysis.options, base)]
        texts.append(f"\n### `{name}`\n{_options(analysis.options, *shared)[:-1]}")
    return "".join(texts) + "\n"


def _columns() -> str:
    """Describe each table once, however many analyses write it."""
    writers: dict[tuple[str, str], list[str]] = {}
    for name, analysis in ANALYSES.items():
        for table, columns in analysis.tables.items():
            text = _table(("Column", "Meaning"), ((f"`{column}`", meaning) for column, meaning in columns.items()))
            writers.setdefault((table, text[:-1]), []).append(f"`{name}`")
    return (
        "".join(f"\n### `{table}`, of {' and '.join(names)}\n{text}" for (table, text), names in writers.items()) + "\n"
    )


@cache
def tables() -> dict[str, str]:
    return {
        **{
            kind: _table(
                ("Layout", "Recognised by", "How it is read"), ((e.name, e.recognised, e.read) for e in entries)
            )
            for kind, entries in LAYOUTS.items()
        },
        "testing": _options(ComparisonOptions, MatrixOptions, SheetOptions, Running),
        "matrix": _options(MatrixOptions),
        "sheet": _options(SheetOptions),
        "analyses": _analyses_options(),
        "columns": _columns(),
        "api": api_page(),
        "running": _options(Running),
    }


def renewed(text: str) -> str:
    current = tables()
    return _GENERATED.sub(lambda block: block[1] + current[block[2]] + block[3], text)


if __name__ == "__main__":
    for path, text in modules().items():  # First, since the API page reads them.
        path.write_text(text, encoding="utf-8")
    for page in PAGES:
        page.write_text(renewed(page.read_text(encoding="utf-8")), encoding="utf-8")
