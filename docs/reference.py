"""Write the API page from the public names' signatures and docstrings."""

import ast
import inspect
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from itertools import pairwise
from pkgutil import resolve_name
from typing import Any

from signatures import ROOT, public_names


def _markdown(docstring: str) -> str:
    """Turn a NumPy docstring into Markdown. The shared options are left to the page of options."""
    summary, *parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", docstring)
    texts = [summary.strip()]
    for title, body in zip(parts[::2], parts[1::2], strict=True):
        if title == "Other Parameters":
            texts.append("[Options](options.md) describes the other parameters, as `help` does.")
        elif title == "Examples":
            texts.append(f"```pycon\n{body.strip()}\n```")
        elif title == "Notes":
            texts.append(body.strip())
        else:
            entries = re.findall(r"(?m)^(\S.*)\n((?: .*\n?)*)", body)
            texts += [f"**{title}**", "\n".join(f"- `{name}`: {' '.join(text.split())}" for name, text in entries)]
    return "\n\n".join(texts)


def _declared(body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    """Give the annotated names that are followed by a docstring, with it."""
    for first, second in pairwise(body):
        if isinstance(first, ast.AnnAssign) and isinstance(second, ast.Expr) and "ClassVar" not in ast.unparse(first):
            yield ast.unparse(first.target), ast.literal_eval(second.value)


def _function(function: Any) -> str:
    source = inspect.getsource(inspect.getmodule(function))
    head = re.search(rf"(?ms)^def {function.__name__}\(.*?\) -> [^:]*", source)[0]
    return f"```pyi\n{head}\n```\n\n{_markdown(inspect.getdoc(function))}"


def _class(cls: type) -> str:
    texts = [inspect.getdoc(cls)]
    if bases := [base.__name__ for base in cls.__bases__ if base.__name__ in public_names()]:
        texts[0] += f" It extends `{bases[0]}`."
    described = dict(_declared(ast.parse(inspect.getsource(cls)).body[0].body))
    if not described and is_dataclass(cls) and not bases:
        texts[0] += f" Its fields are {', '.join(f'`{field.name}`' for field in fields(cls))}."
    texts += [f"**`{name}`**: {text}" for name, text in described.items()]
    for name, member in vars(cls).items():
        if name.startswith("_") or not (inspect.isfunction(member) or isinstance(member, property)):
            continue
        if inspect.isfunction(member):
            _, *parameters = inspect.signature(member).parameters.values()
            name += str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
        if member.__doc__:
            texts.append(f"**`{name}`**: {_markdown(inspect.cleandoc(member.__doc__))}")
    return "\n\n".join(texts)


def api_page() -> str:
    found = {name: resolve_name(f"{module}:{name}") for name, module in sorted(public_names().items())}
    aliases = _declared(ast.parse((ROOT / "distperm/runs/hints.py").read_text(encoding="utf-8")).body)
    texts = [
        "## Functions",
        *(f"### `{name}`\n\n{_function(item)}" for name, item in found.items() if not inspect.isclass(item)),
        "## Types in the signatures",
        "\n".join(f"- `{name}`: {text}" for name, text in aliases),
        "## Results and errors",
        *(f"### `{name}`\n\n{_class(item)}" for name, item in found.items() if inspect.isclass(item)),
    ]
    return "\n" + "\n\n".join(texts) + "\n\n"
