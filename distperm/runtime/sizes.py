"""How a matrix is cut into tasks, and the memory that a task then takes."""

import math
from typing import NamedTuple

from distperm.store.matrices import power_of_two_below

BASE_BYTES = 400 << 20
"""A process with its libraries and compiled kernels."""
_BYTES_PER_CELL, _BYTES_PER_STRIP_CELL = 125, 32
"""A task's peak memory for each of its values, with the most demanding statistics and steps."""
_CHUNK_CELLS, _LEAST_STRIP_CELLS, _STRIP_CELLS = 1 << 22, 1 << 20, 1 << 24
_SMALL_CHUNK, _LANES, _MANY_SLOTS, _MANY_CHUNKS = 64, 16, 32, 16


def slices(stop: int, step: int, start: int = 0) -> list[slice]:
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def summing_width(shape: tuple[int, int]) -> int:
    """Count the samples that are added up in one go. It depends on the shape alone, so sums round alike anywhere."""
    return min(power_of_two_below(_STRIP_CELLS / shape[0]), max(power_of_two_below(shape[1] / 2), 64))


def choose_chunk_size(shape: tuple[int, int], stored_genes: int, slots: int, memory_per_slot: int) -> int:
    """Count the genes of a task. `stored_genes` is the height of the input's own chunks."""
    genes, samples = shape
    cells = min(_CHUNK_CELLS, memory_per_slot / 2 / _BYTES_PER_CELL)
    # Equal chunks, in whole rounds, let the workers finish together. Many rounds would load a large scheduler.
    rounds = max(math.ceil(genes * samples / cells / slots), 1 if slots > _MANY_SLOTS else 3)
    size = max(genes / rounds / slots, min(_SMALL_CHUNK, cells / samples))
    if _LANES <= stored_genes <= size <= genes / _MANY_CHUNKS:  # Then no stored chunk is read twice.
        return int(size // stored_genes * stored_genes)
    return math.ceil(size / _LANES) * _LANES


class Sizes(NamedTuple):
    """An interrupted run keeps these, so that its receipts fit on any cluster."""

    chunk_genes: int
    slots: int

    def strip_width(self, shape: tuple[int, int]) -> int:
        """Count the samples in a task that holds all genes. It divides `summing_width`."""
        return min(summing_width(shape), power_of_two_below(max(shape[1] / self.slots, _LEAST_STRIP_CELLS / shape[0])))

    def task_memory(self, shape: tuple[int, int], *, by_strips: bool) -> int:
        strip = shape[0] * min(self.strip_width(shape), shape[1]) * _BYTES_PER_STRIP_CELL if by_strips else 0
        return max(min(self.chunk_genes, shape[0]) * shape[1] * _BYTES_PER_CELL, strip)
