"""TabToken's Appendix E.2: an upstream linear model as the start of the downstream one."""

import numpy as np
from pydantic import NonNegativeInt
from scipy.special import softmax

from fewtab import (
    Context,
    Method,
    Predictor,
    Rows,
    State,
    Table,
    TargetScale,
    Unsupported,
    scale_of,
    shared_positions,
)


class LRTransfer(Method):
    """A linear model that starts from the upstream weights of the shared columns.

    Args:
        steps: The number of gradient descent steps. If run to the optimum, a convex model would
            forget its starting weights.
    """

    steps: NonNegativeInt = 10

    devices = ("cpu",)
    reads = ()
    deterministic = True
    fit_only = ("steps",)

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Fit a linear model on all the upstream columns.

        Args:
            upstream: The upstream training rows.
            context: Unused.

        Returns:
            `weights`, (one-hot width + 1, outputs) with the intercept last, and `target_scale`,
            (2,).
        """
        from sklearn.linear_model import LogisticRegression, Ridge

        x, scale = upstream.one_hot().astype(np.float64), scale_of(upstream)
        weights = np.zeros((x.shape[1] + 1, upstream.target.outputs))
        if upstream.target.classes:
            model = LogisticRegression(max_iter=1000).fit(x, upstream.y)
            # With two classes, only the second has weights.
            scored = model.classes_[-len(model.coef_) :]
            weights[:, scored] = np.vstack([model.coef_.T, model.intercept_])
        else:
            model = Ridge().fit(x, scale.apply(upstream.y))
            weights[:, 0] = [*model.coef_, model.intercept_]
        return {"weights": weights, "target_scale": np.array(scale)}

    def fit(self, train: Table, context: Context) -> Predictor:
        """Take `steps` of gradient descent. The weights of unseen columns start at zero.

        Args:
            train: The labelled rows.
            context: The checkpoint and the shared columns.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        source, classes, x = context.source(), len(train.target.classes), _with_ones(train)
        if source.target != train.target:
            raise Unsupported("the upstream table has another target")
        up, down = shared_positions(source.columns, train.columns, context.shared)
        weights = np.zeros((x.shape[1], train.target.outputs))
        weights[[*down, -1]] = source.state["weights"][[*up, -1]]
        scale = TargetScale(*source.state["target_scale"].tolist())
        targets = np.eye(classes)[train.y] if classes else scale.apply(train.y)[:, None]

        def outputs(inputs: np.ndarray) -> np.ndarray:
            return np.asarray(softmax(inputs @ weights, axis=1) if classes else inputs @ weights)

        rate = 1 / np.linalg.norm(x, 2) ** 2  # no step of this size can overshoot
        for _ in range(self.steps):
            weights -= rate * x.T @ (outputs(x) - targets)
        if classes:
            return lambda rows: outputs(_with_ones(rows))
        return lambda rows: scale.undo(outputs(_with_ones(rows))[:, 0])


def _with_ones(rows: Rows) -> np.ndarray:
    return np.column_stack([rows.one_hot(), np.ones(len(rows))])
