"""Outliers without controls: false calls and recall in simulated counts, and copy number behind real calls."""

import numpy as np
import pandas as pd

import distperm
from validation.public import public_data

COHORTS = {"tcga_acc": ("CDKN2A", []), "cptac_ucec": ("ERBB2", ["S090"])}
AMPLIFIED, DELETED = 1.0, -1.3
"""Log2 ratios. The loss of one copy reaches -1 in a pure tumour, so a deep deletion must lie below that."""


def simulate_counts(genes, cases, seed, shift=0.0, share=0.02, *, of_noise=True):
    """Give negative binomial counts with five shared factors, and the cells that were moved by `shift` SDs.

    The SD is that of a gene's noise or, without `of_noise`, of its normalised values, which hold the factors too.
    """
    rng = np.random.default_rng(seed)
    log_mean, dispersion = rng.normal(4, 2.5, (genes, 1)), rng.lognormal(np.log(0.08), 0.6, (genes, 1))
    factors = rng.normal(0, 0.15, (genes, 5)) @ rng.normal(size=(5, cases))
    mean = np.exp(log_mean + factors + (log_depth := rng.normal(0, 0.25, cases)))
    counts = rng.negative_binomial(1 / dispersion, 1 / (1 + mean * dispersion)).astype(float)
    planted = np.zeros(counts.shape, bool)
    if shift:
        rows = rng.choice(np.flatnonzero(log_mean[:, 0] > 3), int(share * genes), replace=False)
        planted[rows, rng.integers(cases, size=len(rows))] = True
        sd = (np.log1p(counts) - (np.log1p(mean) if of_noise else log_depth)).std(axis=1, keepdims=True)
        counts[planted] = np.round(counts * np.exp(shift * sd))[planted]
    return pd.DataFrame(counts).rename(index="G{}".format, columns="S{:05}".format), planted


def find(values, **options):
    return distperm.outliers(values, quiet=True, workers=1, **options)


def false_calls(cases, missing=0.0, repeats=10):
    tally = np.zeros(2)
    for seed in range(repeats):
        counts = simulate_counts(10_000, cases, seed)[0]
        counts = counts.mask(np.random.default_rng(seed).random(counts.shape) < missing)
        directions = find(counts, preprocess="cpm,log2p1").tables["calls"]["direction"]
        tally += (directions == "greater").sum(), (directions == "less").sum()
    return {"cases": cases, "missing": missing, "high": tally[0] / repeats, "low": tally[1] / repeats}


def recall(cases, shift, repeats=3, **how):
    shares = []
    for seed in range(repeats):
        counts, planted = simulate_counts(10_000, cases, seed, shift, **how)
        shares.append(find(counts, preprocess="cpm,log2p1").matrix("calls").to_numpy()[planted].mean())
    return np.mean(shares)


def enrichment(folder, gene, excluded):
    """How much more often a call lies on that sample's amplification or deep deletion than any value does."""
    expression, copies = (
        pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0) for name in ("expression", "copy_number")
    )
    result = find(expression)
    copies = copies.reindex(index=expression.index, columns=result.samples)
    copies[excluded] = np.nan  # Only its copy number is broken.
    row = {"cohort": folder.name, "gene": gene, "rank": result.ranked().set_index("gene")["rank"][gene]}
    side = result.ranked().set_index("gene")["direction"][gene]
    row["on its side"] = find(expression, alternative=side).ranked().set_index("gene")["rank"][gene]
    for direction, is_event in (("greater", lambda x: x > AMPLIFIED), ("less", lambda x: x < DELETED)):
        calls = result.tables["calls"].query("direction == @direction")
        under = copies.to_numpy()[calls["row"], copies.columns.get_indexer(calls["sample"])]
        everywhere = copies.to_numpy()[result.ranked()["row"]]
        shares = [is_event(values[~np.isnan(values)]).mean() for values in (under, everywhere)]
        row |= {f"{direction} calls": len(calls), f"{direction} enrichment": shares[0] / (shares[1] or np.nan)}
    return row


def main():
    nulls = [false_calls(cases) for cases in (40, 80, 200)] + [false_calls(cases, 0.2) for cases in (40, 80)]
    print(pd.DataFrame(nulls).to_string(index=False))
    for of_noise in (False, True):
        found = {f"+{sd} SD": {n: recall(n, sd, of_noise=of_noise) for n in (40, 80, 200)} for sd in (5, 8)}
        print(pd.DataFrame(found).rename_axis("SD of the noise" if of_noise else "SD of the gene").round(3))
    if data := public_data("the calls in real tumours"):
        rows = [enrichment(data / name, *details) for name, details in COHORTS.items()]
        print(pd.DataFrame(rows).round().to_string(index=False))


if __name__ == "__main__":
    main()
