"""An experiment's report: the result first, then the evidence, then the notes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fewtab.config.figures import Curve, Figure, Overview
from fewtab.reporting import formats, notes, papers, tables
from fewtab.reporting.document import Block, Grid, Picture, Text, Title
from fewtab.reporting.plots import intervals as plots
from fewtab.reporting.plots.curves import curve
from fewtab.reporting.plots.diagnostics import probed
from fewtab.reporting.plots.overview import overview
from fewtab.reporting.view import View, views
from fewtab.results.schema import Results
from fewtab.utils.disk import write_atomically
from fewtab.utils.hashing import digest

#: One table each. Where there are two, the first is for classification.
OTHER_METRICS = [
    ("noise_spread",),
    ("pair_cosine",),
    ("accuracy",),
    ("balanced_accuracy",),
    ("auroc", "r2"),
    ("log_loss",),
]


class Report(NamedTuple):
    path: Path
    #: For each setting, its leading table and that table's legend.
    headlines: dict[str, tuple[Grid, str]]


def write(results: Results, folder: Path) -> Report:
    path, description = folder / results.experiment / f"{results.profile}.md", results.description
    view_of = views(results)
    every = [view_of(setting) for setting in results.settings]
    shown = [view for view in every if view.scores]
    verdicts = papers.verdicts(description.claims, view_of)

    def picture(name: str) -> Path:
        return path.with_name(f"{results.profile}-{_file_name(name)}.png")

    blocks: list[Block] = [Title(description.title, 1)]
    if not shown:
        blocks.append(Text("No run has a score yet."))
    evidence: list[Block] = []  # ROC curves back a table up. The other figures are the result.
    for position, figure in enumerate(description.figures, 1):
        content = _figure(figure, view_of, picture(f"figure-{position}"))
        (evidence if figure.kind == "roc" else blocks).extend(_section(figure.title, content, 2))
    for view in shown:
        blocks.append(Title(view.setting[0].upper() + view.setting[1:], 2))
        if description.only_data:
            blocks += tables.data(view)
        else:
            blocks += _setting(
                view, partial(view_of, view.setting), verdicts, picture(view.setting)
            )
    blocks += [*evidence, *notes.closing(results, every)]
    _write_tables(blocks, path.with_name(f"{results.profile}-tables"))
    write_atomically(path, formats.markdown(blocks).encode())
    return Report(path, {view.setting: _headline(view) for view in shown})


def _figure(figure: Figure, view_of: Callable[..., View], path: Path) -> Iterator[Block]:
    if isinstance(figure, Curve):
        return curve(figure, {name: view_of(name) for name in figure.settings}, path)
    if isinstance(figure, Overview):
        return overview(figure, view_of, path)
    return probed(figure, view_of(figure.setting), path)


def _headline(view: View) -> tuple[Grid, str]:
    if view.results.description.only_data:
        return next(block for block in tables.data(view) if isinstance(block, Grid)), ""
    return tables.headline(view), tables.legend(view).text


def _setting(
    view: View, with_metrics: Callable[..., View], verdicts: list[papers.Verdict], picture: Path
) -> Iterator[Block]:
    plots.intervals(view, picture)
    if (lead := notes.lead(view, verdicts)).text:
        yield lead
    yield tables.headline(view)
    yield tables.legend(view)
    yield Picture(picture.name, "Each method's mean and its 95% interval, on each dataset")
    yield from _section("Claims", papers.claims(view, verdicts))
    yield from _section("Beside the published figures", papers.beside(view))
    yield from _section("Paired differences", tables.differences(view))
    yield from _section("Across datasets", tables.ranks(view))
    yield from _section("Other metrics", _other_metrics(view, with_metrics))
    yield from _section("Tuning", tables.tuning(view))
    yield from _section("Cost", tables.costs(view))
    yield from _section("Data", tables.data(view))


def _other_metrics(view: View, with_metrics: Callable[..., View]) -> Iterator[Block]:
    stored = {metric for cell in view.cells.values() for run in cell.runs for metric in run.scores}
    for metrics in OTHER_METRICS:
        if wanted := [name for name in metrics if name in stored and name != view.heading.metric]:
            other = with_metrics(*wanted)
            grid = tables.scores(other, marks=False)
            yield Title(tables.metric_names(other), 4)
            yield grid._replace(header=[tables.metric_names(other), *grid.header[1:]])


def _section(title: str, blocks: Iterable[Block], level: int = 3) -> list[Block]:
    content = list(blocks)
    return [Title(title, level), *content] if content else []


def _write_tables(blocks: list[Block], folder: Path) -> None:
    """Each table as LaTeX and as CSV, named after the headings above it."""
    headings, seen, files = list[str](), Counter[str](), dict[str, str]()
    for block in blocks:
        if isinstance(block, Title) and block.level > 1:
            headings[block.level - 2 :] = [block.text]
        elif isinstance(block, Grid):
            name = _plain(" ".join(headings))
            seen[name] += 1
            name += f"_{seen[name]}" * (seen[name] > 1)
            files |= {f"{name}.tex": formats.latex(block), f"{name}.csv": formats.grid_csv(block)}
    for name, text in files.items():
        write_atomically(folder / name, text.encode(), durable=False)
    for old in (*folder.glob("*.tex"), *folder.glob("*.csv")):
        if old.name not in files:
            old.unlink(missing_ok=True)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:80] or "table"


def _file_name(name: str) -> str:
    return name if _plain(name) == name else f"{_plain(name)}-{digest(name)[:6]}"
