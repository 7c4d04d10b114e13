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


def harmonised(name: str, old: pd.DataFrame, new: pd.DataFrame) -> Dataset:
    """Build the pair's downstream table, which holds the upstream one."""
    recipe = RECIPES[name]
    tables = (table.rename(columns=lambda text: text.replace(".", "_")) for table in (old, new))
    try:
        columns = recipe.harmonise(*tables)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot make {name} from {' and '.join(recipe.sources)}, as a column is missing or "
            f"has other values than the published file ({error})."
        ) from error
    upstream, dataset = _side(f"{name}-upstream", columns, 0), _side(name, columns, 1)
    if columns.group is not None:
        group, values = str(columns.group.name), columns.group[columns.target[1].notna()]
        dropped = pd.DataFrame({group: as_categories(values)})
        dataset = replace(dataset, dropped=dropped, safeguards=Safeguards(group=group))
    return replace(dataset, family=recipe.family, upstream=upstream)


def _side(name: str, columns: Columns, side: int) -> Dataset:
    shared = pd.DataFrame({column: both[side] for column, both in columns.shared.items()})
    frame = shared.join(columns.own[side]).assign(**{TARGET: columns.target[side]})
    frame = frame.dropna(subset=TARGET).round(DECIMALS)
    text = frame.select_dtypes(exclude="number").columns
    dataset = Dataset(name, *normalise(name, frame, TARGET, text))
    how = difference(dataset)
    return replace(dataset, warnings=(other_copy_warning(name, how),) if how else ())
