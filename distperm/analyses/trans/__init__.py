"""Which loci move genes on other chromosomes?"""

from distperm.analyses.trans.columns import GENES, HOTSPOTS, LOCI, PAIRS, TARGETS
from distperm.analyses.trans.options import TransOptions
from distperm.runs.analysis import Analysis

ANALYSIS = Analysis(
    TransOptions,
    f"{__name__}.plan:plan_trans",
    f"{__name__}.result:Trans",
    {"genes": GENES, "pairs": PAIRS, "loci": LOCI, "hotspots": HOTSPOTS, "targets": TARGETS},
)
