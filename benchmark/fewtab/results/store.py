"""Reading and merging results files."""

import gzip
import zlib
from pathlib import Path

from pydantic import BaseModel

from fewtab.config.experiment import name_of, names
from fewtab.results.schema import FORMAT, UNFINISHED, Cell, Results
from fewtab.utils.disk import locked, write_atomically
from fewtab.utils.errors import InputError, unknown

SUFFIX = ".json.gz"


class Header(BaseModel):
    format: int


def path_of(folder: Path, experiment: str, profile: str) -> Path:
    return folder / experiment / f"{profile}{SUFFIX}"


def stored(folder: Path, profile: str | None = None) -> list[Path]:
    return sorted(folder.glob(f"*/{profile or '*'}{SUFFIX}"))


def find(
    folder: Path, experiment: str | None, profile: str | None, needed: bool = True
) -> list[Results]:
    """The results of this experiment and profile, or of any. Where `needed`, none is an error."""
    name = experiment and name_of(experiment)
    paths = [path for path in stored(folder, profile) if name in (None, path.parent.name)]
    known = {*names(), *(path.parent.name for path in stored(folder))}
    if needed and name and name == experiment and name not in known:
        raise unknown("experiment", name, known)
    if needed and not paths:
        what = " ".join(filter(None, [profile, "results", name and f"of {name}"]))
        raise InputError(
            f"{folder} holds no {what}. Run it first, or check --results and --profile."
        )
    return [found for path in paths if (found := read(path))]


def read(path: Path) -> Results | None:
    """The results, or None where there is no such file."""
    try:
        text = gzip.decompress(path.read_bytes())
        refuse_newer(path, text, FORMAT)
        return Results.model_validate_json(text)
    except FileNotFoundError:
        return None
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise InputError(
            f"{path} is damaged, and has been left as it is. Restore it, or move it away."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def refuse_newer(path: Path, text: bytes, known: int) -> None:
    if (version := Header.model_validate_json(text).format) > known:
        raise InputError(
            f"{path} is in format {version}, and this fewtab reads up to {known}. Upgrade it."
        )


def add(path: Path, new: Results) -> Results:
    """Merge into the file under its lock, and return all that it then holds."""
    with locked(path):
        old = read(path)
        merged = merge(old, new) if old else new
        if old is None or merged.model_dump_json() != old.model_dump_json():
            write_atomically(path, gzip.compress(merged.model_dump_json().encode(), 6, mtime=0))
        return merged


def merge(old: Results, new: Results) -> Results:
    cells = {cell.address: cell for cell in old.cells}
    for cell in new.cells:
        cells[cell.address] = (
            _merge_cell(cells[cell.address], cell) if cell.address in cells else cell
        )
    return new.model_copy(
        update={
            "settings": old.settings | new.settings,
            "datasets": old.datasets | new.datasets,
            "latest_splits": {
                setting: old.latest_splits.get(setting, {}) | new.latest_splits.get(setting, {})
                for setting in old.latest_splits | new.latest_splits
            },
            "cells": list(cells.values()),
        }
    )


def _merge_cell(old: Cell, new: Cell) -> Cell:
    if old.key != new.key or (old.chosen and new.chosen and old.chosen != new.chosen):
        # Scores give way only to a finished replacement, and never to a machine that lacks the
        # data or the package. The replacement's finished jobs wait in the cache.
        lacking = any(run.status == "unavailable" or run.message == UNFINISHED for run in new.runs)
        return old if lacking and any(run.status == "ok" for run in old.runs) else new
    runs = {run[:2]: run for run in old.runs}
    for run in new.runs:
        if run[:2] not in runs or not (run.message == UNFINISHED or run.status == "unavailable"):
            runs[run[:2]] = run
    return new.model_copy(
        update={
            "runs": [runs[place] for place in sorted(runs)],
            "origins": [*old.origins, *(o for o in new.origins if o not in old.origins)],
            "checkpoints": old.checkpoints | new.checkpoints,
            "costs": old.costs | new.costs,
            "trials": new.trials or old.trials,
            "chosen": new.chosen or old.chosen,
        }
    )
