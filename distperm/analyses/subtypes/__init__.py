"""Which cases share their outlier genes? (Wang and Rekaya 2010)"""

from distperm.analyses.subtypes.columns import SAMPLES, SIGNATURES
from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.runs.analysis import Analysis

ANALYSIS = Analysis(
    SubtypesOptions,
    f"{__name__}.plan:plan_subtypes",
    f"{__name__}.result:Subtypes",
    {"samples": SAMPLES, "signatures": SIGNATURES},
)
