"""Do the cases fall into subtypes? By a mixture, or by the tree of Wang and Rekaya 2010."""

from distperm.analyses.subtypes.columns import CLASSES, SAMPLES, SIGNATURES
from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.runs.analysis import Analysis

ANALYSIS = Analysis(
    SubtypesOptions,
    f"{__name__}.plan:plan_subtypes",
    f"{__name__}.result:Subtypes",
    {"samples": SAMPLES, "classes": CLASSES, "signatures": SIGNATURES},
)
