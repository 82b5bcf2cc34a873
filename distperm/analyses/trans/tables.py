"""The tables of `trans`, from the observed scan and the tally of the shuffles."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.trans.columns import GENES, HOTSPOTS, LOCI, PAIRS, TARGETS
from distperm.analyses.trans.options import TransOptions
from distperm.analyses.trans.tasks import Observed, Tally
from distperm.comparison.regions import gene_names
from distperm.comparison.table import Status, ranked_table
from distperm.data.genome import Genome, Region
from distperm.stats.pvalues import Method

_NAMED_TARGETS = 8


class Hotspot(NamedTuple):
    locus: int
    p_value: float
    targets: np.ndarray
    scores: np.ndarray


def q_values(scores: np.ndarray, tally: np.ndarray, permutations: int) -> np.ndarray:
    """Divide the mean shuffled count past each |r| by the observed count, and make that monotone.

    As for a p-value, 1 is added to the shuffled count and to the shuffles, so that q is never 0.
    """
    ascending = np.sort(np.abs(scores))
    expected = (1 + tally[::-1].cumsum()[::-1][1:]) / (1 + permutations)
    rates = expected / (len(ascending) - np.searchsorted(ascending, ascending))
    return np.asarray(np.minimum.accumulate(rates.clip(max=1))[np.searchsorted(ascending, np.abs(scores))])


def _in_order(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    return table[[name for name in columns if name in table]].reset_index(drop=True)


def _at(loci: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Give the columns that name a locus. A row of -1 leaves them empty."""
    table = loci[["locus", "chromosome", "start"]].assign(row=loci.index).astype({"start": "Int64", "row": "Int64"})
    return table.reindex(rows).add_prefix("locus_").rename(columns={"locus_locus": "locus"}).reset_index(drop=True)


def _of_genes(genes: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    described = genes[genes.columns.intersection(["gene", "symbol", "row", "chromosome"])]
    return described.iloc[np.argsort(genes["row"].to_numpy())[rows]].reset_index(drop=True)


def loci_table(loci: pd.DataFrame, counts: np.ndarray, p_of_count: np.ndarray) -> pd.DataFrame:
    return _in_order(loci.assign(n_genes=counts.astype(int), p_value=p_of_count[counts]), LOCI)


def genes_table(
    genes: pd.DataFrame, loci: pd.DataFrame, seen: Observed, tally: Tally, options: TransOptions
) -> pd.DataFrame:
    tested, count = seen.status == Status.OK, len(genes)
    p, q = np.where(tested, (1 + tally.hits) / (1 + options.permutations), np.nan), np.full(count, np.nan)
    q[tested] = q_values(seen.best[tested], tally.genes, options.permutations)
    columns = {
        "status": seen.status,
        "score": np.where(tested, seen.best, np.nan),
        "less": seen.best < 0,
        "p_value": p,
        "q_value": q,
        "log10_p": np.log10(p),
        "method": np.full(count, Method.MONTE_CARLO),
        "n_resamples": np.full(count, options.permutations),
        "n_samples": seen.n_samples,
    }
    table = ranked_table(genes, [options.statistic], [0], [columns], shown=GENES)
    return _in_order(table.join(_at(loci, seen.best_locus[table["row"]])), GENES)


def pairs_table(
    genes: pd.DataFrame, loci: pd.DataFrame, seen: Observed, tally: Tally, permutations: int
) -> pd.DataFrame:
    order = np.lexsort((seen.pair_locus, seen.pair_gene, -np.abs(seen.pair_score)))
    table, scores = (
        _of_genes(genes, seen.pair_gene[order]).join(_at(loci, seen.pair_locus[order])),
        seen.pair_score[order],
    )
    return _in_order(table.assign(score=scores, q_value=q_values(scores, tally.pairs, permutations)), PAIRS)


def hotspot_tables(
    genes: pd.DataFrame, loci: pd.DataFrame, genome: Genome, found: list[Hotspot]
) -> dict[str, pd.DataFrame]:
    number = np.repeat(np.arange(len(found)) + 1, [len(hotspot.targets) for hotspot in found])
    rows = np.concatenate([np.empty(0, int), *(hotspot.targets for hotspot in found)])
    scores = np.concatenate([np.empty(0), *(hotspot.scores for hotspot in found)])
    order = np.lexsort((rows, -np.abs(scores), number))
    targets = _of_genes(genes, rows[order]).assign(hotspot=number, score=scores[order])

    peaks, numbers = loci.iloc[[hotspot.locus for hotspot in found]], np.arange(len(found)) + 1
    hotspots = peaks.assign(
        hotspot=numbers,
        locus_row=peaks.index,
        band=[genome.band(Region(*place)) for place in peaks[list(Region._fields)].to_numpy()],
        n_genes=[len(hotspot.targets) for hotspot in found],
        n_up=[np.count_nonzero(hotspot.scores > 0) for hotspot in found],
        p_value=[hotspot.p_value for hotspot in found],
        top_targets=[",".join(gene_names(targets[number == own].head(_NAMED_TARGETS))) for own in numbers],
    ).astype({"band": str, "n_genes": int, "n_up": int, "p_value": float, "top_targets": str})
    return {"hotspots": _in_order(hotspots, HOTSPOTS), "targets": _in_order(targets, TARGETS)}
