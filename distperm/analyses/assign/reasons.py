"""Why a sample can be left with no class, by its status."""

REASONS = {
    "too_few_genes": "with values for under half of the model's genes",
    "other_scale": "on another scale than the model's cohort (give the same units, before any preprocessing)",
    "far": "far from every class",
}
