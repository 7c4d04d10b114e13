"""`fewtab cache`."""

from typing import Annotated

from typer import Option


def cache(
    prune: Annotated[
        bool, Option("--prune", help="Delete everything that can be recomputed. Keep downloads.")
    ] = False,
) -> None:
    """Show where the cache is, and the size of each part."""
    from fewtab.cli import report_stamp
    from fewtab.planning.cached import FOLDERS
    from fewtab.results import predictions
    from fewtab.utils import cache as files
    from fewtab.utils.disk import cache_folder

    limit, folder = predictions.limit(), cache_folder()
    if prune:
        names = (*FOLDERS, predictions.FOLDER, report_stamp.FOLDER)
        freed = sum(map(files.size, names))
        for name in names:
            files.trim(name, 0)
        freed -= sum(map(files.size, names))
        print(f"Deleted {_megabytes(freed)}.")
    print(folder)
    names_now = sorted({predictions.FOLDER, *(p.name for p in folder.glob("*") if p.is_dir())})
    sizes = {name: files.size(name) for name in names_now}
    for name, size in (sizes | {"total": sum(sizes.values())}).items():
        note = f" of at most {_megabytes(limit)}" if name == predictions.FOLDER else ""
        print(f"{name:<14}{_megabytes(size):>14}{note}")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
