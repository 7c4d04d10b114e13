"""`fewtab tune`."""

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from fewtab.cli import options
from fewtab.config.limits import MAX_COUNT, MAX_REPEATS
from fewtab.utils.errors import InputError
from fewtab.utils.words import counted

if TYPE_CHECKING:
    from fewtab.execution.defaults import Found


def tune(
    experiment: options.Experiment,
    method: Annotated[
        list[str],
        Option(
            "--method",
            "-m",
            help="One method, with values or ranges: 'file.py:Class[a={1,2},b=log:0.01..10]'.",
        ),
    ],
    dataset: Annotated[
        list[str] | None,
        Option("--dataset", "-d", help="Repeatable: a development task, or group:NAME."),
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Repeatable: use only this setting of the experiment."),
    ] = None,
    trials: Annotated[
        int | None, Option(min=2, max=MAX_COUNT, help="The most candidates to try.")
    ] = None,
    profile: Annotated[options.Profile, Option(help="It sets the numbers of runs.")] = "laptop",
    repeats: Annotated[
        int | None, Option(min=1, max=MAX_REPEATS, help="The number of splits.")
    ] = None,
    seeds: Annotated[
        int | None, Option(min=1, max=MAX_COUNT, help="Seeds for each support set.")
    ] = None,
    subsets: Annotated[
        int | None, Option(min=1, max=MAX_COUNT, help="The number of support sets.")
    ] = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    executor: options.Executor = "local",
    time_limit: options.TimeLimit = 6 * 3600,
    results: options.ResultsFolder = Path("results"),
) -> None:
    """Choose one set of a method's parameters, on the development tasks' validation rows."""
    from fewtab.config.options import Request
    from fewtab.execution.defaults import search, text_of

    if len(method) > 1:
        raise InputError("A search is for one method. Run one command for each.")
    request = Request(
        experiment,
        datasets=tuple(dataset or ()),
        settings=tuple(setting or ()),
        profile=profile,
        repeats=repeats,
        seeds=seeds,
        subsets=subsets,
        trials=trials,
        device=device,
        jobs=jobs,
        executor=executor,
        time_limit=time_limit,
        results=results,
    )
    found = search(request, method[0])
    _print_table(found)
    best, second, *_ = found.candidates
    if best.failed:
        print("Every candidate has a failed run, so none is chosen.")
    else:
        if best.wins == second.wins and not second.failed:
            print("Several candidates tie for the lead, and the first of them is chosen.")
        print(f"The best candidate is:\n  -m {shlex.quote(text_of(best.spec))}")
    raise typer.Exit(any(one.failed for one in found.candidates))


def _print_table(found: "Found") -> None:
    from rich.table import Column, Table
    from rich.text import Text

    from fewtab.cli.report_stamp import console

    measures = [*dict.fromkeys(name for one in found.candidates for name in one.means)]
    numbers = [Column(Text(title), justify="right") for title in ["Wins", *measures]]
    table = Table(Column("Candidate", overflow="fold"), *numbers, box=None, pad_edge=False)
    for one in found.candidates:
        wins = "failed" if one.failed else "–" if math.isnan(one.wins) else f"{one.wins:.1%}"
        means = (f"{one.means[name]:.4g}" if name in one.means else "–" for name in measures)
        table.add_row(Text(one.spec.name), wins, *means)
    console().print(table)
    print(
        "Wins are a candidate's share of its matches with the others, on the validation rows of "
        f"{counted(found.datasets, 'dataset')}. Datasets that share rows count once."
    )
