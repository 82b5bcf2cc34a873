"""Running a graph on threads or on a cluster."""

import copy
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self

import dask.threaded
from dask.utils import parse_bytes

from distperm.clusters import resources
from distperm.clusters.graph import Call, Key, build_graph
from distperm.errors import DistpermError, InputError
from distperm.narration import Narrator
from distperm.options.clusters import Requested, parse_cluster

if TYPE_CHECKING:
    from distperm.clusters.remote import Connection


def _given_client(cluster: Any, stack: ExitStack) -> Any:
    """Find the client that the caller passed or, with no cluster named, has active. Make one for a cluster object."""
    distributed = sys.modules.get("distributed")
    if distributed is None:
        return None
    if cluster is None:
        try:
            return distributed.default_client()
        except ValueError:
            return None
    is_client = isinstance(cluster, distributed.Client)
    if not (is_client or hasattr(cluster, "scheduler_address")):
        return None
    if getattr(cluster.status, "name", cluster.status) in ("closing", "closed"):
        raise InputError(f"The {type(cluster).__name__} given as `cluster` is closed. Start a new one.")
    if is_client:
        return cluster
    client = distributed.Client(cluster, set_as_default=False)
    stack.callback(client.close)  # Entering the client would make it the default.
    return client


class Executor:
    """Starts its cluster at the first task, so a run with nothing to do asks for none, and stops it on leaving.

    Several threads may run graphs on it at once, and then share its slots.
    """

    def __init__(self, cluster: Any, workers: int | None, narrator: Narrator) -> None:
        self._narrator, self._stack = narrator, ExitStack()
        self._client = _given_client(cluster, self._stack)
        address = self._client and self._client.scheduler.address
        self.cluster = parse_cluster(
            {"kind": "address", "address": address} if address else cluster or "threads", workers
        )
        self._connection: Connection | None = None
        self.in_process = self.cluster.kind == "threads"
        self._free_threads, self._connecting = threading.Semaphore(self.local_threads), threading.Lock()
        self.stopping = threading.Event()
        """Set it to make every graph that is running fail."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def on_threads(self) -> Self:
        """Give an executor that has this one's sizes but never starts its cluster, for a dry run."""
        local = copy.copy(self)
        local.in_process = True
        return local

    @property
    def local_threads(self) -> int:
        return (self.cluster.workers if self.cluster.kind == "threads" else None) or resources.cores()

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""
        if self._client is not None and self.cluster.workers is None and self.cluster.kind == "address":
            # A cluster object also knows of the workers that are still queued.
            return max(sum(self._client.nthreads().values()), len(getattr(self._client.cluster, "plan", ())), 1)
        if self.cluster.kind == "slurm-allocation":
            return resources.allocated_cores()
        if isinstance(self.cluster, Requested):
            return self.cluster.workers * self.cluster.cores
        return self.cluster.workers or resources.cores()

    @property
    def memory_per_slot(self) -> int:
        if isinstance(self.cluster, Requested):
            return int(parse_bytes(self.cluster.memory) // self.cluster.cores)
        return resources.memory() // min(self.slots, resources.cores())

    def run(
        self, calls: Sequence[Call], known: Mapping[Key, Any], wanted: set[Key], on_done: Callable[[Key, Any], None]
    ) -> None:
        """Run the calls as one graph. `on_done` gets each wanted result, and None for each call with a label."""
        watched = wanted | {call.key for call in calls if call.label}
        if not calls:
            return
        if not self.in_process:
            self._connected().run(calls, known, wanted, watched, on_done)
            return

        def after_task(key: Key, result: Any, *_: Any) -> None:
            if key in watched:
                on_done(key, result if key in wanted else None)

        graph, callbacks = build_graph(calls, known, self._invoke), [(None, None, None, after_task, None)]
        # Our own pool is joined on an error, so no task still writes while the caller cleans up.
        with ThreadPoolExecutor(self.local_threads) as pool:
            dask.threaded.get(graph, list(wanted), pool=pool, callbacks=callbacks)

    def lend_core(self, wait: Callable[[], Any]) -> None:
        """Run one task fewer at a time until `wait` returns."""

        def hold() -> None:
            with self._free_threads:
                wait()

        threading.Thread(target=hold, daemon=True).start()

    def _invoke(self, function: Callable[..., Any], given: dict[str, Any]) -> Any:
        with self._free_threads:
            if self.stopping.is_set():
                raise DistpermError("The run was stopped.")
            return function(*given["arguments"])

    def map(self, label: str, function: Callable[[Any], Any], blocks: Sequence[Any]) -> list[Any]:
        """Call a function on each block, with no receipts."""
        name = label.partition(" ")[0].lower() or "map"
        calls = [Call((name, index), function, block) for index, block in enumerate(blocks)]
        results: dict[Key, Any] = {}

        def on_done(key: Key, result: Any) -> None:
            results[key] = result
            advance(label)

        with self._narrator.progress({label: len(calls)}) as advance:
            self.run(calls, {}, {call.key for call in calls}, on_done)
        return [results[call.key] for call in calls]

    @contextmanager
    def as_default(self) -> Iterator[None]:
        """Make the cluster compute the Dask collections that are computed inside the block.

        On threads, Dask's own choice stands, since an active client may hold a collection's chunks.
        """
        if self.in_process:
            settings = {"num_workers": self.local_threads}
        else:
            self._connected().await_worker()
            settings = {"scheduler": self._connected().client}
        with dask.config.set(settings):
            yield

    def _connected(self) -> "Connection":
        from distperm.clusters import remote  # Importing `distributed` takes half a second.

        with self._connecting:
            if self._connection is None and self._client is not None:
                self._connection = remote.Connection(self._client, self.cluster, self.stopping)
            elif self._connection is None:
                started = remote.connect(self.cluster, self._narrator, self.stopping)
                self._connection = self._stack.enter_context(started)
            return self._connection
