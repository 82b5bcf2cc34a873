"""Identifying a run by its inputs and options."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from distperm.clusters.executor import Executor
from distperm.errors import DistpermError
from distperm.inputs.arrays.dask_arrays import hash_values
from distperm.inputs.arrays.objects import from_object, is_anndata
from distperm.inputs.matrices import holds_segments
from distperm.inputs.sources import names_that_count
from distperm.options.base import Mark
from distperm.options.matrices import QualityLimit
from distperm.options.running import Running
from distperm.runs.result import BaseResult
from distperm.store import provenance
from distperm.store.paths import StorePath
from distperm.store.provenance import Listing, digest
from distperm.urls import public_name


def _replace_inputs(value: Any, replace: Any) -> Any:
    if isinstance(value, QualityLimit):
        return {"matrices": _replace_inputs(value.matrices, replace), "below": value.below}
    if isinstance(value, list):
        return [_replace_inputs(item, replace) for item in value]
    return None if value is None else replace(value)


def _source_name(source: Any) -> str:
    return public_name(StorePath.of(source).url) if isinstance(source, str) else f"<{type(source).__name__}>"


def describe_options(options: Running, name_input: Any = lambda _, source: _source_name(source)) -> dict[str, Any]:
    """Give the options that affect the result, as JSON values."""
    described = {}
    for name, value in options:
        if name in options.marked(Mark.INPUT):
            described[name] = _replace_inputs(value, lambda source, name=name: name_input(name, source))
        elif name not in Running.model_fields:
            described[name] = f"<function {getattr(value, '__name__', 'custom')}>" if callable(value) else value
    # JSON has no infinity, which is a natural end for a neutral range.
    return dict(json.loads(json.dumps(described), parse_constant=str))


@dataclass(frozen=True)
class Identity:
    fingerprint: str
    options: dict[str, Any]
    """As `describe_options` gives them, with each input's content hash in its place."""
    inputs: list[dict[str, Any]]
    contents: dict[Any, str | None]
    listings: list[tuple[Listing, str | None]]
    """Each path's files when it was hashed, and the hash."""
    is_certain: bool
    """False if an equal fingerprint would not prove two runs the same."""

    @classmethod
    def of(cls, options: Any, known: list[dict[str, Any]], executor: Executor) -> "Identity":
        """Hash the inputs, except for those in `known` that the file system says are untouched."""
        inputs: list[dict[str, Any]] = []
        contents, listings = {}, []

        def identify(option: str, source: Any) -> str:
            stamp = None
            content: str | None
            if option in options.marked(Mark.RESULT):
                content = _hash_result(BaseResult.read(source) if isinstance(source, str) else source)
            elif isinstance(source, str):
                listing = Listing.of(StorePath.of(source))
                stamp = listing.stamp
                earlier = [entry["content"] for entry in known + inputs if stamp and entry["stamp"] == stamp]
                content = earlier[0] if earlier else listing.content(executor.map)
                listings.append((listing, content))
            else:
                content = _hash_object(options, option, source, executor)
            contents[source if isinstance(source, str) else id(source)] = content
            inputs.append({"option": option, "source": _source_name(source), "content": content, "stamp": stamp})
            return content or _source_name(source)

        described = describe_options(options, identify)
        # Where each file is a sample, its name is a part of the input.
        for option in options.matrix_options():
            sources = list(options.sources(option))
            if len(sources) > 1 and (names := names_that_count(sources, options.reading_of(option))):
                described[option] = [*described[option], digest(names)]
        # A function can call or read anything, and a web server does not list a store's files.
        is_certain = None not in contents.values() and not any(
            callable(getattr(options, name)) for name in described if name not in options.marked(Mark.INPUT)
        )
        fingerprint = digest([provenance.ALGORITHM, options.command, described])
        return cls(fingerprint, described, inputs, contents, listings, is_certain)

    def content(self, source: Any) -> str | None:
        return self.contents.get(source if isinstance(source, str) else id(source))

    def edited(self, executor: Executor) -> list[StorePath]:
        """List the inputs whose contents have changed since they were hashed."""
        try:
            return [
                then.place
                for then, content in self.listings
                if (now := Listing.of(then.place)) != then and now.content(executor.map) != content
            ]
        except DistpermError as error:  # Even a missing file may come back, so it is no fault of the input.
            raise DistpermError(f"{error} The work so far is kept, and the same command resumes.") from None


def _hash_result(result: Any) -> str:
    if not isinstance(result, BaseResult):
        return ""  # The analysis explains what it needs.
    tables = list(map(provenance.hash_frame, result.tables.values()))
    if "fingerprint" in result.run:
        return digest([result.run["fingerprint"], *tables])
    matrix = [hash_values(result.arrays["expression"])] if "expression" in result.arrays else []
    return digest([*tables, *matrix])


def _hash_object(options: Any, option: str, source: Any, executor: Executor) -> str:
    if option in options.marked(Mark.TABLE):
        frame = source.obs if is_anndata(source) else source
        return provenance.hash_frame(pd.DataFrame(frame)) if isinstance(frame, pd.DataFrame | pd.Series) else ""
    if holds_segments(source, options.reading_of(option)):
        return provenance.hash_frame(source)
    matrix = from_object(source, f"the {option} matrix", options.reading_of(option))
    obs = provenance.hash_frame(source.obs) if is_anndata(source) else None
    return digest([provenance.hash_frame(matrix.genes), matrix.samples, hash_values(matrix.values, executor), obs])
