"""Deciding whether an estimator's target is the one that its model was pre-trained on."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import Index, Target
from fewtab.datasets.dataset import Dataset, levels_of
from fewtab.datasets.user.levels import absent_levels, matching_levels
from fewtab.datasets.user.parsing import parse
from fewtab.protocols.shifts import unlike
from fewtab.sklearn_api import frames
from fewtab.sklearn_api.pretraining import PretrainedModel
from fewtab.utils.errors import InputError

ANOTHER = "y is taken for another target than pre-training's"
CHOICE = "If it is the same, set same_target=True. If it is another, set same_target=False."


class Match(NamedTuple):
    same: bool
    #: The target that the method is given. It treats one equal to the upstream target as the same
    #: task.
    target: Target
    #: For each class of y, its position among the classes of `target`, (classes,).
    order: Index

    def relabelled(self, dataset: Dataset) -> Dataset:
        """Return the dataset with its classes in the spelling and the order of `target`."""
        if not self.target.classes:
            return dataset
        labels = pd.Categorical.from_codes(self.order[dataset.y], pd.Index(self.target.classes))
        return replace(dataset, labels=pd.Series(labels, name=self.target.name))


def with_every_class(
    labels: "pd.Series[Any]",
    given: NDArray[Any],
    source: PretrainedModel | None,
    stated: bool | None,
) -> tuple["pd.Series[Any]", NDArray[Any]]:
    """Add the classes of pre-training that no row has, if the target is otherwise the same.

    `given` holds the labels' classes as the user gave them. Return both, with the added classes.
    """
    ours, advice = levels_of(labels), ""
    if source and ours and (stated is None or stated):
        old = source.target
        absent = absent_levels(ours, old.classes)
        if absent and (added := _like(given, absent)) is not None:
            if stated or not _is_renamed(str(labels.name), old):
                given, order = np.unique(np.concatenate([given, added]), return_index=True)
                return labels.cat.set_categories([[*ours, *absent][i] for i in order]), given
            advice = f" If it is the target {old.name} of pre-training, set same_target=True."
    if len(ours) == 1:
        advice = advice or " That is enough only with a model that was pre-trained on this target."
        raise InputError(f"y has only one class.{advice}")
    return labels, given


def _like(given: NDArray[Any], names: list[str]) -> NDArray[Any] | None:
    """Convert classes from text to the type of the `given` ones, or return None if that fails."""
    if isinstance(given[0], str):
        return np.array(names, object if given.dtype == object else str)
    try:
        numbers = np.array([{"True": 1, "False": 0}.get(name, name) for name in names], float)
    except ValueError:
        return None
    converted = numbers.astype(given.dtype)
    return converted if (converted == numbers).all() and len({*numbers}) == len(names) else None


def _is_renamed(name: str, old: Target) -> bool:
    return frames.UNNAMED not in (name, old.name) and name != old.name


def match(dataset: Dataset, source: PretrainedModel | None, stated: bool | None) -> Match:
    """Compare the dataset's target with pre-training's. `stated` is the user's `same_target`."""
    new = dataset.target
    unchanged = np.arange(len(new.classes))
    if source is None:
        return Match(False, new, unchanged)
    old = source.target
    another = Match(False, replace(new, name=f"not {old.name}"), unchanged)
    if stated is not None and not stated:
        return another
    order = _order(new, old)
    if order is None and _are_codes(new, old) and (stated or new.name == frames.UNNAMED):
        if not stated:
            frames.warn([
                f"The labels {new.classes[:9]} of y are taken for pre-training's classes "
                f"{old.classes[:9]}, which is how scikit-learn numbers them. To confirm that, set "
                "same_target=True. If y is another target, set same_target=False."
            ])  # fmt: skip
        return Match(True, old, unchanged)
    renamed = _is_renamed(new.name, old)
    if order is None:
        if stated:
            raise InputError(f"same_target is set, but {_difference(new, old)}")
        if not renamed:
            advice = "If it is another target, set same_target=False."
            frames.warn([f"{ANOTHER}, as {_difference(new, old)} {advice}"])
        return another
    if not stated and (doubt := _doubt(dataset, source, renamed)):
        frames.warn([f"{ANOTHER}, as {doubt}. {CHOICE}"])
        return another
    if stated and not new.classes and unlike(dataset.labels, source.target_scale):
        frames.warn([
            f"y is on another scale than pre-training's target, whose mean was "
            f"{source.target_scale.mean:.4g}. Some methods then predict in the old units. If the "
            "units differ, convert one of the targets."
        ])  # fmt: skip
    return Match(True, old, order)


def _order(new: Target, old: Target) -> Index | None:
    """Find each new class among the old ones, or return None if the classes do not agree."""
    matched = matching_levels(new.classes, old.classes)
    if not len(set(matched.values())) == len(new.classes) == len(old.classes):
        return None
    return np.array([old.classes.index(matched[name]) for name in new.classes], np.int64)


def _are_codes(new: Target, old: Target) -> bool:
    """Tell whether the classes are 0, 1 and so on, one for each class of pre-training."""
    return new.classes == tuple(map(str, range(len(old.classes))))


def _difference(new: Target, old: Target) -> str:
    """Say how two targets differ in their classes, and how to make them agree."""
    if not old.classes:
        return (
            "pre-training learnt numbers, and y holds classes. "
            'To transfer classes, pre-train with task="classification".'
        )
    if not new.classes:
        numbers = parse(pd.Series(old.classes, dtype=object)).readings
        advice = ' To transfer them as numbers, pre-train with task="regression".'
        return f"pre-training took its labels for the classes {old.classes[:9]}." + (
            advice if numbers else ""
        )
    return (
        f"its classes are {new.classes[:9]} and not {old.classes[:9]}. "
        "To transfer them, spell each class as it was."
        + (" With same_target=True they stand for those, in order." if _are_codes(new, old) else "")
    )


def _doubt(dataset: Dataset, source: PretrainedModel, renamed: bool) -> str | None:
    """Give any reason to take a target of the same kind for another."""
    new, old = dataset.target, source.target
    if renamed:
        return f"it is named {new.name} and not {old.name}"
    if not new.classes and frames.UNNAMED in (new.name, old.name):
        return "numbers count as the same target only under the same name"
    if not new.classes and unlike(dataset.labels, source.target_scale):
        return "its values are on another scale"
    return None
