"""`fewtab export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from fewtab.cli import options


def export(
    experiment: options.Experiment,
    profile: Annotated[
        options.Profile, Option(help="The profile whose results to print.")
    ] = "laptop",
    predictions: Annotated[
        Path | None,
        Option(help="Also write the cached predictions here, as Parquet.", file_okay=False),
    ] = None,
    superseded: Annotated[
        bool, Option("--superseded", help="Take the earlier versions of cells instead.")
    ] = False,
    results: options.ResultsFolder = Path("results"),
) -> None:
    """Print CSV with one row a run and metric."""
    from fewtab.reporting.render.csv import csv
    from fewtab.results import exporting, locating, selection

    (stored,) = locating.find(results, experiment, profile)
    chosen = selection.superseded(stored) if superseded else selection.shown(stored)
    if predictions:
        exporting.write_predictions(chosen, predictions)
    sys.stdout.buffer.write(csv(chosen.frame()).encode())
