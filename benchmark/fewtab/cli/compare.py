"""`fewtab compare`."""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from fewtab.cli import options
from fewtab.cli.repeated_options import Command
from fewtab.utils.errors import InputError

#: `git bisect run` skips a commit on the first code and stops on the second. It would take the
#: usual code of an error, 2, to mean that the commit is bad.
SKIP, ABORT = 125, 128


class Compare(Command):
    """With `--commits`, a mistyped option stops a bisection too."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        has_commits = any(arg.partition("=")[0] == "--commits" for arg in args)
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if has_commits and getattr(error, "exit_code", None):
                vars(error)["exit_code"] = ABORT
            raise


def compare(
    experiment: options.Experiment,
    baseline: Annotated[
        Path | None, Option(help="The results folder to compare with.", file_okay=False)
    ] = None,
    commits: Annotated[
        tuple[str, str] | None,
        Option(metavar="OLD NEW", help="Run two commits afresh, and gate NEW against OLD."),
    ] = None,
    profile: Annotated[options.Profile, Option(help="The profile to compare.")] = "laptop",
    tolerance: Annotated[
        float, Option(min=0, help="The allowed drop in accuracy or AUROC.")
    ] = 0.005,
    rmse_tolerance: Annotated[
        float, Option(min=0, help="The allowed rise in RMSE, as a fraction of it.")
    ] = 0.01,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    time_limit: options.TimeLimit = 600,
    results: Annotated[
        Path | None, Option(help="The new results. By default, `results`.", file_okay=False)
    ] = None,
    reports: Annotated[
        Path | None,
        Option(
            help="Where the summary is written: by default `reports`, or nowhere with --commits.",
            file_okay=False,
        ),
    ] = None,
) -> None:
    """Compare results with a baseline, or two commits, and exit with 1 if the gate fails.

    With --commits, it exits with 125 if NEW cannot be run, and with 128 on any other error, as
    `git bisect run` expects. Only then do --device, --jobs and --time-limit apply.
    """
    from fewtab.tracking import comparing
    from fewtab.tracking.gate import Tolerance

    allowed = Tolerance(tolerance, rmse_tolerance)
    if commits:
        with _exit_codes_for_bisection():
            if baseline or results:
                raise InputError("--commits runs both sides. Leave out --baseline and --results.")
            how = {"profile": profile, "device": device, "jobs": jobs, "time_limit": time_limit}
            verdict = comparing.of_commits(experiment, commits, how, reports, allowed)
    elif baseline:
        folders = baseline, results or Path("results"), reports or Path("reports")
        verdict = comparing.of_folders(experiment, profile, *folders, allowed)
    else:
        raise InputError("Say what to compare with: --baseline FOLDER, or --commits OLD NEW.")
    print(verdict.text, end="")
    raise typer.Exit(not verdict.passed)


@contextmanager
def _exit_codes_for_bisection() -> Iterator[None]:
    from fewtab.tracking.comparing import Untestable

    # A signal becomes an exception, so that the work trees are removed.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(ABORT + number))
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(SKIP if isinstance(error, Untestable) else ABORT) from None
    except Exception:
        traceback.print_exc()
        raise typer.Exit(ABORT) from None
    finally:
        signal.signal(signal.SIGTERM, before)
