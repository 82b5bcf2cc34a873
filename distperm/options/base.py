"""What all option models share: validation with readable errors, and the marks that fields carry."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from distperm.errors import InputError
from distperm.urls import public_name


class Mark(Enum):
    PATH = "In a config, a relative path starts at the config file."
    INPUT = "Its contents, not its name, identify a run."
    TABLE = "An input that is a sheet or an annotation, and no matrix."
    RESULT = "An input that is a result. In a config, it can be another analysis's name."
    OWN = "A config's defaults do not reach it."
    ARGUMENT = "Given by position on the command line."
    REPEATS = "May be given several times on the command line."
    CONFIG_ONLY = "Not on the command line."


@dataclass(frozen=True)
class Metavar:
    """What `--help` shows for an option's value, where its type does not say enough."""

    text: str


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def comma_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return sorted(value) if isinstance(value, set | frozenset) else as_list(getattr(value, "tolist", lambda: value)())


def _plain_path(value: Any) -> Any:
    if isinstance(value, os.PathLike | str):
        if not os.fspath(value).strip():
            raise ValueError("the path is empty")
        public_name(os.fspath(value))  # From here on, messages hide its secrets.
        return os.path.expanduser(value)
    return value


def _as_text(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return str(value) if isinstance(value, bool) else value


def _one_or_more(value: Any) -> Any:
    sources = list(map(_plain_path, as_list(value)))
    return sources if len(sources) > 1 else next(iter(sources), None)


Text = Annotated[str, BeforeValidator(_as_text)]
COLUMN = Metavar("COLUMN")
Names = Annotated[list[str], BeforeValidator(comma_list)]
Location = Annotated[str | None, BeforeValidator(_plain_path), Mark.PATH]
Source = Annotated[Any, BeforeValidator(_plain_path), Mark.PATH, Mark.INPUT]
Sources = Annotated[list[Source], BeforeValidator(as_list), Mark.PATH, Mark.INPUT, Mark.REPEATS]
OneOrMore = Annotated[Any, BeforeValidator(_one_or_more), Mark.PATH, Mark.INPUT, Mark.REPEATS]
"""One source, or a list of several."""
Seed = Annotated[int, Field(ge=0, lt=2**63, description="Seed of all random draws.")]


def choose(name: Any, choices: tuple[str, ...]) -> str:
    if str(name).lower() not in choices:
        raise ValueError(f"{name!r} is not one of {', '.join(choices)}")
    return str(name).lower()


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        """Validate, and turn every complaint into one message."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise InputError("\n".join(dict.fromkeys(map(cls._explain, error.errors())))) from None

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> str:
        name = ".".join(str(part) for part in error["loc"] if isinstance(part, str) and "[" not in part)
        if error["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name.lower(), cls.model_fields, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The options are {', '.join(cls.model_fields)}."
            return f"Unknown option {name!r}. {hint}"
        if error["type"] == "missing":
            return f"The option {name!r} is required."
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] != "value_error":
            message += f", not {public_name(str(error['input']))[:80]!r}"
        return f"Option {name!r}: {message}." if name else f"{message}."

    @classmethod
    def marked(cls, mark: Mark) -> list[str]:
        return [name for name, field in cls.model_fields.items() if mark in field.metadata]
