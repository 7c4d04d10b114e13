"""Respells an upstream table like the downstream one, so that their shared columns match."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fewtab.config.matches import flag_of, parse_matches, spelt_like
from fewtab.config.tables import paired_names
from fewtab.datasets.dataset import Dataset, is_categorical, levels_of
from fewtab.datasets.recoding import matched
from fewtab.datasets.user.levels import in_learnt_spelling
from fewtab.datasets.user.parsing import parse
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)


def spelt_as(upstream: Dataset, dataset: Dataset) -> Dataset:
    """Return `upstream` with its column names and levels spelt as in `dataset`.

    This covers names that differ in case, and levels such as 2139 and 02139.
    """
    old, new = (
        {str(name): column for name, column in (*d.features.items(), (d.labels.name, d.labels))}
        for d in (upstream, dataset)
    )
    names = paired_names(old, new)
    clashes, warnings = [], list(upstream.warnings)
    for name, other in list(names.items()):
        if name != upstream.labels.name and _read_apart(old[name], new[other]):
            names[name] = f"{name} (upstream)"
            warnings.append(
                f"The column {other} is not shared, as it has so much text in one of the tables "
                "that it is read as categories there. Fix those values, or name it in --numeric."
            )
            log.warning("%s", warnings[-1])
            continue
        units = upstream.units.get(name), dataset.units.get(other)
        if all(units) and units[0] != units[1]:
            clashes.append(
                f"The column {other} is in {units[0]!r} in {upstream.name}, and in {units[1]!r} in "
                f"{dataset.name}. Convert one, as --match can, or rename one so that it is not "
                "shared."
            )
        if (upstream.own or dataset.own) and is_categorical(old[name]):
            old[name], respelt = in_learnt_spelling(old[name], levels_of(new[other]))
            for before, after in respelt[:1]:
                warnings.append(
                    f"{upstream.name}: {before!r} in the column {name} is taken for {after!r}, "
                    f"as {dataset.name} has it."
                )
                log.warning("%s", warnings[-1])
    if clashes:
        raise InputError("\n".join(clashes))
    target = str(upstream.labels.name)
    labels = old.pop(target).rename(names.get(target, target))
    features = pd.DataFrame(old, copy=False).rename(columns=names)
    return replace(upstream, features=features, labels=labels, warnings=tuple(warnings))


def with_matches(upstream: Dataset | None, dataset: Dataset, texts: Sequence[str]) -> Dataset:
    """Recode `upstream` as the texts of `--match` say, and then spell it like `dataset`."""
    if upstream is None:
        raise InputError(f"--match needs --upstream or a pair, and {dataset.name} has none.")
    rules = spelt_like(parse_matches(texts), [*dataset.features, dataset.target.name], dataset.name)
    upstream, said = matched(upstream, rules), len(upstream.warnings)
    for warning in upstream.warnings[said:]:
        log.warning("%s", warning)
    note = f"{upstream.name} is recoded by {' '.join(sorted(map(flag_of, rules.items())))}"
    return spelt_as(replace(upstream, warnings=(*upstream.warnings, note)), dataset)


def _read_apart(one: "pd.Series[Any]", other: "pd.Series[Any]") -> bool:
    """Say whether one column is numeric, and the other is categorical because of stray text."""
    if is_categorical(one) == is_categorical(other):
        return False
    return parse((one if is_categorical(one) else other).astype(object)).strays is not None


def with_target_of(upstream: Dataset | None, dataset: Dataset) -> Dataset:
    """Rename the upstream target, so that methods treat the two targets as the same task."""
    if upstream is None:
        raise InputError(f"--same-target needs --upstream or a pair, and {dataset.name} has none.")
    labels, ours = upstream.labels.rename(dataset.target.name), dataset.target.classes
    if is_categorical(labels):
        labels = in_learnt_spelling(labels, ours)[0]
    if set(theirs := levels_of(labels)) != set(ours):
        old, new = (", ".join(classes[:10]) or "numbers" for classes in (theirs, ours))
        raise InputError(
            "--same-target needs two numeric targets or two with the same classes, but "
            f"{upstream.name} has {old}, and {dataset.name} has {new}. Recode one of them, or "
            "give --task and --upstream-task."
        )
    return replace(upstream, labels=labels.cat.reorder_categories(ours) if ours else labels)
