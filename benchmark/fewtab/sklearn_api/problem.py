"""An estimator's encoded rows, from which the method can be fitted again without some of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewtab.core import calling
from fewtab.core.method import Context, Method, Predictor
from fewtab.core.table import Index, Table
from fewtab.utils.errors import Unsupported

#: A method whose `reads` has `unlabelled` gets at most this many such rows.
MOST_UNLABELLED = 5000


@dataclass(frozen=True, eq=False)
class Problem:
    method: Method
    #: All labelled rows.
    table: Table
    #: The positions of the rows to train on, and of any that choose the best epoch.
    rows: Index
    validation_rows: Index | None
    context: Context
    #: Rows with the same number must be held out together, (rows,).
    groups: Index | None

    def fit(self, without: Index | Sequence[int] = ()) -> Predictor:
        """Fit the method, which sees no label of the rows in `without`."""
        train, context = self.table.take(self.rows[~np.isin(self.rows, without)]), self.context
        if (held := self.validation_rows) is not None:
            held = held[~np.isin(held, without)]
            context = replace(context, validation=self.table.take(held) if len(held) else None)
        if reason := self.method.unsupported(train):
            raise Unsupported(reason)
        if calling.nothing_to_learn(self.method, train):
            return calling.prior(train)
        return next(calling.fit(self.method, [train], [context], stacked=False))


def sample_of(rows: Index, most: int, seed: int) -> Index:
    """Draw at most so many of the rows at random, and keep their order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])
