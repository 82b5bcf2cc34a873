"""Which genes are activated in only some of the cases? (Wang and Rekaya 2010)"""

from distperm.analyses.outliers.columns import CALLS
from distperm.analyses.outliers.options import OutliersOptions
from distperm.comparison.columns import GENES
from distperm.runs.analysis import Analysis

ANALYSIS = Analysis(
    OutliersOptions, f"{__name__}.plan:plan_outliers", f"{__name__}.result:Outliers", {"genes": GENES, "calls": CALLS}
)
