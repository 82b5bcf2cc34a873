"""`trans` on simulated tumours: false hotspots, and planted ones. Run it with `python -m validation.trans`."""

import numpy as np
import pandas as pd

import distperm
from benchmarks.genome_baselines import genome


def unstable_cohort(n_genes, n_samples, seed, slope=0.0):
    """Give tumours with cis effects and co-expression, whose instability moves a fifth of the genes.

    With a `slope`, 5% of the genes also follow the copy number of one gene, up or down.
    """
    made, rng = genome(n_genes, n_samples, seed, breakpoints=n_genes // 20, targets=0), np.random.default_rng([seed, 1])
    genes, instability = made.genes, rng.standard_normal(n_samples)
    # Each chromosome is mostly gained or mostly lost, as real ones are, and more so in unstable tumours.
    bias = rng.choice([-0.2, 0.2], genes["chromosome"].max() + 1)[genes["chromosome"], None]
    copy_number = ((made.copy_number + bias) * np.exp(0.5 * instability)).round(4)
    responds = (rng.random(n_genes) < 0.2) * rng.normal(0, 0.5, n_genes)
    target = (rng.random(n_genes) < 0.05) & (genes["chromosome"] != genes["chromosome"][made.hotspot]) & bool(slope)
    expression = made.expression + genes[["slope"]].to_numpy() * (copy_number.clip(-2) - made.copy_number)
    expression += np.outer(responds, instability)
    expression += np.outer(slope * target * rng.choice([-1, 1], n_genes), copy_number[made.hotspot].clip(-2))
    frames = (pd.DataFrame(values, genes["gene"]).add_prefix("S") for values in (expression, copy_number))
    return *frames, genes.assign(target=target), made.hotspot


def run(expression, copy_number, genes, **options):
    options |= {"annotation": genes, "permutations": 100, "copy_number_scale": "log2", "keep_suspect_samples": True}
    return distperm.trans(expression, copy_number=copy_number, workers=1, quiet=True, chunk_genes=len(genes), **options)


def false_alarms(runs, adjust="cis,instability"):
    """Give the shares of cohorts with no trans effect that have a hotspot, and that have any pair at q < 0.05."""
    results = (run(*unstable_cohort(660, 80, seed)[:3], adjust=adjust, seed=seed) for seed in range(runs))
    return np.mean([(len(result.hotspots) > 0, (result.pairs["q_value"] < 0.05).any()) for result in results], axis=0)


def planted(runs):
    """Give a row for each cohort with one hotspot."""
    rows = []
    for seed in range(runs):
        expression, copy_number, genes, row = unstable_cohort(2_200, 200, 1_000 + seed, slope=1.2)
        result = run(expression, copy_number, genes, seed=seed)
        hits, own = result.pairs[result.pairs["q_value"] < 0.05], result.locus_row(genes["gene"][row])
        is_true = genes["target"].to_numpy()[hits["row"]] & (hits["locus_chromosome"] == str(genes["chromosome"][row]))
        at_gene = result.hotspots["locus_row"][:1].tolist() == [own]
        rows.append((at_gene, len(result.hotspots), len(hits), is_true.sum(), genes["target"].sum()))
    return pd.DataFrame(rows, columns=["at_gene", "hotspots", "pairs", "true_pairs", "targets"])


def main():
    print(planted(20).sum().to_string(), flush=True)
    for adjust, runs in (("cis,instability", 200), ("none", 20)):
        hotspots, pairs = false_alarms(runs, adjust)
        print(f"--adjust {adjust}, {runs} runs: a hotspot in {hotspots:.1%}, a pair in {pairs:.1%}", flush=True)


if __name__ == "__main__":
    main()
