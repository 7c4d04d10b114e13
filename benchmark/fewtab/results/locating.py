"""Finding an experiment's results, where two experiments may have one name."""

import os
from pathlib import Path

from fewtab.config import experiment as experiments
from fewtab.results import local
from fewtab.results.merge_folders import is_another_experiment
from fewtab.results.schema import INSTALLED, UNKNOWN_FILE, Manifest, Results
from fewtab.results.store import Store, stores
from fewtab.utils.errors import InputError, unknown
from fewtab.utils.hashing import digest


def source_of(reference: str, root: Path) -> str:
    """Return the `Manifest.source` of the experiment that `reference` names."""
    if not experiments.is_file(reference):
        return INSTALLED
    path = Path(reference).resolve()
    return INSTALLED if path.parent == experiments.BUILT_IN.resolve() else place_of(path, root)


def place_of(path: Path, root: Path) -> str:
    """Return a digest of a file's path relative to the results, so that both can move together."""
    path, root = path.resolve(), root.resolve()
    place = Path(os.path.relpath(path, root)) if path.drive == root.drive else path
    return digest(place.as_posix())[:6]


def stored_name(reference: str, root: Path) -> str:
    """Return the name of the folder that holds an experiment's results.

    It is the experiment's name, with a suffix if another experiment had that name first.
    """
    name = experiments.name_of(reference)
    other = f"{name}-{source_of(reference, root)}"
    return other if (root / other).is_dir() else name


def name_for(new: Manifest, reference: str, root: Path) -> str:
    """Return the folder name for a new run, avoiding another experiment's folder."""
    name = stored_name(reference, root)
    manifests = (store.manifest() for store in stores(root) if store.experiment == name)
    if any(old and _conflicts(old, new) for old in manifests):
        return f"{experiments.name_of(reference)}-{new.source}"
    return name


def name_for_merged(other: Manifest, root: Path) -> str:
    """Return the folder name for merged results, avoiding another experiment's folder."""
    manifests = (store.manifest() for store in stores(root) if store.experiment == other.experiment)
    if any(old and is_another_experiment(old, other) for old in manifests):
        return f"{other.experiment}-{other.source}"
    return other.experiment


def find(
    root: Path, reference: str | None, profile: str | None, needed: bool = True, both: bool = False
) -> list[Results]:
    """Read the results that are `matching`. Local runs in the arena come with their baselines.

    Where the arena is named and a profile has local runs, it gives only those, unless `both`.
    """
    wanted = matching(root, reference, profile, needed)
    if reference and not both:
        profiles = {store.profile for store in wanted if store.experiment == local.LOCAL}
        wanted = [s for s in wanted if s.experiment == local.LOCAL or s.profile not in profiles]
    found = (results for store in wanted if (results := store.read()))
    return [local.on_top_of(local.baselines(results, root), results) for results in found]


def matching(
    root: Path, reference: str | None, profile: str | None, needed: bool = True
) -> list[Store]:
    """Find the stores of an experiment and a profile, where None matches any.

    With `needed`, it raises `InputError` if nothing matches.
    """
    name, every = reference and stored_name(reference, root), stores(root)
    is_shared = reference and (name, source_of(reference, root)) == (local.SHARED, INSTALLED)
    names = {name, local.LOCAL} if is_shared else {name}
    wanted = [s for s in every if names & {None, s.experiment} and profile in (None, s.profile)]
    known = {*experiments.names(), *(store.experiment for store in every)}
    if needed and name and name == reference and name not in known:
        raise unknown("experiment", name, known)
    if needed and not wanted:
        what = " ".join(filter(None, [profile, "results", name and f"of {name}"]))
        raise InputError(f"{root} holds no {what}. Run it first, or check --results and --profile.")
    return wanted


def _conflicts(old: Manifest, new: Manifest) -> bool:
    if old.source == new.source or (old.source == UNKNOWN_FILE and new.source != INSTALLED):
        return False
    common = old.settings.keys() & new.settings.keys()
    same_tables = all(old.settings[name] == new.settings[name] for name in common)
    return not (
        same_tables and old.description == new.description and old.paper_counts == new.paper_counts
    )
