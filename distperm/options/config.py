"""A config: several analyses, with what they share."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from distperm.errors import InputError
from distperm.options.analyses import ANALYSES, Running
from distperm.options.clusters import is_cluster_file
from distperm.options.yaml_file import anchor, anchor_paths, load_yaml
from distperm.urls import public_name

_NAME = re.compile(r"\w[\w.+ -]*")


class Config(Running):
    """Run the analyses of a YAML file. Options given here override the file's."""

    defaults: dict[str, Any] = Field({}, description="Options for every analysis that takes them.")
    analyses: dict[str, dict[str, Any]] = Field(min_length=1, description="Each gets a folder of its name in out.")


@dataclass(frozen=True)
class Batch:
    shared: Config
    analyses: dict[str, Running]
    """In an order that puts each outliers analysis before the subtypes that use it."""
    needs: dict[str, str]


def _underscored(values: Any, origin: str) -> Any:
    """Accept `min-group` for `min_group`, as the command line spells it."""
    if not isinstance(values, dict):
        return values
    renamed = {str(name).replace("-", "_"): value for name, value in values.items()}
    if len(renamed) < len(values):
        raise InputError(f"{origin} gives an option twice, once with - and once with _.")
    return renamed


def load_config(origin: str, overrides: dict[str, Any] | None = None) -> Batch:
    """Read and check the whole file, so that a typo in its last analysis stops the first from starting."""
    public_name(origin)  # From here on, messages hide its secrets.
    values = anchor_paths(_underscored(load_yaml(origin), origin), Config, origin)
    if is_cluster_file(values.get("cluster")) or isinstance(values.get("cluster"), dict):
        values["cluster"] = anchor(values["cluster"], origin)
    try:
        config = Config.check(values | (overrides or {}))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    if config.out is None:
        raise InputError(f"{origin} has no `out`. Add it there, or give --out.")
    defaults = _underscored(config.defaults, origin)
    known = {name for model in ANALYSES.values() for name in model.model_fields} | {"command"}
    if unknown := defaults.keys() - known:
        raise InputError(f"{origin}: unknown option {min(unknown)!r} in `defaults`.")

    analyses, needs = {}, {}
    for name, given in config.analyses.items():
        try:
            own = _underscored(given, origin)
            if (source := str(own.get("outliers"))) in config.analyses:
                needs[name] = source
            analyses[name] = _analysis(name, own, defaults, config, origin)
        except InputError as error:
            raise InputError(f"{origin}, analysis {name!r}: {error}") from None
    return Batch(config, dict(sorted(analyses.items(), key=lambda entry: entry[0] in needs)), needs)


def _analysis(name: str, own: dict[str, Any], defaults: dict[str, Any], config: Config, origin: str) -> Running:
    if not _NAME.fullmatch(name):
        raise InputError("its name becomes a folder, so use letters, digits, spaces and . _ + -")
    command = str(own.pop("command", defaults.get("command")))
    if command not in ANALYSES:
        raise InputError(f"it needs a `command`: one of {', '.join(ANALYSES)}.")
    model = ANALYSES[command]
    if misplaced := (own.keys() | defaults.keys()) & {"out", "cluster", "workers"}:
        raise InputError(f"{min(misplaced)!r} belongs at the top of the file.")
    # A list of statistics for the tests is no choice of calls for subtypes.
    inherited = model.model_fields.keys() - ({"statistic"} if command == "subtypes" else set())
    values = anchor_paths({key: value for key, value in defaults.items() if key in inherited} | own, model, origin)
    if str(own.get("outliers")) in config.analyses:
        values["outliers"] = f"{config.out}/{own['outliers']}"
    shared = {key: getattr(config, key) for key in config.model_fields_set & Running.model_fields.keys()}
    return model.check(shared | values | {"out": f"{config.out}/{name}"})
