"""What `--dry-run` prints: the size of the work."""

from dask.utils import format_bytes

from distperm.clusters.job import BASE_BYTES, BYTES_PER_CELL, Job
from distperm.narration import counted
from distperm.options.analyses import Testing
from distperm.prepare.passes import strip_width
from distperm.prepare.steps import COLUMN_PASSES, COSTLY

_SMALL_FILES = 45
"""Metadata, ids, per-gene results and tables."""
_BYTES_PER_STRIP_CELL = 32


def task_memory(chunk_genes: int, shape: tuple[int, int], *, by_strips: bool) -> int:
    """Estimate one task's peak."""
    strip = shape[0] * min(strip_width(shape), shape[1]) * _BYTES_PER_STRIP_CELL if by_strips else 0
    return max(min(chunk_genes, shape[0]) * shape[1] * BYTES_PER_CELL, strip)


def _preprocessing(job: Job, steps: list[str], shape: tuple[int, int]) -> tuple[int, int]:
    """Count the tasks, and the working copies of the matrix."""
    names = [step.partition(":")[0] for step in steps]
    by_samples = [index for index, name in enumerate(names) if name in COLUMN_PASSES]
    copies = len(by_samples) + any(name in COSTLY for name in names[max(by_samples, default=0) :])
    strips = sum(COLUMN_PASSES.get(name, 0) for name in names) * -(-shape[1] // strip_width(shape))
    return copies * len(job.chunks(shape[0])) + strips, copies + names.count("quantile")


def describe_plan(job: Job, options: Testing, shape: tuple[int, int], by_shape: tuple[int, int] | None = None) -> None:
    chunks, by_steps = job.chunks(shape[0]), getattr(options, "by_preprocess", [])
    tasks, copies = _preprocessing(job, options.preprocess, shape)
    matrices = 1 + len(getattr(options, "statistic", ())) if by_shape is None else 3
    if by_shape is not None:
        by_tasks, by_copies = _preprocessing(job, by_steps, by_shape)
        tasks, copies = tasks + by_tasks + 2 * len(job.chunks(by_shape[0])), copies + by_copies
    by_strips = bool(COLUMN_PASSES.keys() & {*options.preprocess, *by_steps})
    memory, cells = task_memory(chunks[0].stop, shape, by_strips=by_strips), shape[0] * shape[1]
    for line in (
        f"Chunks: {len(chunks):,}, of {counted(chunks[0].stop, 'gene')} by {counted(shape[1], 'sample')}.",
        f"Tasks: about {tasks + len(chunks):,}, with {job.executor.slots:,} at a time on {job.executor.cluster.kind}.",
        f"Files: about {matrices * len(chunks) + _SMALL_FILES:,} in the result "
        f"(up to {format_bytes(8 * cells * (2 if by_shape else 1))}), "
        f"and {2 * tasks + len(chunks):,} in scratch ({format_bytes(8 * cells * copies)}) besides the ingested inputs.",
        f"Memory: up to {format_bytes(memory)} per worker thread, and {format_bytes(BASE_BYTES)} per process.",
        "This was a dry run: nothing was tested or written.",
    ):
        job.narrator.say(line)
