"""Which gene sets go with what a result tested? (Tian et al. 2005)"""

from distperm.analyses.enrich.columns import RANKING, SETS
from distperm.analyses.enrich.options import EnrichOptions
from distperm.runs.analysis import Analysis

ANALYSIS = Analysis(
    EnrichOptions, f"{__name__}.plan:plan_enrich", f"{__name__}.result:Enriched", {"sets": SETS, "ranking": RANKING}
)
