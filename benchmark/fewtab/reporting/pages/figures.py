"""The figures that an experiment file asks for."""

from collections.abc import Iterator

from fewtab.analysis.selection import Analysis
from fewtab.config.figures import Curve, Overview
from fewtab.reporting.document import Block, section
from fewtab.reporting.plots.curves import curve
from fewtab.reporting.plots.diagnostics import diagnostic
from fewtab.reporting.plots.overview import overview


def figures(analysis: Analysis) -> Iterator[Block]:
    for position, figure in enumerate(analysis.description.figures, 1):
        name = f"figure-{position}"
        if isinstance(figure, Curve):
            blocks = curve(figure, [*map(analysis.leading, figure.settings)], name)
        elif isinstance(figure, Overview):
            blocks = overview(figure, analysis, name)
        else:
            blocks = diagnostic(figure, analysis.leading(figure.setting), name)
        yield from section(figure.title, blocks, 2)
