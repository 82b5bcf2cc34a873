"""The causes that `cis` weighs. Options read this, so it loads no numerical library."""

from typing import NamedTuple


class Cause(NamedTuple):
    words: str
    """How a sentence names it."""
    alternative: str
    """The side that is tested unless another is asked for."""


CAUSES = {
    "copy_number": Cause("copy number", "greater"),
    "methylation": Cause("methylation", "less"),
    "mutations": Cause("mutations", "two-sided"),
    "by": Cause("the explanatory matrix", "two-sided"),
}
JOINT = "joint"
FLOOR = -2.0
"""Of log2 ratios. Below it they are noise about no copies, and one such value would outweigh the cohort."""
