"""Carries out the request of `fewtab run`, and prints its outcome."""

import sys
from pathlib import Path

import typer

from fewtab.cli.printing import updated_report
from fewtab.config.options import Request
from fewtab.core.failures import Stopped
from fewtab.execution import runner


def carry_out(request: Request, reports: Path) -> None:
    try:
        outcome = runner.run(request)
    except Stopped as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(1) from None
    if request.shard:  # its tables would show a part of the runs as if that were all
        print(
            f"Shard {request.shard} is stored in {request.results}. When all have finished, join "
            "their folders with `fewtab merge`, and write the report with `fewtab report`."
        )
    else:
        said = sorted({warning for cell in outcome.asked.cells for warning in cell.warnings})
        text = updated_report(outcome.results, reports, outcome.metrics, said, outcome.asked)
        print(text, end="")
    if outcome.failed:
        raise typer.Exit(1)
