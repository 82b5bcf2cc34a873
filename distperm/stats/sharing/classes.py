"""From significant subtrees to classes."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from distperm.stats.sharing.tree import SIZE, members

SIGNIFICANT = 0.05
_LARGEST_SHARE = 0.8
"""A subtree of nearly all cases is no subtype: it only shows that the few others are odd."""


def choose_classes(calls: np.ndarray, tree: np.ndarray, p_values: np.ndarray) -> list[int]:
    """Take significant subtrees by members x shared genes, largest first, and list their rows in the tree.

    Each gene weighs -log(its share of calls). Unweighted, a few genes that are called in nearly every
    case make one class of nearly everyone.

    One is passed over if it overlaps a class, or is only more of one: if its members carry that class's
    signature a quarter of the way from the rate of the typical other case to fully.
    """
    cases = members(tree)
    chosen: list[int] = []
    candidates = np.flatnonzero((p_values < SIGNIFICANT) & (tree[:, SIZE] <= _LARGEST_SHARE * calls.shape[1]))
    weights = -np.log(np.maximum(calls.mean(axis=1), 1 / calls.shape[1]))
    surprise = np.array([len(cases[row]) * weights[calls[:, cases[row]].all(axis=1)].sum() for row in candidates])
    for row in candidates[np.argsort(-surprise, kind="stable")].tolist():
        if not any(_repeats(calls, cases[row], cases[earlier]) for earlier in chosen):
            chosen.append(row)
    return chosen


def _repeats(calls: np.ndarray, candidate: list[int], core: list[int]) -> bool:
    carried = calls[calls[:, core].all(axis=1)].mean(axis=0)
    outside = np.delete(carried, candidate + core)
    usual = np.median(outside) if len(outside) else 0
    return bool(set(candidate) & set(core)) or _well_above(carried[candidate].mean(), usual)


def _well_above(share: float, usual: float) -> bool:
    return share > usual + (1 - usual) / 4


def coverages(calls: np.ndarray, signatures: list[Any]) -> np.ndarray:
    """Give (cases, classes): the share of each signature's genes that a case carries."""
    return np.array([calls[signature].mean(axis=0) for signature in signatures]).reshape(-1, calls.shape[1]).T


def assign(calls: np.ndarray, cores: list[list[int]], signatures: list[Any]) -> np.ndarray:
    """Give each case's class, or -1. A core member keeps its own.

    Any other case goes to the signature that it covers best, if that is clearly above chance in two ways. Its own
    calls, scattered at random over the genes, must rarely cover as much, which keeps out a case that is an outlier
    everywhere. And its share must be a quarter of the way from the mean of the cases outside that core to fully,
    which keeps out one with a few stray calls, or with only the genes that most cases have.
    """
    classes = np.full(calls.shape[1], -1)
    if not cores:
        return classes
    shares, totals = coverages(calls, signatures), calls.sum(axis=0)
    for number, (core, signature) in enumerate(zip(cores, signatures, strict=True)):
        usual, size = np.delete(shares[:, number], core).mean(), int(signature.sum())
        for case in np.flatnonzero(shares.argmax(axis=1) == number):
            share = shares[case, number]
            chance = _overlap_tail(round(share * size), size, totals[case], len(calls))
            if _well_above(share, usual) and chance < SIGNIFICANT / len(cores):
                classes[case] = number
    for number, core in enumerate(cores):
        classes[core] = number
    return classes


def _overlap_tail(overlap: int, size: int, drawn: int, genes: int) -> float:
    """The hypergeometric upper tail. Importing scipy.stats for it would take longer than the assignment."""

    def log_choose(n: int, k: Any) -> Any:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    inside = np.arange(overlap, min(size, drawn) + 1)
    ways = log_choose(size, inside) + log_choose(genes - size, drawn - inside)
    return float(np.exp(ways - log_choose(genes, drawn)).sum())
