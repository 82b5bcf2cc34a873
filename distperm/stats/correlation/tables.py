"""Exact p-values, by listing every table of x against y that has a gene's margins."""

import math

import numpy as np

from distperm.stats.correlation.margins import margins
from distperm.stats.correlation.tilt import added, of_block
from distperm.stats.jit import helper, kernel
from distperm.stats.pvalues import MOST_ENUMERATED

_MOST_TALLIED = 16
"""A side with more distinct values has too many tables, unless the other has few arrangements."""


@kernel
def has_few_tables(x: np.ndarray, y: np.ndarray, usable: np.ndarray, edges: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Tell, from the counts of tied values alone, which genes have at most MOST_ENUMERATED tables."""
    few, tallies = np.empty(len(rows), np.bool_), np.empty((4, _MOST_TALLIED))
    for index, gene in enumerate(rows):
        room = math.log(MOST_ENUMERATED + 0.5)
        for block in range(len(edges) - 1):
            start, stop = edges[block], edges[block + 1]
            m = _tally(x[gene, start:stop], usable[gene, start:stop], tallies[0], tallies[1])
            c = _tally(y[gene, start:stop], usable[gene, start:stop], tallies[2], tallies[3])
            if len(m) != 1 and len(c) != 1:
                room -= min(_log_most_tables(m, len(c)), _log_most_tables(c, len(m)))
            if room < 0:
                break
        few[index] = room >= 0
    return few


@helper
def _tally(values: np.ndarray, usable: np.ndarray, seen: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Count each distinct value. Gives no counts if there are too many, and one if there are no values."""
    distinct = 0
    for j in range(len(values)):
        if usable[j]:
            k = 0
            while k < distinct and seen[k] != values[j]:
                k += 1
            if k == _MOST_TALLIED:
                return counts[:0]
            if k == distinct:
                seen[k], counts[k], distinct = values[j], 0.0, distinct + 1
            counts[k] += 1
    return counts[: max(distinct, 1)]


@helper
def _log_most_tables(counts: np.ndarray, columns: int) -> float:
    """Bound the tables by the rows' distinct arrangements, and by the ways to split all rows but the largest."""
    if not len(counts):
        return np.inf
    arrangements, splits, largest = math.lgamma(added(counts) + 1), 0.0, 0.0
    for count in counts:
        ways = math.lgamma(count + columns) - math.lgamma(count + 1) - math.lgamma(max(columns, 1.0))
        arrangements, splits, largest = arrangements - math.lgamma(count + 1), splits + ways, max(largest, ways)
    return min(arrangements, splits - largest) if columns else arrangements


@kernel
def exact_tail(sides: np.ndarray, edges: np.ndarray, target: float, log_factorials: np.ndarray) -> tuple[float, int]:
    """Give the natural logarithm of P(sum >= target), and the number of tables."""
    rows, columns = margins(sides, edges)
    # The largest row of a block takes what is left, and adds nothing once it is moved to 0.
    x, needs = np.empty(len(rows.values)), np.zeros((len(rows.values) + 1, 3), np.int64)
    left, n_rows, cells, log_chance = np.empty(len(columns.values), np.int64), 0, 1, 0.0
    for block in range(len(rows.edges) - 1):
        (values, m), first, last = of_block(rows, block), columns.edges[block], columns.edges[block + 1]
        largest, free = 0, int(added(m))
        for i in range(len(m)):
            largest = i if m[i] > m[largest] else largest
        for j in range(first, last):
            left[j] = int(columns.counts[j])
        for i in range(len(m)):
            if i != largest:
                x[n_rows], count = values[i] - values[largest], int(m[i])
                needs[n_rows, 0], needs[n_rows, 1], needs[n_rows, 2] = count, first, free
                log_chance -= log_factorials[free] - log_factorials[count] - log_factorials[free - count]
                n_rows, free, cells = n_rows + 1, free - count, cells + last - first

    # A walk in depth over the cells. Each holds its row, column, what the row still needs, what this and the later
    # columns have left, and its own count; and the sum and the logarithm of the chance before it.
    path, before = np.empty((cells, 5), np.int64), np.empty((cells, 2))
    row, need, column, free = 0, needs[0, 0], needs[0, 1], needs[0, 2]
    depth, score, tables, top, reached = 0, 0.0, 0, -np.inf, 0.0
    while True:
        if row < n_rows:
            taken = min(need, left[column])
        else:
            tables += 1
            if score >= target and log_chance > top:
                top, reached = log_chance, reached * np.exp(top - log_chance) + 1
            elif score >= target:
                reached += 1.0 if log_chance == top else np.exp(log_chance - top)
            taken = -1
            while taken < 0 or need - taken > free - left[column]:
                if depth == 0:
                    return min(top + np.log(reached), 0.0), tables
                depth -= 1
                row, column, need, free = path[depth, 0], path[depth, 1], path[depth, 2], path[depth, 3]
                score, log_chance, taken = before[depth, 0], before[depth, 1], path[depth, 4] - 1
                left[column] += taken + 1
        if taken > 0:
            path[depth, 0], path[depth, 1], path[depth, 2], path[depth, 3] = row, column, need, free
            path[depth, 4], before[depth, 0], before[depth, 1] = taken, score, log_chance
            depth += 1
            score += taken * x[row] * columns.values[column]
            log_chance += log_factorials[left[column]] - log_factorials[taken] - log_factorials[left[column] - taken]
        free, need = free - left[column], need - taken
        left[column] -= taken
        column += 1
        if need == 0:
            row += 1
            need, column, free = needs[row, 0], needs[row, 1], needs[row, 2]
