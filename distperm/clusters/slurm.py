"""Workers on SLURM: as jobs of their own, or as the tasks of the allocation that this run is in."""

import logging
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest import mock

import distributed

from distperm.clusters.sbatch import WorkerJob, require_acceptable
from distperm.clusters.security import LOOPBACK, WORKER_ARGUMENTS, Started, environment
from distperm.errors import DistpermError, InputError, require
from distperm.options.clusters import Slurm, SlurmAllocation


def _manager(cluster: Slurm | SlurmAllocation, security: Any, worker: dict[str, Any] | None = None) -> Any:
    """Start a scheduler in this process, with no workers yet."""
    options = {"dashboard": cluster.dashboard, "dashboard_address": LOOPBACK, "interface": cluster.interface, "port": 0}
    scheduler = {"cls": distributed.Scheduler, "options": options | {"protocol": "tls", "security": security}}
    return distributed.SpecCluster(scheduler=scheduler, worker=worker, security=security, silence_logs=logging.CRITICAL)


def _log_directive(folder: str) -> str:
    if set(folder) & set('"\\\n\r'):
        raise InputError(
            f"sbatch cannot take the log folder {folder!r}. Set `logs` to one without quotes or backslashes."
        )
    os.makedirs(folder, exist_ok=True)
    return f'--output="{folder.replace("%", "%%")}/worker-%j.log"'


@contextmanager
def jobs(cluster: Slurm, security: Any, warn: Callable[[str], None]) -> Iterator[Started]:
    # Its import takes over Ctrl-C, and so fails in any thread but the main one.
    with mock.patch("signal.signal"):
        jobqueue = require("dask_jobqueue.slurm", "slurm")
    if not shutil.which("sbatch"):
        raise InputError(
            "The cluster's kind is slurm, and sbatch is not on the PATH. Run this on a node that can submit jobs."
        )
    directives = [_log_directive(os.path.abspath(cluster.logs or "distperm-logs")), *cluster.directives]

    def script(scheduler: str, name: int) -> str:
        return jobqueue.SLURMJob(
            scheduler,
            name=name,
            job_name="distperm-worker",
            cores=cluster.cores,
            processes=1,
            memory=cluster.memory,
            walltime=cluster.walltime,
            queue=cluster.queue,
            account=cluster.account,
            interface=cluster.interface,
            protocol="tls://",
            python=shlex.quote(sys.executable),
            job_extra_directives=directives,
            job_script_prologue=cluster.setup,
            worker_extra_args=list(WORKER_ARGUMENTS),
        ).job_script()

    # The cache gives each warning once, however many jobs and attempts it concerns.
    options = {"script": script, "keys": environment(security), "warn": cache(warn)}
    with _manager(cluster, security, {"cls": WorkerJob, "options": options}) as manager:
        require_acceptable(script(manager.scheduler_address, 0))
        if cluster.adaptive:
            manager.adapt(minimum=1, maximum=cluster.workers)
        else:
            manager.scale(cluster.workers)
        # Scaling to the present size submits again the jobs that were pre-empted or cancelled.
        yield Started.of(manager, lambda: manager.scale(len(manager.worker_spec)))


@contextmanager
def tasks(cluster: SlurmAllocation, security: Any) -> Iterator[Started]:
    if "SLURM_JOB_ID" not in os.environ:
        raise InputError(
            "The cluster slurm-allocation only works inside a job. Start the command with sbatch, not with srun."
        )
    with _manager(cluster, security) as manager:
        cores = os.environ.get("SLURM_CPUS_PER_TASK", "1")
        srun = ["srun", "--export=ALL", "--overlap", "--kill-on-bad-exit=0", "--wait=0", f"--cpus-per-task={cores}"]
        srun += [f"--ntasks={cluster.workers}"] if cluster.workers else []
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", manager.scheduler_address, *WORKER_ARGUMENTS]
        worker += [
            "--nthreads",
            cores,
            "--death-timeout",
            "60",
            *(["--interface", cluster.interface] if cluster.interface else []),
        ]
        variables = os.environ | environment(security) | {"DASK_LOGGING__DISTRIBUTED": "error"}
        step = subprocess.Popen([*srun, *worker], stdin=subprocess.DEVNULL, env=variables)

        def tend() -> None:
            if step.poll() is not None:
                raise DistpermError(
                    f"The workers have all ended (srun gave {step.returncode}). Run the command again to resume."
                )

        try:
            yield Started.of(manager, tend)
        finally:
            manager.close()
            try:
                step.wait(10)
            except subprocess.TimeoutExpired:
                step.terminate()
                step.wait()
