"""From significant subtrees to classes."""

from typing import Any

import numpy as np
from scipy.special import gammaln, softmax

from distperm.stats.clustering.tree import SIZE, members

SIGNIFICANT = 0.05
_LARGEST_SHARE = 0.8
"""A subtree of nearly all cases is no subtype: it only shows that the few others are odd."""


def choose_classes(calls: np.ndarray, tree: np.ndarray, p_values: np.ndarray) -> list[int]:
    """Take significant subtrees by members x shared genes, largest first, and list their rows in the tree.

    Each gene weighs -log(its share of calls). Unweighted, a few genes that are called in nearly every
    case make one class of nearly everyone.

    One is passed over if it overlaps a class, or is only more of one: if its members carry that class's
    signature a quarter of the way from the rate of the typical other case to fully. So is one that would be
    nearly all the cases, once the others were assigned to it.
    """
    cases = members(tree)
    chosen: list[int] = []
    candidates = np.flatnonzero((p_values < SIGNIFICANT) & (tree[:, SIZE] <= _LARGEST_SHARE * calls.shape[1]))
    weights = -np.log(np.maximum(calls.mean(axis=1), 1 / calls.shape[1]))
    surprise = np.array([len(cases[row]) * weights[calls[:, cases[row]].all(axis=1)].sum() for row in candidates])
    for row in candidates[np.argsort(-surprise, kind="stable")].tolist():
        if any(_repeats(calls, cases[row], cases[earlier]) for earlier in chosen):
            continue
        cores = [cases[each] for each in (*chosen, row)]
        assigned = assign(calls, cores, [calls[:, core].all(axis=1) for core in cores])
        if np.bincount(assigned[assigned >= 0]).max() <= _LARGEST_SHARE * calls.shape[1]:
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

    Any other case goes to the signature that it covers best, if that is clearly above chance in two ways. As many
    calls, favouring the signature's genes as the background does, must rarely cover as much, which keeps out a case
    that is an outlier everywhere. And its share must be a quarter of the way from the background's to fully, which
    keeps out one with a few stray calls. The background is all but the cores' calls in their own signatures.
    """
    classes = np.full(calls.shape[1], -1)
    if not cores:
        return classes
    shares, totals = coverages(calls, signatures), calls.sum(axis=0)
    background = np.ones_like(calls)
    for core, signature in zip(cores, signatures, strict=True):
        background[np.ix_(signature, core)] = False
    for number, signature in enumerate(signatures):
        within, beyond = (calls[genes][background[genes]] for genes in (signature, ~signature))
        size, usual = int(signature.sum()), within.sum() / max(len(within), 1)
        preference = _log_odds(within) - _log_odds(beyond)
        for case in np.flatnonzero(shares.argmax(axis=1) == number):
            share = shares[case, number]
            chance = _overlap_tail(round(share * size), size, totals[case], len(calls), preference)
            if _well_above(share, usual) and chance < SIGNIFICANT / len(cores):
                classes[case] = number
    for number, core in enumerate(cores):
        classes[core] = number
    return classes


def _log_odds(calls: np.ndarray) -> float:
    return float(np.log((calls.sum() + 0.5) / ((~calls).sum() + 0.5)))


def _overlap_tail(overlap: int, size: int, drawn: int, genes: int, log_odds: float) -> float:
    """The upper tail of Fisher's noncentral hypergeometric distribution, without the slow import of scipy.stats."""
    inside = np.arange(max(drawn + size - genes, 0), min(size, drawn) + 1)
    cells = np.array([inside, size - inside, drawn - inside, genes - size - drawn + inside])
    return float(softmax(inside * log_odds - gammaln(cells + 1).sum(axis=0))[inside >= overlap].sum())
