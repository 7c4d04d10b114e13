"""OPID (Hou and Zhou 2018), in our reading of TabToken's Appendix E.2."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from fewtab import (
    Context,
    Method,
    Predictor,
    Ranking,
    Rows,
    State,
    Table,
    Unsupported,
    scale_of,
    shared_positions,
)
from fewtab.core.method import Prediction

Array = np.ndarray


class OPID(Method):
    """Ridge models on an upstream model's outputs and on the unseen columns.

    Args:
        agreement: The weight of the two upstream models' disagreement.
        ridge: The weight of every model's L2 penalty.
    """

    agreement: NonNegativeFloat = 1.0
    ridge: PositiveFloat = 1.0

    devices = ("cpu",)
    reads = ()
    deterministic = True
    knows_shared = True

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Minimise |XW - Y|² + |Xs Ws - Y|² + agreement |XW - Xs Ws|² + ridge (|W|² + |Ws|²).

        Args:
            upstream: The upstream training rows.
            context: The names of the shared columns.

        Returns:
            W as `all` and Ws as `shared`, each (its one-hot width + 1, outputs).
        """
        if not context.shared:
            raise Unsupported("the tables share no column")
        x, y = _with_ones(upstream.one_hot()), _targets(upstream)
        shared = x[
            :, [*shared_positions(upstream.columns, upstream.columns, context.shared)[0], -1]
        ]
        diagonal, cross = 1 + self.agreement, -self.agreement * x.T @ shared
        system = np.block([[diagonal * x.T @ x, cross], [cross.T, diagonal * shared.T @ shared]])
        both = np.linalg.solve(
            system + self.ridge * np.eye(len(system)), np.vstack([x.T @ y, shared.T @ y])
        )
        return {"all": both[: x.shape[1]], "shared": both[x.shape[1] :]}

    def fit(self, train: Table, context: Context) -> Predictor:
        """Mix a model of Z = Xs Ws with one of Z and the unseen columns, by leave-one-out error.

        Args:
            train: The labelled rows.
            context: The checkpoint and the shared columns.

        Returns:
            A function from `Rows` to a `Ranking`, or to numbers (rows,).
        """
        source, y = context.source(), _targets(train)
        _, down = shared_positions(source.columns, train.columns, context.shared)
        unseen = [column.name for column in train.columns if column.name not in context.shared]

        def inputs(rows: Rows) -> list[Array]:
            z = _with_ones(rows.one_hot()[:, down]) @ source.state["shared"]
            return [_with_ones(z), _with_ones(np.hstack([z, rows.select(unseen).one_hot()]))]

        (first, left_out), (second, other_left_out) = (
            ridge(x, y, self.ridge) for x in inputs(train)
        )
        shares = np.linspace(0, 1, 11)
        errors = [np.square(s * left_out + (1 - s) * other_left_out - y).sum() for s in shares]
        share = shares[np.argmin(errors)]

        def predict(rows: Rows) -> Prediction:
            z, wider = inputs(rows)
            scores = share * z @ first + (1 - share) * wider @ second
            if train.target.classes:
                return Ranking(scores.argmax(axis=1), scores)
            return scale_of(train).undo(scores[:, 0])

        return predict


def ridge(x: Array, y: Array, penalty: float) -> tuple[Array, Array]:
    """Return the ridge weights, and each row's leave-one-out prediction."""
    solver = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T)
    leverage = np.einsum("ij,ji->i", x, solver)[:, None]
    return solver @ y, y - (y - x @ solver @ y) / (1 - leverage)


def _with_ones(x: Array) -> Array:
    return np.column_stack([x, np.ones(len(x))])


def _targets(table: Table) -> Array:
    classes = len(table.target.classes)
    return np.asarray(
        np.eye(classes)[table.y] if classes else scale_of(table).apply(table.y)[:, None]
    )
