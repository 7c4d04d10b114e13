"""An experiment's report: the result first, then the evidence, then the notes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fewtab.disk import write_atomically
from fewtab.hashing import digest
from fewtab.reporting import notes, papers, plots, tables
from fewtab.reporting.document import Block, Grid, Picture, Text, Title
from fewtab.reporting.formats import markdown
from fewtab.reporting.view import View
from fewtab.results import Results

#: For classification, then for regression.
OTHER_METRICS = [("accuracy",), ("balanced_accuracy",), ("auroc", "r2"), ("log_loss",)]


class Report(NamedTuple):
    path: Path
    headlines: dict[str, Grid]


def write(results: Results, folder: Path) -> Report:
    path = folder / results.experiment / f"{results.profile}.md"
    frame = results.frame()
    views = {setting: View(results, frame, setting) for setting in results.settings}
    shown = [view for view in views.values() if view.scores]
    verdicts = papers.verdicts(results.description.claims, views)

    blocks: list[Block] = [Title(results.description.title, 1)]
    if not shown:
        blocks.append(Text("No run has a score yet."))
    for view in shown:
        picture = f"{results.profile}-{_file_name(view.setting)}.png"
        plots.save(view, path.with_name(picture))
        blocks += _setting(view, frame, verdicts, picture)
    blocks += notes.closing(results, list(views.values()))
    write_atomically(path, markdown(blocks).encode())
    return Report(path, {view.setting: tables.headline(view) for view in shown})


def _setting(
    view: View, frame: pd.DataFrame, verdicts: list[papers.Verdict], picture: str
) -> Iterator[Block]:
    yield Title(view.setting[0].upper() + view.setting[1:], 2)
    if (lead := notes.lead(view, verdicts)).text:
        yield lead
    yield tables.headline(view)
    yield tables.legend(view)
    yield Picture(picture, "Each method's mean and its 95% interval, on each dataset")
    yield from _section("The paper's claims", papers.claims(view, verdicts))
    yield from _section("Beside the published figures", papers.beside(view))
    yield from _section("Paired differences", tables.differences(view))
    yield from _section("Across datasets", tables.ranks(view))
    yield from _section("Other metrics", _other_metrics(view, frame))
    yield from _section("Cost", tables.costs(view))
    yield from _section("Data", tables.sizes(view))


def _other_metrics(view: View, frame: pd.DataFrame) -> Iterator[Block]:
    for metrics in OTHER_METRICS:
        wanted = [metric for metric in metrics if metric != view.heading.metric]
        if wanted and (other := View(view.results, frame, view.setting, *wanted)).scores:
            yield Text(f"{tables.metric_names(other)}:")
            yield tables.scores(other, marks=False)


def _section(title: str, blocks: Iterable[Block]) -> list[Block]:
    content = list(blocks)
    return [Title(title, 3), *content] if content else []


def _file_name(name: str) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60]
    return plain if plain == name else f"{plain}-{digest(name)[:6]}"
