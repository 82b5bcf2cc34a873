"""`distperm run`: the analyses of a config, side by side on one cluster."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from distperm.analyses import ANALYSES
from distperm.analyses.opening import open_result
from distperm.clusters.executor import Executor
from distperm.comparison.result import Result
from distperm.data.parsed import ParsedInputs
from distperm.errors import DistpermError, InputError, examples, secrets_hidden
from distperm.narration import Narrator
from distperm.options.running import Running
from distperm.runs.lifecycle import execute
from distperm.store import lease
from distperm.store.folder import ResultFolder, read_record
from distperm.store.ledger import Ledger, check_output_folder
from distperm.store.paths import StorePath
from distperm.store.tables import to_parquet, to_tsv
from distperm.tools.config import Batch, load_config
from distperm.tools.index import INDEX, write_index

_MOST_AT_ONCE = 16
"""Each running analysis holds its gene tables in this process."""


@secrets_hidden()
def run(config: str | os.PathLike[str], **overrides: Any) -> dict[str, Any]:
    """Run the analyses of a YAML file, and return their results by name.

    If some fail, the others still run, and the error comes at the end.
    """
    batch = load_config(os.fspath(config), overrides)
    return run_batch(batch, Narrator(None if batch.shared.quiet else sys.stderr))


def run_batch(batch: Batch, narrator: Narrator) -> dict[str, Any]:
    with BatchRun.begin(batch.shared, narrator) as running:
        running.run(batch)
        return running.finish(batch)


@dataclass
class BatchRun:
    """Analyses that share a folder, a cluster and parsed inputs. One that fails does not stop the others."""

    out: StorePath
    executor: Executor
    parsed: ParsedInputs
    narrator: Narrator
    release_cluster: Callable[[], None]
    results: dict[str, Any] = field(default_factory=dict)
    failures: dict[str, Exception] = field(default_factory=dict)

    @classmethod
    @contextmanager
    def begin(cls, shared: Running, narrator: Narrator) -> Iterator[Self]:
        folder = ResultFolder(StorePath.of(str(shared.out)), shared.scratch)
        with ExitStack() as stack:
            if not shared.dry_run:
                check_output_folder(folder.place, (), overwrite=True)
                stack.enter_context(folder.place.removed_if_unused())
                stack.enter_context(lease.hold(folder.place / ".lease"))
            cluster = stack.enter_context(ExitStack())
            executor = cluster.enter_context(Executor(shared.cluster, shared.workers, narrator))
            yield cls(folder.place, executor, ParsedInputs(folder.scratch), narrator, cluster.close)

    def run(self, batch: Batch) -> None:
        """Run those that have not run yet, side by side. Each speaks in its turn, so their sentences do not mix."""
        futures: dict[str, Future[Any]] = {}
        waiting = [name for name in batch.analyses if name not in self.results and name not in self.failures]
        narrators = {name: self.narrator_of(name) for name in waiting}

        def run_analysis(name: str) -> Any:
            options, own = batch.analyses[name], narrators[name]
            for source in batch.needs[name]:
                if futures[source].exception() if source in futures else source in self.failures:
                    raise InputError(f"It needs {source!r}, which failed.")
                if options.dry_run:
                    return own.say(f"Runs on the result of {source!r}.")
            return execute(ANALYSES[options.command], options, self.executor, own, self.parsed)

        with ThreadPoolExecutor(min(self.executor.slots, _MOST_AT_ONCE)) as pool:
            try:
                for name in waiting:
                    futures[name] = pool.submit(run_analysis, name)
                for name, future in futures.items():
                    self.narrator.say(f"== {name} ==")
                    narrators[name].take_turn()
                    try:
                        self.succeeded(name, future.result())
                    except Exception as error:
                        self.failed(name, error)
            except BaseException:
                self.executor.stopping.set()
                pool.shutdown(cancel_futures=True)
                raise

    def narrator_of(self, name: str) -> Narrator:
        return self.narrator.waiting(name)

    def succeeded(self, name: str, result: Any) -> None:
        self.results[name] = result

    def failed(self, name: str, error: Exception) -> None:
        self.failures[name] = error
        self.narrator.warn(f"{name} failed: {_reason(error)}")

    def finish(self, batch: Batch) -> dict[str, Any]:
        """Write what stands over all the results, and give them, or raise the failures. An earlier result stays."""
        self.release_cluster()
        if not batch.shared.dry_run:
            current = _current_results(self.out, batch, self.results)
            if self.has_only_bad_input:  # Otherwise some run will resume.
                self.parsed.keep_only(key for result in current.values() for key in result.run["ingested"])
            self._try_index(batch, current)
            try:
                _write_overview(self.out, {name: each for name, each in current.items() if isinstance(each, Result)})
            except InputError as error:
                if not self.failures:
                    raise
                self.narrator.warn(str(error))
        self.raise_failures(batch)
        return {name: result for name, result in self.results.items() if result is not None}

    @property
    def has_only_bad_input(self) -> bool:
        return all(isinstance(error, InputError) for error in self.failures.values())

    def raise_failures(self, batch: Batch) -> None:
        if failures := self.failures:
            first = next(iter(failures.values()))
            raise (InputError if self.has_only_bad_input else DistpermError)(
                f"{len(failures)} of {len(batch.analyses)} analyses failed: {examples(failures)}. The first: {first}"
            ) from first

    def _try_index(self, batch: Batch, current: dict[str, Any]) -> None:
        page = self.out / INDEX
        # One that is there is renewed in any case, so that it never shows what was replaced.
        if not (page.exists() or (current and not batch.shared.no_report)):
            return
        try:
            write_index(self.out, batch, current, {name: _reason(error) for name, error in self.failures.items()})
            self.narrator.say(f"Open {page}.")
        except Exception as error:  # The results are committed, and no page is worth failing them for.
            self.narrator.warn(f"The results are complete, but {page} was not written: {_reason(error)}")


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, DistpermError) else repr(error)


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
