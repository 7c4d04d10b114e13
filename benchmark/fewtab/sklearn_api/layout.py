"""What an estimator remembers of the table it was fitted on, to read later rows in the same way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewtab.core.table import Index
from fewtab.datasets.user.columns import Form, Typed
from fewtab.datasets.user.labels import blank
from fewtab.protocols.preprocessing import Encoding
from fewtab.protocols.standardising import Scale
from fewtab.sklearn_api import frames
from fewtab.sklearn_api.units import Expected


@dataclass(frozen=True, eq=False)
class Layout:
    #: Every column of the fitted table in order, with those that were left out.
    names: list[str]
    #: The columns that the method uses.
    columns: Encoding
    forms: dict[str, Form]
    #: The stray values that were read as missing in each numeric column.
    strays: dict[str, frozenset[str]]
    #: The columns that had one value throughout, with that value. Nothing was learnt of them.
    constants: pd.DataFrame
    #: What each numeric column's later values should be like.
    expected: dict[str, Expected]

    @classmethod
    def of(
        cls, typed: Typed, columns: Encoding, known: Encoding, forms: dict[str, Form], rows: Index
    ) -> "Layout":
        """Describe the table that was fitted on these `rows`.

        `known` and `forms` are from pre-training.
        """
        features, forms = typed.frame, forms | typed.forms
        new = features.iloc[rows][[name for name in columns if name not in known]]
        constant = [name for name in new if new[name].nunique(dropna=False) == 1]
        # Later rows have later dates, which is no change of units.
        expected = {
            name: found
            for name, rule in columns.items()
            if isinstance(rule, Scale) and forms.get(name, Form()).kind != "dates"
            if (found := Expected.of(features[name], rule, name in known))
        }
        strays = {finding.column: finding.strays for finding in typed.findings if finding.strays}
        return cls(list(features.columns), columns, forms, strays, new[constant][:1], expected)

    def read(self, table: Any) -> pd.DataFrame:
        """Type the columns that the method uses, and warn of any whose values have changed."""
        frame = frames.select(table, list(self.columns))
        frames.warn(
            f"X: the column {name} was empty in fitting, so it is ignored."
            for name in self.constants
            if self.constants[name].isna().all() and not blank(frame[name]).all()
        )
        frame = frame.drop(columns=self.constants.columns)
        for name in self.strays.keys() & set(frame):
            frame[name] = frame[name].mask(blank(frame[name], self.strays[name]))
        features, _, findings = frames.features_of(frame, self.columns, self.forms)
        told = [finding.column for finding in findings if finding.cause == "changed"]
        frames.warn(
            f"The values of {name} are unlike those that were learnt. Check their units."
            for name, expected in self.expected.items()
            if name in features and name not in told and expected.rules_out(features[name])
        )
        constants = self.constants.iloc[np.zeros(len(features), int)].set_axis(features.index)
        return pd.concat([features, constants], axis=1)[list(self.columns)]
