"""Converts a raw table into the dataset that its catalogue entry describes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fewtab.datasets.catalogue.entries import Entry
from fewtab.datasets.catalogue.fingerprints import difference, feature_names, other_copy_warning
from fewtab.datasets.catalogue.row_order import restored
from fewtab.datasets.dataset import Dataset, as_categories, normalise, similar_level_warnings
from fewtab.datasets.user.dates import days
from fewtab.datasets.user.numbers import Floats
from fewtab.datasets.user.parsing import parse
from fewtab.utils.errors import InputError


def conform(entry: Entry, raw: pd.DataFrame, downloaded: bool = False) -> Dataset:
    """Name, order and type the columns, order the rows, and warn if the table is not our copy.

    A download of the wrong size raises an error, since its transfer was probably cut short.
    """
    frame = _arrange(entry, raw := _selected(entry, raw), downloaded)
    *features, target = map(str, frame.columns)
    if entry.missing:
        frame = frame.mask(frame.isin(entry.missing))
    if entry.drop_unlabelled:
        frame = frame[as_categories(frame[target]).notna().to_numpy()]
    categorical = features if entry.categorical == "all" else list(entry.categorical)
    categorical += [] if entry.regression else [target]
    table, labels = normalise(entry.name, frame, target, categorical)

    counts = {str(k): int(n) for k, n in labels.value_counts().items()} if entry.classes else {}
    if counts.keys() != entry.classes.keys() and sorted(counts.values()) == sorted(
        entry.classes.values()
    ):
        # OpenML renames some labels. They can be matched by their counts, since no two classes of a
        # catalogue dataset are equally large.
        names = {count: name for name, count in entry.classes.items()}
        renamed = labels.cat.rename_categories({old: names[n] for old, n in counts.items()})
        labels, counts = renamed.cat.reorder_categories(list(entry.classes)), dict(entry.classes)

    fault = None
    if entry.shape[0] not in (0, len(table)):
        fault = f"it has {len(table):,} rows, not {entry.shape[0]:,}"
    elif counts != entry.classes:
        fault = f"its class counts are {counts}, not {entry.classes}"
    if fault and downloaded:
        raise InputError(f"The download of {entry.name} is incomplete: {fault}.")

    dataset = Dataset(
        entry.name,
        table,
        labels,
        overlaps=entry.overlaps,
        test_rows=0 if fault else entry.test_rows,
        family=entry.family or entry.sample_of or entry.name,
        sample=bool(entry.sample_of or fault),
    )
    if entry.time:
        name, dates = entry.time[0], _dates(entry.name, raw.loc[frame.index], *entry.time)
        dataset = replace(dataset, dates=(name,), dropped=pd.DataFrame({name: dates}))
    dataset = dataset if fault else restored(dataset)
    warnings = list(similar_level_warnings(dataset))
    if how := fault or difference(dataset):
        warnings.append(other_copy_warning(entry.name, how))
    return replace(dataset, warnings=tuple(warnings))


def _dates(table: str, raw: pd.DataFrame, name: str, form: str) -> Floats:
    """Read the column by which a table is split in time. No fingerprint covers it.

    A spreadsheet saves dates in its own format, which is accepted if it can be read only one way.
    """
    named = (values for key, values in raw.items() if str(key).strip().lower() == name.lower())
    if (column := next(named, None)) is None:
        raise InputError(f"{table} has no column {name!r}, by which it is split in time.")
    dates = days(pd.to_datetime(column.astype(str), format=form, errors="coerce"))
    if not np.isnan(dates).any():
        return dates
    parsed = parse(column)
    readings = {one.tobytes(): one for one in parsed.readings.values() if not np.isnan(one).any()}
    if parsed.kind == "dates" and len(readings) == 1:
        return readings.popitem()[1]
    row = int(np.isnan(dates).argmax())
    raise InputError(
        f"{table}: {name} holds {str(column.iloc[row])!r} in data row {row + 1}. "
        f"Write its dates like {pd.Timestamp(2011, 12, 31):{form}}."
    )


def _selected(entry: Entry, raw: pd.DataFrame) -> pd.DataFrame:
    for name, value in entry.where.items():
        if name not in raw:
            raise InputError(f"{entry.name} has no column {name!r}.")
        raw = raw[raw[name] == value]
    return raw


def _arrange(entry: Entry, raw: pd.DataFrame, downloaded: bool) -> pd.DataFrame:
    """Return the features in the catalogue's order and under its names, with the target last."""
    given = [str(name).strip() for name in raw.columns]
    lowered = [name.lower() for name in given]
    if twice := [name for name in given if lowered.count(name.lower()) > 1]:
        raise InputError(f"{entry.name} has more than one column named {twice[0]!r}.")
    position = {name: i for i, name in enumerate(lowered)}
    for name in entry.drop:
        position.pop(name.lower(), None)

    by_position = downloaded or not entry.header
    target_name = entry.target or given[-1]
    if target_name.lower() not in position and not by_position:
        raise InputError(f"{entry.name} has no column {target_name!r}. Is its first line a header?")
    target = (
        position.pop(target_name.lower())
        if target_name.lower() in position
        else position.popitem()[1]
    )

    names = list(entry.names) or feature_names(entry)
    absent = [name for name in names if name.lower() not in position]
    if names and not absent:
        chosen = [position[name.lower()] for name in names]
    elif absent and not by_position:
        raise InputError(f"{entry.name} has no column {absent[0]!r}.")
    else:
        chosen = list(position.values())
        if downloaded and names and len(chosen) == len(names) + 1:
            chosen = chosen[1:]  # drop a row id that OpenML's description does not declare
        if entry.shape[1] not in (0, len(chosen)):
            raise InputError(f"{entry.name} has {len(chosen)} features, not {entry.shape[1]}.")
        names = names or [given[i] if entry.header else f"V{i + 1}" for i in chosen]
    return raw.iloc[:, [*chosen, target]].set_axis([*names, target_name], axis=1)
