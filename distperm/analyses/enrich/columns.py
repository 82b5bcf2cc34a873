"""The columns of the tables of `enrich`, in order, with their meanings."""

SETS = {
    "set": "Its name. A second set of that name, with other genes, gets ` (2)`. Sets are in order of p, then of score.",
    "size": "Its genes that the result tested, each counted once.",
    "score": "Their mean r, less that of all genes, in standard errors of a random set. Above 0 is up.",
    "es": "GSEA's enrichment score: the extreme of the set's running sum. It describes, and is not tested.",
    "p_samples": "Two-sided, against shuffles of the samples that all genes share.",
    "p_genes": "Two-sided, against random sets of the same size.",
    "p_value": "The larger of the two.",
    "q_value": "The p-value adjusted for the false discovery rate, over the sets of all files.",
    "mean_r": "The mean r of its genes.",
    "n_resamples": "The shuffles behind `p_samples`.",
    "leading_genes": "Its genes up to the extreme of the running sum, strongest first, separated by commas.",
}
RANKING = {
    "gene": "The symbol, or else the id. Genes are in descending order of score.",
    "score": "The correlation r of its normal scores with what was tested, averaged over its probes.",
}
