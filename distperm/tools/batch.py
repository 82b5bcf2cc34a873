"""`distperm run`: the analyses of a config, side by side on one cluster."""

import json
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from itertools import takewhile
from pathlib import PurePath
from typing import Any

import pandas as pd

from distperm.analyses import ANALYSES
from distperm.analyses.opening import open_result
from distperm.clusters.executor import Executor
from distperm.comparison.result import Result
from distperm.data.parsed import ParsedInputs
from distperm.errors import DistpermError, InputError, examples, secrets_hidden
from distperm.narration import Narrator
from distperm.options.base import Mark
from distperm.options.running import Running
from distperm.runs.lifecycle import execute
from distperm.store import lease
from distperm.store.folder import ResultFolder, read_record
from distperm.store.ledger import Ledger, check_output_folder
from distperm.store.paths import StorePath
from distperm.store.tables import to_parquet, to_tsv
from distperm.tools.config import Batch, load_config

_MOST_AT_ONCE = 16
"""Each running analysis holds its gene tables in this process."""


@secrets_hidden()
def run(config: str | os.PathLike[str], **overrides: Any) -> dict[str, Any]:
    """Run the analyses of a YAML file, and return their results by name.

    If some fail, the others still run, and the error comes at the end.
    """
    batch = load_config(os.fspath(config), overrides)
    return run_batch(batch, Narrator(None if batch.shared.quiet else sys.stderr))


def _reads_from(reader: Running, writer: Running) -> bool:
    """Tell whether one analysis names another's folder, or a file in it, by its path."""
    paths = [
        source for option in reader.marked(Mark.INPUT) for source in reader.sources(option) if isinstance(source, str)
    ]
    out, *places = (StorePath.of(path) for path in (str(writer.out), *paths))
    folder, *inputs = (PurePath(os.path.realpath(each.url) if each.is_local else each.url) for each in (out, *places))
    return any(path.is_relative_to(folder) for path in inputs)


def _side_by_side(
    batch: Batch, executor: Executor, narrator: Narrator, parsed: ParsedInputs
) -> tuple[dict[str, Any], dict[str, Exception]]:
    """Give the results and the failures. Each analysis speaks in its turn, so their sentences do not mix."""
    futures: dict[str, Future[Any]] = {}
    narrators = {name: narrator.waiting(name) for name in batch.analyses}

    def run_analysis(name: str) -> Any:
        options, own = batch.analyses[name], narrators[name]
        for source, earlier in takewhile(lambda entry: entry[0] != name, batch.analyses.items()):
            if _reads_from(earlier, options):
                wait([futures[source]])
            if not _reads_from(options, earlier):
                continue
            if futures[source].exception():
                raise InputError(f"It needs {source!r}, which failed.")
            if options.dry_run:
                return own.say(f"Runs on the result of {source!r}.")
        return execute(ANALYSES[options.command], options, executor, own, parsed)

    results, failures = {}, {}
    with ThreadPoolExecutor(min(executor.slots, _MOST_AT_ONCE)) as pool:
        try:
            for name in batch.analyses:
                futures[name] = pool.submit(run_analysis, name)
            for name, future in futures.items():
                narrator.say(f"== {name} ==")
                narrators[name].take_turn()
                try:
                    results[name] = future.result()
                except Exception as error:
                    failures[name] = error
                    narrator.warn(f"{name} failed: {error if isinstance(error, DistpermError) else repr(error)}")
        except BaseException:
            executor.stopping.set()
            pool.shutdown(cancel_futures=True)
            raise
    return {name: result for name, result in results.items() if result is not None}, failures


def run_batch(batch: Batch, narrator: Narrator) -> dict[str, Any]:
    """One failing analysis does not stop the others, and its earlier result stays."""
    shared = batch.shared
    folder = ResultFolder(StorePath.of(str(shared.out)), shared.scratch)
    parsed = ParsedInputs(folder.scratch)
    with ExitStack() as stack:
        if not shared.dry_run:
            check_output_folder(folder.place, (), overwrite=True)
            if not folder.place.exists():
                stack.callback(folder.place.remove_if_empty)
            stack.enter_context(lease.hold(folder.place / ".lease"))
        with Executor(shared.cluster, shared.workers, narrator) as executor:
            results, failures = _side_by_side(batch, executor, narrator, parsed)
        only_bad_input = all(isinstance(error, InputError) for error in failures.values())
        if not shared.dry_run:
            current = _current_results(folder.place, batch, results)
            if only_bad_input:  # Otherwise some run will resume.
                parsed.keep_only(key for result in current.values() for key in result.run["ingested"])
            try:
                _write_overview(
                    folder.place, {name: each for name, each in current.items() if isinstance(each, Result)}
                )
            except InputError as error:
                if not failures:
                    raise
                narrator.warn(str(error))
    if failures:
        first = next(iter(failures.values()))
        raise (InputError if only_bad_input else DistpermError)(
            f"{len(failures)} of {len(batch.analyses)} analyses failed: {examples(failures)}. The first: {first}"
        ) from first
    return results


def _current_results(out: StorePath, batch: Batch, results: dict[str, Any]) -> dict[str, Any]:
    """Give each analysis's result: for one that failed, the earlier one, if there is any."""
    current = {}
    for name in batch.analyses:
        with suppress(InputError):
            if name in results or read_record(out / name):
                current[name] = results.get(name) or open_result((out / name).url)
    return current


def _write_overview(out: StorePath, current: dict[str, Result]) -> None:
    """Stack the gene tables of all analyses, unless that was done for these very runs."""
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
