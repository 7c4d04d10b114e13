"""The command's safeguards against leaks, for the rows that `fit` and `pretrain` are given."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fewtab.config.safeguards import NONE, Safeguards
from fewtab.datasets.dataset import Dataset, is_categorical, levels_of, similar_level_warnings
from fewtab.datasets.leaks.columns import MIN_ROWS, suspects
from fewtab.datasets.leaks.guarding import guarded
from fewtab.datasets.leaks.names import words
from fewtab.datasets.user.columns import Form
from fewtab.datasets.user.numbers import may_be_numbers
from fewtab.sklearn_api import frames
from fewtab.utils.errors import InputError

#: With fewer labelled rows, a valid column can match the target by luck, so a copy is kept.
ROWS_TO_TRUST_A_COPY = 50
#: With fewer labelled rows so many columns match the target that none is worth a warning.
ROWS_TO_MENTION_A_COPY = 10
#: When there are too few rows to detect an identifier, only these words in a name mark one.
ID_WORDS = {"id", "uuid", "guid"}
PROBLEMS = {
    "identifier": "looks like an identifier",
    "group": "only says which rows belong together",
    "copy": "is a copy of the target",
    "predictive": "predicts the target almost perfectly, which suggests leakage",
}


def screened(
    features: pd.DataFrame,
    labels: "pd.Series[float]",
    forms: Mapping[str, Form],
    wanted: Safeguards,
    pretrained: Collection[str] = (),
) -> Dataset:
    """Return the labelled rows with their ties, and hide the columns that would leak.

    `features` holds the labelled rows and then any unlabelled ones. A `pretrained` column stays.
    """
    dates = tuple(name for name, form in forms.items() if form.kind == "dates")
    dataset = replace(frames.dataset_of(features[: len(labels)], labels), dates=dates)
    if wanted.time not in (None, NONE) and is_categorical(features[wanted.time]):
        raise InputError(f"`time` needs dates or numbers, and the column {wanted.time} has text.")
    kinds = {
        name: kind for name, kind in _suspects(dataset, features).items() if name not in wanted.keep
    }
    reasons = {name: _why_kept(name, kind, len(labels), pretrained) for name, kind in kinds.items()}
    hidden = [name for name in kinds if not reasons[name]]
    if len(hidden) == features.shape[1]:
        reasons, hidden = dict.fromkeys(kinds, "It stays, as no other column would be left."), []

    # A column that is left out may still group or order the rows.
    rest = replace(dataset, features=dataset.features.drop(columns=hidden))
    judged = [name for name, kind in suspects(rest) if kind != "predictive"]
    keep = (*wanted.keep, *pretrained, *judged)
    found = guarded(
        replace(rest, dropped=dataset.features[hidden]), wanted.model_copy(update={"keep": keep})
    )
    hidden += found.hidden
    for name, kind in (kinds | dict.fromkeys(found.hidden, "group")).items():
        outcome = "It is left out. To use it, name it in `keep`."
        if name not in hidden:
            outcome = f"{reasons[name]} Drop it from X, or confirm it by naming it in `keep`."
        frames.warn([f"X: the column {name} {PROBLEMS[kind]}. {outcome}"])
    frames.warn(_spelling_warnings(features.drop(columns=hidden), pretrained))
    return replace(dataset, hidden=tuple(hidden), ties=found.ties, safeguards=found.safeguards)


def _suspects(dataset: Dataset, features: pd.DataFrame) -> dict[str, str]:
    """Give the kind of each suspect column. Unlabelled rows help to tell identifiers."""
    if features.shape[1] == 1:  # a column that is given alone is clearly meant to be used
        return {}
    rows = len(dataset.y)
    kinds: dict[str, str] = dict(suspects(dataset))
    if ROWS_TO_MENTION_A_COPY <= rows < MIN_ROWS:
        twice = np.tile(np.arange(rows), 2)  # `suspects` judges only a table of more rows
        doubled = frames.dataset_of(features.iloc[twice], dataset.labels.iloc[twice])
        kinds = {name: kind for name, kind in suspects(doubled) if kind == "copy"}
    if len(features) < MIN_ROWS:
        named = [name for name in features.columns if _is_named_id(features[name])]
        return dict.fromkeys(named, "identifier") | kinds
    if len(features) == rows:
        return kinds
    of_all = suspects(replace(frames.dataset_of(features), dates=dataset.dates))
    return {name: kind for name, kind in kinds.items() if kind != "identifier"} | {
        name: kind for name, kind in of_all if kind == "identifier" and kinds.get(name) != "copy"
    }


def _is_named_id(column: "pd.Series[float]") -> bool:
    parts = words(column.name)
    return bool(ID_WORDS & {*parts[:1], *parts[-1:]}) and column.is_unique


def _why_kept(name: str, kind: str, rows: int, pretrained: Collection[str]) -> str | None:
    if name in pretrained:
        return "It stays, as the pre-trained model uses it."
    if kind == "predictive":
        return "It stays, as it may be honest."
    if kind == "copy" and rows < ROWS_TO_TRUST_A_COPY:
        return f"It stays, as an honest column can match {rows} labels by luck."
    return None


def _spelling_warnings(features: pd.DataFrame, pretrained: Collection[str]) -> Iterator[str]:
    yield from similar_level_warnings(frames.dataset_of(features))
    for name, column in features.items():
        if name not in pretrained and may_be_numbers(levels_of(column)):
            yield (
                f"X: the column {name} is taken for categories, but may be numbers. "
                "If it is, name it in `numeric`."
            )
