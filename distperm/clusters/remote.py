"""Running a graph on a `distributed` scheduler, and starting one where needed."""

import logging
import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import dask
import distributed

from distperm.clusters import kubernetes, resources, slurm, versions
from distperm.clusters.graph import Call, Key, build_graph, scoped
from distperm.clusters.security import LOOPBACK, Started, closed_settings, throwaway_keys
from distperm.errors import DistpermError
from distperm.narration import Narrator
from distperm.options import clusters

_HINTS = {
    "slurm": "Look at `squeue` and at the workers' logs",
    "kubernetes": "Look at `kubectl describe pods`, and check that the Dask operator runs",
}


@contextmanager
def _explained_failures() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise DistpermError("Workers keep dying on one task. Give them more memory, or lower --chunk-genes.") from None
    except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise DistpermError(f"Lost the scheduler ({error}). Run the command again to resume.") from None
    except ImportError as error:
        versions.explain_mismatch(error)
        raise


@dataclass(frozen=True)
class Connection:
    """A client whose cluster has this run's version of Python."""

    client: Any
    cluster: clusters.Cluster
    stopping: threading.Event
    tend: Callable[[], None] = lambda: None
    """Called while waiting: replaces lost workers, or raises if none can come."""
    _tending: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        with _explained_failures():
            versions.require_same_python(self.client)

    def await_worker(self) -> None:
        """Wait until a worker has shown that it can run a task. An adaptive cluster starts none without one."""
        probe = Call(("probe", 0), bool, None)
        self.run([probe], {}, {probe.key}, {probe.key}, lambda *_: None)

    def run(
        self,
        calls: Sequence[Call],
        known: Mapping[Key, Any],
        wanted: set[Key],
        watched: set[Key],
        on_done: Callable[[Key, Any], None],
    ) -> None:
        """Fetch the `wanted` results. Of the other `watched` tasks, only the news that they ended comes here."""
        token = f"-{uuid.uuid4().hex}"
        keys = {scoped(key, token): key for key in watched}
        graph = build_graph(calls, known, versions.invoke_guarded, versions.guard, token)
        futures = self.client.get(graph, list(keys), sync=False)
        try:
            with _explained_failures():
                for key, result in self._as_finished(futures, {scoped(key, token) for key in wanted}):
                    on_done(keys[key], result)
        finally:
            # The scheduler drops what nobody waits for. `cancel` trips over tasks that only feed others.
            for future in futures:
                future.release()

    def _as_finished(self, futures: list[Any], wanted: set[Key]) -> Iterator[tuple[Key, Any]]:
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        left, last_seen = len(futures), time.monotonic()
        while left:
            if self.stopping.is_set():
                raise DistpermError("The run was stopped.")
            try:
                future = finished.get(timeout=1)
                is_needed = future.key in wanted or future.status in ("error", "cancelled")
                # The result may have died with its worker, and must not be awaited where no worker is left.
                result = future.result(timeout=5) if is_needed else None
            except (queue.Empty, TimeoutError) as waiting:
                if isinstance(waiting, TimeoutError):
                    if future.status == "error":
                        raise
                    finished.put(future)
                with self._tending:
                    self.tend()
                last_seen = self._require_workers(last_seen)
                continue
            left, last_seen = left - 1, time.monotonic()
            yield future.key, result

    def _require_workers(self, last_seen: float) -> float:
        if self.client.status != "running":
            raise DistpermError("Lost the scheduler. Run the command again to resume.")
        if self.client.nthreads():
            return time.monotonic()
        if time.monotonic() - last_seen > self.cluster.wait:
            hint = _HINTS.get(self.cluster.kind, "Check that workers can reach the scheduler")
            raise DistpermError(
                f"There has been no worker for {self.cluster.wait:g} s. {hint}, or raise the cluster's `wait`. "
                "Run the command again to resume."
            )
        return last_seen


@contextmanager
def connect(cluster: clusters.Cluster, narrator: Narrator, stopping: threading.Event) -> Iterator[Connection]:
    """Connect, and tear down whatever was started for it, however the block ends."""
    with ExitStack() as stack:
        security = None
        if isinstance(cluster, clusters.Address):
            started = Started(cluster.address)
        else:
            stack.enter_context(dask.config.set(closed_settings(getattr(cluster, "dashboard", False))))
            security = throwaway_keys()
            started = stack.enter_context(_start(cluster, security, narrator))
            if started.dashboard and getattr(cluster, "dashboard", False):
                narrator.say(f"Dashboard: {started.dashboard}")
        try:
            client = distributed.Client(
                started.address, security=security, set_as_default=False, timeout=min(cluster.wait, 60)
            )
        except (OSError, ValueError, TypeError) as error:
            raise DistpermError(f"Cannot connect to the scheduler at {started.address}: {error}") from None
        stack.callback(client.close)
        yield Connection(client, cluster, stopping, started.tend)


def _start(cluster: clusters.Cluster, security: Any, narrator: Narrator) -> AbstractContextManager[Started]:
    if isinstance(cluster, clusters.Kubernetes):
        return kubernetes.pods(cluster, security)
    if isinstance(cluster, clusters.Slurm):
        return slurm.jobs(cluster, security, narrator.warn)
    if isinstance(cluster, clusters.SlurmAllocation):
        return slurm.tasks(cluster, security)
    assert isinstance(cluster, clusters.Processes)
    return _processes(cluster, security)


@contextmanager
def _processes(cluster: clusters.Processes, security: Any) -> Iterator[Started]:
    with distributed.LocalCluster(
        n_workers=cluster.workers or resources.cores(),
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tls",
        security=security,
        dashboard_address=LOOPBACK,
        worker_dashboard_address=LOOPBACK,
        scheduler_kwargs={"dashboard": cluster.dashboard},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    ) as local:
        yield Started.of(local)
