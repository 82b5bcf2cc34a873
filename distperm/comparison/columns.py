"""The columns of a comparison's table, in order, with their meanings."""

GENES = {
    "gene": "The id, which may repeat.",
    "symbol": "Where an input or the annotation has it.",
    "row": "The gene's row in the input, from 0.",
    "statistic": "The statistic's name.",
    "rank": "Within the statistic, from 1.",
    "score": "The statistic's value.",
    "direction": "`greater` or `less`: the side reported.",
    "p_value": "It is never 0, and stops at 2.2e-308.",
    "q_value": "The p-value adjusted for the false discovery rate, over the statistic's tested genes.",
    "p_fwer": "With `fwer`: the p-value adjusted for the family-wise error rate.",
    "alpha": "With `method: fixed`: the 2002 paper's α, the share of the draws strictly above the score.",
    "log10_p": "The p-value's logarithm, which goes on where `p_value` stops.",
    "log10_p_se": "Its standard error: 0 if exact, empty for a bound.",
    "method": "`exact`, `monte-carlo`, `tail` or `bound`.",
    "n_resamples": "The labelings that were scored.",
    "mean_group1": "Of the preprocessed values, before strata and covariates are taken out.",
    "mean_group0": "The same, for group 0.",
    "n_group1": "Usable samples in group 1.",
    "n_group0": "Usable samples in group 0.",
    "n_outliers": "The gene's calls, for a statistic that makes them.",
    "chromosome": "Where an input or the annotation has it.",
    "start": "The gene's first position, likewise.",
    "end": "Its last position.",
    "status": "`ok`, `too_few_samples`, `constant`, `filtered`, `unmatched`, `ambiguous_id`, or `statistic_failed` "
    "for a user's function.",
}
