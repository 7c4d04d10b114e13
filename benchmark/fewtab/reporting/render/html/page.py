"""The page as one file, with its data, style, script and Plotly inside it."""

import html
import json
from pathlib import Path
from string import Template

from fewtab.analysis.selection import Analysis
from fewtab.reporting.plots import canvas
from fewtab.reporting.render.html.content import content
from fewtab.reporting.writer import MARK
from fewtab.utils.disk import write_atomically

VIEW = " This is a view: its ratings and ranks are over the methods and datasets that it shows."


def write(analysis: Analysis, path: Path) -> None:
    """Write the page. The analysis must have scores."""
    from plotly.offline import get_plotlyjs

    data = content(analysis) | {"colours": canvas.COLOURS}
    about = f"fewtab: {analysis.experiment}, {analysis.profile} profile."
    text = Template(_source("page.html")).substitute(
        mark=MARK,
        title=html.escape(analysis.description.title),
        about=html.escape(about + VIEW if analysis.choice else about),
        # With no "<" in it, nothing in the data can end its element.
        data=json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
        style=_source("page.css"),
        script=_source("page.js"),
        plotly=get_plotlyjs(),
    )
    write_atomically(path, text.encode(), durable=False)


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
