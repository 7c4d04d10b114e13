"""The tutorial's method: ridge regression that is shrunk toward the upstream table's weights."""

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import Ridge

from fewtab import Context, Method, Predictor, Rows, State, Table, scale_of, shared_positions


class WarmRidge(Method):
    upstream_penalty: float = 1.0
    penalty: float = 10.0
    fit_only = ("penalty",)
    deterministic = True

    def pretrain(self, upstream: Table, context: Context) -> State:
        model = Ridge(self.upstream_penalty).fit(upstream.one_hot(), targets(upstream))
        return {"weights": model.coef_.reshape(upstream.target.outputs, -1).T}

    def fit(self, train: Table, context: Context) -> Predictor:
        x, outputs, source = train.one_hot(), train.target.outputs, context.source()
        start = np.zeros((x.shape[1], outputs))  # a new column's weights start at zero
        if source.target.classes == train.target.classes:
            up, down = shared_positions(source.columns, train.columns, context.shared)
            start[down] = source.state["weights"][up]
        correction = Ridge(self.penalty).fit(x, targets(train) - x @ start)

        def predict(rows: Rows) -> np.ndarray:
            x = rows.one_hot()
            scores = x @ start + correction.predict(x).reshape(len(x), outputs)
            if train.target.classes:
                return np.asarray(softmax(outputs * scores, axis=1))
            return scale_of(train).undo(scores[:, 0])

        return predict


def targets(table: Table) -> np.ndarray:
    """Give one-hot classes or the standardised target, (rows, outputs)."""
    if table.target.classes:
        return np.asarray(np.eye(table.target.outputs)[table.y])
    return scale_of(table).apply(table.y)[:, None]
