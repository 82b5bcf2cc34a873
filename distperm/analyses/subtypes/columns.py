"""The columns of the tables of `subtypes`, with their meanings."""

from distperm.comparison.columns import GENES

SAMPLES = {
    "sample": "The case's id.",
    "subtype": "Its class, or null if it is assigned to none. `classes` says whether that class is distinct.",
    "core": "Whether its membership is 0.95 or more or, by the tree, whether it is in the class's subtree.",
    "membership_*": "By the mixture: for each class, the model's probability that the case is in it.",
    "coverage_*": "For each class, the share of its signature that the case carries. A case carries a marker if it is "
    "nearer the class's mean than the other cases' mean.",
}
CLASSES = {
    "subtype": "The class's name.",
    "size": "Its cases.",
    "distinct": "Whether it is a group of its own. If not, it could be part of a continuum.",
    "core": "Its core members.",
    "assigned": "Its other cases.",
    "signature": "The genes in its signature.",
    "support": "By the tree: the share of bootstrap samples in which its subtree comes back.",
    "p_value": "By the mixture, for there being any groups; by the tree, for its subtree against shuffled calls.",
    "p_gap": "By the mixture: for a gap between it and each other class. It is distinct at 0.05 or less.",
    "p_gaussian": "By the tree: for its subtree against one Gaussian. It is distinct below 0.05, with 10% support.",
    "* in the core": "For each of `show_columns`, the counts of its values among the core members.",
    "* in all": "The same, among all the class's cases.",
}
SIGNATURES = {
    "subtype": "The class that the gene marks or, by the tree, whose core members all have it as an outlier.",
    **{name: GENES[name] for name in ("gene", "symbol", "row")},
    "direction": "By the mixture: `greater` if the gene is highest in this class, and `less` if it is lowest.",
    "effect": "By the mixture: the class's mean less the other cases', in pooled standard deviations.",
}
