"""`fewtab report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fewtab.cli import options

if TYPE_CHECKING:
    pass


def report(
    experiment: Annotated[str | None, Argument(help="By default, all that have results.")] = None,
    profile: Annotated[
        options.Profile | None, Option(help="By default, all that have results.")
    ] = None,
    metric: options.Metrics = None,
    results: options.ResultsFolder = Path("results"),
    reports: options.ReportsFolder = Path("reports"),
) -> None:
    """Write reports from stored results alone. Nothing is fitted."""
    from fewtab.cli.printing import write_report
    from fewtab.config.experiment import name_of
    from fewtab.reporting import front
    from fewtab.results import locating
    from fewtab.results.rescoring import with_metrics
    from fewtab.tracking import trends

    tracked = [path.parent for path in sorted(results.glob("*/history.jsonl"))]
    tracked = [path for path in tracked if experiment is None or path.name == name_of(experiment)]
    found = locating.find(results, experiment, profile, needed=not tracked)
    for stored in found:
        rescored, names = with_metrics(stored, metric or ())
        metrics = [rescored.known_metrics[name] for name in names]
        write_report(rescored, reports, metrics, show=experiment is not None)
    if not (experiment or profile) and (path := front.write(found, reports)):
        print(f"Front page: {path}")
    for folder in tracked:
        print(f"Report: {trends.write(folder, reports)}")
