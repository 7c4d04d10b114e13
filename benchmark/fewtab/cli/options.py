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

# The options for a table of the user's own.
TaskName = Literal["classification", "regression"]
Task = Annotated[TaskName | None, Option(help="By default inferred from the target.")]
UpstreamTarget = Annotated[
    str | None, Option(help="The upstream table's target. By default, --target.")
]
UpstreamTask = Annotated[TaskName | None, Option(help="Like --task, for the upstream target.")]
SameTarget = Annotated[
    bool,
    Option("--same-target", help="Treat the two targets as the same, despite their names."),
]
Categorical = Annotated[
    list[str] | None, Option(help="Repeatable: a column to read as categories.")
]
Numeric = Annotated[list[str] | None, Option(help="Repeatable: a column to read as numbers.")]
Drop = Annotated[list[str] | None, Option(help="Repeatable: a column to leave out.")]
Decimal = Annotated[str | None, Option(help="The decimal mark (. or ,), if it is ambiguous.")]
DateOrder = Annotated[str | None, Option(help="dmy, mdy or ymd, for dates such as 01/02/2024.")]
Sheet = Annotated[str | None, Option(help="The sheet to read, if a workbook has several.")]
Group = Annotated[
    str | None,
    Option(metavar="COLUMN|none", help="Keep rows with the same value on one side of a split."),
]
Keep = Annotated[
    list[str] | None,
    Option(help="Repeatable: a column to use, though it looks like an id or like the target."),
]
GroupDuplicates = Annotated[
    bool | None,
    Option(
        help="Keep equal rows on one side of a split. By default this is done where chance "
        "cannot explain them.",
        show_default=False,
    ),
]
Match = Annotated[
    list[str] | None,
    Option(
        metavar="OLD=NEW",
        help="Repeatable: a column of the upstream table, and the one that it stands for. Add "
        '[scale=2.54] or [values={"Y":"yes"}] to convert it.',
    ),
]
