"""`fewtab merge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fewtab.utils.errors import InputError


def merge(
    folders: Annotated[list[Path], Argument(help="Results folders, which are left as they are.")],
    results: Annotated[
        Path, Option(help="The folder to add them to, which may be new.", file_okay=False)
    ] = Path("results"),
) -> None:
    """Join results from several people or machines, and name what is not comparable."""
    from fewtab.analysis.coverage import not_comparable
    from fewtab.analysis.selection import select
    from fewtab.results import locating
    from fewtab.results.store import Store, stores
    from fewtab.utils.words import counted

    for folder in folders:
        if not stores(folder):
            raise InputError(f"{folder} holds no results. Name a folder that --results was given.")
    # A damaged file on either side shows before anything is written.
    others = [
        (store.root, found) for f in folders for store in stores(f) if (found := store.read())
    ]
    for store in stores(results):
        store.read()

    merged = {}
    for folder, other in others:
        name = locating.name_for_merged(other, results)
        joined = Store(results, name, other.profile).join(other)
        merged[name, other.profile] = joined.results
        added = counted(joined.added, "new run")
        print(f"{other.experiment} ({other.profile}) from {folder}: {added}.")
        if name != other.experiment:
            print(f"  Another experiment has that name, so this one is stored as {name}.")
        for difference in joined.differences:
            print(f"  {difference}")
    for (name, profile), stored in merged.items():
        if lines := list(not_comparable(select(stored))):
            print(f"Not comparable in {name} ({profile}):", *lines, sep="\n  ")
