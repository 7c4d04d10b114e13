"""The page as one file, with its data, style, script and Plotly inside it."""

import html
import json
from pathlib import Path
from string import Template

from fewtab.reporting.html.content import content
from fewtab.reporting.page_files import MARK
from fewtab.reporting.plots import canvas
from fewtab.reporting.rated.leaderboards import Leaderboards
from fewtab.utils.disk import write_atomically

VIEW = " This is a view: its ratings and ranks are over the methods and datasets that it shows."


def write(boards: Leaderboards, path: Path) -> None:
    """`boards` must have scores."""
    from plotly.offline import get_plotlyjs

    results = boards.views.results
    data = content(boards) | {"colours": canvas.COLOURS}
    about = f"fewtab: {results.experiment}, {results.profile} profile."
    text = Template(_source("page.html")).substitute(
        mark=MARK,
        title=html.escape(results.description.title),
        about=html.escape(about + VIEW if boards.choice else about),
        # With no "<" in it, nothing in the data can end its element.
        data=json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
        style=_source("page.css"),
        script=_source("page.js"),
        plotly=get_plotlyjs(),
    )
    write_atomically(path, text.encode(), durable=False)


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
