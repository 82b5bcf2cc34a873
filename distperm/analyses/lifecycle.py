"""What happens around an analysis: skip or resume it, commit its result, draw its report, tidy up."""

import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

import distperm
from distperm.analyses.diff import compare, describe_changes
from distperm.analyses.history import History
from distperm.analyses.identity import Identity, describe_options
from distperm.clusters.executor import Executor
from distperm.clusters.job import Job
from distperm.errors import InputError, examples
from distperm.narration import Narrator, counted
from distperm.options.analyses import Running
from distperm.results import Finished, Result, open_result, result_type
from distperm.store import lease, provenance
from distperm.store.arrays import FORMAT, DamageError, StoredArray, seal_group, verify, write_whole
from distperm.store.folder import COPIED, ResultFolder, read_record
from distperm.store.ledger import check_output_folder
from distperm.store.place import Place
from distperm.store.tables import to_parquet, to_tsv

_MOST_BYTES_KEPT = 1 << 30


@dataclass
class Context:
    """What an analysis is given."""

    job: Job
    identity: Identity | None = None
    folder: ResultFolder | None = None
    ingested: list[str] = field(default_factory=list)

    def ingest_target(self, source: Any, *details: Any) -> Place | None:
        """Name the store for an input. In a result folder the name follows the content, so it can be reused."""
        if self.identity is None or self.folder is None:
            return None if self.job.scratch is None else self.job.scratch / f"input-{uuid.uuid4().hex}.zarr"
        content = self.identity.content(source) or uuid.uuid4().hex
        self.ingested.append(provenance.digest([distperm.__version__, FORMAT, content, *details]))
        return self.folder.ingested(self.ingested[-1])


@dataclass
class Outcome:
    """What an analysis hands back. Its arrays are already in the job's store, if there is one."""

    tables: dict[str, pd.DataFrame]
    arrays: dict[str, Any]
    facts: dict[str, Any]
    texts: dict[str, str] = field(default_factory=dict)


def keep_array(job: Job, outcome: Outcome, name: str, values: Any, dimensions: tuple[str, ...]) -> None:
    outcome.arrays[name] = np.asarray(values)
    if job.store is not None:
        write_whole(job.store / name, values, dimensions)


Analysis = Callable[[Any, Context], Outcome | None]


def carry_out(analysis: Analysis, options: Running, executor: Executor, narrator: Narrator) -> Finished | None:
    """Return the result, or None after a dry run."""
    if options.out is None or options.dry_run:
        return _without_folder(analysis, options, executor, narrator)
    folder = ResultFolder(Place.of(options.out), options.scratch)
    current = read_record(folder.place)
    known = [entry for record in [current or {}, *folder.plans().values()] for entry in record.get("inputs", [])]
    identity = Identity.of(options, known, executor)
    check_output_folder(folder.place, (), overwrite=True)
    _check_inputs_stay(folder, options, identity)
    existed = folder.place.exists()
    try:
        with lease.hold(folder.place / ".lease") as held:
            history = History(folder, identity, options)
            record = history.current
            if record is None or not history.is_up_to_date():
                folder.check_free(_top_files(options))
                record = _compute(analysis, options, executor, narrator, identity, history, held)
            if record is history.current:
                narrator.say(f"{folder.place} is up to date: the inputs and options are unchanged.")
            folder.publish(record)
            result: Finished = open_result(folder.place.url)
            if not options.no_report and not (folder.run(record["run_id"]) / "report.html").exists():
                _try_report(result, narrator)
            held.confirm()
            if kept := folder.tidy(record):
                narrator.say(f"Kept {examples(kept)}, which distperm did not write, or which was changed.")
            return result
    finally:
        if not existed:
            folder.place.remove_if_empty()


def _check_inputs_stay(folder: ResultFolder, options: Running, identity: Identity) -> None:
    """Refuse a run whose commit would delete or replace one of its own inputs."""
    source = getattr(options, "outliers", None)
    source = source.path if isinstance(source, Finished) else source
    results = [Place.of(source)] if isinstance(source, str) else []
    replaced = [folder.place / name for name in ("runs", ".scratch", *COPIED)]
    for place in (*results, *(listing.place for listing, _ in identity.listings)):
        if any(map(place.lies_in, replaced)) or (place in results and (place / "runs").lies_in(replaced[0])):
            raise InputError(f"{folder.place} holds {place}, which this run reads. Choose another --out.")


def _top_files(options: Running) -> tuple[str, ...]:
    """List the files that this run may put at the top of its folder."""
    own = ("samples", "signatures", "tree") if options.command == "subtypes" else ("genes", "regions", "changes")
    return tuple(name for name in COPIED if name.startswith(own) or (name == "report.html" and not options.no_report))


def _job(options: Running, executor: Executor, narrator: Narrator, run: Place, scratch: Place) -> Job:
    (scratch / "visible").write(b"")
    witnesses = run / "plan.json", scratch / "visible"
    return Job(executor, narrator, scratch, run / "result.zarr", witnesses, options.chunk_genes, options.dry_run)


def _record(options: Running, job: Job, outcome: Outcome, started: float) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "command": options.command,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **outcome.facts,
        "options": describe_options(options) | outcome.facts.get("options", {}),
        "notes": job.narrator.notes,
        "versions": {"distperm": distperm.__version__, "algorithm": provenance.ALGORITHM, **provenance.versions()},
        "execution": {"cluster": job.executor.cluster.kind, "chunk_genes": job.chunk_genes, "tasks": job.tasks},
        "timings": {**job.timings, "Total": round(time.perf_counter() - started, 3)},
        "tables": list(outcome.tables),
        "arrays": list(outcome.arrays),
        "texts": list(outcome.texts),
    }


def _analyse(
    analysis: Analysis, options: Running, executor: Executor, narrator: Narrator, identity: Identity, history: History
) -> tuple[str, Context, Outcome]:
    """Begin or resume a run. Working files that turn out to be damaged are made again."""
    folder, damaged = history.folder, set()
    while True:
        run_id = history.choose_run()
        run, narrator.notes = folder.run(run_id), []
        context = Context(_job(options, executor, narrator, run, folder.scratch / run_id), identity, folder)
        try:
            outcome = analysis(options, context)
            assert outcome is not None
            seal_group(run / "result.zarr", "result")
            if context.job.tasks["resumed"]:
                verify(run / "result.zarr")
            if edited := identity.edited(executor):
                raise InputError(f"{edited[0]} changed during the run, so nothing was kept. Run the command again.")
        except DamageError as error:
            cached = [store for store in map(folder.ingested, context.ingested) if error.place.lies_in(store)]
            what = cached[0] if cached else "the run"
            if what in damaged or not any(map(error.place.lies_in, (folder.scratch, run))):
                raise
            damaged.add(what)
            narrator.say(f"{error.place} is damaged, so it is made again.")
            if cached:
                cached[0].remove()
            else:
                folder.discard(run_id)
        except InputError as error:
            # Resuming would only meet the same error, unless it was a file that could not be opened.
            if not (isinstance(error.__context__, OSError) and folder.has_checkpoints(run_id)):
                is_reusable = history.current and not identity.edited(executor)
                folder.discard(run_id)
                folder.clear_ingested(history.current["ingested"] if history.current and is_reusable else [])
            raise
        else:
            return run_id, context, outcome


def _compute(
    analysis: Analysis,
    options: Running,
    executor: Executor,
    narrator: Narrator,
    identity: Identity,
    history: History,
    held: lease.Lease,
) -> dict[str, Any]:
    started, folder = time.perf_counter(), history.folder
    run_id, context, outcome = _analyse(analysis, options, executor, narrator, identity, history)
    files = {name: text.encode() for name, text in outcome.texts.items()}
    for name, table in outcome.tables.items():
        files[f"{name}.parquet"] = to_parquet(table)
        if f"{name}.tsv" in COPIED:
            files[f"{name}.tsv"] = to_tsv(table)
    held.confirm()
    folder.write_files(run_id, files)
    if history.current and history.is_repeat(run_id):
        folder.discard(run_id)
        folder.clear_ingested(history.current["ingested"])
        return history.current
    earlier, replaced = history.split()
    if earlier and "genes" in outcome.tables:
        with suppress(InputError):  # A damaged earlier run has nothing to compare with.
            if isinstance(previous := open_result(folder.place.url), Result):
                changes = compare(previous.genes, outcome.tables["genes"])
                narrator.note(f"Since the run of {previous.run['finished']}: {describe_changes(changes)}")
                folder.write_files(run_id, {"changes.tsv": to_tsv(changes)})
    if earlier and not options.history:
        narrator.say(f"Kept {counted(len(earlier), 'earlier run')} in {folder.place}/runs; --keep-runs limits them.")
    record = _record(options, context.job, outcome, started) | {
        "run_id": run_id,
        "history": options.history,
        "earlier_runs": earlier,
        "fingerprint": identity.fingerprint,
        "identity": identity.options,
        "inputs": identity.inputs,
        "ingested": context.ingested if options.history else [],
    }
    held.confirm()
    folder.commit(record, [run for run in replaced if run != run_id])
    return record


def write_report(result: Finished) -> Place:
    assert result.path is not None
    place = Place(result.path)
    folder = ResultFolder(place.parent.parent if place.name == result.run["run_id"] else place)
    folder.add_report(result.run, result.report().encode())
    return place / "report.html"


def _try_report(result: Finished, narrator: Narrator) -> None:
    try:
        write_report(result)
    except Exception as error:  # The result is committed, and no drawing is worth failing it for.
        narrator.warn(f"The result is complete, but its report failed ({error!r}). `distperm report` tries again.")


def _without_folder(analysis: Analysis, options: Running, executor: Executor, narrator: Narrator) -> Finished | None:
    started = time.perf_counter()
    with ExitStack() as stack:
        job = Job(executor, narrator, chunk_genes=options.chunk_genes, dry=options.dry_run)
        if options.scratch or not executor.in_process or options.reads_matrix_files:
            if options.scratch and not options.dry_run:
                place = Place.of(options.scratch) / f"distperm-{uuid.uuid4().hex}"
                stack.callback(place.remove)
            else:
                place = Place.of(stack.enter_context(tempfile.TemporaryDirectory(prefix="distperm-")))
            (place / "plan.json").write(b"{}")
            job = _job(options, executor, narrator, place, place)
        outcome = analysis(options, Context(job))
        if outcome is None:
            return None
        arrays = {
            name: array[...] if isinstance(array, StoredArray) else array
            for name, array in outcome.arrays.items()
            if not isinstance(array, StoredArray) or np.prod(array.shape) * array.dtype.itemsize <= _MOST_BYTES_KEPT
        }
    record = _record(options, job, outcome, started)
    return result_type(options.command)(record, outcome.tables, arrays, None, outcome.texts)
