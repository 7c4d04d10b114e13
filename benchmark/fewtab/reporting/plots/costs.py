"""Each method's standing against its cost."""

import math
from typing import Any

from fewtab.reporting.plots import canvas

#: For each panel's title, it has each method's label, seconds and standing.
Panels = dict[str, list[tuple[str, float, float]]]
#: With more points than this, a panel needs more room for their labels.
FEW_POINTS = 14


def plot(panels: Panels, axis: str) -> canvas.Plot:
    return canvas.Plot(_draw, (panels, axis))


def _draw(figure: Any, panels: Panels, axis: str) -> None:
    """The x-axis is the logarithm itself, as labels can be placed only on linear axes."""
    size = (4.6, 3.2) if max(map(len, panels.values())) <= FEW_POINTS else (5.4, 5.0)
    grid, placed = canvas.panels(figure, len(panels), size, most=2), []
    for axes, (title, points) in zip(grid, panels.items(), strict=True):
        placed.append([(label, math.log10(seconds), y) for label, seconds, y in points])
        _, xs, ys = zip(*placed[-1], strict=True)
        axes.scatter(xs, ys, s=20, color=canvas.COLOURS[0])
        powers = range(math.floor(min(xs) - 0.4), math.ceil(max(xs) + 0.4) + 1)
        axes.set_xticks(powers, [f"{10.0**power:.{max(-power, 0)}f}" for power in powers])
        axes.set(title=title, xlabel="Seconds a run", ylabel=axis)
        axes.margins(y=0.12)
    canvas.label_points(figure, grid, placed)
