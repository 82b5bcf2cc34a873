"""The passes over the matrix that find outliers without controls."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from distperm.analyses.outliers.rare_checks import FEWEST_VALUES, check_genes, no_spread
from distperm.comparison.regions import HIT_Q
from distperm.comparison.table import Status
from distperm.data.dataset import Dataset
from distperm.data.lazy import LazyMatrix
from distperm.data.passes import Tiled
from distperm.runtime.records import Joined, Summed
from distperm.runtime.refs import Ref
from distperm.stats import rare, rare_tails
from distperm.stats.engine import SIGNS
from distperm.stats.multiple import benjamini_hochberg
from distperm.store.tiles import Tiles

PANEL_CELLS, FEWEST_IN_PANEL = 1 << 22, 2048
"""The model is fitted to all dense genes or, past both of these sizes, to a panel of them."""
_VALUE = np.dtype([("row", int), ("sample", int), ("less", bool), ("z", float), ("p", float), ("q", float)])


class _Profiles(NamedTuple):
    profiles: Joined
    status: Joined
    n_infinite: Summed


class Genes(NamedTuple):
    profiles: np.ndarray
    status: np.ndarray
    n_infinite: int
    bins: np.ndarray
    """-1 for a gene that is not tested."""
    in_panel: np.ndarray


class _Panel(NamedTuple):
    values: Joined


class _Scored(NamedTuple):
    tile_index: Joined
    histograms: Summed


class Sides(NamedTuple):
    """(genes, sides): Simes' p as a natural logarithm, and the furthest z. Then the values that might be called."""

    log_p: Joined
    furthest: Joined
    candidates: Joined


class _Marked(NamedTuple):
    values: Joined


class Found(NamedTuple):
    genes: Genes
    n_patterns: int
    sides: Sides
    """Its candidates have their q-values."""
    calls: np.ndarray
    values: np.ndarray
    """Each call's expression."""


def _profile(matrix: LazyMatrix, is_ambiguous: np.ndarray, copy: Any, rows: slice) -> _Profiles:
    block = matrix.read(rows)
    if copy is not None:
        copy[rows] = block.values
    profiles = rare.profile(block.values)
    constant = block.facts["constant"] | ((profiles["at_floor"] == 1) & (profiles["count"] > 1))
    status = np.select(
        [is_ambiguous[rows], block.facts["filtered"], constant, profiles["count"] < FEWEST_VALUES],
        [Status.AMBIGUOUS_ID, Status.FILTERED, Status.CONSTANT, Status.TOO_FEW_SAMPLES],
        Status.OK,
    )
    return _Profiles(profiles, status, block.facts["infinite"].sum())


def _arrange(seen: _Profiles, name: str, n_samples: int) -> Genes:
    profiles, tested = seen.profiles, seen.status == Status.OK
    check_genes(profiles, seen.status, name)
    bins, in_panel = np.full(len(tested), -1), np.zeros(len(tested), bool)
    bins[tested] = rare.bin_genes(profiles[tested])
    dense = np.flatnonzero(tested & rare.is_dense(profiles))
    size = min(max(PANEL_CELLS // n_samples, FEWEST_IN_PANEL), len(dense))
    by_level = dense[np.argsort(profiles["level"][dense], kind="stable")]
    in_panel[by_level[np.arange(size) * len(dense) // size]] = True
    return Genes(profiles, seen.status, int(seen.n_infinite), bins, in_panel)


def _gather_panel(matrix: LazyMatrix, genes: Ref[Genes], rows: slice) -> _Panel:
    chosen = rows.start + np.flatnonzero(genes.get().in_panel[rows])
    return _Panel(matrix[chosen] if len(chosen) else np.empty((0, matrix.shape[1])))


def _fit_model(panel: _Panel, known: np.ndarray, strata: np.ndarray | None, name: str) -> rare.Model:
    try:
        with threadpool_limits(1):  # More threads would round otherwise.
            return rare.Model.fit(panel.values, known, strata)
    except rare.NoSpreadError:
        raise no_spread(name) from None


def _score(matrix: LazyMatrix, genes: Ref[Genes], model: Ref[rare.Model], tiles: Tiles, rows: slice) -> _Scored:
    bins, values = genes.get().bins[rows], matrix[rows]
    tested, z = bins >= 0, np.full(values.shape, np.nan, np.float32)
    with threadpool_limits(1):
        z[tested] = model.get().z_scores(values[tested])
    counts = rare_tails.histograms(z[tested], bins[tested], genes.get().bins.max() + 1)
    return _Scored(tiles.write(rows.start, z), counts)


def _fit_tails(scored: _Scored) -> np.ndarray:
    return rare_tails.fit_tails(scored.histograms)


def _judge(scores: Tiled, genes: Ref[Genes], tails: Ref[np.ndarray], signs: list[int], rows: slice) -> Sides:
    bins = genes.get().bins[rows]
    tested = np.flatnonzero(bins >= 0)
    z, (log_p, furthest), candidates = scores[rows][tested], np.full((2, len(bins), len(signs)), np.nan), []
    for side, sign in enumerate(signs):
        each = rare_tails.log_p_values(sign * z, tails.get()[int(sign < 0)][:, bins[tested]])
        log_p[tested, side] = rare_tails.log_simes(each)
        furthest[tested, side] = (np.fmax if sign > 0 else np.fmin).reduce(z, axis=1)
        at = np.nonzero(each < np.log(rare_tails.CANDIDATE_P))
        own = np.zeros(len(at[0]), _VALUE)
        own["row"], own["sample"], own["less"] = rows.start + tested[at[0]], at[1], sign < 0
        own["z"], own["p"] = z[at], np.maximum(np.exp(each[at]), np.finfo(float).tiny)
        candidates.append(own)
    return Sides(log_p, furthest, np.concatenate(candidates))


def _adjust(sides: Sides, genes: Genes) -> Sides:
    """Step up over all values, in each direction, and sort the candidates by gene and sample."""
    found = sides.candidates[np.lexsort((sides.candidates["sample"], sides.candidates["row"]))]
    n_values = genes.profiles["count"][genes.bins >= 0].sum()
    for less in np.unique(found["less"]):
        own = found["less"] == less
        found["q"][own] = benjamini_hochberg(found["p"][own] * (n_values / own.sum()))
    return sides._replace(candidates=found)


def _choose_calls(sides: Sides) -> np.ndarray:
    return np.asarray(sides.candidates[sides.candidates["q"] < HIT_Q])


def _mark(matrix: LazyMatrix, calls: Ref[np.ndarray], target: Any, rows: slice) -> _Marked:
    own = calls.get()[slice(*np.searchsorted(calls.get()["row"], [rows.start, rows.stop]))]
    marks = np.zeros((rows.stop - rows.start, matrix.shape[1]), bool)
    marks[own["row"] - rows.start, own["sample"]] = True
    target[0, rows] = marks
    called, places = np.unique(own["row"], return_inverse=True)
    return _Marked(matrix[called][places, own["sample"]] if len(own) else np.empty(0))


def _collect(genes: Genes, model: rare.Model, sides: Sides, calls: np.ndarray, marked: _Marked) -> Found:
    return Found(genes, len(model.basis) - 1, sides, calls, marked.values)


def plan_passes(data: Dataset, known: np.ndarray, alternative: str, outputs: dict[str, Any]) -> Ref[Found]:
    """Add the stages. Chunks share only counts and whole genes, so their size changes no bit."""
    plan, (name, _, matrix, _) = data.plan, data.matrices["expression"]
    chunks, n_samples = plan.chunks(matrix.shape[0]), matrix.shape[1]
    task = partial(_profile, matrix, data.is_ambiguous, outputs.get("expression"))
    genes = plan.derive(_arrange, plan.stage("profile", "Fitting", task, chunks, _Profiles), name, n_samples)
    panel = plan.stage("panel", "Fitting", partial(_gather_panel, matrix, genes), chunks, _Panel)
    model = plan.derive(_fit_model, panel, known, data.samples.adjustment().strata, name)
    tiles = plan.tiles(matrix.shape, (plan.sizes.chunk_genes, n_samples), np.float32)
    scored = plan.stage("score", "Testing", partial(_score, matrix, genes, model, tiles), chunks, _Scored)
    judge = partial(_judge, Tiled(tiles, scored), genes, plan.derive(_fit_tails, scored), SIGNS[alternative])
    sides = plan.derive(_adjust, plan.stage("judge", "Testing", judge, chunks, Sides), genes)
    calls = plan.derive(_choose_calls, sides)
    marked = plan.stage("mark", "Calling", partial(_mark, matrix, calls, outputs["calls"]), chunks, _Marked)
    return plan.derive(_collect, genes, model, sides, calls, marked)
