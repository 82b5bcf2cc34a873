"""Click parameters from an option model. Values stay text here; the model checks them."""

import inspect
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from distperm.options.base import Mark, Metavar, Options, flag
from distperm.options.groups import option_groups


class ModelCommand(click.Command):
    """A command whose parameters follow from a model, and whose help lists them in groups."""

    def __init__(self, name: str, model: type[Options], callback: Any, required: tuple[str, ...] = ()) -> None:
        text = inspect.getdoc(model) or ""
        self._groups = option_groups(model, required)
        found = _parameters(model, [option for group in self._groups.values() for option in group], required)
        super().__init__(name, None, callback, found, text, short_help=text.partition("\n\n")[0])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [parameter for parameter in self.get_params(ctx) if isinstance(parameter, click.Option)]
        records = {option.name: option.get_help_record(ctx) for option in options}
        first, *others = ([records.pop(name, None) for name in names] for names in self._groups.values())
        for title, group in zip(self._groups, [[*first, *records.values()], *others], strict=True):
            if rows := list(filter(None, group)):
                with formatter.section(title):
                    formatter.write_dl(rows)


def _metavar(field: FieldInfo) -> str:
    kinds = [field.annotation, *get_args(field.annotation)]
    if declared := [mark.text for mark in field.metadata if isinstance(mark, Metavar)]:
        return declared[0]
    if choices := [get_args(kind) for kind in kinds if get_origin(kind) is Literal]:
        return "|".join(map(str, choices[0]))
    if Mark.PATH in field.metadata:
        return "FILE" if Mark.INPUT in field.metadata and Mark.RESULT not in field.metadata else "DIR"
    return "LIST" if get_origin(field.annotation) is list else "N" if int in kinds or float in kinds else "TEXT"


def _parameters(model: type[Options], names: list[str], required: tuple[str, ...]) -> list[click.Parameter]:
    found: list[click.Parameter] = []
    for name in names:
        field = model.model_fields[name]
        if Mark.CONFIG_ONLY in field.metadata:
            continue
        if Mark.ARGUMENT in field.metadata:
            found.append(click.Argument([name], nargs=-1 if get_origin(field.annotation) is list else 1, required=True))
        elif field.annotation is bool:
            found.append(click.Option([flag(name)], is_flag=True, help=field.description))
        else:
            default = None if field.is_required() else field.default
            shown = ",".join(map(str, default)) if isinstance(default, list | dict) else default
            found.append(
                click.Option(
                    [flag(name)],
                    metavar=_metavar(field),
                    multiple=True,
                    required=field.is_required() or name in required,
                    help=f"{field.description}  [default: {shown}]" if shown not in (None, "") else field.description,
                )
            )
    return found


def given_values(model: type[Options], values: dict[str, Any]) -> dict[str, Any]:
    """Keep what was typed. Repeating a list option adds to it; repeating any other is a mistake."""
    given: dict[str, Any] = {}
    for name, value in values.items():
        field = model.model_fields[name]
        if not isinstance(value, tuple) or {Mark.ARGUMENT, Mark.REPEATS} & set(
            filter(Mark.__instancecheck__, field.metadata)
        ):
            given[name] = value
        elif len(value) > 1 and get_origin(field.annotation) is not list:
            raise click.UsageError(f"{flag(name)} is given {len(value)} times.")
        else:
            given[name] = ",".join(value) if value else ()
    return {name: value for name, value in given.items() if value not in ((), False)}
