"""The command line. Each command imports what it needs, so that `--help` is instant."""

import io
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from fewtab.utils.errors import InputError

if TYPE_CHECKING:
    from fewtab.config.options import Request
    from fewtab.results.schema import Results

app = typer.Typer(
    help="On tables with few labelled rows, which method is really better?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Profile = Literal["laptop", "paper"]
Device = Literal["auto", "cpu", "cuda"]
Executor = Literal["local", "ray"]
Task = Literal["classification", "regression"]
Things = Literal["methods", "datasets", "experiments"]

Experiment = Annotated[str, Argument(help="A built-in name or a .toml file.")]
ResultsFolder = Annotated[Path, Option(help="Where results are stored.", file_okay=False)]
ReportsFolder = Annotated[Path, Option(help="Where reports are written.", file_okay=False)]
DeviceOption = Annotated[Device, Option(help="auto takes CUDA when there is a card.")]
Jobs = Annotated[int | None, Option(min=1, help="Workers; by default one a core or card.")]
ExecutorOption = Annotated[Executor, Option(help="ray uses a cluster that you have started.")]
TimeLimit = Annotated[int, Option(min=1, max=10**8, help="Seconds after which a job fails.")]


@app.command()
def run(
    experiment: Experiment,
    dataset: Annotated[
        list[str] | None,
        Option("--dataset", "-d", help="Repeatable: a name, openml:ID or a file's path."),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            help="Repeatable: svm, 'tabtoken[beta=0]', module:Class or file.py:Class.",
        ),
    ] = None,
    target: Annotated[str | None, Option(help="The column to predict in your own table.")] = None,
    task: Annotated[Task | None, Option(help="By default inferred from the target.")] = None,
    upstream: Annotated[str | None, Option(help="Another table to pre-train on.")] = None,
    upstream_target: Annotated[str | None, Option(help="By default, --target.")] = None,
    upstream_task: Annotated[Task | None, Option(help="As --task, for that target.")] = None,
    categorical: Annotated[list[str] | None, Option(help="Repeatable: a column's name.")] = None,
    numeric: Annotated[list[str] | None, Option(help="Repeatable: a column's name.")] = None,
    drop: Annotated[list[str] | None, Option(help="Repeatable: a column to leave out.")] = None,
    decimal: Annotated[str | None, Option(help="The mark in 1.234 or 1,234, if unclear.")] = None,
    sheet: Annotated[str | None, Option(help="A workbook's sheet, if unclear.")] = None,
    profile: Annotated[Profile, Option(help="paper is the published protocol in full.")] = "laptop",
    seeds: Annotated[int | None, Option(min=1, help="Seeds for each support set.")] = None,
    subsets: Annotated[int | None, Option(min=1, help="Support sets.")] = None,
    shots: Annotated[int | None, Option(min=1, help="Rows a class in a support set.")] = None,
    trials: Annotated[int | None, Option(min=1, help="Trials for each tuned method.")] = None,
    base_seed: Annotated[
        int, Option(help="Changes the methods' random streams, never a split.")
    ] = 0,
    device: DeviceOption = "auto",
    jobs: Jobs = None,
    executor: ExecutorOption = "local",
    time_limit: TimeLimit = 6 * 3600,
    fresh: Annotated[bool, Option("--fresh", help="Recompute what is stored or cached.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan and do nothing.")] = False,
    results: ResultsFolder = Path("results"),
    reports: ReportsFolder = Path("reports"),
) -> None:
    """Run what is missing, store it, and write the report."""
    from fewtab.config.options import Request
    from fewtab.execution import runner

    reading = {
        "target": target,
        "task": task,
        "categorical": categorical,
        "numeric": numeric,
        "drop": drop,
        "decimal": decimal,
        "sheet": sheet,
    }
    request = Request(
        experiment=experiment,
        datasets=tuple(dataset or ()),
        methods=tuple(method or ()),
        profile=profile,
        seeds=seeds,
        subsets=subsets,
        shots=shots,
        trials=trials,
        base_seed=base_seed,
        device=device,
        jobs=jobs,
        executor=executor,
        time_limit=time_limit,
        fresh=fresh,
        results=results,
        reading={key: value for key, value in reading.items() if value is not None},
        upstream=upstream,
        upstream_target=upstream_target,
        upstream_task=upstream_task,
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
    from fewtab.config.experiment import name_of
    from fewtab.reporting import front
    from fewtab.results import store
    from fewtab.tracking import trends

    tracked = [path.parent for path in sorted(results.glob("*/history.jsonl"))]
    tracked = [own for own in tracked if experiment is None or own.name == name_of(experiment)]
    found = store.find(results, experiment, profile, needed=not tracked)
    for stored in found:
        _report(stored, reports, show=experiment is not None)
    if not (experiment or profile) and (path := front.write(found, reports)):
        print(f"Front page: {path}")
    for folder in tracked:
        print(f"Report: {trends.write(folder, reports)}")


@app.command()
def export(
    experiment: Experiment,
    profile: Annotated[Profile, Option(help="The profile whose results to print.")] = "laptop",
    results: ResultsFolder = Path("results"),
) -> None:
    """Print CSV with one row a run and metric."""
    from fewtab.reporting.formats import csv
    from fewtab.results import store

    (stored,) = store.find(results, experiment, profile)
    sys.stdout.buffer.write(csv(stored.frame()).encode())


@app.command()
def check(method: Annotated[str, Argument(help="As for --method of run.")]) -> None:
    """Try a method on small tables, and say where it breaks the contract."""
    from fewtab import checking

    failed = 0
    for title, state, detail in checking.check(method):
        print(f"{state:<9}{title}{f': {detail}' if detail else ''}", flush=True)
        failed += state == "FAILED"
    print(f"{method} failed {failed} of the checks." if failed else f"{method} passed.")
    raise typer.Exit(bool(failed))


@app.command()
def compare(
    experiment: Experiment,
    baseline: Annotated[Path, Option(help="The results folder to compare with.", file_okay=False)],
    profile: Annotated[Profile, Option(help="The profile to compare.")] = "laptop",
    tolerance: Annotated[float, Option(min=0, help="Of accuracy or AUROC.")] = 0.005,
    rmse_tolerance: Annotated[float, Option(min=0, help="As a share of the RMSE.")] = 0.01,
    results: ResultsFolder = Path("results"),
    reports: ReportsFolder = Path("reports"),
) -> None:
    """The regression gate. Print a summary, and exit with 1 on a regression or a missing run."""
    from fewtab.tracking import comparing
    from fewtab.tracking.gate import Tolerance

    room = Tolerance(tolerance, rmse_tolerance)
    text, passed = comparing.compare(experiment, profile, baseline, results, reports, room)
    print(text, end="")
    raise typer.Exit(not passed)


@app.command()
def nightly(
    experiment: Experiment = "nightly",
    accept: Annotated[
        str | None,
        Option(metavar="REASON", help="Run nothing: make the latest night the baseline."),
    ] = None,
    benchmarks: Annotated[Path | None, Option(help="pytest-benchmark's JSON, to track.")] = None,
    device: DeviceOption = "auto",
    jobs: Jobs = None,
    executor: ExecutorOption = "local",
    time_limit: TimeLimit = 600,
    results: ResultsFolder = Path("results"),
    reports: ReportsFolder = Path("reports"),
) -> None:
    """Run a fixed experiment afresh, apply the gate, and add it to the history."""
    from fewtab.config.experiment import name_of
    from fewtab.config.options import Request
    from fewtab.tracking import nightly as tracking

    if accept is not None:
        night = tracking.accept(experiment, results, reports, accept)
        print(f"The night of {night} is the baseline. Commit {results / name_of(experiment)}.")
        return
    request = Request(
        experiment,
        device=device,
        jobs=jobs,
        executor=executor,
        time_limit=time_limit,
        results=results,
    )
    passed = tracking.run(request, reports, benchmarks)
    print(f"The gate {'passes' if passed else 'fails'}.")
    print(f"Report: {reports / name_of(experiment)}.md")
    raise typer.Exit(not passed)


@app.command("list")
def list_(things: Things) -> None:
    """List methods, datasets or experiments, and whether each can run here."""
    from fewtab.cli import listing

    for name, state in getattr(listing, things)():
        print(f"{name:<22} {state}")


@app.command("fetch")
def fetch_(names: Annotated[list[str], Argument(help="Datasets, openml:ID, or methods.")]) -> None:
    """Download datasets or methods' weights into the cache, so that runs need no network."""
    from fewtab.cli.fetch import fetch as fetch_all

    for line in fetch_all(names):
        print(line)


def _report(results: "Results", folder: Path, show: bool) -> None:
    from rich.console import Console

    from fewtab.reporting.formats import terminal
    from fewtab.reporting.report import write

    written = write(results, folder)
    console = Console(width=None if sys.stdout.isatty() else 250)
    for setting, (grid, legend) in written.headlines.items() if show else ():
        console.print(terminal(grid, f"{results.experiment}: {setting}"))
        console.print(legend + "\n", markup=False, highlight=False, width=min(console.width, 100))
    print(f"Report: {written.path}")


def _print_plan(request: "Request") -> None:
    from fewtab.execution.runner import prepare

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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ± and ▲
    log = logging.getLogger("fewtab")
    log.handlers, log.propagate = [StandardError()], False
    log.setLevel(logging.INFO)
    try:
        app(prog_name="fewtab")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
