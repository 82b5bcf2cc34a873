"""Map a function over pieces of work, as one Dask graph."""

import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self

import dask.threaded
from dask.task_spec import DataNode, Task, TaskRef
from dask.utils import parse_bytes

from distperm.clusters import resources
from distperm.errors import InputError
from distperm.narration import Narrator
from distperm.options.clusters import Requested, parse_cluster

if TYPE_CHECKING:
    from distperm.clusters.remote import Connection


def build_graph(
    call: Callable[[Any, Any], Any], shared: Any, pieces: Sequence[Any]
) -> tuple[dict[Any, Any], list[Any]]:
    """One task per piece, which is only a range of rows or columns, and one node for what they all need."""
    name = f"distperm-{uuid.uuid4().hex}"
    keys = [(name, index) for index in range(len(pieces))]
    tasks = {
        key: Task(key, call, TaskRef(name), DataNode(None, piece)) for key, piece in zip(keys, pieces, strict=True)
    }
    return {name: DataNode(name, shared), **tasks}, keys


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
    """Starts its cluster at the first task, so a run with nothing to do asks for none, and stops it on leaving."""

    def __init__(self, cluster: Any, workers: int | None, narrator: Narrator) -> None:
        self._narrator, self._stack = narrator, ExitStack()
        self._client = _given_client(cluster, self._stack)
        address = self._client and self._client.scheduler.address
        self.cluster = parse_cluster(
            {"kind": "address", "address": address} if address else cluster or "threads", workers
        )
        self._connection: Connection | None = None
        self.in_process = self.cluster.kind == "threads"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def local_threads(self) -> int:
        return (self.cluster.workers if self.in_process else None) or resources.cores()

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

    def map(self, label: str, function: Callable[[Any], Any], pieces: Sequence[Any]) -> list[Any]:
        if not pieces:
            return []
        with self._narrator.progress(label, len(pieces)) as advance:
            if self.in_process:
                graph, keys = build_graph(lambda work, piece: work(piece), function, pieces)
                callbacks = [(None, None, None, lambda key, *_: isinstance(key, tuple) and advance(), None)]
                # Our own pool is joined on an error, so no task still writes while the caller cleans up.
                with ThreadPoolExecutor(self.local_threads) as pool:
                    return list(dask.threaded.get(graph, keys, pool=pool, callbacks=callbacks))

            return self._connected().run(function, pieces, advance)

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

        if self._connection is None and self._client is not None:
            self._connection = remote.Connection(self._client, self.cluster)
        elif self._connection is None:
            self._connection = self._stack.enter_context(remote.connect(self.cluster, self._narrator))
        return self._connection
