"""The marker genes of a mixture's classes."""

import numpy as np
import pandas as pd

_MOST_HIGHER, _FEW, _LEAST_T, _LEAST_EFFECT = 50, 10, 4.0, 0.8


def _effects(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Give the difference of a class's mean from the other cases', in pooled standard deviations."""
    one, other = values[:, inside], values[:, ~inside]
    pooled = (one.var(axis=1) * one.shape[1] + other.var(axis=1) * other.shape[1]) / (len(inside) - 2)
    return np.asarray((one.mean(axis=1) - other.mean(axis=1)) / np.sqrt(pooled + 1e-12))


def marker_table(genes: pd.DataFrame, prepared: np.ndarray, names: list[str], labels: np.ndarray) -> pd.DataFrame:
    """List the genes that are clearly highest in each class, strongest first. Lowest ones fill a short list."""
    values, sizes = np.nan_to_num(prepared), np.bincount(labels, minlength=len(names))
    parts = [genes[:0].assign(subtype="", direction="", effect=0.0)]
    means = {k: values[:, labels == k].mean(axis=1) for k in range(len(names)) if 0 < sizes[k] < len(labels)}
    for k, mean in means.items():
        effects = _effects(values, labels == k)
        clear = abs(effects) >= max(_LEAST_EFFECT, _LEAST_T * np.sqrt(1 / sizes[k] + 1 / (len(labels) - sizes[k])))
        order = np.argsort(-abs(effects), kind="stable")
        higher, lower = (
            order[(clear & (mean == end(list(means.values()), axis=0)))[order]] for end in (np.max, np.min)
        )
        rows = np.r_[higher[:_MOST_HIGHER], lower[: max(_FEW - len(higher), 0)]]
        directions = np.where(effects[rows] > 0, "greater", "less")
        parts.append(genes.iloc[rows].assign(subtype=names[k], direction=directions, effect=effects[rows]))
    return pd.concat(parts, ignore_index=True)[["subtype", *genes, "direction", "effect"]]


def shares_carried(markers: pd.DataFrame, marked: np.ndarray, names: list[str], labels: np.ndarray) -> np.ndarray:
    """Give (classes, cases): the share of a class's markers in which a case is nearer its mean than the others'."""
    shares = np.full((len(names), len(labels)), np.nan)
    for k, name in enumerate(names):
        if len(own := np.nan_to_num(marked[markers["subtype"] == name])):
            inside, outside = (own[:, side].mean(axis=1, keepdims=True) for side in (labels == k, labels != k))
            shares[k] = (abs(own - inside) < abs(own - outside)).mean(axis=0)
    return shares
