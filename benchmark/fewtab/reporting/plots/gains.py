"""Each question's gain with its interval, beside the published gain."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from fewtab.analysis.answers import Answer
from fewtab.reporting.pages.answers import question, scale, unit
from fewtab.reporting.plots import canvas

PUBLISHED = "published"
STYLES: dict[str, dict[str, Any]] = {
    "yes": {"color": "#009E73", "marker": ">"},
    "no": {"color": "#000000", "marker": "X"},
    "we cannot tell": {"color": "#0072B2", "marker": "o"},
    PUBLISHED: {"color": "#D55E00", "marker": "D", "markerfacecolor": "none"},
}
#: Ours is drawn this share of a row above the line, and the published gain as far below it.
OFFSET = 0.14
#: These are in inches.
PANEL_WIDTH, ROW_HEIGHT, AXIS = 2.8, 0.3, 0.7


class Mark(NamedTuple):
    kind: str
    row: int
    gain: float
    #: How far its interval reaches below and above it.
    reach: tuple[list[float], list[float]] | None = None


def plot(answers: Sequence[Answer]) -> canvas.Plot | None:
    """Draw a panel for each metric. There is no picture with fewer than two answers."""
    tested = [answer for answer in answers if answer.findings]
    panels: defaultdict[str, list[Mark]] = defaultdict(list)
    for row, answer in enumerate(tested):
        for one in answer.findings:
            figures = one.gain, one.decision.low, one.decision.high, one.published or 0
            gain, low, high, published = (round(scale(one) * value, 6) for value in figures)
            marks = panels[f"Gain, in {unit(one).strip().removeprefix('in ')}"]
            marks.append(Mark(one.decision.outcome.value, row, gain, ([gain - low], [high - gain])))
            marks += [Mark(PUBLISHED, row, published)] * (one.published is not None)
    return canvas.Plot(_draw, (dict(panels), [*map(question, tested)])) if tested[1:] else None


def _draw(figure: Any, panels: dict[str, list[Mark]], labels: list[str]) -> None:
    size = PANEL_WIDTH, AXIS + ROW_HEIGHT * len(labels)
    margin = 0.2 + max(map(canvas.text_width, labels))
    grid, handles = canvas.panels(figure, len(panels), size, margin, sharey=True), {}
    for axes, (title, marks) in zip(grid, panels.items(), strict=True):
        axes.axvline(0, color="#555555", linewidth=0.8)
        for kind, row, gain, reach in marks:
            height = row + (OFFSET if kind == PUBLISHED else -OFFSET)
            style = STYLES[kind] | {"linestyle": "none", "markersize": 5}
            handles[kind] = axes.errorbar(gain, height, xerr=reach, **style)
        axes.set(xlabel=title, ylim=(len(labels) - 0.5, -0.5))
        axes.set_yticks(range(len(labels)), labels)
        axes.locator_params(axis="x", nbins=5)
    canvas.legend(figure, {kind: handles[kind] for kind in STYLES if kind in handles})
