"""The declaration of an analysis. The command line reads these, so nothing here loads a numerical library."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from distperm.options.running import Running


@dataclass(frozen=True)
class Analysis:
    """Its functions are given as `module:name`, and imported when they are first used."""

    options: type[Running]
    plan_function: str
    """Takes the options and a `Loader`, adds stages to the plan, and gives a function that computes the `Outcome`."""
    result_class: str
    tables: Mapping[str, Mapping[str, str]]
    """For each table that users get, its columns' meanings. A `*` in a name stands for any text."""

    @property
    def package(self) -> str:
        return self.options.__module__.rpartition(".")[0]

    @property
    def name(self) -> str:
        return self.options.command

    @property
    def plan(self) -> Any:
        return resolve_name(self.plan_function)

    @property
    def result(self) -> Any:
        return resolve_name(self.result_class)
