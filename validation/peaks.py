"""Focal peaks on simulated tumours: false alarms, broad events, and planted drivers."""

import numpy as np
import pandas as pd

from distperm.analyses.cis.peaks import plan_peaks
from distperm.clusters.executor import Executor
from distperm.data.genome import Genome, cytobands
from distperm.data.lazy import LazyMatrix
from distperm.narration import Narrator
from distperm.runtime.plan import Plan


def human_genes(n_genes, known_build=True):
    """Spread genes evenly over hg19's chromosomes 1 to X. Halved positions fit every build, and so show none."""
    lengths = cytobands("hg19").groupby("chromosome")["end"].max().loc[[*map(str, range(1, 23)), "X"]]
    places, ends = np.linspace(0, lengths.sum(), n_genes + 2)[1:-1], lengths.cumsum().to_numpy()
    chromosome = np.searchsorted(ends, places)
    start = (places - (ends - lengths.to_numpy())[chromosome]).astype(int) + 1
    genes = pd.DataFrame({"gene": [f"G{row}" for row in range(n_genes)], "chromosome": lengths.index[chromosome]})
    arms = Genome.of(genes.assign(start=start), "hg19").genes["arm"]
    start = start if known_build else start // 2 + 1
    return genes.assign(start=start, end=start, arm=arms)


def random_segments(genes, n_samples, rng, breakpoints=200):
    """Give (gene, sample): arms gained and lost at their own rates, under segments with heavy-tailed levels."""
    arm, chromosome = (pd.factorize(genes[name])[0] for name in ("arm", "chromosome"))
    cuts = (rng.random((n_samples, len(genes))) < breakpoints / len(genes)) | (np.diff(chromosome, prepend=-1) > 0)
    segment = np.cumsum(cuts).reshape(cuts.shape) - 1
    gained, lost = rng.beta(1, 6, (2, arm.max() + 1))
    luck = rng.random((n_samples, len(gained)))
    broad = 0.45 * (luck < gained) - 0.6 * (luck > 1 - lost)
    return np.clip(broad[:, arm] + 0.12 * rng.standard_t(3, segment.max() + 1)[segment], -2, 4).T.round(3)


def search(genes, copy_number, seed=0, build=None, chunk_genes=None, workers=1):
    plan = Plan(Executor("threads", workers, Narrator(None)), Narrator(None))
    plan.choose_sizes(copy_number.shape, 0, chunk_genes)
    return plan_peaks(plan, genes, LazyMatrix.whole(copy_number), build, seed).peaks(plan)


def peak_table(genes, copy_number, seed=0, **choices):
    """List the peaks as if every gene followed its copy number."""
    found = search(genes, copy_number, seed, **choices)
    return found.tables(np.ones(len(genes)), np.zeros(len(genes)), genes["gene"])[0]


def false_alarms(n_samples, runs, known_build=True, noise=0.0, n_genes=3_000):
    """Give the share of cohorts with no recurrent focal event that have a gain or a loss at p < 0.05."""
    genes, alarms = human_genes(n_genes, known_build), 0
    for seed in range(runs):
        rng = np.random.default_rng([seed, n_samples])
        values = random_segments(genes, n_samples, rng)
        values += rng.normal(0, noise, values.shape) if noise else 0
        listed = search(genes, values, seed, "hg19" if known_build else None).listed
        alarms += any(peak.p_value < 0.05 for peak in listed)
    return alarms / runs


def plant(values, driver, carriers, height, rng, reach=8):
    """Raise a random stretch around the driver in each carrier."""
    for sample in rng.choice(values.shape[1], carriers, replace=False):
        before, after = rng.integers(reach + 1, size=2)
        values[max(driver - before, 0) : driver + after + 1, sample] += height
    np.maximum(values, -2, out=values)


def recovered(carriers, height, runs, n_samples=80, n_genes=6_000):
    """Give the share of planted drivers that are among the candidates of a peak at p < 0.05."""
    genes, found = human_genes(n_genes), 0
    for seed in range(runs):
        rng = np.random.default_rng([seed, carriers])
        values, driver = random_segments(genes, n_samples, rng), rng.integers(n_genes)
        plant(values, driver, carriers, height, rng)
        peaks = peak_table(genes, values, seed, build="hg19").query("p_value < 0.05")
        found += any(f"G{driver}" in names.split(",") for names in peaks["candidates"])
    return found / runs


if __name__ == "__main__":
    for n_samples, runs in ((20, 100), (80, 200), (1_000, 40), (5_000, 4)):
        shares = {
            "arms": false_alarms(n_samples, runs),
            "chromosomes": false_alarms(n_samples, runs, known_build=False),
            "unsegmented": false_alarms(n_samples, runs // 4, noise=0.2),
        }
        print(f"False alarms, {n_samples} samples, {runs} runs (a quarter of them unsegmented): {shares}", flush=True)
    for carriers in (4, 8):
        shares = {height: recovered(carriers, height, 20) for height in (1.0, 2.0, -1.5)}
        print(f"Drivers found, {carriers} of 80 samples, by the event's height: {shares}", flush=True)
