"""The `run` and `export` commands, from Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from fewtab.analysis.selection import select
from fewtab.config.description import ProfileName
from fewtab.config.options import Request
from fewtab.config.safeguards import Safeguards
from fewtab.config.tables import OwnTable
from fewtab.core.method import Method
from fewtab.datasets.user.frames import is_table
from fewtab.execution import runner
from fewtab.plugins.naming import as_text
from fewtab.reporting import report
from fewtab.results import locating, selection
from fewtab.utils.errors import invalid

Place = str | PathLike[str]
Source = str | Path | pd.DataFrame
Named = str | type | Method


def run(
    experiment: Place,
    datasets: Source | Sequence[Source] = (),
    methods: Named | Sequence[Named] = (),
    *,
    reports: Place | None = "reports",
    **options: Any,
) -> pd.DataFrame:
    """Make the missing runs, store them and write the report, as `fewtab run` does.

    Args:
        experiment: A built-in name, or the path of a `.toml` file.
        datasets: One or several names, paths or DataFrames. By default, the experiment's.
        methods: One or several, as for `--method`, or as a class or a `Method` instance, which a
            notebook may define. By default, the experiment's.
        reports: The folder for the report, or None to write none. A `shard`, such as "2/8",
            writes none either.
        **options: The command's other options, with `_` for `-`. Those that can be repeated, such
            as `match`, `metric`, `setting` and `shots`, take one value or a list. `upstream` may
            be a DataFrame.

    Returns:
        The runs that were asked for, with the columns of `export`. A run that fails is a row with
        that status, and raises nothing.

    Raises:
        InputError: For a bad argument, file or dataset.
        RuntimeError: With `pdb=True`, once the debugger is left after a failure.
    """
    options = {key: value for key, value in options.items() if value is not None}
    for key in ("categorical", "numeric", "drop", "keep", "match", "metric", "setting", "shots"):
        if key in options and not pd.api.types.is_list_like(options[key]):
            options[key] = [options[key]]
    one_dataset = isinstance(datasets, Source) or is_table(datasets)
    several_methods = pd.api.types.is_list_like(methods) and not isinstance(methods, Named)
    listed: Any = methods if several_methods else [methods]
    for_reading = OwnTable.model_fields.keys() - Safeguards.model_fields.keys()
    given = {
        "experiment": str(experiment),
        "datasets": [datasets] if one_dataset else datasets,
        "methods": [as_text(method) for method in listed],
        "metrics": options.pop("metric", ()),
        "settings": options.pop("setting", ()),
        "reading": {key: options.pop(key) for key in [*options] if key in for_reading},
    }
    try:
        request = TypeAdapter(Request).validate_python(given | options)
    except ValidationError as error:
        raise invalid("fewtab.run", error) from error
    outcome = runner.run(request)
    if reports is not None and not request.shard:
        report.write(select(outcome.results, metrics=outcome.metrics), Path(reports))
    return outcome.asked.frame()


def export(
    experiment: Place, profile: ProfileName = "laptop", results: Place = "results"
) -> pd.DataFrame:
    """Read the stored runs that an experiment's report shows.

    Args:
        experiment: A built-in name, or the path of a `.toml` file.
        profile: `laptop`, `paper` or `study`.
        results: The folder that holds the results.

    Returns:
        One row for each run and metric, (rows, 16). `dataset`, `setting`, `method`, `repeat`,
        `seed` and `subset` name the run, and `metric` and `value` hold its score. A run with no
        score has one row, with its `status` and `message`.
    """
    (stored,) = locating.find(Path(results), str(experiment), profile)
    return selection.shown(stored).frame()
