"""`fewtab remove`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from fewtab.cli import options


def remove(
    experiment: options.Experiment,
    method: Annotated[
        list[str],
        Option(
            "--method",
            "-m",
            help="Repeatable: a stored name, what `run -m` was given, or 'NAME[*]' for every "
            "variant.",
        ),
    ],
    profile: Annotated[
        options.Profile | None, Option(help="By default, all that have results.")
    ] = None,
    results: options.ResultsFolder = Path("results"),
    reports: options.ReportsFolder = Path("reports"),
) -> None:
    """Move a method's results to a backup folder, and rewrite the reports without it."""
    from fewtab.plugins import specs
    from fewtab.results import locating, removing
    from fewtab.utils.errors import InputError, unknown
    from fewtab.utils.words import counted, listed

    stores, texts = locating.matching(results, experiment, profile), specs.expand(method)
    cells = [cell for store in stores if (stored := store.read()) for cell in stored.cells]
    known = {cell.method for cell in cells}
    known |= {source for cell in cells for source in cell.provenance.sources if ":" in source}
    for text in texts:
        if not removing.cells_of(text, cells, results):
            raise InputError(
                f"Nothing was removed from {results}. {unknown('method', text, known)}"
            )

    backup, changed = removing.new_backup(results), []
    for store in stores:
        if removed := store.remove(texts, backup):
            changed.append(removed)
            names = listed(cell.method for cell in removed.cells if not cell.reference)
            runs = counted(sum(len(cell.scored) for cell in removed.cells), "scored run")
            print(f"Removed {names or 'reference rows'} from {store.folder}: {runs}.")
    merge = shlex.join(["fewtab", "merge", str(backup), "--results", str(results)])
    report = shlex.join(["fewtab", "report", "--results", str(results), "--reports", str(reports)])
    print(f"To undo this, run:\n  {merge}\n  {report}", flush=True)

    from fewtab.cli.rewriting import rewrite_reports

    rewrite_reports(changed, results, reports)
