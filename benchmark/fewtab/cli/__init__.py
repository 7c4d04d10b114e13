"""The command line, with one module for each command.

Each command imports what it needs only when it runs, so that `--help` is instant.
"""

import io
import logging
import sys
from importlib import metadata
from typing import Annotated

import typer

from fewtab.cli import (
    cache,
    check,
    compare,
    export,
    fetch,
    init,
    listing,
    merge,
    nightly,
    predict,
    remove,
    report,
    run,
    tune,
)
from fewtab.cli.repeated_options import Command
from fewtab.utils.errors import InputError

app = typer.Typer(
    help="On tables with few labelled rows, which method is really better?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print("fewtab", metadata.version("fewtab"))
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


app.command(cls=Command)(run.run)
app.command(cls=Command)(tune.tune)
app.command(cls=Command)(predict.predict)
app.command(cls=Command)(report.report)
app.command(cls=Command)(export.export)
app.command(cls=Command)(merge.merge)
app.command(cls=Command)(remove.remove)
app.command(cls=Command)(check.check)
app.command(cls=Command)(init.init)
app.command(cls=compare.Compare)(compare.compare)
app.command(cls=Command)(nightly.nightly)
app.command("list", cls=Command)(listing.list_)
app.command(cls=Command)(fetch.fetch)
app.command(cls=Command)(cache.cache)


class StandardError(logging.Handler):
    """Logs to the current `sys.stderr`, which the progress bar replaces while it is shown."""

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
