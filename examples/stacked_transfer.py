"""A transfer method that reads the upstream rows, the unlabelled rows and the raw columns."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from fewtab import Context, Method, Predictor, Rows, Table, Unsupported


class Stacked(Method):
    rounds: int = 30
    tasks = ("binary", "multiclass")
    reads = ("frame", "upstream", "unlabelled")

    def fit(self, train: Table, context: Context) -> Predictor:
        upstream, pool = context.upstream, context.unlabelled
        if upstream is None or not context.shared:
            raise Unsupported("it needs an upstream table with a shared column")
        names = [name for name in context.shared if upstream.frame[name].notna().any()]

        def shared(rows: Rows):  # (rows, s): raw values by name, NaN where missing
            frame = rows.frame[names]
            return frame.astype({c.name: "category" for c in rows.categorical if c.name in frame})

        trees = HistGradientBoostingClassifier(max_iter=self.rounds, random_state=context.seed)
        trees.fit(shared(upstream), upstream.y)  # (n, s) and (n,)
        centre = trees.predict_proba(shared(pool)).mean(axis=0)  # (m, u) to (u,)

        def features(rows: Rows) -> np.ndarray:  # (rows, u + d)
            opinion = trees.predict_proba(shared(rows)) - centre
            return np.hstack([10 * opinion, rows.one_hot()])

        head = LogisticRegression().fit(features(train), train.y)  # (k * c, u + d)
        return lambda rows: head.predict_proba(features(rows))  # (rows, c)
