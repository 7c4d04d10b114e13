"""The page as one file, with its data, style, script and Plotly inside it."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template
from urllib.parse import quote

from fewtab.analysis.selection import Analysis
from fewtab.reporting.formatting import READS
from fewtab.reporting.pages import scores
from fewtab.reporting.render.html.content import content
from fewtab.reporting.render.latex import citations
from fewtab.reporting.writer import MARK
from fewtab.utils.disk import write_atomically
from fewtab.utils.words import listed

VIEW = " This is a view: its ratings and ranks are over the methods and datasets that it shows."
TITLE = re.compile(r"""\btitle\s*=\s*(\{(?:[^{}]|\{[^{}]*\})*\}|"[^"]*")""", re.IGNORECASE)


def write(analysis: Analysis, path: Path) -> None:
    """Write the page. The analysis must have scores."""
    from plotly.offline import get_plotlyjs

    data, description = content(analysis), analysis.description
    about = (
        f"These are fewtab's results for {analysis.experiment}, in the {analysis.profile} profile."
    )
    notes = [*description.notes, *scores.cautions(analysis, analysis.tables)]
    has_tracks = len(data["filters"][0]["options"]) > 1
    details = f"{path.stem}-details/{'notes' if description.rated_against else 'setup'}.md"
    links = {f"{path.stem}.md": "The full report", details: "The set-up"}
    text = Template(_source("page.html")).substitute(
        mark=MARK,
        title=html.escape(description.title),
        links="".join(f'<a href="{quote(file)}">{text}</a>' for file, text in links.items()),
        introduction=html.escape(description.introduction),
        tracks=html.escape(" ".join(track.about for track in description.tracks if has_tracks)),
        methods=_items(_methods(analysis)),
        notes=_items([about + VIEW * bool(analysis.choice), *notes]),
        # With no "<" in it, nothing in the data can end its element.
        data=json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
        style=_source("page.css"),
        script=_source("page.js"),
        plotly=get_plotlyjs(),
    )
    write_atomically(path, text.encode(), durable=False)


def _methods(analysis: Analysis) -> Iterator[str]:
    """Say what each method learns from, as its runs record it, and which papers we cite for it."""
    tables, bibliography = analysis.tables, citations.load()
    scored = {method for table in tables for _, method in table.scored}
    found = {entry.key: TITLE.search(entry.text) for entry in bibliography.entries}
    titles = {key: re.sub(r'[{}"]', "", title[1]) for key, title in found.items() if title}
    for method in dict.fromkeys(m for t in tables for m in t.methods if m in scored):
        runs = [e.runs for table in tables for (_, m), e in table.entries.items() if m == method]
        reads = (READS.get(name, name) for one in runs for name in one.reads)
        text = "pre-trains, and then " * any(one.pretrains for one in runs)
        text += f"fits on {listed(['the training rows', *dict.fromkeys(reads)])}."
        if any(method in table.references for table in tables):
            text = "is a reference row, which uses no support set and is not rated."
        keys = bibliography.of_method(method, [*{name for one in runs for name in one.sources}])
        papers = listed(f"“{titles[key]}”" for key in keys if key in titles)
        yield f"{tables[0].label(method)} {text}" + f" We cite {papers} for it." * bool(papers)


def _items(texts: Iterable[str]) -> str:
    return "".join(f"<li>{html.escape(text)}</li>" for text in texts)


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
