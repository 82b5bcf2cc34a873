"""Which genes stand out when the results of independent cohorts are taken together?"""

from distperm.analyses.combine.columns import BY_COHORT, COHORTS, GENES
from distperm.analyses.combine.options import CombineOptions
from distperm.runs.analysis import Analysis

ANALYSIS = Analysis(
    CombineOptions,
    f"{__name__}.plan:plan_combine",
    f"{__name__}.result:Combined",
    {"genes": GENES, "by_cohort": BY_COHORT, "cohorts": COHORTS},
)
