"""The look that all figures share."""

INK, GREY, RED, BLUE = "#22303c", "#a9b2ba", "#c8412f", "#2a6fb0"
PALETTE = ("#c8412f", "#2a6fb0", "#2e9166", "#d9921a", "#8559b5", "#1fa3b5", "#b5578c", "#7a7a2a")
FAINT, SHADE = "#66737f", "#f1f3f5"
DIVERGING = ("#123a63", BLUE, "#f7f7f7", RED, "#6e1a10")
PAGE_WIDTH = 7.2
"""Inches: two columns of a journal."""
_LONGEST_LABEL = 32


def shortened(text: str) -> str:
    """Keep a user's text from running off a figure."""
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
