"""The look that all figures share. Nothing here touches Matplotlib's global state."""

from typing import Any

INK, GREY, RED, BLUE = "#22303c", "#a9b2ba", "#c8412f", "#2a6fb0"
PALETTE = ("#c8412f", "#2a6fb0", "#2e9166", "#d9921a", "#8559b5", "#1fa3b5", "#b5578c", "#7a7a2a")
FAINT, SHADE = "#66737f", "#f1f3f5"
DIVERGING = ("#123a63", BLUE, "#f7f7f7", RED, "#6e1a10")
PAGE_WIDTH = 7.2
"""Inches: two columns of a journal."""
_LONGEST_LABEL = 32


def new_figure(
    panels: int = 1, columns: int | None = None, size: tuple[float, float] = (3.4, 2.8)
) -> tuple[Any, list[Any]]:
    """Make a grid of panels, each of the given size in inches."""
    from matplotlib.figure import Figure

    columns = min(columns or panels, panels)
    rows = -(-panels // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(panels)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8)
    return figure, axes


def as_typed(text: str) -> str:
    """Keep Matplotlib from reading a user's text as mathematics, and from running off the figure."""
    short = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    return "".join(letter if letter.isprintable() else " " for letter in short).replace("$", r"\$")


def shortened(text: str) -> str:
    """Keep a user's text from running off a figure."""
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
