"""The command line. Each command imports what it needs, so that `--help` is instant."""

import logging
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fewtab.errors import InputError, unknown

if TYPE_CHECKING:
    from fewtab.results import Results
    from fewtab.running.request import Request

app = typer.Typer(
    help="On tables with few labelled rows, which method is really better?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Profile = StrEnum("Profile", ["laptop", "paper"])
Device = StrEnum("Device", ["auto", "cpu", "cuda"])
Executor = StrEnum("Executor", ["local"])
Things = StrEnum("Things", ["methods", "datasets", "experiments"])

Experiment = Annotated[str, Argument(help="A built-in name or a .toml file.")]
ResultsFolder = Annotated[Path, Option(help="Where results are stored.", file_okay=False)]
ReportsFolder = Annotated[Path, Option(help="Where reports are written.", file_okay=False)]


@app.command()
def run(
    experiment: Experiment,
    dataset: Annotated[
        list[str] | None,
        Option("--dataset", "-d", help="Repeatable: a catalogue name or openml:ID."),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            help="Repeatable: svm, 'tabtoken[beta=0]', module:Class or file.py:Class.",
        ),
    ] = None,
    profile: Annotated[
        Profile, Option(help="paper is the published protocol in full.")
    ] = Profile.laptop,
    seeds: Annotated[int | None, Option(min=1, help="Seeds for each support set.")] = None,
    subsets: Annotated[int | None, Option(min=1, help="Support sets.")] = None,
    shots: Annotated[int | None, Option(min=1, help="Rows a class in a support set.")] = None,
    trials: Annotated[int | None, Option(min=1, help="Trials for each tuned method.")] = None,
    base_seed: Annotated[
        int, Option(help="Changes the methods' random streams, never a split.")
    ] = 0,
    device: Annotated[Device, Option(help="auto takes CUDA when there is a card.")] = Device.auto,
    jobs: Annotated[
        int | None, Option(min=1, help="Workers; by default one a core or card.")
    ] = None,
    executor: Annotated[Executor, Option(help="Where the workers run.")] = Executor.local,
    fresh: Annotated[bool, Option("--fresh", help="Recompute what is stored or cached.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan and do nothing.")] = False,
    results: ResultsFolder = Path("results"),
    reports: ReportsFolder = Path("reports"),
) -> None:
    """Run what is missing, store it, and write the report."""
    from fewtab.running import runner
    from fewtab.running.request import Request

    request = Request(
        experiment=experiment,
        datasets=tuple(dataset or ()),
        methods=tuple(method or ()),
        profile=profile.value,
        seeds=seeds,
        subsets=subsets,
        shots=shots,
        trials=trials,
        base_seed=base_seed,
        device=device.value,
        jobs=jobs,
        fresh=fresh,
        results=results,
    )
    if dry_run:
        _print_plan(request)
        return
    outcome = runner.run(request)
    _report(outcome.results, reports, show=True)
    if outcome.failed:
        raise typer.Exit(1)


@app.command()
def report(
    experiment: Annotated[str | None, Argument(help="By default, all that have results.")] = None,
    profile: Annotated[Profile | None, Option(help="By default, all that have results.")] = None,
    results: ResultsFolder = Path("results"),
    reports: ReportsFolder = Path("reports"),
) -> None:
    """Write reports from stored results alone."""
    for stored in _stored(results, experiment, profile):
        _report(stored, reports, show=experiment is not None)


@app.command()
def export(
    experiment: Experiment,
    profile: Annotated[
        Profile, Option(help="The profile whose results to print.")
    ] = Profile.laptop,
    results: ResultsFolder = Path("results"),
) -> None:
    """Print CSV with one row a run and metric."""
    from fewtab.reporting.formats import csv

    (stored,) = _stored(results, experiment, profile)
    sys.stdout.buffer.write(csv(stored.frame()).encode())


@app.command("list")
def list_(things: Things) -> None:
    """List methods, datasets or experiments, and whether each can run here."""
    from fewtab import listing

    for name, state in getattr(listing, things.value)():
        print(f"{name:<22} {state}")


@app.command()
def fetch(names: Annotated[list[str], Argument(help="Datasets, openml:ID, or methods.")]) -> None:
    """Download datasets or methods' weights into the cache, so that runs need no network."""
    from fewtab import fetching

    for line in fetching.fetch(names):
        print(line)


def _stored(folder: Path, experiment: str | None, profile: str | None) -> list["Results"]:
    from fewtab import store
    from fewtab.experiment import built_in, name_of

    name = experiment and name_of(experiment)
    everything = store.stored(folder)
    paths = [path for path in store.stored(folder, profile) if name in (None, path.parent.name)]
    names = {*built_in(), *(path.parent.name for path in everything)}
    if name and name == experiment and name not in names:
        raise unknown("experiment", name, names)
    if not paths:
        what = " ".join(filter(None, [profile, "results", name and f"of {name}"]))
        raise InputError(
            f"{folder} holds no {what}. Run it first, or check --results and --profile."
        )
    return [found for path in paths if (found := store.read(path))]


def _report(results: "Results", folder: Path, show: bool) -> None:
    from rich.console import Console

    from fewtab.reporting.formats import terminal
    from fewtab.reporting.report import write

    written = write(results, folder)
    console = Console(width=None if sys.stdout.isatty() else 250)
    for setting, grid in written.headlines.items() if show else ():
        console.print(terminal(grid, f"{results.experiment}: {setting}"))
    print(f"Report: {written.path}")


def _print_plan(request: "Request") -> None:
    from fewtab.running.runner import prepare

    plan = prepare(request, offline=True)
    total, todo = (
        sum(len(item.tickets) for item in plan.work),
        sum(len(item.todo) for item in plan.work),
    )
    lacking = sum(run.status == "unavailable" for item in plan.work for run in item.runs.values())
    print(
        f"{total} runs: {total - todo - lacking} stored, {todo} to run, {lacking} unavailable here."
    )
    if trials := sum(item.tuning["trials"] for item in plan.work if item.todo and item.tuning):
        print(f"Up to {trials} tuning trials come first.")
    for reason in plan.missing:
        print(f"Missing: {reason}")


class StandardError(logging.Handler):
    """Looks the stream up for each message, as the progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def main() -> None:
    log = logging.getLogger("fewtab")
    log.handlers, log.propagate = [StandardError()], False
    log.setLevel(logging.INFO)
    try:
        app(prog_name="fewtab")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
