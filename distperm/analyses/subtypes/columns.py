"""The columns of the tables of `subtypes`, with their meanings."""

from distperm.comparison.columns import GENES

SAMPLES = {
    "sample": "The case's id.",
    "subtype": "Its class, or null if it is assigned to none.",
    "core": "Whether it is a core member of that class.",
    "coverage_*": "For each class, the share of its signature that the case carries.",
}
SIGNATURES = {
    "subtype": "The class whose core members all have the gene as an outlier.",
    **{name: GENES[name] for name in ("gene", "symbol", "row")},
}
