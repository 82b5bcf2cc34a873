"""Runs of neighbouring hits along the genome."""

import numpy as np
import pandas as pd

from distperm.data.genome import in_chromosome_order

HIT_Q = 0.05
MOST_MISSES = 2
MOST_GAP = 5_000_000
FEWEST_HITS = 3


def gene_names(genes: pd.DataFrame) -> pd.Series:
    return genes["symbol"].fillna(genes["gene"]) if "symbol" in genes else genes["gene"]


def along_genome(genes: pd.DataFrame) -> pd.DataFrame | None:
    """Sort the tested genes that have a position by chromosome and start, if there are any."""
    if not {"chromosome", "start"} <= set(genes):
        return None
    placed = genes[(genes["status"] == "ok") & genes["chromosome"].notna() & genes["start"].notna()]
    names = in_chromosome_order(placed["chromosome"])
    order = np.lexsort(
        (placed["row"], placed["start"].to_numpy(int), pd.Index(names).get_indexer(placed["chromosome"]))
    )
    return placed.iloc[order] if len(placed) else None


def find_regions(genes: pd.DataFrame) -> pd.DataFrame | None:
    """Join hits of one direction, parted by at most two other tested genes and 5 Mb. This describes; it is no test."""
    placed = along_genome(genes)
    if placed is None:
        return None
    hits = placed.assign(place=np.arange(len(placed)), name=gene_names(placed))[placed["q_value"] < HIT_Q]
    hits = hits.sort_values("direction", kind="stable")
    parted = (hits["place"].diff() > MOST_MISSES + 1) | (hits["start"].astype(float).diff() > MOST_GAP)
    track = hits[["chromosome", "direction"]]
    region = (parted | (track != track.shift()).any(axis=1)).cumsum()
    regions = (
        hits.assign(region=region)
        .sort_values("rank")
        .groupby("region", sort=False)
        .agg(
            chromosome=("chromosome", "first"),
            start=("start", "min"),
            end=("end", "max"),
            direction=("direction", "first"),
            n_hits=("row", "size"),
            top_gene=("name", "first"),
            log10_p=("log10_p", "first"),
            genes=("name", lambda names: ",".join(dict.fromkeys(names))),
        )
    )
    return regions[regions["n_hits"] >= FEWEST_HITS].reset_index(drop=True)
