"""Writing a report and printing its main tables, for `run` and `report`."""

import logging
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from fewtab.cli import report_stamp
from fewtab.evaluation.metrics import Metric
from fewtab.reporting.render.latex import citations
from fewtab.results import selection
from fewtab.results.narrowing import EVERYTHING, Choice, narrowed
from fewtab.results.schema import Results
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

if TYPE_CHECKING:
    from fewtab.reporting.report import Written

log = logging.getLogger(__name__)

PACKAGE = Path(__file__).parents[1]
#: A worker takes seconds to start, and holds an experiment's runs in memory.
MOST_WORKERS, REPORTS_A_WORKER, IDLE_SECONDS = 4, 2, 10
#: One for each profile.
MOST_ERRORS = 3


def write_reports(
    found: Sequence[Results],
    folder: Path,
    metrics: Sequence[str],
    choice: Choice,
    show: bool,
    html: bool = False,
) -> None:
    """Write reports. With `show`, print each first page too, and otherwise use several cores."""
    import loky

    from fewtab.utils.processes import exit_with

    if choice:
        found = _suitable(found, choice, warn=show)
    console = report_stamp.console() if show else None
    write = partial(
        _written, folder=folder, metrics=metrics, console=console, choice=choice, html=html
    )
    workers = min(loky.cpu_count(), MOST_WORKERS, len(found) // REPORTS_A_WORKER)
    if show or workers < 2:
        sys.stdout.writelines(map(write, found))
        return
    with loky.ProcessPoolExecutor(
        workers, timeout=IDLE_SECONDS, initializer=exit_with, initargs=(os.getpid(),)
    ) as pool:
        sys.stdout.writelines(pool.map(write, found))


def updated_report(
    results: Results,
    folder: Path,
    metrics: Sequence[Metric],
    said: Sequence[str],
    asked: Results | None = None,
) -> str:
    """Write the report, unless the same code wrote it and its files are untouched.

    Returns the text to print, which does not repeat the warnings that the command has `said`.
    Where it `asked` only for validation rows of a rated experiment, only their page is written.
    """
    if asked and asked.description.rated_against:
        from fewtab.analysis import validation
        from fewtab.analysis.selection import select
        from fewtab.reporting.report import write_validation

        if validation.is_development_run(asked):
            found = validation.development(select(results, metrics=metrics), asked)
            return _printed(write_validation(found, folder), report_stamp.console(), said)
    purpose, place = f"report {results.profile}", folder / results.experiment
    inputs = [str(folder), results.model_dump_json(), [metric.name for metric in metrics], said]
    key = digest(inputs, report_stamp.files_digest(PACKAGE, "**/*.py"), citations.sources())
    if (text := report_stamp.recall(purpose, key, place)) is None:
        text = _written(results, folder, metrics, report_stamp.console(), said=said)
        report_stamp.keep(purpose, key, place, text)
    return text


def _suitable(found: Sequence[Results], choice: Choice, warn: bool) -> list[Results]:
    """Keep the results that have every chosen name. It is an error if none has."""
    suitable, errors = [], []
    for stored in found:
        try:
            narrowed(selection.shown(stored), choice)
        except InputError as error:
            errors.append((stored.profile, str(error)))
        else:
            suitable.append(stored)
    if not suitable:
        raise InputError("\n".join([*dict.fromkeys(text for _, text in errors)][:MOST_ERRORS]))
    for profile, text in errors if warn else ():
        log.warning("The profile %s is left out. %s", profile, text)
    return suitable


def _written(
    results: Results,
    folder: Path,
    metrics: Sequence[str | Metric],
    console: Console | None,
    choice: Choice = EVERYTHING,
    html: bool = False,
    said: Sequence[str] = (),
) -> str:
    """Write the report, and return what to print."""
    from fewtab.analysis.selection import select
    from fewtab.reporting.report import write

    return _printed(write(select(results, choice, metrics), folder, html), console, said)


def _printed(written: "Written", console: Console | None, said: Sequence[str]) -> str:
    from fewtab.reporting.render import terminal

    text = ""
    if console:
        with console.capture() as captured:
            terminal.show(console, written.blocks, said)
        text = captured.get()
        if written.latex:
            text += f"LaTeX: {written.latex}\n"
    if written.validation:
        text += f"On validation rows: {written.validation}\n"
    if written.html:
        text += f"HTML: {written.html}\n"
    return f"{text}Report: {written.path}\n"
