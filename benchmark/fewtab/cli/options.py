"""Arguments and options that several commands have."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fewtab.config.limits import MAX_COUNT, MAX_SECONDS

Profile = Literal["laptop", "paper", "study"]

Experiment = Annotated[str, Argument(help="A built-in name or a .toml file.")]
ResultsFolder = Annotated[Path, Option(help="Where results are stored.", file_okay=False)]
ReportsFolder = Annotated[Path, Option(help="Where reports are written.", file_okay=False)]
Metrics = Annotated[
    list[str] | None,
    Option("--metric", help="Repeatable: auroc, f1 or file.py:Name. The first leads the report."),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"], Option(help="auto uses a CUDA GPU if there is one.")
]
Jobs = Annotated[
    int | None,
    Option(min=1, max=MAX_COUNT, help="The number of CPU workers. By default, one per core."),
]
Executor = Annotated[
    Literal["local", "ray"], Option(help="ray uses a cluster that you have started.")
]
TimeLimit = Annotated[int, Option(min=1, max=MAX_SECONDS, help="Seconds after which a job fails.")]
