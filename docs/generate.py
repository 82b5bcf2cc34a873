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
from distperm.options.matrices import MatrixOptions, Reading
from distperm.options.running import Running
from distperm.options.sheets import SheetOptions
from distperm.tools import options as tools
from distperm.tools.config import Config
from distperm.tools.plot_options import PlotOptions

PAGES = [Path(__file__).with_name(name) for name in ("api.md", "inputs.md", "options.md", "outputs.md")]
COMMANDS = {
    "compile": tools.CompileOptions,
    "demo": tools.DemoOptions,
    "diff": tools.DiffOptions,
    "ingest": tools.IngestOptions,
    "plot": PlotOptions,
    "power": tools.PowerOptions,
    "report": tools.ReportOptions,
    "run": tools.RunOptions,
    "simulate": tools.SimulateOptions,
    "study": tools.StudyOptions,
}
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


def twin_prefix(name: str, field: FieldInfo) -> str:
    """Give `by_` for `by_layer`, which is only `layer` for another matrix, and nothing for any other option."""
    twin = re.match(r"As (\w+), for ", field.description)
    return name.removesuffix(twin[1]) if twin and twin[1] in MatrixOptions.model_fields else ""


def _options(model: type[Options], *elsewhere: type[Options]) -> str:
    """List a model's own options first, and leave out those that another model's table has."""
    listed = {_option(*item) for other in elsewhere for item in other.model_fields.items()}
    names = dict.fromkeys(name for base in model.__mro__ for name in vars(base).get("__annotations__", ()))
    fields = {name: model.model_fields[name] for name in names if name in model.model_fields}
    rows = [_option(*item) for item in fields.items() if not twin_prefix(*item)]
    prefixes = dict.fromkeys(filter(None, (twin_prefix(*item) for item in fields.items())))
    twins = "The [options of a matrix](#reading-and-preprocessing-a-matrix), such as `{}layer`."
    rows += [(f"`{prefix}*`", "", twins.format(prefix)) for prefix in prefixes]
    return _table(("Option", "Default", "Meaning"), (row for row in rows if row not in listed))


def _own_options(models: dict[str, type[Options]]) -> str:
    texts = []
    for name, model in models.items():
        bases = ComparisonOptions, MatrixOptions, Reading, SheetOptions, Running
        shared = [base for base in bases if issubclass(model, base)]
        texts.append(f"\n### `{name}`\n{_options(model, *shared)[:-1]}")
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
        "analyses": _own_options({name: analysis.options for name, analysis in ANALYSES.items()}),
        "commands": _own_options(COMMANDS),
        "config": _options(Config, Running),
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
