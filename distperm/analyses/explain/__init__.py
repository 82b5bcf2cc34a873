"""Which genes' expression follows an explanatory measurement? (Hautaniemi et al. 2002)"""

from distperm.analyses.explain.options import ExplainOptions
from distperm.comparison.columns import GENES
from distperm.runs.analysis import Analysis

ANALYSIS = Analysis(ExplainOptions, f"{__name__}.plan:plan_explain", f"{__name__}.result:Explained", {"genes": GENES})
