"""Which of a stored result's subtypes does each new sample belong to?"""

from distperm.analyses.assign.options import AssignOptions
from distperm.runs.analysis import Analysis

SAMPLES = {
    "sample": "The sample's id.",
    "subtype": "Its class, or null unless its status is `ok`.",
    "distinct": "Whether that class was distinct in the cohort that defined it.",
    "status": "`ok`; `too_few_genes`; `other_scale`, if its values lie far from the cohort's as a whole; or `far`, if "
    "it is like none of the classes.",
    "membership_*": "For each class, the model's probability that the sample is in it.",
    "distance": "To the nearest class, in that class's standard deviations (Mahalanobis).",
    "n_genes": "The model's genes for which it has a value.",
}
ANALYSIS = Analysis(AssignOptions, f"{__name__}.plan:plan_assign", f"{__name__}.result:Assigned", {"samples": SAMPLES})
