"""Write the typed Python functions from the option models, and the package's list of public names."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from distperm.analyses import ANALYSES
from distperm.options.base import Mark, Metavar, Options, Text
from distperm.options.groups import MAIN, option_groups
from distperm.options.running import Running
from distperm.runs.hints import describe_parameters
from distperm.tools.options import RunOptions, StudyOptions

ROOT = Path(__file__).parents[1]
_PUBLIC = [
    "distperm.analyses.opening:open_result",
    "distperm.comparison.result:Result",
    "distperm.errors:DistpermError",
    "distperm.errors:InputError",
    "distperm.runs.result:BaseResult",
    "distperm.runtime.preview:Preview",
    "distperm.tools.api:run",
    "distperm.tools.study.api:study",
]
_MODULE = '''"""The Python function. `make docs` writes this file, but keeps the docstring's notes and examples."""

{imports}


# fmt: off
@overload
def {name}(
{parameters}
) -> {result}: ...
@overload
def {name}({inputs}, *, dry_run: Literal[True], **options: Any) -> {preview}: ...
@overload
def {name}({inputs}, *, dry_run: bool, **options: Any) -> {either}: ...
# fmt: on
@documented({model})
def {name}({inputs}, **options: Any) -> Any:
{docstring}
    return {call}
'''


def _plain_type(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return "str | float" if get_args(Text)[1] in arguments else _plain_type(arguments[0])
    if origin in (Union, UnionType):
        return " | ".join(map(_plain_type, arguments))
    if origin is list:
        item = _plain_type(arguments[0])
        return "Names" if item == "str" else f"str | {item} | Sequence[{item}]"
    if origin is Literal:
        return repr(kind).removeprefix("typing.").replace("'", '"')
    written = {
        NoneType: "None",
        Callable: "Callable[..., Any]",
        dict: "Mapping[str, Any] | Names",
        tuple: "str | Sequence[float | None]",
    }
    return written.get(origin or kind) or kind.__name__


def _accepted_type(field: FieldInfo) -> str:
    """Give the type that a caller may pass, which is wider than the one that the model turns it into."""
    marks, kind = field.metadata, field.annotation
    several = get_origin(kind) is list or Mark.REPEATS in marks
    if Mark.PATH not in marks:
        return _plain_type(field.rebuild_annotation())
    if Mark.INPUT not in marks:
        written = "Location | Sequence[Location]" if several else "Location"
    elif any(inspect.isclass(item) and issubclass(item, Options) for item in get_args(kind)):
        written = "Sequence[Mapping[str, Any]]"
    elif Mark.RESULT in marks:
        written = "Earlier | Sequence[Earlier]" if several else "Earlier"
        written += " | Matrices" if "matrix" in (field.description or "") else ""
    elif Metavar("GMT") in marks:
        written = "GeneSets"
    elif Mark.TABLE in marks:
        written = "Tables" if several else "Table"
    else:
        written = "Matrices" if several else "Matrix"
    return f"{written} | None" if field.default is None else written


def _parameter(name: str, field: FieldInfo) -> str:
    written = f"{name}: {'Literal[False]' if name == 'dry_run' else _accepted_type(field)}"
    if field.is_required():
        return written
    default = field.get_default(call_default_factory=True)
    default = tuple(default) if isinstance(default, list) or default == {} else default
    return f"{written} = {default!r}".replace("'", '"')


def _filled(items: list[str]) -> str:
    """Put as many items on a line as fit, and split none."""
    text = " ".join(f"{item},".replace(" ", "\0") for item in items)
    wrapped = textwrap.fill(text, 116, break_on_hyphens=False, break_long_words=False)
    return textwrap.indent(wrapped, " " * 4).replace("\0", " ")


def _imports(code: str, own: list[str]) -> str:
    def used(module: str, names: str) -> list[str]:
        found = [name for name in names.split() if re.search(rf"\b{name}\b", code)]
        return [f"from {module} import {', '.join(found)}"] if found else []

    standard = [*used("collections.abc", "Callable Mapping Sequence"), "from typing import Any, Literal, overload"]
    ours = used("distperm.runs.hints", "Earlier GeneSets Location Matrices Matrix Names Table Tables documented")
    return "\n".join([*standard, "", *sorted([*ours, *own, "from distperm.runtime.preview import Preview"])])


def _docstring(path: Path, model: type[Options], returns: str) -> str:
    functions = ast.parse(path.read_text(encoding="utf-8")).body if path.exists() else []
    earlier = (ast.get_docstring(functions[-1]) or "") if functions else ""
    sections = [
        inspect.getdoc(model),
        "Parameters\n----------\n" + describe_parameters(model, option_groups(model)[MAIN]),
        f"Returns\n-------\n{returns}",
        *re.findall(r"(?ms)^(?:Notes|Examples)\n---.*", earlier),
    ]
    return textwrap.indent('"""' + "\n\n".join(sections) + '\n"""', " " * 4)


def _module(path: Path, model: type[Options], imports: list[str], returns: str, **parts: str) -> str:
    """Give the text of a module. `parts` are its `name`, `result`, `preview`, `either` and `call`."""
    fields, positional = model.model_fields, _positional(model)
    names = [name for group in option_groups(model).values() for name in group if name not in positional]
    names.sort(key=Running.model_fields.__contains__)
    inputs = [_parameter(name, fields[name]) for name in positional]
    parameters = _filled([*inputs, "*", *(_parameter(name, fields[name]) for name in names)])
    imports = [*imports, f"from {model.__module__} import {model.__name__}"]
    text = _MODULE.format(
        imports=_imports(f"{parameters} documented", imports),
        parameters=parameters,
        inputs=", ".join(inputs),
        model=model.__name__,
        docstring=_docstring(path, model, returns),
        **parts,
    )
    return re.sub(r"(?m)^(?=.{121})(def \w+\()(.*)(\) -> .*)", r"\1\n    \2\n\3", text)


def _positional(model: type[Options]) -> list[str]:
    return [name for name in model.marked(Mark.ARGUMENT) if model.model_fields[name].is_required()]


def public_names() -> dict[str, str]:
    """Give the module of each name that `distperm` exports."""
    addresses = list(_PUBLIC)
    for analysis in ANALYSES.values():
        addresses += [f"{analysis.package}.api:{analysis.name.replace('-', '_')}", analysis.result_class]
    return {name: module for module, name in sorted(address.split(":") for address in addresses)}


def _package(text: str) -> str:
    homes = public_names()
    modules = {module: [name for name in homes if homes[name] == module] for module in homes.values()}
    lines = [
        "if TYPE_CHECKING:",
        *(f"    from {module} import {', '.join(names)}" for module, names in modules.items()),
        "\n__all__ = [",
        *(f'    "{name}",' for name in sorted(homes)),
        "]\n_HOMES = {",
        *(f'    "{name}": "{module}",' for name, module in homes.items()),
        "}\n",
    ]
    return re.sub(r"(?ms)^if TYPE_CHECKING:.*?^}\n", "\n".join(lines), text, count=1)


def modules() -> dict[Path, str]:
    """Give the text that each generated module should have."""
    package = ROOT / "distperm/__init__.py"
    texts = {package: _package(package.read_text(encoding="utf-8"))}
    for home, model, module, name in (
        ("tools", RunOptions, "batch", "run"),
        ("tools/study", StudyOptions, "running", "study"),
    ):
        path = ROOT / "distperm" / home / "api.py"
        texts[path] = _module(
            path,
            model,
            [f"from distperm.{home.replace('/', '.')} import {module}"],
            "dict\n    The results by name or, with `dry_run`, the plans.",
            name=name,
            result="dict[str, Any]",
            preview="dict[str, Preview]",
            either="dict[str, Any]",
            call=f"{module}.{name}({_positional(model)[0]}, **options)",
        )
    for analysis in ANALYSES.values():
        path, (home, result) = ROOT / analysis.package.replace(".", "/") / "api.py", analysis.result_class.split(":")
        given = "".join(f'"{name}": {name}, ' for name in _positional(analysis.options))
        texts[path] = _module(
            path,
            analysis.options,
            [
                f"from {analysis.package} import ANALYSIS",
                f"from {home} import {result}",
                "from distperm.runs.lifecycle import call",
            ],
            f"{result}\n    The result or, with `dry_run`, the plan as a `Preview`.",
            name=analysis.name.replace("-", "_"),
            result=result,
            preview="Preview",
            either=f"{result} | Preview",
            call=f"call(ANALYSIS, {{{given}**options}})",
        )
    return texts
