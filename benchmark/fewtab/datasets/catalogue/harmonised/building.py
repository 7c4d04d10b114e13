"""Makes a harmonised pair's dataset from its two source tables."""

from dataclasses import replace

import pandas as pd

from fewtab.config.safeguards import Safeguards
from fewtab.datasets.catalogue.fingerprints import difference, other_copy_warning
from fewtab.datasets.catalogue.harmonised import RECIPES
from fewtab.datasets.catalogue.harmonised.recipes import Columns
from fewtab.datasets.dataset import Dataset, as_categories, normalise
from fewtab.utils.errors import InputError

#: Numbers are rounded, since processors differ in the last digits of a logarithm or a mean.
DECIMALS = 6
TARGET = "target"
#: The first column of a file from Rdatasets. Its numbers rise, except in the `UNSORTED` sources.
ROW_NAMES, UNSORTED = "rownames", {"AER_CollegeDistance"}


def harmonised(name: str, old: pd.DataFrame, new: pd.DataFrame) -> Dataset:
    """Build the pair's downstream table, which holds the upstream one."""
    recipe = RECIPES[name]
    try:
        columns = recipe.harmonise(*map(_prepared, recipe.sources, (old, new)))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"a column is missing or has other values than the published file ({error})"
        if isinstance(error, AttributeError) and isinstance(error.obj, pd.DataFrame):
            cause = f"one has no column {error.name!r}. Its first line must be the published header"
        raise InputError(
            f"Cannot make {name} from {' and '.join(recipe.sources)}, as {cause}."
        ) from error
    upstream, dataset = _side(f"{name}-upstream", columns, 0), _side(name, columns, 1)
    if columns.group is not None:
        group, values = str(columns.group.name), columns.group[columns.target[1].notna()]
        dropped = pd.DataFrame({group: as_categories(values)})
        dataset = replace(dataset, dropped=dropped, safeguards=Safeguards(group=group))
    return replace(dataset, family=recipe.family, upstream=upstream)


def _prepared(source: str, table: pd.DataFrame) -> pd.DataFrame:
    """Make the columns' names into attributes, and undo any sorting of numbered rows."""
    table = table.rename(columns=lambda text: text.strip().replace(".", "_"))
    if source not in UNSORTED and ROW_NAMES in table.select_dtypes("number"):
        return table.sort_values(ROW_NAMES, kind="stable", ignore_index=True)
    return table


def _side(name: str, columns: Columns, side: int) -> Dataset:
    shared = pd.DataFrame({column: both[side] for column, both in columns.shared.items()})
    frame = shared.join(columns.own[side]).assign(**{TARGET: columns.target[side]})
    frame = frame.dropna(subset=TARGET).round(DECIMALS)
    text = frame.select_dtypes(exclude="number").columns
    dataset = Dataset(name, *normalise(name, frame, TARGET, text))
    how = difference(dataset)
    return replace(dataset, warnings=(other_copy_warning(name, how),) if how else ())
