"""Finds columns that have the same name in two tables, but different units or spellings."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fewtab.datasets.dataset import is_categorical
from fewtab.protocols.preprocessing import Encoding
from fewtab.protocols.standardising import Scale


def shifts(
    features: pd.DataFrame, known: Encoding, learnt: pd.DataFrame | None = None
) -> Iterator[str]:
    """Yield a warning for each column whose values do not fit its `known` encoding.

    Given the rows that it was `learnt` from, this also detects a small change of scale, such as
    from kilograms to pounds.
    """
    for name, rule in known.items():
        if name not in features:
            continue
        apart = learnt is not None and name in learnt and _apart(features[name], learnt[name])
        if apart or unlike(features[name], rule):
            how = "units" if isinstance(rule, Scale) else "spelling"
            yield f"The values of {name} are unlike those that were learnt. Check their {how}."


def _apart(one: "pd.Series[Any]", other: "pd.Series[Any]") -> bool:
    """Say whether most of each column's values lie outside the middle 90% of the other's."""
    one, other = one.dropna(), other.dropna()
    if any(is_categorical(column) or column.nunique() < 10 for column in (one, other)):
        return False
    pairs = (one, other), (other, one)
    return all(a.between(b.quantile(0.05), b.quantile(0.95)).mean() < 1 / 3 for a, b in pairs)


def unlike(column: "pd.Series[Any]", rule: Scale | tuple[str, ...]) -> bool:
    values = column.dropna()
    if len(values) < 5 or is_categorical(column) == isinstance(rule, Scale):
        return False
    if not isinstance(rule, Scale):
        return bool(values.isin(rule).mean() < 0.5)
    if not rule.deviation:  # the column was constant, and has no effect
        return False
    standard = (values.to_numpy() - rule.mean) / rule.deviation
    spread = standard.std() if values.nunique() >= 5 else 1
    return bool(abs(np.median(standard)) > 3 or not 1 / 8 < spread < 8)
