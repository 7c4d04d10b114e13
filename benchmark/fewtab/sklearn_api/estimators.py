"""Any method as a scikit-learn classifier or regressor."""

import copy
from collections.abc import Sequence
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

from fewtab.config.recodings import ColumnRule
from fewtab.config.tables import paired_names
from fewtab.core.generators import generators_restored
from fewtab.core.method import Context, Method, Prediction, Pretrained, Ranking
from fewtab.core.table import Index, Table, without_labels
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.user.frames import is_table
from fewtab.evaluation.predictions import checked
from fewtab.plugins import specs
from fewtab.plugins.registry import ready
from fewtab.plugins.specs import Spec
from fewtab.protocols.preprocessing import columns_of, encode, learn
from fewtab.protocols.shifts import shifts
from fewtab.protocols.standardising import Scale
from fewtab.sklearn_api import frames, matching, safeguards, sharing, stopping, targets
from fewtab.sklearn_api.layout import Layout
from fewtab.sklearn_api.pretraining import PretrainedModel, method_of
from fewtab.sklearn_api.problem import MOST_UNLABELLED, Problem, sample_of
from fewtab.sklearn_api.threads import safe_threads
from fewtab.utils.errors import InputError

UNUSED_WARNING = "{} has no effect from {} rows on, where epochs and learning_rate apply."
POSITION_WARNING = "The fitted columns had no names, so those of X are matched by position."
INNER = "parameters__"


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
        keep: frames.Names = (),
        group: str | int | None = None,
        time: str | int | None = None,
        group_duplicates: bool | None = None,
        match: str | Sequence[str] = (),
    ) -> None:
        self.method, self.parameters, self.categorical = method, parameters, categorical
        self.numeric, self.same_target, self.match = numeric, same_target, match
        self.random_state, self.device = random_state, device
        self.keep, self.group, self.time, self.group_duplicates = (
            keep,
            group,
            time,
            group_duplicates,
        )

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        """Fit the method, with the preprocessing and the safeguards of the benchmark.

        Args:
            X: A pandas, polars or pyarrow table, or an array, (rows, columns). It may have gaps.
            y: The labels, (rows,). A row whose label is NaN, None or blank is an unlabelled row.
            unlabelled: More rows like those of X, (more rows, columns). Unlabelled rows give the
                columns' scales and levels. A method whose `reads` has `unlabelled` gets a sample
                of up to 5,000 of them.

        Returns:
            The estimator itself.

        Raises:
            ValueError: For bad input, or a method that cannot fit this table.
        """
        self._learn(self._prepare(X, y, unlabelled))
        return self

    def _prepare(self, X: Any, y: Any, unlabelled: Any = None) -> Problem:
        """Learn how to read the table, and encode it for the method."""
        validate_data(self, X, y, skip_check_array=True)
        seed = int(check_random_state(self.random_state).randint(2**31))
        with frames.value_errors():
            method = self._method()
            source, self._to_numbers = self._source()
            known = source._shareable if source else {}
            learnt = {k: v for k, v in source.forms.items() if k in known} if source else {}
            X, y = frames.without_extra_rows(X, y)
            y, present = frames.without_blanks(y)
            labels, classes = frames.labels_of(y, self._classifies)
            labels, classes = targets.with_every_class(labels, classes, source, self.same_target)
            numbered = isinstance(X, pd.DataFrame) and pd.api.types.is_integer_dtype(X.columns)
            self._by_position = numbered or not is_table(X)
            X, unlabelled = (matching.as_learnt(x, self._to_numbers) for x in (X, unlabelled))
            typed, count = frames.features_to_fit(
                X, self.categorical, self.numeric, unlabelled, known, learnt
            )
            frames.check_lengths(count, present)
            typed = frames.labelled_first(typed, present)
            features = typed.frame
            matching.refuse_absent_columns(self.match, features, str(labels.name))
            wanted = frames.safeguards_of(
                X, features, self.keep, self.group, self.time, self.group_duplicates
            )
            dataset = safeguards.screened(features, labels, typed.forms, wanted, known)
            self.left_out_ = dataset.hidden

            given = stopping.chosen(method, self.parameters) if source else method.model_fields_set
            method, rows, validation_rows = stopping.plan(
                method, dataset, wanted, given, bool(source)
            )
            if validation_rows is not None and (unused := given & stopping.FOR_SUPPORT_SETS):
                frames.warn([UNUSED_WARNING.format(min(unused), stopping.MANY_ROWS)])
            others = np.arange(len(labels), len(features))
            seen = np.concatenate([rows, others])
            self.columns_ = learn(frames.dataset_of(features), dataset.columns, seen, known)
            self.shared_ = tuple(name for name in self.columns_ if name in known)
            shared, self._absent = sharing.for_the_method(method, source, self.shared_)
            taught = rows
            if "unlabelled" in method.reads:
                taught = np.concatenate([rows, sample_of(others, MOST_UNLABELLED, seed)])
            self._layout = Layout.of(typed, self.columns_, known, learnt, taught)
            frames.warn(shifts(features, {k: v for k, v in known.items() if isinstance(v, Scale)}))

            match = targets.match(dataset, source, self.same_target)
            dataset, self._order = match.relabelled(dataset), match.order
            if source:
                self.same_target_ = match.same
            self._with_frames = "frame" in method.reads
            table = replace(self._encoded(dataset, np.arange(len(labels))), target=match.target)
            context = Context(seed, self.device, None, _pretrained(source), shared)
            if "unlabelled" in method.reads:
                pool = self._encoded(frames.dataset_of(features), taught)
                context = replace(context, unlabelled=without_labels(pool))
        if self._classifies:
            self.classes_ = classes
        return Problem(method, table, rows, validation_rows, context, dataset.ties.groups)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, as in scikit-learn. `parameters__C` sets the method's parameter `C`.

        Args:
            **params: Values, by the names of the parameters.

        Returns:
            The estimator itself.
        """
        inner = {k.removeprefix(INNER): params.pop(k) for k in [*params] if k.startswith(INNER)}
        if nested := [key for key in params if "__" in key]:
            name = nested[0].partition("__")[2]
            raise ValueError(f"Invalid parameter {nested[0]!r}. Did you mean {INNER}{name}?")
        super().set_params(**params)
        if inner:
            self.parameters = (self.parameters or {}) | inner
        return self

    def _encoded(self, dataset: Dataset, rows: Index) -> Table:
        dataset = sharing.with_empty_columns(dataset, self._absent)
        return encode(dataset, self.columns_ | self._absent, rows, self._with_frames)

    def _method(self) -> Method:
        overrides = self.parameters or {}
        if not isinstance(self.method, str | PretrainedModel):
            raise InputError("Name the method as text, such as 'svm' or 'file.py:Class[k=3]'.")
        if not isinstance(self.method, PretrainedModel):
            spec = specs.parse(self.method)
            return ready(Spec(spec.target, spec.parameters | overrides))
        return method_of(self.method, overrides)

    def _source(self) -> tuple[PretrainedModel | None, dict[str, ColumnRule]]:
        if isinstance(self.method, PretrainedModel):
            return matching.matched_model(self.method, self.match)
        if self.match:
            raise InputError("`match` needs a pre-trained model as the method.")
        return None, {}

    def _learn(self, problem: Problem) -> None:
        with frames.value_errors(), generators_restored(), safe_threads():
            self._predictor = problem.fit()
            first = without_labels(problem.table.take(problem.rows[:1]))
            self._only_ranks = isinstance(self._predictor(first), Ranking)
        self.upstream_trust_ = getattr(self._predictor, "upstream_trust", None)

    def _predict(self, X: Any) -> tuple[Prediction, int]:
        check_is_fitted(self, "_predictor")
        with frames.value_errors():
            if is_table(X) and self._by_position:
                X = frames.frame_of(X)
                if not paired_names(self._layout.names, list(map(str, X.columns))):
                    frames.warn([POSITION_WARNING])
                    X = X.to_numpy()
            if not is_table(X):
                X = frames.frame_of(X)
                validate_data(self, X.to_numpy(), reset=False, skip_check_array=True)
                X = X.set_axis(self._layout.names, axis=1)
            features = self._layout.read(matching.as_learnt(X, self._to_numbers))
        rows = self._encoded(frames.dataset_of(features), np.arange(len(features)))
        with safe_threads():
            return self._predictor(without_labels(rows)), len(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the predictor with cloudpickle, because `pickle` refuses closures."""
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
        categorical: Columns, by name or position, to read as categories, even if they hold numbers.
        numeric: Columns to read as numbers, even if they hold text around them.
        same_target: Whether `y` is the target of pre-training. By default the classes must
            be among its classes, and the names must agree if both targets have one. Otherwise the
            labels 0, 1 and so on stand for the sorted classes, if `y` has no name or this is True.
        random_state: A seed, a `RandomState` or None, as in scikit-learn.
        device: `cpu`, or a CUDA device such as `cuda:0`.
        keep: Columns to use even if they look like identifiers or copies of the target.
        group: The column whose rows stay together where rows are held out, or `"none"`.
        time: The column by which the latest rows are held out, or `"none"`.
        group_duplicates: Whether equal rows stay together where rows are held out. Like `group`
            and `time`, it is by default decided from the table.
        match: Texts such as `"Age=age_years"`, as for `--match`. Each gives a column of the
            pre-trained model its name and its units or levels in this table.

    Attributes:
        classes_: The classes as `y` gave them, sorted, (classes,). If the target is that of
            pre-training, they include its classes that `y` lacks.
        columns_: Each numeric column's mean and deviation, and each categorical one's levels.
        left_out_: The names of the columns that were left out, such as identifiers.
        shared_: The names of the columns that the pre-training table had too.
        same_target_: Whether `y` was taken for the target of pre-training, if there was any.
        upstream_trust_: How far the method relied on the pre-trained model, from 0 to 1, or None
            if it does not say. Carryover does.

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
        return np.asarray(self.classes_[np.argsort(self._order)[indices]])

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
        return checked(*self._predict(X), len(self.classes_)).values[:, self._order]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Score each class, higher for a likelier one.

        Args:
            X: Rows with the columns of `fit`, (rows, columns). A DataFrame's are found by name.

        Returns:
            Scores, (rows, classes). For two classes, the second's minus the first's, (rows,).
        """
        scores = checked(*self._predict(X), len(self.classes_)).values[:, self._order]
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else np.array(scores)


class Regressor(RegressorMixin, Learner):  # type: ignore[misc]
    """A method, or what `pretrain` returned, as a scikit-learn regressor of DataFrames.

    Args:
        method: A method as on the command line, such as `"svm[C=2]"`, or a `PretrainedModel`.
        parameters: More of its parameters. For a `PretrainedModel`, only those that pre-training
            ignores.
        categorical: Columns, by name or position, to read as categories, even if they hold numbers.
        numeric: Columns to read as numbers, even if they hold text around them.
        same_target: Whether `y` is the target of pre-training. By default both must have the
            same name and a similar scale.
        random_state: A seed, a `RandomState` or None, as in scikit-learn.
        device: `cpu`, or a CUDA device such as `cuda:0`.
        keep: Columns to use even if they look like identifiers or copies of the target.
        group: The column whose rows stay together where rows are held out, or `"none"`.
        time: The column by which the latest rows are held out, or `"none"`.
        group_duplicates: Whether equal rows stay together where rows are held out. Like `group`
            and `time`, it is by default decided from the table.
        match: Texts such as `"Age=age_years"`, as for `--match`. Each gives a column of the
            pre-trained model its name and its units or levels in this table.

    Attributes:
        columns_: Each numeric column's mean and deviation, and each categorical one's levels.
        left_out_: The names of the columns that were left out, such as identifiers.
        shared_: The names of the columns that the pre-training table had too.
        same_target_: Whether `y` was taken for the target of pre-training, if there was any.
        upstream_trust_: How far the method relied on the pre-trained model, from 0 to 1, or None
            if it does not say. Carryover does.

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


def _pretrained(source: PretrainedModel | None) -> Pretrained | None:
    if source is None:
        return None
    return Pretrained(copy.deepcopy(source.state), columns_of(source.columns), source.target)
