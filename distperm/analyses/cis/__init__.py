"""How much of a gene's expression do its own DNA changes account for?"""

from distperm.analyses.cis.columns import CARRIERS, GENES, PEAKS
from distperm.analyses.cis.options import CisOptions
from distperm.runs.analysis import Analysis

ANALYSIS = Analysis(
    CisOptions,
    f"{__name__}.plan:plan_cis",
    f"{__name__}.result:Cis",
    {"genes": GENES, "peaks": PEAKS, "carriers": CARRIERS},
)
