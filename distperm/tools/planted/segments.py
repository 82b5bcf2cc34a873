"""The tumours' genomes as segments: the amplicons, whole chromosomes, focal passengers, and focal drivers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from distperm.tools.planted.effect import AMPLICON_HEIGHT, Effect, amplified_in, free_genes

_DRIVERS_OF_A_KIND, _PASSENGERS = 3, 10
_DOSAGE = 0.7
_EVENT = np.dtype([("sample", int), ("first", int), ("stop", int), ("height", float)])


def _events(sample: np.ndarray, first: np.ndarray, stop: np.ndarray, height: np.ndarray) -> np.ndarray:
    return np.rec.fromarrays([sample, first, stop, height], dtype=_EVENT).view(np.ndarray)


def _heights(events: np.ndarray, rows: slice, columns: np.ndarray, width: int) -> np.ndarray:
    """Add up events, each in its column, over these genes."""
    steps = np.zeros((rows.stop - rows.start + 1, width))
    for edge, sign in (("first", 1), ("stop", -1)):
        np.add.at(steps, (events[edge].clip(rows.start, rows.stop) - rows.start, columns), sign * events["height"])
    return steps[:-1].cumsum(axis=0)


@dataclass(frozen=True, eq=False)
class Segments(Effect):
    genes: pd.DataFrame
    samples: pd.DataFrame
    events: np.ndarray
    """All but the amplicons, whose effect the expression already has. Sorted by sample."""
    seed: int

    def copy_number(self, rows: slice) -> np.ndarray:
        """Give these genes' log2 ratios, without the amplicons."""
        events = self.events[(self.events["first"] < rows.stop) & (self.events["stop"] > rows.start)]
        return _heights(events, rows, events["sample"], len(self.samples))

    def block(self, rows: slice) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        values, follows = self.copy_number(rows), self.genes["follows_copy_number"].to_numpy()[rows, None]
        is_deleted = self.answers["driver"][rows, None] == "loss"
        return _DOSAGE * follows * values + is_deleted * np.minimum(values, 0), {}

    def tables(self) -> dict[str, pd.DataFrame]:
        is_tumour, everything = (self.samples["status"] == "tumour").to_numpy(), slice(0, len(self.genes))
        amplicons, amplicon = np.unique(self.genes["amplicon"], return_inverse=True)
        carries = np.array([amplified_in(number, is_tumour, self.seed) for number in amplicons.tolist()])
        chromosome, start, end = self.genes[["chromosome", "start", "end"]].to_numpy().T
        bounds = np.searchsorted(self.events["sample"], np.arange(len(is_tumour) + 1))
        rng, parts = np.random.default_rng([self.seed, 7]), []
        for sample in np.flatnonzero(is_tumour).tolist():
            own = self.events[bounds[sample] : bounds[sample + 1]]
            values = _heights(own, everything, np.zeros(len(own), int), 1)[:, 0]
            values = (values + AMPLICON_HEIGHT * carries[amplicon, sample]).round(6)
            firsts = np.flatnonzero(np.r_[True, (np.diff(values) != 0) | (np.diff(chromosome) != 0)])
            lasts, noise = np.r_[firsts[1:], len(values)] - 1, rng.normal(0, 0.04, len(firsts))
            where = chromosome[firsts], start[firsts], end[lasts], lasts - firsts + 1
            parts.append((np.full(len(firsts), sample), *where, (values[firsts] + noise).round(4)))
        titles = "Sample", "Chromosome", "Start", "End", "Num_Probes", "Segment_Mean"
        table = pd.DataFrame(dict(zip(titles, map(np.concatenate, zip(*parts, strict=True)), strict=True)))
        return {"segments.seg": table.assign(Sample=self.samples["sample"].to_numpy()[table["Sample"]])}


def _choose_drivers(genes: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Gains drive genes that respond to their amplicon, and losses drive others. No two share a chromosome."""
    driver, chromosome = np.full(len(genes), "", object), genes["chromosome"].to_numpy()
    for kind, rows in (("gain", np.flatnonzero(genes["follows_copy_number"])), ("loss", free_genes(genes))):
        for _ in range(_DRIVERS_OF_A_KIND):
            rows = rows[~np.isin(chromosome[rows], chromosome[driver != ""])]
            driver[rng.permutation(rows)[:1]] = kind
    return driver


def plant_segments(genes: pd.DataFrame, samples: pd.DataFrame, seed: int) -> Segments:
    rng, tumours = np.random.default_rng([seed, 4]), np.flatnonzero(samples["status"] == "tumour")
    chromosome = genes["chromosome"].to_numpy() - 1
    edges = np.searchsorted(chromosome, np.arange(chromosome[-1] + 2))

    def focal(carriers: np.ndarray, centres: np.ndarray, heights: np.ndarray) -> np.ndarray:
        before, after = rng.geometric(0.3, (2, len(carriers)))
        first, stop = edges[chromosome[centres]], edges[chromosome[centres] + 1]
        return _events(carriers, np.maximum(centres - before + 1, first), np.minimum(centres + after, stop), heights)

    tumour, whole = np.nonzero(rng.random((len(tumours), len(edges) - 1)) < 0.25)
    broad = _events(tumours[tumour], edges[whole], edges[whole + 1], rng.choice([-0.5, 0.4], len(whole)))
    hit = np.repeat(tumours, _PASSENGERS)
    events = [broad, focal(hit, rng.integers(len(genes), size=len(hit)), rng.normal(0, 0.5, len(hit)))]
    driver = _choose_drivers(genes, rng)
    for row in np.flatnonzero(driver != ""):
        carriers = rng.choice(tumours, -(-len(tumours) // 4), replace=False)
        heights = rng.uniform(1, 2, len(carriers)) * (1 if driver[row] == "gain" else -1)
        events.append(focal(carriers, np.full(len(carriers), row), heights))
    return Segments({"driver": driver}, genes, samples, np.sort(np.concatenate(events), order="sample"), seed)
