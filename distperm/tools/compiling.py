"""`distperm compile`: fill a cache with the kernels of all analyses.

Rehearsals show which kernels there are, and for which types. Code for a CPU that this machine may not be able to run
is then compiled from that list. Numba settles its CPU once in a process, so each CPU has processes of its own.
"""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numba.core.registry import cpu_target

from distperm.clusters import resources
from distperm.errors import InputError
from distperm.narration import Narrator, counted
from distperm.stats.jit import Kernel
from distperm.stats.kernel_cache import cache_folder, portable_cpus, runnable
from distperm.store.paths import StorePath
from distperm.tools.options import CompileOptions
from distperm.tools.rehearsals import REHEARSALS

Needed = set[tuple[str, tuple[Any, ...]]]
"""Kernels as `module:name`, each with the types of its arguments."""


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    """Set variables for new processes, which must have them before they import Numba."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _rehearse(rehearsal: Callable[[Path], None]) -> Needed:
    with tempfile.TemporaryDirectory(prefix="distperm-") as folder:
        rehearsal(Path(folder))
    return {(f"{each.__module__}:{each.__name__}", types) for each in Kernel.every for types in each.signatures}


def _compile(needed: Needed) -> None:
    for name, types in needed:
        resolve_name(name).compile(types)


def _writable_folder(out: Any) -> Path:
    if out is not None and not StorePath.of(out).is_local:
        raise InputError(f"Kernels are loaded from a folder on disk, and {StorePath.of(out)} is not one.")
    folder = Path(StorePath.of(out).url) if out else cache_folder().parent
    try:
        (folder / cache_folder().name).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder / cache_folder().name).close()
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Choose another with --out.") from None
    return folder


def compile_kernels(options: CompileOptions, narrator: Narrator) -> None:
    folder, host = _writable_folder(options.out), cpu_target.target_context.codegen().magic_tuple()

    def on_processes(cpu: str | None, function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        variables = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": ""} if cpu else {}
        label, results = f"Compiling for {cpu or host[1]}", []
        workers = min(options.workers or resources.cores(), len(jobs))
        with (
            _environment(NUMBA_CACHE_DIR=str(folder), DISTPERM_KERNELS="", **variables),
            ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool,
            narrator.progress({label: len(jobs)}) as advance,
        ):
            for result in pool.map(function, jobs):
                results.append(result)
                advance(label)
        return results

    cpus = list(portable_cpus(host[0])) if options.portable else []
    first = next((cpu for _, cpu, _ in runnable(host)[1:] if cpu in cpus), None)
    found = on_processes(first, _rehearse, REHEARSALS)
    shares = [needed.difference(*found[:index]) for index, needed in enumerate(found)]
    for cpu in cpus:
        if cpu != first:
            on_processes(cpu, _compile, shares)
    narrator.say(f"{folder} holds {counted(sum(map(len, shares)), 'kernel')} for {' and '.join(cpus) or host[1]}.")
    if options.out:
        narrator.say(f"Runs use them with DISTPERM_KERNELS={folder}.")
