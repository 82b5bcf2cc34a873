"""Renew the tables in the docs that follow from declarations in the code. `make docs` runs this."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from distperm.analyses import ANALYSES
from distperm.comparison.options import ComparisonOptions
from distperm.inputs.layouts.known import LAYOUTS
from distperm.options.base import Mark, Options
from distperm.options.matrices import MatrixOptions
from distperm.options.running import Running
from distperm.options.sheets import SheetOptions

PAGES = [Path(__file__).with_name(name) for name in ("inputs.md", "options.md")]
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


def tables() -> dict[str, str]:
    def shared(model: type[Options]) -> list[type[Options]]:
        return [base for base in (ComparisonOptions, SheetOptions, Running) if issubclass(model, base)]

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
        **{name: _options(analysis.options, *shared(analysis.options)) for name, analysis in ANALYSES.items()},
        "running": _options(Running),
    }


def renewed(text: str) -> str:
    current = tables()
    return _GENERATED.sub(lambda block: block[1] + current[block[2]] + block[3], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(renewed(page.read_text(encoding="utf-8")), encoding="utf-8")
