"""The columns of the tables of `trans`, in order, with their meanings."""

from distperm.comparison import columns


def _shared(names: str) -> dict[str, str]:
    return {name: columns.GENES[name] for name in names.split()}


_LOCUS = {
    "locus": "The id of the locus's first gene.",
    "locus_row": "The locus's row in `loci` and in the array `copy_number`, from 0.",
    "locus_chromosome": "Where the locus lies.",
    "locus_start": "Its first position.",
}
_SCORE = "The partial correlation r of the gene with the locus."
GENES = {
    **_shared("gene symbol row rank"),
    **_LOCUS,
    "locus": "The locus with the largest |r| on another chromosome, by the id of its first gene.",
    "score": _SCORE,
    "direction": "`greater` if expression rises with the locus's copy number, else `less`.",
    "p_value": "Of that |r|, against the gene's own largest in each shuffle.",
    "q_value": "The false discovery rate among the genes with at least this |r|, from the shuffles of all genes.",
    "log10_p": "The p-value's logarithm.",
    "method": "Always `monte-carlo`.",
    "n_resamples": "The shuffles that were scored.",
    "n_samples": "The samples in which the gene has a value.",
    **_shared("statistic chromosome start end"),
    "status": "`ok`, `too_few_samples` (over half are missing), `too_sparse` (over half its values are its minimum), "
    "`constant`, `filtered`, `ambiguous_id`, `unmatched` (no position, or no locus elsewhere) or `collinear`.",
}
PAIRS = {
    **_shared("gene symbol row"),
    "chromosome": "The gene's.",
    **_LOCUS,
    "locus": "The gene's best locus on one other chromosome, if its nominal p is below 0.001.",
    "score": _SCORE,
    "q_value": "The false discovery rate among the pairs with at least this |r|. It does not cover the location.",
}
LOCI = {
    "locus": "The id of the first in a run of neighbouring genes that have the same copy number in all samples.",
    "chromosome": "Where it lies.",
    "start": "The first position of its genes.",
    "end": "Their last position.",
    "n_genes": "The genes on other chromosomes that follow it at a nominal two-sided p below 0.001.",
    "p_value": "Of that count, against the largest count of any locus in each shuffle.",
    "genes": "The genes that lie there, separated by commas.",
}
HOTSPOTS = {
    "hotspot": "Its number, from 1. Each is found after those before it are regressed out.",
    "locus": "Its peak: the significant locus with the largest sum of r² over its targets.",
    "locus_row": _LOCUS["locus_row"],
    **{name: LOCI[name] for name in ("chromosome", "start", "end")},
    "band": "Its cytobands, where the genes are on hg19 or hg38.",
    "n_genes": "Its targets: the genes that follow it at a nominal p below 0.001, given the earlier hotspots.",
    "n_up": "Those of them whose expression rises with its copy number.",
    "p_value": LOCI["p_value"],
    "genes": LOCI["genes"],
    "top_targets": "The 8 targets with the largest |r|, separated by commas.",
}
TARGETS = {
    "hotspot": "The hotspot's number.",
    **_shared("gene symbol row"),
    "chromosome": "The gene's.",
    "score": "Its partial r with the peak, given the earlier hotspots. About 1 in 1,000 genes is listed by chance.",
}
