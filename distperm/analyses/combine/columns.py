"""The columns of the tables of `combine`, in order, with their meanings."""

from distperm.comparison import columns

_LAYER = {
    "statistic": "For `explain` and `outliers`: the statistic's name.",
    "cause": "For `cis`: the cause, or `joint`.",
}
GENES = {
    "gene": "Its id in the first cohort that has it, or its symbol if it has several probes in some cohort.",
    "symbol": "Where a result or the annotation has it.",
    "row": "The gene's number, from 0, which joins this table to `by_cohort`.",
    **_LAYER,
    "rank": "Within the statistic or cause, from 1.",
    "score": "The combined z. Above 0 is higher expression, or for `joint` a better fit.",
    "direction": "`greater` or `less`: the side reported. Empty for `joint`.",
    "p_value": "The combined p-value, against no effect in any cohort. It stops at 2.2e-308.",
    "q_value": "The p-value adjusted for the false discovery rate, over the genes that any cohort tested.",
    "n_cohorts": "The cohorts that tested the gene.",
    "n_significant": "Those in which it has q < 0.05 on its own, in this direction.",
    "n_opposite": "Those in which it has q < 0.05 in the other direction. Only a two-sided run can show that.",
    "r": "For a cause of `cis`: the cohorts' correlations, pooled on Fisher's scale.",
    "r_low": "The lower end of its 95% interval, which speaks of these cohorts only.",
    "r_high": "The upper end.",
    "p_heterogeneity": "For a cause of `cis`: Cochran's test that r is the same in all cohorts. Empty with one.",
    "log10_p": columns.GENES["log10_p"],
    "log10_q": "The q-value's, likewise.",
    "method": "`stouffer`, or `bound` if a cohort's p-value is only an upper bound, and so this one is too.",
    "chromosome": "From the first cohort that has the gene's position.",
    "start": "The gene's first position, likewise.",
    "end": columns.GENES["end"],
    "status": "`ok`, or else why the first cohort that has the gene did not test it.",
}
BY_COHORT = {
    "gene": "As in `genes`, and in its order. A gene has a row for each cohort that tested it.",
    "symbol": "As in `genes`.",
    "row": "As in `genes`.",
    **_LAYER,
    "cohort": "The cohort's name.",
    "id": "The gene's id there, or that of its best probe.",
    "n_probes": "Its tested rows there.",
    "n_samples": "The samples that the test used, averaged over the probes.",
    "score": "The cohort's own score, averaged over the probes. For a cause of `cis` it is r.",
    "r_low": "For a cause of `cis`: the lower end of the 95% interval of r.",
    "r_high": "The upper end.",
    "direction": "The side that the cohort reported.",
    "p_value": "The cohort's own, or for several probes Simes's p-value of theirs.",
    "log10_p": "Its logarithm.",
    "method": "How the cohort found it, or that of its best probe.",
    "q_value": "The cohort's own, or the least of its probes'.",
    "z": "The cohort's evidence as it entered the sum, with the sign convention of the combined `score`.",
    "weight": "Its weight. A gene's squared weights add up to 1, and its weighted z add up to its `score`.",
}
COHORTS = {
    "cohort": "The cohort's name. It has a row for each statistic or cause.",
    **_LAYER,
    "question": "What its run asked.",
    "n_samples": "The samples of its run.",
    "n_tested": "The genes that it tested.",
    "n_shared": "Those that another cohort tested too.",
    "n_hits": "Those with q < 0.05 in this cohort alone.",
    "run_id": "Its run, if that was stored.",
}
