"""Running one analysis: in memory, as a dry run, or into a result folder."""

import sys
import tempfile
import time
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np

from distperm.clusters.executor import Executor
from distperm.data.loader import Loader
from distperm.data.parsed import ParsedInputs
from distperm.errors import secrets_hidden
from distperm.narration import Narrator
from distperm.options.running import Running
from distperm.runs.analysis import Analysis
from distperm.runs.first_run import tails_compiled_aside
from distperm.runs.folder_run import FolderRun
from distperm.runs.outcome import MOST_BYTES_KEPT
from distperm.runs.record import describe_run
from distperm.runs.result import BaseResult
from distperm.runtime.plan import Plan, Workspace
from distperm.runtime.preview import Preview
from distperm.store.arrays import StoredArray
from distperm.store.paths import StorePath


@secrets_hidden()
def call(analysis: Analysis, values: Mapping[str, Any]) -> Any:
    """Run an analysis for its Python function."""
    options = analysis.options.check(values)
    return run_alone(analysis, options, Narrator(None if options.quiet else sys.stderr))


def run_alone(analysis: Analysis, options: Running, narrator: Narrator) -> BaseResult | Preview:
    with Executor(options.cluster, options.workers, narrator) as executor:
        return execute(analysis, options, executor, narrator)


def execute(
    analysis: Analysis, options: Running, executor: Executor, narrator: Narrator, shared: ParsedInputs | None = None
) -> BaseResult | Preview:
    """Give the result or, for a dry run, the plan. `shared` holds the parsed inputs of a config."""
    with tails_compiled_aside(options, executor):
        if options.out is None or options.dry_run:
            result = _without_folder(analysis, options, executor, narrator)
        else:
            result = FolderRun(analysis, options, executor, narrator, shared).execute()
    if isinstance(result, Preview):
        narrator.say(f"{result}\nThis was a dry run: nothing was computed or written.")
    elif narrator.notes and not options.quiet:
        narrator.say(result.summary(narrator.notes))
    return result


def _temporary_workspace(options: Running, stack: ExitStack) -> Workspace:
    if options.scratch and not options.dry_run:
        place = StorePath.of(options.scratch) / f"distperm-{uuid.uuid4().hex}"
        stack.callback(place.remove)
    else:
        place = StorePath.of(stack.enter_context(tempfile.TemporaryDirectory(prefix="distperm-")))
    (place / "plan.json").write(b"{}")
    return Workspace(place, place)


def _without_folder(
    analysis: Analysis, options: Running, executor: Executor, narrator: Narrator
) -> BaseResult | Preview:
    started = time.perf_counter()
    with ExitStack() as stack:
        needs_files = options.scratch or options.dry_run or options.reads_matrix_files or not executor.in_process
        workspace = _temporary_workspace(options, stack) if needs_files else None
        plan = Plan(executor.on_threads() if options.dry_run else executor, narrator, workspace)
        finish = analysis.plan(options, Loader(plan, ParsedInputs(workspace.scratch) if workspace else None))
        if options.dry_run:
            return plan.preview()
        outcome = finish()
        arrays = {
            name: array[...] if isinstance(array, StoredArray) else array
            for name, array in outcome.outputs.items()
            if not isinstance(array, StoredArray) or np.prod(array.shape) * array.dtype.itemsize <= MOST_BYTES_KEPT
        }
        arrays |= {name: np.asarray(array.values) for name, array in {**outcome.arrays, **outcome.table_arrays}.items()}
        dimensions = outcome.dimensions()
    record = describe_run(options, plan, outcome, started)
    result: BaseResult = analysis.result(record, outcome.tables, arrays, None, outcome.texts, dimensions)
    return result
