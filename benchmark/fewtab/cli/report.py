"""`fewtab report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fewtab.cli import options


def report(
    experiment: Annotated[str | None, Argument(help="By default, all that have results.")] = None,
    profile: Annotated[
        options.Profile | None, Option(help="By default, all that have results.")
    ] = None,
    method: Annotated[
        list[str] | None,
        Option("--method", "-m", help="Repeatable: only these methods, in this order."),
    ] = None,
    dataset: Annotated[
        list[str] | None,
        Option("--dataset", "-d", help="Repeatable: only these datasets or groups, in order."),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="METHOD", help="Test the other methods against this one.")
    ] = None,
    label: Annotated[
        list[str] | None,
        Option(metavar="METHOD=Text", help="Repeatable: a method's name in tables and figures."),
    ] = None,
    metric: options.Metrics = None,
    html: Annotated[
        bool, Option("--html", help="Also write one self-contained page for a browser.")
    ] = False,
    results: options.ResultsFolder = Path("results"),
    reports: options.ReportsFolder = Path("reports"),
) -> None:
    """Write reports from stored results alone. Nothing is fitted.

    With -m, -d, --against or --label it writes a view, with tests and ranks of its own, to
    EXPERIMENT/view/. The results, the full report and the front page stay as they are.
    """
    from fewtab.cli import printing
    from fewtab.cli.rewriting import write_front_page
    from fewtab.config.experiment import name_of
    from fewtab.results import locating
    from fewtab.results.narrowing import Choice, parse_label
    from fewtab.tracking import trends

    choice = Choice(method or (), dataset or (), against, [*map(parse_label, label or ())])
    tracked = [] if choice else [path.parent for path in sorted(results.glob("*/history.jsonl"))]
    tracked = [path for path in tracked if experiment is None or path.name == name_of(experiment)]
    found = locating.find(results, experiment, profile, needed=not tracked, both=not choice)
    show = experiment is not None
    printing.write_reports(found, reports, metric or (), choice, show, html)
    if not (experiment or profile or choice):
        write_front_page(found, reports)
    for folder in tracked:
        print(f"Report: {trends.write(folder, reports)}")
