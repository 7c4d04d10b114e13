"""Describes how a copy of a dataset differs from the one that our results were made with.

`fewtab.datasets.record_fingerprints` makes `fingerprints.json`.
"""

import json
from functools import cache
from pathlib import Path
from typing import TypedDict

import numpy as np

from fewtab.datasets.catalogue.entries import Entry, catalogue
from fewtab.datasets.dataset import Dataset, levels_of, values_of
from fewtab.utils.hashing import digest

PATH = Path(__file__).with_name("fingerprints.json")


class Fingerprint(TypedDict):
    columns: dict[str, str]  # a digest of each column's sorted values, with the target last
    order: str  # a digest of the whole table, which also depends on its order


@cache
def recorded() -> dict[str, Fingerprint]:
    found: dict[str, Fingerprint] = json.loads(PATH.read_text("utf-8"))
    return found


def feature_names(entry: Entry) -> list[str]:
    """Return the recorded feature names of the dataset or its sample, in file order.

    The list is empty if neither has a fingerprint.
    """
    samples = (other.name for other in catalogue().values() if other.sample_of == entry.name)
    for name in (entry.name, *samples):
        if name in recorded():
            return list(recorded()[name]["columns"])[:-1]
    return []


def fingerprint(dataset: Dataset) -> Fingerprint:
    columns = [*(column for _, column in dataset.features.items()), dataset.labels]
    return {
        "columns": {str(c.name): digest(levels_of(c), np.sort(values_of(c)))[:8] for c in columns},
        "order": dataset.key,
    }


def is_ours(dataset: Dataset) -> bool:
    """Return whether this is exactly the copy that our results were made with."""
    return dataset.name in recorded() and recorded()[dataset.name]["order"] == dataset.key


def difference(dataset: Dataset) -> str | None:
    if dataset.name not in recorded() or is_ours(dataset):
        return None
    ours, theirs = recorded()[dataset.name]["columns"], fingerprint(dataset)["columns"]
    changed = [name for name in ours if ours[name] != theirs.get(name)]
    listed = ", ".join(changed[:5]) + (f" and {len(changed) - 5} more" if changed[5:] else "")
    if not changed:
        return "its columns have the same values, but they make up other rows"
    if sorted(ours.values()) == sorted(theirs.values()):
        return f"its columns are in another order ({listed})"
    return f"it has other values in {listed}"


def other_copy_warning(name: str, how: str) -> str:
    return (
        f"This copy of {name} differs from the one that fewtab's committed results use: "
        f"{how}. Its runs will not pair with those, or with runs on any other copy."
    )
