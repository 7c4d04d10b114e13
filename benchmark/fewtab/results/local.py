"""A user's own runs in the arena, which are stored apart from ours and shown on top of them.

They are stored as the experiment `arena-local`, so they get a report of their own too.
"""

from itertools import groupby
from pathlib import Path

from fewtab.results import history
from fewtab.results.merging import add_cells, merge_manifests
from fewtab.results.schema import INSTALLED, Manifest, Results
from fewtab.results.store import Store, in_order

#: The experiment whose results come with fewtab, and the name of a user's runs in it.
SHARED, LOCAL = "arena", "arena-local"
PACKAGE = Path(__file__).parents[1]
#: A wheel has our results in the package, and an editable install has them in its clone.
OURS = (PACKAGE / "shipped_results", PACKAGE.parents[1] / "results")
DEFAULT_ROOT = Path("results")


def is_local(manifest: Manifest) -> bool:
    return (manifest.experiment, manifest.source) == (LOCAL, INSTALLED)


def belongs_apart(manifest: Manifest, root: Path, as_listed: bool) -> bool:
    """Say whether a command's runs are stored as `LOCAL`.

    They are unless the command runs the arena `as_listed` in its file. Even then they are where
    the default folder lacks our results, since those would otherwise be missing from the report.
    """
    if (manifest.experiment, manifest.source) != (SHARED, INSTALLED):
        return False
    if not as_listed:
        return True
    store = _baseline_store(root, manifest.profile)
    return root == DEFAULT_ROOT and store is not None and store.root != root


def baselines(manifest: Manifest, root: Path) -> Results | None:
    """Read the results that local runs are rated against. Other results have none."""
    store = _baseline_store(root, manifest.profile) if is_local(manifest) else None
    return store.read() if store else None


def on_top_of(base: Results | None, own: Results) -> Results:
    """Return the results that storing the `own` runs in `base` would have given."""
    if base is None:
        return own
    cells = base.cells
    for _, part in groupby(history.oldest_first(own.cells), lambda cell: cell.requested):
        cells = add_cells(cells, part)
    return in_order(merge_manifests(base.manifest, own.manifest), cells)


def without_references(results: Results) -> Results:
    """Drop the reference rows that the arena added to a user's runs. Other results stay whole."""
    if not is_local(results):
        return results
    listed = {name for heading in results.settings.values() for name in heading.methods}
    cells = [cell for cell in results.cells if not (cell.reference and cell.method in listed)]
    return results.model_copy(update={"cells": cells})


def _baseline_store(root: Path, profile: str) -> Store | None:
    """Find the arena's results in the user's folder, or else those that came with fewtab."""
    for store in (Store(folder, SHARED, profile) for folder in (root, *OURS)):
        if (manifest := store.manifest()) and manifest.source == INSTALLED:
            return store
    return None
