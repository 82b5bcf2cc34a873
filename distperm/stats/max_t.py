"""Westfall and Young's step-down max-T for Student's t, on complete data.

Walk one shuffle's scores from the least significant gene to the most. All that step-down needs is
where their running maximum rises, which it does about ln(genes) times. Chunks of genes list those
*records* in any order, and the lists merge, so no genes x permutations table ever exists.
"""

import numpy as np

from distperm.stats.genes import GeneBatch
from distperm.stats.jit import kernel
from distperm.stats.labelings import Pattern, shuffled_table
from distperm.stats.simd import LANES, absolute, aligned_rows, lane, load, splat, to_bits

RECORD = np.dtype([("draw", np.int32), ("step", np.int32), ("score", float)])


def as_correlation(t: np.ndarray, n: int) -> np.ndarray:
    """Map t to the correlation with the labels, which rises with it and is a plain sum."""
    with np.errstate(divide="ignore"):
        return np.sign(t) / np.sqrt(1 + (n - 2) / t**2)


def chunk_records(
    genes: GeneBatch, steps: np.ndarray, alternative: str, seed: int | None, first: int, count: int
) -> np.ndarray:
    """List the records of draws `first` onwards, or of every labeling if the seed is None.

    `steps` is each gene's place in the walk, or -1 if it was not tested.
    """
    rows = np.flatnonzero(steps >= 0)
    if not len(rows):
        return np.empty(0, RECORD)
    rows = rows[np.argsort(steps[rows])]
    sizes, ones = genes.pattern(rows[0])
    n, sign = sizes.sum(), -1 if alternative == "less" else 1
    if 2 * ones.sum() > n:
        ones, sign = sizes - ones, -sign
    values = np.ascontiguousarray(genes.values[rows][:, genes.labels[rows[0]] >= 0])
    values -= values.mean(axis=1, keepdims=True)
    values *= sign / np.sqrt(np.square(values).sum(axis=1, keepdims=True) * ones.sum() * (1 - ones.sum() / n))
    if seed is None:
        table = Pattern(sizes, ones).every_table()[first : first + count]
    else:
        table = shuffled_table(seed, first, count, sizes, ones)
    return merge_records(_find_records(values, steps[rows], table, alternative == "two-sided"))


@kernel
def _find_records(values: np.ndarray, steps: np.ndarray, table: np.ndarray, two_sided: bool) -> np.ndarray:
    tile, highest = aligned_rows(values.shape[1], np.float64), np.full(len(table), -np.inf)
    records, count = np.empty(LANES * len(table), RECORD), 0
    for first in range(0, len(values), LANES):
        width = min(LANES, len(values) - first)
        for index in range(LANES):
            for position in range(values.shape[1]):
                tile[position, index] = values[first + min(index, width - 1), position]
        if count + LANES * len(table) > len(records):
            records = np.concatenate((records, records))
        for draw in range(len(table)):
            even = odd = splat(0.0, tile)
            for column in range(0, table.shape[1] - 1, 2):
                even += load(tile, table[draw, np.uint64(column)] * LANES)
                odd += load(tile, table[draw, np.uint64(column + 1)] * LANES)
            if table.shape[1] % 2:
                even += load(tile, table[draw, -1] * LANES)
            scores = absolute(even + odd) if two_sided else even + odd
            if to_bits(scores > highest[draw]):
                for index in range(width):
                    if lane(scores, index) > highest[draw]:
                        record, highest[draw] = records[count], lane(scores, index)
                        record.draw, record.step, record.score = draw, steps[first + index], highest[draw]
                        count += 1
    return records[:count]


def merge_records(*lists: np.ndarray) -> np.ndarray:
    """Keep the records that remain records among all the genes, sorted by draw and step."""
    records = np.concatenate(lists)
    records = records[np.argsort(records["draw"].astype(np.int64) << 32 | records["step"])]
    return records[_still_records(records)]


@kernel
def _still_records(records: np.ndarray) -> np.ndarray:
    keep, draw, highest = np.zeros(len(records), np.bool_), -1, 0.0
    for index in range(len(records)):
        if records[index].draw != draw or records[index].score > highest:
            keep[index], draw, highest = True, records[index].draw, records[index].score
    return keep


def count_hits(records: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Count, for each step, the draws whose running maximum reaches `observed`, which ascends."""
    follows = np.append(np.diff(records["draw"]) == 0, False)
    holds_until = np.where(follows, np.roll(records["step"], -1), len(observed))
    stop = np.clip(np.searchsorted(observed, records["score"], "right"), records["step"], holds_until)
    changes = np.bincount(records["step"], minlength=len(observed) + 1) - np.bincount(stop, minlength=len(observed) + 1)
    return np.cumsum(changes)[:-1]
