"""A config: several analyses, with what they share."""

import operator
import os
import re
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath
from typing import Any

from pydantic import Field

from distperm.analyses import ANALYSES
from distperm.errors import InputError, examples
from distperm.options.base import Mark, as_list
from distperm.options.clusters import is_cluster_file
from distperm.options.running import Running
from distperm.options.yaml_file import anchor, anchor_paths, load_yaml
from distperm.store.paths import StorePath
from distperm.urls import public_name

_NAME = re.compile(r"\w[\w.+ -]*")


class Config(Running):
    """Run the analyses of a YAML file. Options given here override the file's."""

    defaults: dict[str, Any] = Field({}, description="Options for every analysis that takes them.")
    analyses: dict[str, dict[str, Any]] = Field(min_length=1, description="Each gets a folder of its name in out.")
    title: str = Field("Results", description="The heading of index.html.")
    notes: list[str] = Field([], description="Sentences about the data, for index.html.")
    cautions: list[str] = Field([], description="Sentences that index.html puts before the findings.")
    skipped: dict[str, str] = Field({}, description="Analyses that were left out, each with the reason.")


@dataclass(frozen=True)
class Batch:
    shared: Config
    analyses: dict[str, Running]
    """In an order that puts each analysis after those whose results it takes."""
    needs: dict[str, list[str]]
    """For each analysis, those whose folders it reads."""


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
    return check_config(load_yaml(origin), origin, overrides)


def check_config(document: dict[str, Any], origin: str, overrides: dict[str, Any] | None = None) -> Batch:
    """Check the contents of the file `origin`, which need not have been written."""
    values = anchor_paths(_underscored(document, origin), Config, origin)
    if is_cluster_file(values.get("cluster")) or isinstance(values.get("cluster"), dict):
        values["cluster"] = anchor(values["cluster"], origin)
    try:
        config = Config.check(values | (overrides or {}))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    if config.out is None:
        raise InputError(f"{origin} has no `out`. Add it there, or give --out.")
    defaults = _underscored(config.defaults, origin)
    known = {name for analysis in ANALYSES.values() for name in analysis.options.model_fields} | {"command"}
    if unknown := defaults.keys() - known:
        raise InputError(f"{origin}: unknown option {min(unknown)!r} in `defaults`.")

    analyses = {}
    for name, given in config.analyses.items():
        try:
            analyses[name] = _analysis(name, _underscored(given, origin), defaults, config, origin)
        except InputError as error:
            raise InputError(f"{origin}, analysis {name!r}: {error}") from None
    needs = _needs(analyses)
    try:
        order = TopologicalSorter[str](dict.fromkeys(needs, ()))
        for name, sources in needs.items():
            order.add(name, *sources)
        return Batch(config, {name: analyses[name] for name in order.static_order()}, needs)
    except CycleError as error:
        raise InputError(f"{origin}: the analyses {examples(error.args[1][1:])} each need their own result.") from None


def _real_path(location: str) -> PurePath:
    place = StorePath.of(location)
    return PurePath(os.path.realpath(place.url) if place.is_local else place.url)


def _needs(analyses: dict[str, Running]) -> dict[str, list[str]]:
    """Go by the paths, since an analysis can name another's folder, or a file in it, without using its name."""
    writers, needs = {_real_path(str(options.out)): name for name, options in analyses.items()}, {}
    for name, options in analyses.items():
        sources = (source for option in options.marked(Mark.INPUT) for source in options.sources(option))
        paths = [_real_path(source) for source in sources if isinstance(source, str)]
        # An analysis may keep an input in its own folder, but cannot take that folder's result.
        above = {writers.get(folder) for path in paths for folder in path.parents} - {name}
        needs[name] = sorted(filter(None, {*above, *map(writers.get, paths)}))
    return needs


def _analysis(name: str, own: dict[str, Any], defaults: dict[str, Any], config: Config, origin: str) -> Running:
    if not _NAME.fullmatch(name):
        raise InputError("its name becomes a folder, so use letters, digits, spaces and . _ + -")
    command = str(own.pop("command", defaults.get("command")))
    if command not in ANALYSES:
        raise InputError(f"it needs a `command`: one of {', '.join(ANALYSES)}.")
    model = ANALYSES[command].options
    if misplaced := (own.keys() | defaults.keys()) & {"out", "cluster", "workers"}:
        raise InputError(f"{min(misplaced)!r} belongs at the top of the file.")
    inherited = model.model_fields.keys() - set(model.marked(Mark.OWN))
    join = getattr(model, "in_config", operator.or_)
    values = anchor_paths(join({key: value for key, value in defaults.items() if key in inherited}, own), model, origin)
    for option in own.keys() & model.marked(Mark.RESULT):
        sources = as_list(values[option])
        for index, source in enumerate(map(str, as_list(own[option]))):
            if source in config.analyses:
                sources[index] = f"{config.out}/{source}"
        values[option] = sources if isinstance(own[option], list) else next(iter(sources), None)
    shared = {key: getattr(config, key) for key in config.model_fields_set & Running.model_fields.keys()}
    return model.check(shared | values | {"out": f"{config.out}/{name}"})
