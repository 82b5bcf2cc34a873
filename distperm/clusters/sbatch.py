"""One worker's job: submitting it until SLURM takes it, and cancelling it."""

import asyncio
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from distributed.deploy import ProcessInterface

from distperm.errors import InputError

_FIRST_PAUSE, _LONGEST_PAUSE = 1, 60
_TRIALS = 3
_SITE_VARIABLES = ("SLURM_CLUSTERS", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT")
"""These say which SLURM to talk to. The others describe the job that this run is in, and would leak into requests."""


def _call(*command: str, script: str = "", keys: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith("SLURM_") or name in _SITE_VARIABLES
    }
    return subprocess.run(command, input=script, text=True, capture_output=True, env=variables | (keys or {}))


def require_acceptable(script: str) -> None:
    """Stop at once for a job that SLURM refuses every time, such as one for an unknown queue."""
    for attempt in range(_TRIALS):
        time.sleep(_FIRST_PAUSE if attempt else 0)
        if not (trial := _call("sbatch", "--test-only", script=script)).returncode:
            return
    raise InputError(f"SLURM refuses the workers' jobs: {trial.stderr.strip()}")


class WorkerJob(ProcessInterface):
    """Gets the keys through sbatch's environment, not through files on a shared disk."""

    def __init__(
        self,
        scheduler: str,
        name: int,
        script: Callable[[str, int], str],
        keys: dict[str, str],
        warn: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._script, self._keys, self._warn = script(scheduler, name), keys, warn

    async def start(self) -> None:
        # In the background, since the cluster can neither scale nor close while a job is starting.
        self._submission = asyncio.create_task(self._submit())
        await super().start()

    async def _submit(self) -> str | None:
        """Give "ID" or "ID;CLUSTER", or None if the job is closed before SLURM takes it."""
        pause = _FIRST_PAUSE
        while True:
            done = await asyncio.to_thread(
                _call, "sbatch", "--parsable", "--export=ALL", script=self._script, keys=self._keys
            )
            if not done.returncode:
                return done.stdout.strip().rpartition("\n")[2]  # A site's wrapper may print lines of its own first.
            self._warn(f"SLURM refused a worker's job, which will be submitted again: {' '.join(done.stderr.split())}")
            with suppress(TimeoutError):
                await asyncio.wait_for(self.finished(), pause)
                return None
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def close(self) -> None:
        await super().close()
        if job := await self._submission:
            number, _, cluster = job.partition(";")
            place = [f"--clusters={cluster}"] if cluster else []
            done = await asyncio.to_thread(_call, "scancel", "--quiet", *place, number)
            if done.returncode:
                self._warn(f"The worker's job {number} could not be cancelled: {' '.join(done.stderr.split())}")
