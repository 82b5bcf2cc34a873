"""Running one analysis, or all those of a config on one cluster."""

import importlib
import json
from typing import Any, TextIO

import pandas as pd

from distperm.analyses.lifecycle import carry_out
from distperm.clusters.executor import Executor
from distperm.errors import DistpermError, InputError, examples
from distperm.narration import Narrator
from distperm.options.analyses import Running
from distperm.options.config import Batch
from distperm.report.words import summary
from distperm.results import Finished, Result, open_result
from distperm.store.folder import read_record
from distperm.store.ledger import Ledger
from distperm.store.place import Place
from distperm.store.tables import to_parquet, to_tsv


def _run(options: Running, executor: Executor, narrator: Narrator) -> Finished | None:
    def analysis(*arguments: Any) -> Any:
        # Imported here, so that a run with nothing to do does not wait for Numba.
        return getattr(importlib.import_module(f"distperm.analyses.{options.command}"), options.command)(*arguments)

    result = carry_out(analysis, options, executor, narrator)
    if result is not None and narrator.notes and not options.quiet:
        narrator.say(summary(result, narrator.notes))
    return result


def run_one(options: Running, narrator: Narrator) -> Finished | None:
    with Executor(options.cluster, options.workers, narrator) as executor:
        return _run(options, executor, narrator)


def run_batch(batch: Batch, stream: TextIO | None) -> dict[str, Any]:
    """One failing analysis does not stop the others, and its earlier result stays."""
    results: dict[str, Any] = {}
    failures: dict[str, Exception] = {}
    with Executor(batch.shared.cluster, batch.shared.workers, Narrator(stream)) as executor:
        for name, options in batch.analyses.items():
            narrator = Narrator(stream)
            narrator.say(f"== {name} ==")
            try:
                if (source := batch.needs.get(name)) in failures:
                    raise InputError(f"It needs {source!r}, which failed.")
                if source and options.dry_run:
                    narrator.say(f"Runs on the result of {source!r}.")
                else:
                    results[name] = _run(options, executor, narrator)
            except Exception as error:
                failures[name] = error
                narrator.warn(f"{name} failed: {error if isinstance(error, DistpermError) else repr(error)}")
    if not batch.shared.dry_run:
        try:
            _write_overview(batch, results)
        except InputError as error:
            if not failures:
                raise
            Narrator(stream).warn(str(error))
    if failures:
        kind = InputError if all(isinstance(error, InputError) for error in failures.values()) else DistpermError
        first = next(iter(failures.values()))
        raise kind(
            f"{len(failures)} of {len(batch.analyses)} analyses failed: {examples(failures)}. The first: {first}"
        ) from first
    return results


def _write_overview(batch: Batch, results: dict[str, Any]) -> None:
    """Stack the current gene tables of all analyses, unless that was done for these very runs."""
    out = Place.of(str(batch.shared.out))
    for name in batch.analyses.keys() - results.keys():
        try:
            results = results | ({name: open_result((out / name).url)} if read_record(out / name) else {})
        except InputError:
            continue
    current = {name: results[name] for name in batch.analyses if isinstance(results.get(name), Result)}
    runs, earlier = (
        {name: result.run["run_id"] for name, result in current.items()},
        (out / "all_genes.json").read_json(),
    )
    present = {"all_genes.tsv", "all_genes.parquet"} & set(out.children())
    if not runs or (earlier == runs and len(present) == 2):
        return
    ledger = Ledger(out, "overview")
    if earlier is not None and "all_genes.json" not in ledger.entries:
        ledger.adopt_table("all_genes")
        ledger.adopt(["all_genes.json"])
    table = pd.concat([result.genes.assign(analysis=name, run_id=runs[name]) for name, result in current.items()])
    table = table[["analysis", *table.columns.drop("analysis")]]
    files = {"parquet": to_parquet(table), "tsv": to_tsv(table), "json": json.dumps(runs, indent=1).encode()}
    try:
        ledger.write({f"all_genes.{kind}": content for kind, content in files.items()})
    except InputError as error:
        raise InputError(f"The overview of all analyses was not renewed. {error}") from None
