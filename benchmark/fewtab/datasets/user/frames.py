"""Converts any kind of DataFrame to pandas, and gives its columns distinct names."""

import re
from collections.abc import Iterable
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from fewtab.config.tables import folded, tidy
from fewtab.datasets.user.labels import blank
from fewtab.utils.errors import InputError


def is_table(value: Any) -> bool:
    """Say whether a value is a pandas, polars or pyarrow table, or another that narwhals reads."""
    return isinstance(value, pd.DataFrame) or isinstance(
        nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame
    )


def as_pandas(table: Any) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        frame = nw.from_native(table)
        table = (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_pandas()
    result: pd.DataFrame = table.copy(deep=False)
    for position, kind in enumerate(result.dtypes):
        if isinstance(kind, pd.ArrowDtype) and kind.kind == "O":  # categories, lists and the like
            result.isetitem(position, pa.array(result.iloc[:, position]).to_pandas().array)
    return result


def with_tidy_names(
    subject: str, raw: pd.DataFrame, target: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Drop nameless columns and number repeated names. Return the table and warnings."""
    names = [tidy(name) for name in raw.columns]
    kept: dict[str, int] = {}
    warnings = []
    for position, name in enumerate(names):
        if re.fullmatch(r"(Unnamed: \d.*)?", name):
            values = raw.iloc[:, position][~blank(raw.iloc[:, position])].astype(str)
            if not (values.str.fullmatch(r"\s*\d+(\.0)?\s*").all() and values.is_unique):
                warnings.append(
                    f"{subject}: column {position + 1} has values but no name, and is left out. "
                    "To keep it, name it."
                )
        elif name not in kept:
            kept[name] = position
        elif target is not None and folded(name) == folded(target):
            raise InputError(f"{subject} has more than one column named {name!r}. Rename one.")
        else:
            numbered = (f"{name} ({count})" for count in range(2, len(names) + 2))
            kept[new := next(n for n in numbered if n not in kept and n not in names)] = position
            warnings.append(f"{subject} has more than one column named {name!r}. One is now {new}.")
    frame = raw.iloc[:, list(kept.values())].set_axis(list(kept), axis=1)
    return frame.reset_index(drop=True), warnings


def matching_columns(frame: pd.DataFrame, names: Iterable[object]) -> set[str]:
    """Return the columns that these names refer to.

    Case is ignored unless a name matches exactly.
    """
    found = set()
    for name in map(tidy, names):
        alike = [name] if name in frame else [c for c in frame.columns if folded(c) == folded(name)]
        if len(alike) > 1:
            raise InputError(
                f"The column {name!r} could be {' or '.join(alike)}. Spell it exactly."
            )
        found.update(alike)
    return found
