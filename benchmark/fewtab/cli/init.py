"""`fewtab init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

NEXT_STEPS = """
Next, run a first night in {folder}, and make it the baseline.
The first command ends with an error, because there is no baseline yet.

    fewtab nightly gate.toml
    fewtab nightly gate.toml --accept "The first baseline"

Then commit results/gate/baseline with your method and the files above, and push."""


def init(
    method: Annotated[
        list[str],
        Option("--method", "-m", help="Repeatable: a method to track, named as for `run`."),
    ],
    folder: Annotated[
        Path, Argument(help="The top folder of your repository.", file_okay=False)
    ] = Path(),
) -> None:
    """Set up regression tracking: an experiment, lines in .gitignore and a GitHub workflow.

    No file is overwritten.
    """
    from fewtab.tracking import scaffold

    for sentence in scaffold.create(folder, method):
        print(sentence)
    print(NEXT_STEPS.format(folder="this folder" if folder == Path() else folder))
