"""Words for the terminal and the page."""

import math


def p_text(log10_p: float, method: str = "") -> str:
    """Write a p-value from its logarithm, which can hold what a float cannot."""
    exponent = math.floor(log10_p + 0.002)
    text = f"{10**log10_p:.2g}" if log10_p + 0.002 >= -3 else f"{10 ** (log10_p - exponent):.1f}e{exponent}"
    return f"<{text}" if method == "bound" else text
