"""Applying matches to a model that has already been pre-trained.

The weights stay as they are. The model gets the new table's names, units and spellings.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from fewtab.config.matches import parse_matches, spelt_like, text_of
from fewtab.config.recodings import ColumnRule
from fewtab.config.tables import folded, paired_names
from fewtab.core.table import Target
from fewtab.datasets.dataset import BLANKS, level_text
from fewtab.datasets.recoding import applied
from fewtab.datasets.user.frames import as_pandas, is_table
from fewtab.protocols.standardising import Scale
from fewtab.sklearn_api import frames
from fewtab.sklearn_api.pretraining import PretrainedModel, matched_forms
from fewtab.utils.errors import InputError, unknown


def matched_model(
    model: PretrainedModel, texts: str | Iterable[str]
) -> tuple[PretrainedModel, dict[str, ColumnRule]]:
    """Return the matched model, and the rules for `as_learnt`."""
    if not (rules := parse_matches(texts)):
        return model, {}
    columns, target = {old: (old, rule) for old, rule in model.columns.items()}, model.target
    known, done, to_numbers = [*model._shareable, target.name], set(), {}
    for name, rule in rules.items():
        if not (old := paired_names([str(rule.column)], known).get(str(rule.column))):
            raise unknown("column of the pre-trained model", str(rule.column), known)
        learnt = model.columns.get(old, model.target.classes)
        allowed = {"scale", "offset", "values"} if isinstance(learnt, Scale) else {"values"}
        is_possible = rule.steps.keys() <= (allowed if learnt else set()) and rule.scale > 0
        if old in done or rule.keep or not is_possible:
            raise _needs_the_table(name, rule)
        done.add(old)
        if not isinstance(learnt, Scale):
            learnt = _respelt(learnt, name, rule)
        elif rule.values:
            to_numbers[name] = _reversed(name, rule)
        else:
            learnt = Scale(learnt.mean * rule.scale + rule.offset, learnt.deviation * rule.scale)
        if old in columns:
            columns[old] = name, learnt
        elif not isinstance(learnt, Scale):
            target = Target(folded(name), learnt)
    names = [name for name, _ in columns.values()]
    for name in (name for name in rules if names.count(name) > 1):
        raise InputError(f"The pre-trained model would have two columns named {name}.")
    forms = matched_forms(model.forms, rules)
    model = model._with_columns(dict(columns.values()))
    return replace(model, target=target, forms=forms), to_numbers


def as_learnt(x: Any, rules: Mapping[str, ColumnRule]) -> Any:
    """Turn levels back into the numbers by which the model knows them, as `yes` into 1."""
    if not (rules and is_table(x)):
        return x
    frame = as_pandas(x)
    for name, found in paired_names(rules, list(map(str, frame.columns))).items():
        frame[found] = applied("X", frame[found], rules[name]).to_numpy()
    return frame


def refuse_absent_columns(texts: str | Iterable[str], features: pd.DataFrame, target: str) -> None:
    spelt_like(parse_matches(texts), [*features.columns, target], "X")


def _respelt(levels: tuple[str, ...], name: str, rule: ColumnRule) -> tuple[str, ...]:
    values = {level_text(old, BLANKS): level_text(new, BLANKS) for old, new in rule.values.items()}
    frames.warn(
        f"The pre-trained model has no level {level!r} in {rule.column}, which a match names."
        for level in values
        if level not in levels
    )
    respelt = tuple(values.get(level) or level for level in levels)
    if len(set(respelt)) < len(levels):
        raise _needs_the_table(name, rule)
    return respelt


def _reversed(name: str, rule: ColumnRule) -> ColumnRule:
    try:
        values = {str(new): float(old) for old, new in rule.values.items()}
    except ValueError:
        raise InputError(f"{rule.column} holds numbers, so `values` must list numbers.") from None
    if len(values) < len(rule.values):
        raise _needs_the_table(name, rule)
    return ColumnRule(values={**values})


def _needs_the_table(name: str, rule: ColumnRule) -> InputError:
    return InputError(
        f"The match {text_of(name, rule)} must be applied to the old table, before pre-training. "
        "Afterwards a match can only rename a column, respell its levels one to one, or give a "
        "feature a positive `scale` and an `offset`."
    )
