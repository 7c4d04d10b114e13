"""Names the user's own tables in a request, and records how to read each one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fewtab.config.experiment import Experiment
from fewtab.config.matches import upstream_reading
from fewtab.config.options import Request
from fewtab.config.tables import OwnTable, folded
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.loading import Loader
from fewtab.planning.file_names import FileNames
from fewtab.plugins import entry_points
from fewtab.results.schema import FileRecord
from fewtab.utils.errors import InputError, invalid, unknown


def user_tables(
    experiment: Experiment, request: Request, home: Path, loader: Loader
) -> tuple[Request, dict[str, FileRecord]]:
    """Replace the request's files by names, and register each name's table with the loader.

    Return the new request, and the file that each name stands for.
    """
    tables = {}
    for name, table in experiment.tables.items():
        if name in catalogue():
            raise InputError(f"The catalogue has a dataset {name}. Give the table another name.")
        remote = str(table.source).startswith("openml:")
        source = table.source if remote else home / Path(str(table.source)).expanduser()
        tables[name] = table.model_copy(update={"source": source})
    known = {*catalogue(), *tables, *entry_points.addresses("datasets")}
    for name, pair in experiment.pairs.items():
        if name in known:
            raise InputError(f"There is a dataset {name}. Give the pair another name.")
        for side in (pair.upstream, pair.downstream):
            if side.table not in known and not side.table.startswith("openml:"):
                raise unknown(f"table for the pair {name}", side.table, known)
    known |= experiment.pairs.keys()
    given: dict[str, OwnTable] = {}

    def path_of(source: Any) -> Path | None:
        named = isinstance(source, str) and (source in known or not _is_source(source))
        is_file = isinstance(source, str | Path) and not str(source).startswith("openml:")
        return Path(source).expanduser() if is_file and not named else None

    paths = filter(None, map(path_of, [*request.datasets, request.upstream]))
    files = FileNames(request.experiment, request.results, paths)

    def register(source: Any, label: str, **more: Any) -> str:
        if isinstance(source, str) and (source in known or not _is_source(source)):
            return source
        try:
            table = OwnTable(source=source, **request.reading | more)
        except ValidationError as error:
            raise invalid(label, error) from error
        # The name includes the target, so that results for two targets of one file are both kept.
        ending = "" if table.target is None else f":{folded(table.target)}"
        if path := path_of(source):
            table, name = table.model_copy(update={"source": path}), files.name(path, ending)
        else:
            name = (source if isinstance(source, str) else label) + ending
        given[name] = table
        return name

    sources = [
        one
        for source in request.datasets
        for one in (loader.expand(source) if isinstance(source, str) else [source])
    ]
    datasets = tuple(
        register(source, "table" if len(sources) == 1 else f"table {position}")
        for position, source in enumerate(sources, 1)
    )
    upstream = request.upstream
    if upstream is not None:
        stated = request.match, request.upstream_target, request.upstream_task
        reading = upstream_reading(request.reading, *stated)
        upstream = register(upstream, "upstream table", **reading)
    if (request.upstream_target or request.upstream_task) and upstream not in given:
        raise InputError("--upstream-target and --upstream-task need a file as --upstream.")
    if request.reading and not given:
        option = f"--{next(iter(request.reading))}".replace("_", "-")
        raise InputError(f"{option} is for a table of your own. Name a file or openml:ID with -d.")
    loader.user_tables |= tables | given
    loader.pairs, loader.recodings = experiment.pairs, experiment.recodings
    return replace(request, datasets=datasets, upstream=upstream), files.given


def _is_source(text: str) -> bool:
    """Say whether the text is a path or an OpenML name, not a (misspelt) dataset name."""
    return text.startswith("openml:") or bool(Path(text).suffix) or Path(text).is_file()
