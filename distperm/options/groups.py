"""The order in which `--help`, the Python functions and the docs list a model's options."""

import inspect
from collections.abc import Collection

from distperm.options.base import Mark, Options
from distperm.options.matrices import FurtherMatrix

MAIN = "Main options"


def option_groups(model: type[Options], also_main: Collection[str] = ()) -> dict[str, list[str]]:
    """Give the inputs and the model's own options, then a group for each base class, titled by its docstring."""
    own = [name for name in inspect.get_annotations(model) if name in model.model_fields]
    inputs = [name for name in own if name in model.marked(Mark.INPUT)]
    groups = {MAIN: list(dict.fromkeys([*model.marked(Mark.ARGUMENT), *inputs, *model.marked(Mark.TABLE), *own]))}
    groups[MAIN] += [name for name in also_main if name not in groups[MAIN]]
    left = model.model_fields.keys() - groups[MAIN]
    for base in sorted(model.__mro__[1:], key=lambda base: FurtherMatrix in base.__bases__):
        if names := [name for name in inspect.get_annotations(base) if name in left]:
            groups.setdefault((base.__doc__ or "Further options").split(".")[0], []).extend(names)
            left -= set(names)
    return groups
