"""Our gains with their intervals, beside the published ones: a panel for each dataset."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from fewtab.reporting.claims import view_of
from fewtab.reporting.plots import canvas
from fewtab.reporting.views import Views
from fewtab.statistics.verdicts import CONTRADICTED, INCONCLUSIVE, SUPPORTED, Verdict

PUBLISHED = "published"
STYLES: dict[str, dict[str, Any]] = {
    SUPPORTED: {"color": "#009E73", "marker": ">"},
    INCONCLUSIVE: {"color": "#0072B2", "marker": "o"},
    CONTRADICTED: {"color": "#000000", "marker": "<"},
    PUBLISHED: {"color": "#D55E00", "marker": "D", "markerfacecolor": "none"},
}
#: In rows: ours a little above the line, and the published gain a little below it.
OFFSET = 0.14
#: In inches.
PANEL_WIDTH, ROW_HEIGHT, TITLE_AND_AXIS = 2.2, 0.27, 0.9


class Mark(NamedTuple):
    kind: str
    row: int
    gain: float
    #: How far its interval reaches below and above it.
    reach: tuple[list[float], list[float]] | None = None


class Panel(NamedTuple):
    dataset: str
    metric: str
    marks: list[Mark]


def plot(verdicts: Sequence[tuple[Views, Verdict]]) -> canvas.Plot | None:
    """A row for each pair of methods, in the order given. None where no claim is tested."""
    tested = [(views, verdict) for views, verdict in verdicts if verdict.comparison]
    places = [(views.results.experiment, v.case.claim.setting) for views, v in tested]
    rows: dict[tuple[str, ...], str] = {}
    marks: defaultdict[tuple[str, str], list[Mark]] = defaultdict(list)
    for place, (views, verdict) in zip(places, tested, strict=True):
        assert verdict.metric
        (_, better, worse, dataset), view = verdict.case, view_of(views, verdict)
        label = f"{view.label(better)} vs {view.label(worse)}"
        if len(set(places)) > 1:
            label += f", {verdict.reading.name if verdict.reading else view.setting}"
        rows.setdefault(key := (*place, better, worse), label)
        row, gain = list(rows).index(key), verdict.gain
        panel = marks[view.title(dataset), verdict.metric.title]
        low, high = gain.interval(verdict.metric.difference_range)
        panel.append(Mark(verdict.word, row, gain.mean, ([gain.mean - low], [high - gain.mean])))
        if verdict.published is not None:
            panel.append(Mark(PUBLISHED, row, verdict.published))
    panels = [Panel(*key, found) for key, found in marks.items()]
    return canvas.Plot(_draw, (panels, [*rows.values()])) if panels else None


def _draw(figure: Any, panels: list[Panel], labels: list[str]) -> None:
    size = PANEL_WIDTH, TITLE_AND_AXIS + ROW_HEIGHT * len(labels)
    margin = 0.2 + max(map(canvas.text_width, labels))
    grid = canvas.panels(figure, len(panels), size, margin, sharey=True)
    handles = {}
    for axes, panel in zip(grid, panels, strict=True):
        axes.axvline(0, color="#555555", linewidth=0.8)
        for kind, row, gain, reach in panel.marks:
            height = row + (OFFSET if kind == PUBLISHED else -OFFSET)
            style = STYLES[kind] | {"linestyle": "none", "markersize": 5}
            handles[kind] = axes.errorbar(gain, height, xerr=reach, **style)
        axes.set(title=panel.dataset, xlabel=f"Gain in {panel.metric}")
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.locator_params(axis="x", nbins=4)
    names = {kind: kind if kind == PUBLISHED else f"ours, {kind}" for kind in STYLES}
    canvas.legend(figure, {names[kind]: handles[kind] for kind in STYLES if kind in handles})
