"""Renames, scales, recodes, bins and filters a dataset, as a `Recoding` specifies."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.config.recodings import Bounds, ColumnRule, Recoding, Value
from fewtab.config.tables import folded, paired_names
from fewtab.datasets.dataset import (
    BLANKS,
    Dataset,
    as_categories,
    as_numbers,
    is_categorical,
    level_text,
    levels_of,
)
from fewtab.utils.errors import InputError, unknown


def recoded(dataset: Dataset, recoding: Recoding) -> Dataset:
    """Apply a recoding.

    The dataset keeps its name and family, and each new column takes the position of the column that
    it was made from.
    """
    target = str(dataset.labels.name)
    old = {str(name): column for name, column in dataset.features.items()}
    old[target] = dataset.labels

    def found(name: str) -> str:
        if not (match := paired_names([name], old)):
            raise unknown(f"column of {dataset.name}", name, old)
        return match[name]

    rules = {name: (found(rule.column or name), rule) for name, rule in recoding.columns.items()}
    replaced = {source for source, rule in rules.values() if not rule.keep}
    gone = replaced | set(map(found, recoding.drop))
    targets = [name for name, (source, _) in rules.items() if source == target]
    if len(targets) + (target not in gone) != 1:
        raise InputError(
            f"{dataset.name}: its target, {target}, can be neither dropped nor copied."
        )

    warnings, kept = list(dataset.warnings), np.ones(len(dataset.y), bool)
    for name, wanted in recoding.rows.items():
        column = old[found(name)].rename(name)
        if isinstance(wanted, Bounds):
            kept &= _within(as_numbers(dataset.name, column), wanted)
        else:
            kept &= _among(column, wanted)
            warnings += _absent(dataset.name, column, wanted)

    new: dict[str, pd.Series[Any]] = {}
    for source, whole in old.items():
        column = _rows(whole, kept).rename(source)
        made = [] if source in gone else [(source, column)]
        for name, rule in ((name, rule) for name, (of, rule) in rules.items() if of == source):
            made.append((name, applied(dataset.name, column, rule)))
            warnings += _absent(dataset.name, whole.rename(source), rule.values)
        for name, values in made:
            if name in new:
                raise InputError(f"{dataset.name} would have two columns named {name}.")
            new[name] = values.rename(name)

    labels = new.pop(targets[0] if targets else target)
    labelled = labels.notna().to_numpy()
    if unlabelled := int((~labelled).sum()):
        warnings.append(f"{dataset.name}: recoding leaves {unlabelled:,} rows without a label.")
    labels = _rows(labels, labelled)
    if not new or labels.nunique() < 2:
        raise InputError(f"{dataset.name}: recoding must leave a feature and two target values.")
    same_rows = len(labels) == len(dataset.y)
    if (dataset.folds or dataset.test_rows) and not same_rows:
        raise InputError(f"{dataset.name} has official test rows, so no row can be left out.")
    if (recoding.test_rows or 0) >= len(labels):
        raise InputError(f"{dataset.name} has {len(labels):,} rows, too few for its test_rows.")
    left_out = {name: old[name] for name in map(found, recoding.drop) if name not in new}
    left_out |= {str(name): column for name, column in dataset.dropped.items() if name not in new}
    renamed = {name for name, (source, rule) in rules.items() if source in dataset.dates}
    dates = [name for name in (*dataset.dates, *sorted(renamed)) if name in new | left_out]
    now = {folded(source): name for name, (source, rule) in rules.items() if not rule.keep}
    said = dataset.safeguards
    group, time = (name and now.get(folded(name), name) for name in (said.group, said.time))
    keep = tuple(now.get(folded(name), name) for name in said.keep)
    return replace(
        dataset,
        safeguards=said.model_copy(update={"group": group, "time": time, "keep": keep}),
        dropped=pd.DataFrame({n: _rows(_rows(c, kept), labelled) for n, c in left_out.items()}),
        dates=tuple(dict.fromkeys(dates)),
        features=pd.DataFrame({name: _rows(column, labelled) for name, column in new.items()}),
        labels=labels,
        overlaps=dataset.overlaps if len(new) == dataset.features.shape[1] else {},
        test_rows=recoding.test_rows or dataset.test_rows,
        warnings=tuple(warnings),
        units={name: unit for name, unit in dataset.units.items() if name not in gone},
    )


def matched(upstream: Dataset, rules: Mapping[str, ColumnRule]) -> Dataset:
    """Apply the rules of `--match`. A column that is only renamed keeps its unit."""
    old = paired_names([str(rule.column) for rule in rules.values()], upstream.units)
    units = {
        name: upstream.units[old[rule.column]]
        for name, rule in rules.items()
        if rule.column in old and rule.only_renames
    }
    dataset = recoded(upstream, Recoding(columns=dict(rules)))
    return replace(dataset, units={**dataset.units, **units})


def applied(table: str, column: "pd.Series[Any]", rule: ColumnRule) -> "pd.Series[Any]":
    """Apply a rule's steps to one column of the named table."""
    name, column = str(column.name), _without_unused(column.mask(_among(column, rule.missing)))
    if rule.valid or rule.is_scaled or rule.bins:
        column = as_numbers(table, column)
        column = column.where(_within(column, rule.valid or Bounds())) * rule.scale + rule.offset
    if rule.bins:
        labels = np.array(rule.labels or range(1, len(rule.bins) + 2), object)
        binned = pd.Series(labels[np.digitize(column, rule.bins)]).mask(column.isna())
        column = _typed(binned, labels[0])
    if rule.values:
        column = _mapped(table, column.rename(name), rule)
    if rule.type == "numeric":
        return as_numbers(table, column.rename(name))
    return as_categories(column, levels_of(column)) if rule.type else column


def _mapped(table: str, column: "pd.Series[Any]", rule: ColumnRule) -> "pd.Series[Any]":
    levels = as_categories(column, levels_of(column))
    listed = {_text(level): value for level, value in rule.values.items()}
    example = next(iter(listed.values()))
    unlisted = [level for level in levels_of(levels) if level not in listed]
    if unlisted and rule.other is None and not isinstance(example, str):
        raise InputError(
            f"{table}: the recoding gives no number for the level {unlisted[0]!r} of "
            f"{column.name}. List it in `values` or `missing`, or set `other`."
        )
    listed |= {level: level if rule.other is None else rule.other for level in unlisted}
    return _typed(levels.astype(object).map(listed), example)


def _typed(values: "pd.Series[Any]", example: Value) -> "pd.Series[Any]":
    return as_categories(values, BLANKS) if isinstance(example, str) else values.astype(float)


def _among(column: "pd.Series[Any]", values: Iterable[Value]) -> NDArray[np.bool_]:
    if not (texts := list(map(_text, values))):
        return np.zeros(len(column), bool)
    return as_categories(column, levels_of(column)).isin(texts).to_numpy()


def _within(numbers: "pd.Series[Any]", bounds: Bounds) -> NDArray[np.bool_]:
    low = -math.inf if bounds.low is None else bounds.low
    return numbers.between(low, math.inf if bounds.high is None else bounds.high).to_numpy()


def _absent(table: str, column: "pd.Series[Any]", values: Iterable[Value]) -> list[str]:
    """Return a warning for each value that no row has, since it may be misspelt."""
    return [
        f"{table}: no row has {_text(value)!r} in {column.name}, which the recoding names."
        for value in values
        if not _among(column, [value]).any()
    ]


def _text(value: Value) -> str | None:
    return level_text(value, BLANKS)


def _rows(column: "pd.Series[Any]", kept: NDArray[np.bool_]) -> "pd.Series[Any]":
    return _without_unused(column[kept].reset_index(drop=True))


def _without_unused(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.cat.remove_unused_categories() if is_categorical(column) else column
