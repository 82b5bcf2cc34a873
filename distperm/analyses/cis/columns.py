"""The columns of the tables of `cis`, in order, with their meanings."""

from distperm.comparison import columns


def _shared(names: str) -> dict[str, str]:
    return {name: columns.GENES[name] for name in names.split()}


GENES = {
    **_shared("gene symbol row"),
    "cause": "`copy_number`, `methylation`, `mutations` or `by`; with several, also `joint` for all of them together.",
    "rank": "Within the cause, from 1. The table has each cause's first gene, then each one's second, and so on.",
    "score": "The correlation r, given any other causes and covariates. For `joint` it is R².",
    "direction": "`greater` or `less`: the side reported. Empty for `joint`.",
    **_shared("p_value"),
    "q_value": "The p-value adjusted for the false discovery rate, over the cause's tested genes.",
    "p_fwer": "With `fwer`: Holm's adjusted p-value, over the same genes.",
    "slope": "The change in expression per unit of the cause, by least squares, given the others.",
    "share": "The cause's Shapley share of adjusted R², which chance can make negative. For `joint` it is their total.",
    "n_samples": "The samples that the test used.",
    "focal_gain": "With copy number and positions: how far focal gains go with high expression. Drivers score high.",
    "focal_loss": "The same, for focal losses and low expression.",
    "peak": "The number of the peak that holds the gene.",
    "peak_rank": "Within that peak, from 1: first the genes that follow their copy number, by amplitude and then by r.",
    "alpha": "With `method: fixed`: the share of the draws strictly above the score.",
    **_shared("log10_p log10_p_se method"),
    "n_resamples": "The shuffles that were scored.",
    **_shared("statistic chromosome start end"),
    "status": "`ok`, `too_few_samples`, `constant`, `filtered`, `unmatched`, `ambiguous_id`, `collinear` (the other "
    "causes and covariates determine this one) or `too_sparse` (mostly zeros, in too small a cohort to adjust).",
}
PEAKS = {
    "peak": "Its number, from 1, by p-value and then by amplitude.",
    "kind": "`gain` or `loss`.",
    "chromosome": "Where it lies.",
    "start": "The first position of its genes.",
    "end": "Their last position.",
    "band": "Its cytobands, where the genes are on hg19 or hg38.",
    "n_carriers": "The samples with a focal event there.",
    "n_genes": "The genes in it.",
    "amplitude": "The mean over all samples of the focal change past 0.3, counting at most 2 of each.",
    "p_value": "Against the highest amplitude anywhere in rotated genomes. It covers the genome and both kinds.",
    "candidate": "The gene with `peak_rank` 1, or empty if none follows its copy number.",
    "candidates": "The first 8 genes that do, separated by commas.",
}
CARRIERS = {
    "peak": "The peak's number.",
    "sample": "A sample with a focal event there.",
    "start": "The first position of the genes in its event.",
    "end": "Their last position.",
    "amplitude": "What it adds to the peak: its focal change past 0.3, and at most 2.",
}
