"""Ordinary models of the upstream target, kept as plain arrays."""

import warnings
from collections.abc import Callable, Collection

import numpy as np

from fewtab import Column, Pretrained, Rows, State, Table, fit_estimator, scale_of, shared_positions
from fewtab_baselines import boosting

Array = np.ndarray

#: Standardised numbers are clipped at this, so that no model extrapolates far.
LIMIT = 4.0


def inputs(rows: Rows, upstream: tuple[Column, ...], shared: Collection[str]) -> Array:
    """Return the shared columns in one-hot form, laid out as in the upstream table."""
    names = [column.name for column in upstream if column.name in shared]
    positions = shared_positions(upstream, rows.columns, names)[1]
    return rows.one_hot()[:, positions].clip(-LIMIT, LIMIT)


def linear(x: Array, upstream: Table) -> State:
    from sklearn.linear_model import LogisticRegression, Ridge

    model = LogisticRegression(C=0.1, max_iter=300) if upstream.target.classes else Ridge(10)
    fit_estimator(model, upstream, lambda _: x.astype(np.float64), standard_target=True)
    weights, bias = np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)
    return _output_layer("linear", weights, bias, upstream)


def mlp(x: Array, upstream: Table, seed: int) -> State:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    kind = MLPClassifier if upstream.target.classes else MLPRegressor
    model = kind(hidden_layer_sizes=(64,), alpha=0.1, learning_rate_init=0.005, max_iter=20)
    y = upstream.y if upstream.target.classes else scale_of(upstream).apply(upstream.y)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it stops early
        model.set_params(random_state=seed).fit(x, y)
    hidden = {"hidden.weights": model.coefs_[0], "hidden.bias": model.intercepts_[0]}
    return hidden | _output_layer("mlp", model.coefs_[1], model.intercepts_[1], upstream)


def trees(x: Array, upstream: Table, seed: int) -> State:
    import lightgbm

    parameters = {
        "num_leaves": 12,
        "learning_rate": 0.1,
        "extra_trees": True,
        "min_child_samples": min(max(len(x) // 20, 1), 30),
        "colsample_bytree": 0.7,
        "reg_lambda": 1.0,
    }
    data = lightgbm.Dataset(x, scale_of(upstream).apply(upstream.y))
    model = lightgbm.train(boosting.settings(upstream.target, seed) | parameters, data, 100)
    return {"trees": np.frombuffer(model.model_to_string().encode(), np.uint8).copy()}


def _output_layer(name: str, weights: Array, bias: Array, upstream: Table) -> State:
    """Give scikit-learn's last layer one output for every class, even those that have no row."""
    if classes := len(upstream.target.classes):
        present = np.unique(upstream.y)
        places = np.eye(classes)[present[-len(bias) :]]  # two classes share one logit
        absent = ~np.isin(np.arange(classes), present)
        weights, bias = weights @ places, bias @ places - np.log(len(upstream)) * absent
    return {f"{name}.weights": weights, f"{name}.bias": bias}


def scorer(source: Pretrained, shared: Collection[str]) -> Callable[[Rows], Array]:
    """Return a function that averages the models' centred logits, or their standardised target."""
    state, booster = source.state, None
    if "linear.bias" not in state:
        return lambda rows: np.zeros((len(rows), 0))
    if "trees" in state:
        import lightgbm

        booster = lightgbm.Booster(model_str=state["trees"].tobytes().decode())

    def layer(name: str, x: Array) -> Array:
        return np.asarray(x @ state[f"{name}.weights"] + state[f"{name}.bias"])

    def score(rows: Rows) -> Array:
        x = inputs(rows, source.columns, shared)
        outputs = [layer("linear", x)]
        if booster:
            hidden = layer("hidden", x).clip(min=0)
            outputs += [layer("mlp", hidden), boosting.outputs(booster, x, source.target)]
        mean = np.mean(outputs, axis=0)
        return np.asarray(mean - mean.mean(axis=1, keepdims=True) * bool(source.target.classes))

    return score
