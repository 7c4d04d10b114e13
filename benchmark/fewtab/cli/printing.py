"""Writing a report and printing its main tables, for `run` and `report`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from fewtab.evaluation.metrics import Metric
from fewtab.results.schema import Results
from fewtab.utils import cache
from fewtab.utils.hashing import digest

FOLDER = "printed"
PACKAGE = Path(__file__).parents[1]


def write_report(results: Results, folder: Path, metrics: Sequence[Metric], show: bool) -> None:
    """With `show`, print each setting's main table too."""
    print(_written(results, folder, metrics, _console() if show else None), end="")


def update_report(results: Results, folder: Path, metrics: Sequence[Metric]) -> None:
    """As `write_report`, unless the same code wrote the same report and its files are untouched."""
    console, place = _console(), folder / results.experiment
    name = f"{FOLDER}/{digest(str(place.resolve()), results.profile)}"
    inputs = [str(folder), results.model_dump_json(), [metric.name for metric in metrics]]
    key = digest(inputs, _files(PACKAGE, "*.py"), console.width, console.color_system)
    last = cache.parsed(name, json.loads) or {}
    if last.get("key") == key and last.get("files") == _files(place):
        text = last["text"]
    else:
        text = _written(results, folder, metrics, console)
        cache.put(name, json.dumps({"key": key, "files": _files(place), "text": text}).encode())
    print(text, end="")


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 250)


def _written(
    results: Results, folder: Path, metrics: Sequence[Metric], console: Console | None
) -> str:
    """Write the report, and return what to print."""
    from fewtab.reporting.formats import terminal
    from fewtab.reporting.report import write

    written, text = write(results, folder, metrics), ""
    if console:
        with console.capture() as captured:
            for setting, (grid, legend) in written.headlines.items():
                console.print(terminal(grid, f"{results.experiment}: {setting}"))
                width = min(console.width, 100)
                console.print(legend + "\n", markup=False, highlight=False, width=width)
        text = captured.get()
    return f"{text}Report: {written.path}\n"


def _files(folder: Path, pattern: str = "[!.]*") -> str:
    found = sorted((str(path), path.stat()) for path in folder.rglob(pattern) if path.is_file())
    return digest([(name, status.st_size, status.st_mtime_ns) for name, status in found])
