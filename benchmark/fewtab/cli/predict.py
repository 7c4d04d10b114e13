"""`fewtab predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fewtab.cli import options


def predict(
    file: Annotated[Path, Argument(help="A table in which some rows have a label.")],
    target: Annotated[str, Option(help="The column to predict.")],
    out: Annotated[
        Path, Option(help="The .csv, .tsv or .parquet file for the rows that have no label.")
    ],
    upstream: Annotated[
        Path | None, Option(help="A related, labelled table, or a saved .safetensors model.")
    ] = None,
    method: Annotated[
        str | None,
        Option(
            "--method",
            "-m",
            help="As for `run`. By default, a saved model's own method, or else the arena's best.",
        ),
    ] = None,
    task: options.Task = None,
    upstream_target: options.UpstreamTarget = None,
    upstream_task: options.UpstreamTask = None,
    same_target: options.SameTarget = False,
    match: options.Match = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    drop: options.Drop = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    group: options.Group = None,
    time: Annotated[
        str | None,
        Option(metavar="COLUMN|none", help="Choose a network's best epoch on the latest rows."),
    ] = None,
    keep: options.Keep = None,
    group_duplicates: options.GroupDuplicates = None,
) -> None:
    """Learn from the rows that have a label, and write predictions for the others."""
    from pydantic import ValidationError

    from fewtab.config.tables import OwnTable
    from fewtab.sklearn_api.predicting.command import Order, carry_out
    from fewtab.utils.errors import invalid

    reading = {
        "target": target,
        "task": task,
        "categorical": categorical or (),
        "numeric": numeric or (),
        "drop": drop or (),
        "decimal": decimal,
        "date_order": date_order,
        "sheet": sheet,
        "group": group,
        "time": time,
        "keep": keep or (),
        "group_duplicates": group_duplicates,
    }
    try:
        table = OwnTable.model_validate({"source": file.expanduser(), **reading})
    except ValidationError as error:
        raise invalid(file.name, error) from error
    order = Order(
        table=table,
        out=out.expanduser(),
        upstream=upstream and upstream.expanduser(),
        method=method,
        upstream_target=upstream_target,
        upstream_task=upstream_task,
        same_target=same_target,
        match=tuple(match or ()),
    )
    for paragraph in carry_out(order):
        print(paragraph, flush=True)
