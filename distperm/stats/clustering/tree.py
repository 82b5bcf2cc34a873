"""The tree, and its bootstrap. Calls are packed as (words, cases), with one bit per gene."""

import numpy as np

from distperm.stats.jit import helper, inline, kernel
from distperm.stats.labelings import GOLDEN, mix, scaled, substream
from distperm.stats.simd import popcount

LEFT, RIGHT, SIZE, SHARED = range(4)
"""A tree's columns. Row i is node `cases + i`, and the nodes below `cases` are the cases, as in SciPy."""


@kernel
def pack(calls: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """Pack the listed rows of (genes, cases) calls."""
    bits = np.zeros((-(-len(genes) // 64), calls.shape[1]), np.uint64)
    for index, gene in enumerate(genes):
        words, row, shift = bits[index // 64], calls[gene], np.uint64(index % 64)
        for case in range(len(row)):
            words[case] |= np.uint64(row[case]) << shift
    return bits


@inline
def _count_shared(bits: np.ndarray, case: int, first: int, counts: np.ndarray) -> None:
    for other in range(first, len(counts)):
        counts[np.uint64(other)] = 0
    for word in range(len(bits)):
        own, words = bits[word, case], bits[word]
        if own:
            for other in range(first, len(counts)):
                counts[np.uint64(other)] += popcount(own & words[np.uint64(other)])


@inline
def _first_largest(values: np.ndarray, first: int) -> int:
    largest = -1
    for index in range(first, len(values)):
        largest = max(largest, values[np.uint64(index)])
    while first < len(values) - 1 and values[first] != largest:
        first += 1
    return first


@kernel
def grow_tree(bits: np.ndarray) -> np.ndarray:
    """Merge the two clusters that share most genes, again and again; ties go to the earliest cases.

    Overwrites `bits`. A merge only ever lowers what a cluster shares, so each row's last known best is
    an upper bound, and is only looked at again when it comes out on top.
    """
    n = bits.shape[1]
    shared, tree = np.empty((n, n), np.int32), np.empty((n - 1, 4), np.int64)
    best, partner, alive = np.empty(n, np.int32), np.empty(n, np.int64), np.ones(n, np.int32)
    node, size, counts = np.arange(n), np.ones(n, np.int64), np.empty(n, np.int32)
    for case in range(n):
        _count_shared(bits, case, case + 1, shared[case])
        best[case], partner[case], shared[case, case] = 1 << 30 if case < n - 1 else -1, case, -1
    for step in range(n - 1):
        while True:
            left = _first_largest(best, 0)
            right, row = partner[left], shared[left]
            if alive[right] and row[right] == best[left]:
                break
            for other in range(left + 1, n):
                row[np.uint64(other)] = row[np.uint64(other)] if alive[np.uint64(other)] else -1
            partner[left] = _first_largest(row, left + 1)
            best[left] = row[partner[left]]
        size[left] += size[right]
        tree[step, LEFT], tree[step, RIGHT], tree[step, SIZE], tree[step, SHARED] = (
            node[left],
            node[right],
            size[left],
            best[left],
        )
        node[left], alive[right], best[right] = n + step, 0, -1
        for word in range(len(bits)):
            bits[word, left] &= bits[word, right]
        _count_shared(bits, left, 0, counts)
        for other in range(left):
            shared[other, left] = counts[other]
        for other in range(left + 1, n):
            row[np.uint64(other)] = counts[np.uint64(other)]
    return tree


@helper
def _member_keys(tree: np.ndarray) -> np.ndarray:
    """Give each subtree a 64-bit number that depends only on its members."""
    n = len(tree) + 1
    keys = np.empty(2 * n - 1, np.uint64)
    for node in range(len(keys)):
        keys[node] = substream(0, node) if node < n else keys[tree[node - n, LEFT]] + keys[tree[node - n, RIGHT]]
    return keys[n:]


@kernel
def resampled_genes(count: int, seed: int, replicate: int) -> np.ndarray:
    genes, key = np.empty(count, np.int64), substream(seed, replicate)
    for index in range(count):
        genes[index] = scaled(mix(key + np.uint64(index) * GOLDEN), count)
    return genes


@kernel
def count_returns(calls: np.ndarray, tree: np.ndarray, seed: int, first: int, stop: int) -> np.ndarray:
    """Count how often each subtree comes back, sharing at least one gene, when the genes are resampled."""
    returns, keys = np.zeros(len(tree), np.int64), _member_keys(tree)
    for replicate in range(first, stop):
        other = grow_tree(pack(calls, resampled_genes(len(calls), seed, replicate)))
        for index, key in enumerate(_member_keys(other)):
            if other[index, SHARED]:
                for node in range(len(keys)):
                    returns[node] += keys[node] == key
    return returns


def members(tree: np.ndarray) -> list[list[int]]:
    """List each subtree's cases, in drawing order."""
    found = [[case] for case in range(len(tree) + 1)]
    for left, right in tree[:, [LEFT, RIGHT]].tolist():
        found.append(found[left] + found[right])
    return found[len(tree) + 1 :]
