"""Compiling the kernels of the tails in a second process, while a first run compiles those that come before them.

Numba compiles on one core, however many threads wait for it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from distperm.clusters.executor import Executor
from distperm.options.base import as_list
from distperm.options.running import Running
from distperm.stats.catalog import STATISTICS
from distperm.stats.design import Design
from distperm.stats.genes import GeneBatch
from distperm.stats.jit import Kernel
from distperm.stats.kernel_cache import cache_folder

_started: set[str] = set()
"""The statistics for which this process has had help."""


def estimate_a_tail(statistic: str) -> None:
    """Test one made-up gene, whose first ten samples are group 1 and lie high."""
    labels = np.arange(100)[None] < 10
    values = np.random.default_rng(0).standard_normal(labels.shape) + 2 * labels
    STATISTICS[statistic].null(GeneBatch.prepare(values, labels, Design.build(100))).tail(0, 0, 6)


@contextmanager
def tails_compiled_aside(options: Running, executor: Executor) -> Iterator[None]:
    """Start the process once a kernel turns out not to be cached, if the run has a core for it."""
    given = dict(options)
    wanted = as_list(given.get("statistic")) if given.get("method") == "auto" else []
    statistics = [name for name, statistic in STATISTICS.items() if name in wanted and statistic.null_function]

    def start() -> None:
        if _started.issuperset(statistics) or not os.access(cache_folder(), os.W_OK):
            return
        _started.update(statistics)
        with suppress(OSError):  # The run compiles whatever it does not find.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *statistics],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            stack.callback(child.wait)
            stack.callback(child.kill)
            executor.lend_core(child.wait)

    with ExitStack() as stack:
        if executor.in_process and executor.local_threads > 1 and sys.executable and not options.dry_run:
            Kernel.on_compiling.append(start)
            stack.callback(Kernel.on_compiling.remove, start)
        yield


if __name__ == "__main__":
    for name in sys.argv[1:]:
        estimate_a_tail(name)
