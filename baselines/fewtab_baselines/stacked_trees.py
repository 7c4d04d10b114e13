"""Boosted trees from the upstream table, corrected by a linear model on the support set."""

from collections.abc import Callable
from itertools import compress
from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import log_softmax, softmax

from fewtab import Context, Method, Predictor, Pretrained, Rows, State, Table, scale_of
from fewtab_baselines import boosting

Array = np.ndarray

#: Boosting stops after this many rounds with no better validation loss.
PATIENCE = 10
#: The linear model's inputs are clipped at this distance from the support set's median, in standard
#: units.
LIMIT = 4.0
#: This small penalty only keeps the intercept finite for a class with no support row.
INTERCEPT_PENALTY = 1e-3


class StackedTrees(Method):
    """Upstream trees on the shared columns, as the offset of a ridge-penalised linear model.

    If the upstream target is a different one, the trees' outputs are inputs of the linear model
    instead of its offset. With no shared column there is only the linear model.

    Args:
        n_estimators: The most boosting rounds. The upstream validation rows choose how many.
        num_leaves: The most leaves in a tree.
        learning_rate: The factor on each tree's output.
        penalty: The strength of the L2 penalty on the linear model's weights.
        slope_penalty: The strength of the L2 penalty that pulls the offset's factor towards 1.
    """

    n_estimators: PositiveInt = 200
    num_leaves: int = Field(default=16, ge=2)
    learning_rate: PositiveFloat = 0.1
    penalty: PositiveFloat = 30.0
    slope_penalty: PositiveFloat = 4.0

    devices = ("cpu",)
    reads = ()
    deterministic = True
    knows_shared = True
    fit_only = ("penalty", "slope_penalty")
    quick: ClassVar = {"n_estimators": 20}

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Fit LightGBM on the shared columns, on one thread. Regression is in standard units.

        Args:
            upstream: The upstream training rows.
            context: The names of the shared columns, and the validation rows.

        Returns:
            `trees`, the bytes of the model's text; `reads`, (columns,), which marks its inputs; and
            `centre`, (outputs,), which takes the upstream class frequencies out of its logits.
            With no shared column, nothing.
        """
        import lightgbm

        names = [column.name for column in upstream.columns if column.name in context.shared]
        target, scale = upstream.target, scale_of(upstream)
        if not names:
            return {}

        def dataset(table: Table) -> lightgbm.Dataset:
            return lightgbm.Dataset(
                boosting.by_name(table, names),
                scale.apply(table.y),
                categorical_feature=boosting.categorical_among(upstream, names),
            )

        parameters = {
            "num_leaves": self.num_leaves,
            "learning_rate": self.learning_rate,
            "min_child_samples": min(max(len(upstream) // 20, 1), 20),
            "reg_lambda": 1.0,
            "early_stopping_round": PATIENCE if context.validation else 0,
        }
        trees = lightgbm.train(
            boosting.settings(target, seed=0) | parameters,
            dataset(upstream),
            self.n_estimators,
            valid_sets=[dataset(context.validation)] if context.validation else None,
        )
        centre = np.zeros(target.outputs)
        if target.classes:
            counts = np.bincount(upstream.y, minlength=target.outputs)
            centre = np.log(counts.clip(min=1))
        return {
            "trees": np.frombuffer(trees.model_to_string().encode(), np.uint8).copy(),
            "reads": np.array([column.name in names for column in upstream.columns]),
            "centre": centre - centre.mean(),
        }

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit the linear model, its intercepts and a factor on the offset.

        A regression target is standardised by the support set, so its level and scale upstream
        do not matter.

        Args:
            train: The labelled rows.
            context: The checkpoint.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        source, target, scale = context.source(), train.target, scale_of(train)
        trees, is_offset = _trees(source), bool(source.state) and source.target == target
        median = np.median(train.numbers, axis=0)

        def inputs(rows: Rows) -> tuple[Array, Array]:
            x = rows.one_hot().astype(np.float64)
            x[:, : len(median)] = (rows.numbers - median).clip(-LIMIT, LIMIT)
            if is_offset:
                return x, trees(rows)
            # Scale the outputs so that their weights are in effect penalised by `slope_penalty`.
            outputs = trees(rows) * np.sqrt(self.penalty / self.slope_penalty)
            return np.hstack([x, outputs]), np.zeros((len(rows), target.outputs))

        fit = logistic if target.classes else ridge
        y = train.y if target.classes else scale.apply(train.y)
        weights, intercepts, slope = fit(*inputs(train), y, self.penalty, self.slope_penalty)

        def predict(rows: Rows) -> Array:
            x, offset = inputs(rows)
            scores = x @ weights + intercepts + slope * offset
            if target.classes:
                return np.asarray(softmax(scores, axis=1))
            return scale.undo(scores[:, 0])

        return predict


def _trees(source: Pretrained) -> Callable[[Rows], Array]:
    """Return a function from rows to the trees' centred outputs, which are empty without trees."""
    import lightgbm

    if not source.state:
        return lambda rows: np.zeros((len(rows), 0))
    names = [column.name for column in compress(source.columns, source.state["reads"])]
    trees = lightgbm.Booster(model_str=source.state["trees"].tobytes().decode())
    centre = source.state["centre"]
    return lambda rows: (
        boosting.outputs(trees, boosting.by_name(rows, names), source.target) - centre
    )


def ridge(
    x: Array, offset: Array, y: Array, penalty: float, slope_penalty: float
) -> tuple[Array, Array, float]:
    """Return the W, b and s that minimise |xW + b + s offset - y|² plus the penalties.

    The penalties are on |W|² and (s - 1)².
    """
    both, residual = np.hstack([x, offset]), y[:, None] - offset
    mean = both.mean(axis=0)
    centred, penalties = both - mean, np.diag([penalty] * x.shape[1] + [slope_penalty])
    solution = np.linalg.solve(centred.T @ centred + penalties, centred.T @ residual)
    return solution[:-1], residual.mean(axis=0) - mean @ solution, 1 + solution[-1].item()


def logistic(
    x: Array, offset: Array, y: Array, penalty: float, slope_penalty: float
) -> tuple[Array, Array, float]:
    """Fit as `ridge` does, with twice the summed cross-entropy in place of the squared error."""
    from scipy.optimize import minimize

    classes, mean = offset.shape[1], x.mean(axis=0)
    design, wanted = np.column_stack([x - mean, np.ones(len(x))]), np.eye(classes)[y]
    rows = np.repeat([penalty, INTERCEPT_PENALTY], [x.shape[1] * classes, classes])
    penalties = np.append(rows, slope_penalty)

    def loss(flat: Array) -> tuple[float, Array]:
        scores = design @ flat[:-1].reshape(-1, classes) + (1 + flat[-1]) * offset
        logs = log_softmax(scores, axis=1)
        errors = np.exp(logs) - wanted
        gradient = np.append(design.T @ errors, np.sum(errors * offset))
        return penalties @ flat**2 / 2 - np.sum(wanted * logs), gradient + penalties * flat

    found = minimize(loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B").x
    weights = found[:-1].reshape(-1, classes)
    return weights[:-1], weights[-1] - mean @ weights[:-1], 1 + found[-1].item()
