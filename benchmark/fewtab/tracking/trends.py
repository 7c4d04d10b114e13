"""Writes the nightly report, using only the history."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from fewtab.analysis.entries import decimals
from fewtab.evaluation.metrics import METRICS, Metric
from fewtab.reporting.document import Block, Grid, Picture, Text, Title
from fewtab.reporting.formatting import number
from fewtab.reporting.plots import canvas
from fewtab.reporting.render.markdown import markdown
from fewtab.results.cell import Origin
from fewtab.tracking import history
from fewtab.tracking.gate import SLOWDOWN, Tolerance, failures
from fewtab.tracking.history import Acceptance, Night
from fewtab.tracking.renaming import successors
from fewtab.tracking.steps import steps
from fewtab.tracking.summary import summary
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError
from fewtab.utils.words import counted

NIGHTS_SHOWN, ROWS_SHOWN = 90, 20
SPEED = "Speed, as a ratio to the yardstick"

Series = dict[int, float]  # by night
Panels = dict[tuple[str, str], dict[str, Series]]  # by place and measure, then by method


def write(folder: Path, reports: Path) -> Path:
    """Write the report and return its path. `folder` is the experiment's results folder."""
    nights, path = history.read(folder, Night)[-NIGHTS_SHOWN:], reports / f"{folder.name}.md"
    if not nights:
        raise InputError(f"{history.path_of(folder, Night)} is empty. Restore or remove it.")
    last, accepted = nights[-1], history.read(folder, Acceptance)
    blocks: list[Block] = [Title("Nightly", 1), Title(f"The latest night: {last.time} UTC", 2)]
    metrics = METRICS | {name: metric for night in nights for name, metric in night.metrics.items()}
    blocks += verdict(last)
    blocks += _trends(nights, metrics, path)
    rows = [
        [
            n.time,
            _outcome(n),
            _code(n.origin, nights),
            n.origin.hardware,
            str(timedelta(seconds=n.seconds)),
        ]
        for n in nights
    ]
    blocks += _table("Nights", ["Night", "Gate", "Commit", "Hardware", "Time taken"], rows)
    rows = [[entry.night, _code(entry.origin, nights), entry.reason] for entry in accepted]
    blocks += _table("Accepted baselines", ["Night", "Commit", "Reason"], rows)
    write_atomically(path, markdown(blocks).encode())
    return path


def verdict(night: Night) -> list[Block]:
    """Return the gate's summary of one night."""
    if not night.findings:
        return [Text("There was no baseline to compare it with.")]
    return [*summary(night.findings, night.differences, Tolerance(), METRICS | night.metrics)]


def _code(origin: Origin, nights: list[Night]) -> str:
    """Name the user's commit with fewtab's version, or else fewtab's own commit.

    Among nights that name the user's commits, fewtab's is marked so that it is not taken for one.
    """
    if origin.user_commit:
        return f"{origin.user_code}, on fewtab {origin.fewtab}"
    mixed = any(night.origin.user_commit for night in nights)
    return f"fewtab {origin.commit}" if mixed else origin.commit


def _trends(nights: list[Night], metrics: Mapping[str, Metric], report: Path) -> Iterator[Block]:
    panels: Panels = defaultdict(lambda: defaultdict(dict))
    for i, night in enumerate(nights):
        for (dataset, setting, method), measure, mean in night.scores:
            panels[f"{dataset}, {setting}", measure][method][i] = mean
        for name, ratio in night.ratios.items():
            panels["Benchmarks", "speed ratio"][name][i] = ratio
    shown, rows = defaultdict[str, list[Any]](list), []
    for (place, measure), lines in panels.items():
        drawn, metric = {}, metrics.get(measure)
        for name, series in (_joined(lines) if metric else lines).items():
            found = steps([*series.values()], _tolerance(metric))
            begun = [([*series][position], level) for position, level in found]
            drawn[name] = [*series.items()], [night for night, _ in begun]
            for i, level in begun:
                places = decimals(metric, level) if metric else 2
                values = (number(value, places) for value in (level, series[i]))
                rows.append(
                    [nights[i].time, _code(nights[i].origin, nights), name, place, measure, *values]
                )
        kind, axis = ("scores", metric.axis) if metric else ("speed", SPEED)
        shown[kind].append((place, axis, drawn))

    yield Title("Trends", 2)
    yield Text(
        f"The plots cover {counted(len(nights), 'night')}. A ring marks a step: a night when a "
        "value moves by more than the tolerance and stays there the next night. The latest night "
        "is marked as soon as it moves."
    )
    for kind, content in shown.items():
        picture = report.with_name(f"{report.stem}-{kind}.png")
        canvas.save(picture, _draw, content, [night.time[5:10] for night in nights])
        yield Picture(picture.name, f"Each night's {kind}")
    header = ["Began", "Commit", "Method", "Where", "Measure", "Before", "Then"]
    yield from _table("Steps", header, sorted(rows))


def _joined(lines: dict[str, Series]) -> dict[str, Series]:
    """Continue a method's line across an edit of its parameters, under its latest name."""
    joined: dict[str, Series] = {}
    for night in sorted({night for series in lines.values() for night in series}):
        names = [name for name, series in lines.items() if night in series]
        for old, new in successors(joined, names).items():
            if lines[old].keys().isdisjoint(lines[new]):  # Two that share a night are two methods.
                joined[new] = joined.pop(old)
        for name in names:
            joined.setdefault(name, {})[night] = lines[name][night]
    return joined


def _tolerance(metric: Metric | None) -> Callable[[float], float]:
    """Return a function that gives the largest change from a level that is not a step.

    Without a metric, the series is a speed ratio.
    """
    if metric:
        return partial(Tolerance().of, metric)
    return lambda level: level * (1 - 1 / SLOWDOWN)


def _outcome(night: Night) -> str:
    failing = len(failures(night.findings))
    return f"failed {counted(failing, 'check')}" if failing else "passed" if night.findings else "–"


def _table(title: str, header: list[str], rows: list[list[str]]) -> Iterator[Block]:
    """Yield a titled table of the newest rows, newest first."""
    if rows:
        yield Title(title, 2)
        yield Grid(header, [[*map(Text, row)] for row in rows[::-1][:ROWS_SHOWN]])
    if len(rows) > ROWS_SHOWN:
        yield Text(f"And {len(rows) - ROWS_SHOWN} more.")


def _draw(figure: Any, shown: list[Any], dates: list[str]) -> None:
    names, handles = list(dict.fromkeys(name for *_, lines in shown for name in lines)), {}
    grid = canvas.panels(figure, len(shown), (3.8, 3.8), most=3)
    ticks = range(0, len(dates), 1 + len(dates) // 6)
    for axes, (title, axis, lines) in zip(grid, shown, strict=True):
        for name, (points, begun) in lines.items():
            style = {**canvas.style(names.index(name)), "markersize": 4, "linewidth": 0.8}
            (handles[name],) = axes.plot(*zip(*points, strict=True), **style)
            for point in (point for point in points if point[0] in begun):
                axes.plot(*point, "o", markersize=12, color="black", markerfacecolor="none")
        axes.set(title=title, ylabel=axis, xlim=(-0.5, len(dates) - 0.5))
        axes.set_xticks(ticks, [dates[i] for i in ticks])
    canvas.legend(figure, handles)
