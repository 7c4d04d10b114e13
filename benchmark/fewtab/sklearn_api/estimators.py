"""Any method as a scikit-learn classifier or regressor."""

import copy
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

import cloudpickle
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from fewtab.core import calling
from fewtab.core.method import Context, Method, Prediction, Pretrained, Ranking
from fewtab.core.table import Rows, Table, Target
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.user.inference import matching_columns
from fewtab.evaluation.predictions import checked
from fewtab.plugins import specs
from fewtab.plugins.registry import ready
from fewtab.plugins.specs import Spec
from fewtab.protocols.preprocessing import Encoding, columns_of, encode, learn
from fewtab.protocols.sampling import hold_out
from fewtab.protocols.shifts import shifts, unlike
from fewtab.sklearn_api import frames
from fewtab.sklearn_api.pretraining import PretrainedModel
from fewtab.utils.errors import InputError, Unsupported

#: From this many rows on, a method that stops early gets a fifth of them for validation.
MIN_ROWS_TO_VALIDATE = 500
OTHER_TARGET_WARNING = (
    "y is taken for another target than pre-training's. If it is the same, set same_target=True."
)


class Learner(BaseEstimator):  # type: ignore[misc]
    """What `Classifier` and `Regressor` share."""

    _classifies: ClassVar[bool]

    def __init__(
        self,
        method: str | PretrainedModel = "linear",
        parameters: dict[str, Any] | None = None,
        *,
        categorical: frames.Names = (),
        numeric: frames.Names = (),
        same_target: bool | None = None,
        random_state: Any = 0,
        device: str = "cpu",
    ) -> None:
        self.method, self.parameters, self.categorical = method, parameters, categorical
        self.numeric, self.same_target = numeric, same_target
        self.random_state, self.device = random_state, device

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        """Fit the method, with the preprocessing of the benchmark.

        Args:
            X: A DataFrame, or an array of numbers, (rows, columns). Values may be missing.
            y: The labels, (rows,).
            unlabelled: More rows like those of X, (more rows, columns). They are used only to
                learn the columns' scales and levels.

        Returns:
            The estimator itself.

        Raises:
            ValueError: For bad input, or a method that cannot fit this table.
        """
        validate_data(self, X, y, skip_check_array=True)
        seed = int(check_random_state(self.random_state).randint(2**31))
        source = self.method if isinstance(self.method, PretrainedModel) else None
        known = source.columns if source else {}
        with frames.value_errors():
            method, frame = self._method(), frames.frame_of(X)
            labels, classes = frames.labels_of(y, self._classifies)
            more = [] if unlabelled is None else [_select(unlabelled, list(frame.columns))]
            features, self._decimal = frames.features_of(
                pd.concat([frame, *more]), known, self.categorical, self.numeric
            )
            # Of a column with no value, not even the type is known.
            self._empty = [
                n for n in features.columns if n not in known and features[n].isna().all()
            ]
            dataset = frames.dataset_of(features[: len(frame)], labels)
            rows, validation_rows = np.arange(len(frame)), None
            if method.stops_early and len(rows) >= MIN_ROWS_TO_VALIDATE:
                validation_rows, rows = hold_out(dataset, rows, 0.2, "validation")
            seen = np.concatenate([rows, np.arange(len(frame), len(features))])
            self.columns_ = learn(frames.dataset_of(features), features.columns, seen, known)
            self.shared_ = tuple(name for name in self.columns_ if name in known)

            target = self._target(dataset, source) if source else dataset.target
            _warn(shifts(features, known))
            if source and not self.shared_:
                _warn(["No column is shared with pre-training."])
            train, validation = replace(encode(dataset, self.columns_, rows), target=target), None
            if validation_rows is not None:
                validation = replace(encode(dataset, self.columns_, validation_rows), target=target)
            context = Context(seed, self.device, validation, _pretrained(source), self.shared_)
            self._learn(method, train, context)
        if self._classifies:
            self.classes_ = classes
        return self

    def _target(self, dataset: Dataset, source: PretrainedModel) -> Target:
        """A method takes a target that equals the upstream one for the same task."""
        new, old = dataset.target, source.target
        if self.same_target and new.classes != old.classes:
            raise InputError(f"same_target is set, but pre-training had the classes {old.classes}.")
        unnamed = frames.UNNAMED in (new.name, old.name)
        if self.same_target is not None or new.classes != old.classes:
            self.same_target_ = bool(self.same_target)
        elif new.classes:
            self.same_target_ = unnamed or new.name == old.name
        else:
            alike = not unlike(dataset.labels, source.target_scale)
            self.same_target_ = alike and new == old and not unnamed
            if not self.same_target_ and (unnamed or new == old):
                _warn([OTHER_TARGET_WARNING])
        return old if self.same_target_ else replace(new, name=f"not {old.name}")

    def _method(self) -> Method:
        overrides = self.parameters or {}
        if not isinstance(self.method, str | PretrainedModel):
            raise InputError("Name the method as text, such as 'svm' or 'file.py:Class[k=3]'.")
        if not isinstance(self.method, PretrainedModel):
            spec = specs.parse(self.method)
            return ready(Spec(spec.target, spec.parameters | overrides))
        method = ready(Spec(self.method.method, self.method.parameters | overrides))
        for name, value in overrides.items():
            if name not in method.fit_only and value != self.method.parameters.get(name):
                raise InputError(f"{name} was fixed by pre-training.")
        return method

    def _learn(self, method: Method, train: Table, context: Context) -> None:
        if reason := method.unsupported(train):
            raise Unsupported(reason)
        first = train.take(np.arange(1))
        with calling.generators_restored():
            if calling.nothing_to_learn(method, train):
                self._predictor = calling.prior(train)
            else:
                self._predictor = next(calling.fit(method, [train], [context], stacked=False))
            self._only_ranks = isinstance(self._predictor(_unlabelled(first)), Ranking)

    def _predict(self, X: Any) -> tuple[Prediction, int]:
        check_is_fitted(self, "_predictor")
        with frames.value_errors():
            if not isinstance(X, pd.DataFrame):
                X = frames.frame_of(X)
                validate_data(self, X.to_numpy(), reset=False, skip_check_array=True)
                X = X.set_axis(list(self.columns_), axis=1)
            frame = _select(X, list(self.columns_)).assign(**dict.fromkeys(self._empty, np.nan))
            features = frames.features_of(frame, self.columns_, decimal=self._decimal).frame
        # A few fitted rows say little of the range of numbers, so only levels are checked here.
        levels: Encoding = {
            name: rule for name, rule in self.columns_.items() if isinstance(rule, tuple)
        }
        _warn(shifts(features, levels))
        rows = encode(frames.dataset_of(features), self.columns_, np.arange(len(features)))
        return self._predictor(_unlabelled(rows)), len(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A predictor is usually a closure, which `pickle` alone cannot take."""
        return {
            name: cloudpickle.dumps(value) if name == "_predictor" else value
            for name, value in super().__getstate__().items()
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(
            {k: cloudpickle.loads(v) if k == "_predictor" else v for k, v in state.items()}
        )


class Classifier(ClassifierMixin, Learner):  # type: ignore[misc]
    """A method, or what `pretrain` returned, as a scikit-learn classifier of DataFrames.

    Args:
        method: A method as on the command line, such as `"svm[C=2]"`, or a `PretrainedModel`.
        parameters: More of its parameters. For a `PretrainedModel`, only those that pre-training
            ignores.
        categorical: Columns to read as categories, even if they hold numbers.
        numeric: Columns to read as numbers, even if they hold text around them.
        same_target: Whether `y` is the target of pre-training. By default the classes must
            agree, and the names too if both targets have one.
        random_state: A seed, a `RandomState` or None, as in scikit-learn.
        device: `cpu`, or a CUDA device such as `cuda:0`.

    Attributes:
        classes_: The classes as `y` gave them, sorted, (classes,).
        columns_: Each numeric column's mean and deviation, and each categorical one's levels.
        shared_: The names of the columns that the pre-training table had too.
        same_target_: Whether `y` was taken for the target of pre-training, if there was any.

    >>> table = pd.DataFrame({"size": [1, 2, 8, 9], "colour": ["red", "red", "red", "blue"]})
    >>> Classifier("svm[C=2]").fit(table, ["no", "no", "yes", "yes"]).predict(table[:1]).tolist()
    ['no']
    """

    _classifies = True

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's class.

        Args:
            X: Rows with the columns of `fit`, (rows, columns). A DataFrame's are found by name.

        Returns:
            Values from `classes_`, (rows,).
        """
        indices = checked(*self._predict(X), len(self.classes_)).labels
        return np.asarray(self.classes_[indices])

    def _has_probabilities(self) -> bool:
        return not (self._only_ranks if hasattr(self, "_predictor") else self._method().only_ranks)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict class probabilities. A method that only ranks, such as `svm`, lacks this.

        Args:
            X: Rows with the columns of `fit`, (rows, columns). A DataFrame's are found by name.

        Returns:
            Probabilities in the order of `classes_`, (rows, classes).
        """
        return checked(*self._predict(X), len(self.classes_)).values

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Score each class, higher for a likelier one.

        Args:
            X: Rows with the columns of `fit`, (rows, columns). A DataFrame's are found by name.

        Returns:
            Scores, (rows, classes). For two classes, the second's minus the first's, (rows,).
        """
        scores = checked(*self._predict(X), len(self.classes_)).values
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else np.array(scores)


class Regressor(RegressorMixin, Learner):  # type: ignore[misc]
    """A method, or what `pretrain` returned, as a scikit-learn regressor of DataFrames.

    Args:
        method: A method as on the command line, such as `"svm[C=2]"`, or a `PretrainedModel`.
        parameters: More of its parameters. For a `PretrainedModel`, only those that pre-training
            ignores.
        categorical: Columns to read as categories, even if they hold numbers.
        numeric: Columns to read as numbers, even if they hold text around them.
        same_target: Whether `y` is the target of pre-training. By default both must have the
            same name and a similar scale.
        random_state: A seed, a `RandomState` or None, as in scikit-learn.
        device: `cpu`, or a CUDA device such as `cuda:0`.

    Attributes:
        columns_: Each numeric column's mean and deviation, and each categorical one's levels.
        shared_: The names of the columns that the pre-training table had too.
        same_target_: Whether `y` was taken for the target of pre-training, if there was any.

    >>> table = pd.DataFrame({"rooms": [1, 2, 3, 4, 5]})
    >>> Regressor("linear").fit(table, [10, 20, 30, 40, 50]).predict(table[2:3]).round().tolist()
    [30.0]
    """

    _classifies = False

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict each row's target.

        Args:
            X: Rows with the columns of `fit`, (rows, columns). A DataFrame's are found by name.

        Returns:
            Numbers in the units of `y`, (rows,).
        """
        return checked(*self._predict(X), classes=0).values


def _select(x: Any, names: list[str]) -> pd.DataFrame:
    """These columns, found by name. Any other is ignored."""
    frame = frames.frame_of(x)
    found = [matching_columns(frame, [name]) for name in names]
    if absent := [name for name, matches in zip(names, found, strict=True) if not matches]:
        raise InputError(f"These columns were fitted on, and are missing: {', '.join(absent)}.")
    return frame[[matches.pop() for matches in found]].set_axis(names, axis=1)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _pretrained(source: PretrainedModel | None) -> Pretrained | None:
    if source is None:
        return None
    return Pretrained(copy.deepcopy(source.state), columns_of(source.columns), source.target)


def _unlabelled(table: Table) -> Rows:
    return Rows(table.numbers, table.codes, table.columns)
