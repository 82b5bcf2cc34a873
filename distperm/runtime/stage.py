"""One stage of a plan, as the tasks that it becomes."""

import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from distperm.clusters.graph import Call, Key
from distperm.errors import DistpermError, secrets_hidden
from distperm.runtime import records
from distperm.runtime.refs import Ref, resolved
from distperm.runtime.sizes import slices
from distperm.store.paths import StorePath

_FAN_IN = 24


@lru_cache(64)
def _require_visible(probe_files: tuple[StorePath, ...]) -> None:
    """Keep a worker with no shared disk from writing to one of its own."""
    try:
        for probe_file in probe_files:
            probe_file.read()
    except Exception as error:  # Each kind of store has its own errors.
        raise DistpermError(
            f"A worker on {socket.gethostname()} cannot see {probe_file.parent} ({type(error).__name__}). "
            "Check that the store is up, and that all workers reach --out, --scratch and any Zarr input."
        ) from None


@dataclass(frozen=True)
class Split:
    """Has a block's parts computed by tasks of their own. `merge` makes their results into the block's record."""

    size: int
    merge: Callable[[Sequence[Any]], Any]

    def parts(self, block: slice) -> list[slice]:
        return slices(block.stop, self.size, block.start)


@dataclass(frozen=True)
class Stage:
    """A function that is called on each block of genes, samples or draws. With no blocks, it is called once."""

    ref: Ref[Any]
    label: str
    function: Callable[..., Any]
    needs: tuple[Ref[Any], ...]
    blocks: Sequence[slice] = ()
    returns: type = object
    split: Split | None = None
    receipts: StorePath | None = None
    """A block's record is stored here after its chunks are written, so it proves that they are whole."""
    probe_files: tuple[StorePath, ...] = ()

    def receipt_name(self, block: slice) -> str:
        return f"{block.start}-{block.stop}.npz"

    def calls(self, finished: set[str]) -> Iterator[Call]:
        """Give the tasks, and a tree that combines their records under the key of `ref`."""
        name, inputs = self.ref.key, tuple((need.key, 0) for need in self.needs)
        sent = replace(self, blocks=())
        run_part, run_block = sent._run_part, sent._run_block
        if not self.blocks:
            yield Call((name, 0), run_part, None, inputs)
            return
        level: list[Key] = [(f"{name}-block", index) for index in range(len(self.blocks))]
        for key, block in zip(level, self.blocks, strict=True):
            parts = self.split.parts(block) if self.split and self.receipt_name(block) not in finished else []
            feeds = {(f"{name}-part", part.start): part for part in parts if len(parts) > 1}
            yield from (Call(feed, run_part, part, inputs) for feed, part in feeds.items())
            yield Call(key, run_block, block, (*inputs, *feeds), self.label)
        while len(level) > _FAN_IN:
            groups = [tuple(level[group]) for group in slices(len(level), _FAN_IN)]
            level = [(f"{name}-combine{len(groups)}", index) for index in range(len(groups))]
            yield from (Call(key, records.combine, None, group) for key, group in zip(level, groups, strict=True))
        yield Call((name, 0), records.combine, None, tuple(level))

    @secrets_hidden()  # A worker logs what its tasks raise.
    def _run_part(self, part: slice | None, *inputs: Any) -> Any:
        _require_visible(self.probe_files)
        with resolved(dict(zip(self.needs, inputs, strict=True))):
            return self.function() if part is None else self.function(part)

    @secrets_hidden()
    def _run_block(self, block: slice, *inputs: Any) -> Any:
        _require_visible(self.probe_files)
        receipt = self.receipts and self.receipts / self.receipt_name(block)
        # Besides a resumed run, a cluster repeats a finished task when the worker that held its record dies.
        if receipt and (record := records.load(self.returns, receipt)) is not None:
            return record
        needed, parts = inputs[: len(self.needs)], inputs[len(self.needs) :]
        if self.split is None:
            record = self._run_part(block, *needed)
        else:
            record = self.split.merge(parts or [self._run_part(part, *needed) for part in self.split.parts(block)])
        if receipt:
            records.save(record, receipt)
        return record
