"""A run into a result folder: skip or resume it, commit its result, draw its report, tidy up."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

from distperm.clusters.executor import Executor
from distperm.data.loader import Loader
from distperm.data.parsed import ParsedInputs
from distperm.errors import InputError, examples
from distperm.narration import Narrator, counted
from distperm.options.base import Mark
from distperm.options.running import Running
from distperm.runs.analysis import Analysis
from distperm.runs.history import History
from distperm.runs.identity import Identity
from distperm.runs.outcome import Outcome
from distperm.runs.record import describe_run
from distperm.runs.result import BaseResult
from distperm.runtime.plan import Plan, Workspace
from distperm.store import lease
from distperm.store.arrays import DamageError, seal_group, verify, write_whole
from distperm.store.folder import ResultFolder, read_record
from distperm.store.ledger import check_output_folder
from distperm.store.paths import StorePath
from distperm.store.tables import to_parquet, to_tsv


def _draw(kind: type[BaseResult], path: str) -> str:
    return kind.read(path).report()


def write_report(result: BaseResult, page: str | None = None) -> StorePath:
    assert result.path is not None
    place = StorePath(result.path)
    folder = ResultFolder(place.parent.parent if place.name == result.run["run_id"] else place)
    folder.add_report(result.run, (page or result.report()).encode())
    return place / "report.html"


class FolderRun:
    def __init__(
        self, analysis: Analysis, options: Running, executor: Executor, narrator: Narrator, shared: ParsedInputs | None
    ) -> None:
        self._analysis, self._options, self._executor, self._narrator = analysis, options, executor, narrator
        self._folder = folder = ResultFolder(StorePath.of(str(options.out)), options.scratch)
        self._parsed, self._is_shared = shared or ParsedInputs(folder.scratch), shared is not None
        self._shown = (*analysis.result.shown, "report.html")
        records = [read_record(folder.place) or {}, *folder.plans().values()]
        self._identity = Identity.of(options, [entry for each in records for entry in each.get("inputs", [])], executor)

    def execute(self) -> BaseResult:
        folder, options = self._folder, self._options
        check_output_folder(folder.place, (), overwrite=True)
        self._check_inputs_stay()
        with folder.place.removed_if_unused(), lease.hold(folder.place / ".lease") as held:
            history = History(folder, self._identity, options)
            record = history.current
            if record is None or not history.is_up_to_date():
                folder.check_free(self._shown[:-1] if options.no_report else self._shown)
                record = self._compute(history, held)
                self._keep_parsed(record["ingested"])
            if record is history.current:
                self._narrator.say(f"{folder.place} is up to date: the inputs and options are unchanged.")
            if (edited := folder.publish(record, self._shown)) and record is not history.current:
                self._narrator.warn(f"{examples(edited)} in {folder.place} was edited, so it is not renewed.")
            result: BaseResult = self._analysis.result.read(folder.place.url)
            if not options.no_report and not (folder.run(record["run_id"]) / "report.html").exists():
                self._try_report(result, on_worker=record is not history.current and not self._executor.in_process)
            held.confirm()
            if kept := folder.tidy(record):
                self._narrator.say(f"Kept {examples(kept)}, which distperm did not write, or which was changed.")
            return result

    def _check_inputs_stay(self) -> None:
        """Refuse a run whose commit would delete or replace one of its own inputs."""
        given = [source for name in self._options.marked(Mark.RESULT) for source in self._options.sources(name)]
        paths = [source.path if isinstance(source, BaseResult) else source for source in given]
        results, out = [StorePath.of(path) for path in paths if isinstance(path, str)], self._folder.place
        replaced = [out / name for name in ("runs", ".scratch", *self._shown, *self._folder.copies())]
        for place in (*results, *(listing.place for listing, _ in self._identity.listings)):
            if any(map(place.lies_in, replaced)) or (place in results and (place / "runs").lies_in(replaced[0])):
                raise InputError(f"{out} holds {place}, which this run reads. Choose another --out.")
            for written in (out, self._folder.scratch):
                if place not in results and written.lies_in(place):
                    raise InputError(f"{written} would lie in the input {place}, and change it. Choose another place.")

    def _keep_parsed(self, keys: list[str]) -> None:
        if not self._is_shared:  # A config tidies its own, once all its analyses have ended.
            self._parsed.keep_only(keys)

    def _attempt(self, loader: Loader, store: StorePath) -> Outcome:
        outcome: Outcome = self._analysis.plan(self._options, loader)()
        with loader.plan.timed("Writing"):
            for name, array in {**outcome.arrays, **outcome.table_arrays}.items():
                write_whole(store / name, *array)
            seal_group(store, "result")
        if loader.plan.tasks["resumed"]:
            verify(store)
        return outcome

    def _analyse(self, history: History) -> tuple[str, Loader, Outcome]:
        """Begin or resume a run. Working files that turn out to be damaged are made again."""
        folder, narrator, damaged = self._folder, self._narrator, set()
        while True:
            run_id, narrator.notes, narrator.warnings = history.choose_run(), [], []
            workspace = Workspace(folder.run(run_id), folder.scratch / run_id)
            is_resumed = folder.has_checkpoints(run_id)
            loader = Loader(Plan(self._executor, narrator, workspace), self._parsed, self._identity.content)
            try:
                outcome = self._attempt(loader, workspace.store)
            except DamageError as error:
                key = next((key for key in loader.used if error.place.lies_in(self._parsed.store(key))), None)
                is_ours = key or any(map(error.place.lies_in, (workspace.run, workspace.scratch)))
                if not is_ours or (key and ParsedInputs.first_key(key)) in damaged:
                    raise
                damaged.add(key and ParsedInputs.first_key(key))
                narrator.say(f"{error.place} is damaged, so it is made again.")
                if key:
                    self._parsed.give_up(key)
                else:
                    folder.discard(run_id)
                continue
            except InputError as error:
                # Resuming would only meet the same error, unless an earlier attempt did not, or a file failed to open.
                if not is_resumed and not (isinstance(error.__context__, OSError) and folder.has_checkpoints(run_id)):
                    self._give_up(run_id, loader, history, is_stale=bool(self._identity.edited(self._executor)))
                raise
            if edited := self._identity.edited(self._executor):
                self._give_up(run_id, loader, history, is_stale=True)
                raise InputError(f"{edited[0]} changed during the run, so nothing was kept. Run the command again.")
            return run_id, loader, outcome

    def _give_up(self, run_id: str, loader: Loader, history: History, *, is_stale: bool) -> None:
        self._folder.discard(run_id)
        for key in loader.used if is_stale else ():
            self._parsed.store(key).remove()
        self._keep_parsed(history.current["ingested"] if history.current else [])

    def _compute(self, history: History, held: lease.Lease) -> dict[str, Any]:
        started, folder, options = time.perf_counter(), self._folder, self._options
        run_id, loader, outcome = self._analyse(history)
        files = {name: text.encode() for name, text in outcome.texts.items()}
        for name, table in outcome.tables.items():
            files[f"{name}.parquet"] = to_parquet(table)
            if f"{name}.tsv" in self._shown:
                files[f"{name}.tsv"] = to_tsv(table)
        held.confirm()
        folder.write_files(run_id, files)
        if history.current and history.is_repeat(run_id):
            folder.discard(run_id)
            return history.current
        earlier, replaced = history.split()
        if earlier:
            self._write_changes(run_id, outcome)
            if not options.history:
                kept = counted(len(earlier), "earlier run")
                self._narrator.say(f"Kept {kept} in {folder.place}/runs; --keep-runs limits them.")
        record = describe_run(options, loader.plan, outcome, started) | {
            "run_id": run_id,
            "history": history.is_kept,
            "earlier_runs": earlier,
            "fingerprint": self._identity.fingerprint,
            "identity": self._identity.options,
            "inputs": self._identity.inputs,
            "ingested": loader.used if options.history else [],
        }
        held.confirm()
        folder.commit(record, [run for run in replaced if run != run_id])
        return record

    def _write_changes(self, run_id: str, outcome: Outcome) -> None:
        with suppress(InputError):  # A damaged earlier run has nothing to compare with.
            previous = self._analysis.result.read(self._folder.place.url)
            if changes := self._analysis.result({}, outcome.tables, {}).changes_since(previous):
                self._narrator.note(f"Since the run of {previous.run['finished']}: {changes[1]}")
                self._folder.write_files(run_id, {"changes.tsv": to_tsv(changes[0])})

    def _try_report(self, result: BaseResult, *, on_worker: bool) -> None:
        """A report reads many chunks of the result, so a cluster that is running draws it, near the data."""
        try:
            pages = self._executor.map("Drawing", partial(_draw, type(result)), [result.path]) if on_worker else []
            write_report(result, *pages)
        except Exception as error:  # The result is committed, and no drawing is worth failing it for.
            self._narrator.warn(
                f"The result is complete, but its report failed ({error!r}). `distperm report` tries again."
            )
