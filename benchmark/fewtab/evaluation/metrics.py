"""Defines `Metric` and the built-in metrics. All code that ranks scores goes through a `Metric`."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, FiniteFloat, NonNegativeFloat
from pydantic.dataclasses import dataclass

from fewtab.core.table import Task
from fewtab.evaluation import formulas

CLASSIFICATION: tuple[Task, ...] = ("binary", "multiclass")
REGRESSION: tuple[Task, ...] = ("regression",)


@dataclass(frozen=True, config=ConfigDict(extra="forbid", defer_build=True))
class Metric:
    """A way to score predictions, as one record. Use it with `--metric file.py:Name`.

    Args:
        function: Called as `function(y, predicted)` on one run's test rows, and returns a number,
            or NaN where it is undefined. `y` holds class indices or numbers, (rows,).
        higher_is_better: The metric's direction.
        needs: What `predicted` is. With `labels` it is class indices or numbers, (rows,). With
            `scores` it is probabilities or ranking scores, (rows, classes). With `probabilities` it
            is only the former, so a method that only ranks gets no score.
        tasks: Some of `binary`, `multiclass` and `regression`. It is computed only for these.
        title: Its name in reports. By default, its name in results.
        ideal: A perfect score, if it has one. Tests across datasets use the distance from it.
        decimals: The places that reports show. None gives four significant digits.
        tolerance: The drop that the regression gate lets pass. By default, the gate's own.
        relative: Whether `tolerance` is a share of the baseline's score, and not a difference.
        name: Its name in results. By default, that of its entry point or variable.
        grouped: Whether `function` takes the harness's `Truth` and `Predictions`, in which equal
            test rows are one group. The built-in metrics do, for speed.
        bounds: The lowest and the highest possible score, with None where there is no limit.
            Intervals stay within them. On the better side, `ideal` is the limit by default.

    >>> import numpy as np
    >>> worst = Metric(lambda y, predicted: np.abs(y - predicted).max(), higher_is_better=False)
    >>> worst.sign
    -1
    """

    function: Annotated[Callable[..., Any] | None, Field(exclude=True)] = None
    higher_is_better: bool = Field(kw_only=True)
    needs: Literal["labels", "scores", "probabilities"] = "labels"
    tasks: tuple[Task, ...] = (*CLASSIFICATION, *REGRESSION)
    title: str = ""
    ideal: FiniteFloat | None = None
    decimals: Annotated[int, Field(ge=0, le=30)] | None = 4
    tolerance: NonNegativeFloat | None = None
    relative: bool = False
    name: str = ""
    grouped: bool = False
    bounds: tuple[FiniteFloat | None, FiniteFloat | None] = (None, None)

    def __post_init__(self) -> None:
        lowest, highest = self.bounds
        if lowest is not None and highest is not None and lowest >= highest:
            raise ValueError("bounds must give the lowest score first, and then a higher one")

    @property
    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest possible score, which may be infinite."""
        lowest, highest = self.bounds
        if self.higher_is_better and highest is None:
            highest = self.ideal
        elif not self.higher_is_better and lowest is None:
            lowest = self.ideal
        return -math.inf if lowest is None else lowest, math.inf if highest is None else highest

    @property
    def difference_range(self) -> tuple[float, float]:
        """The lowest and the highest possible difference between two scores."""
        lowest, highest = self.score_range
        return lowest - highest, highest - lowest

    @property
    def sign(self) -> int:
        """+1 if higher is better, and -1 otherwise."""
        return 1 if self.higher_is_better else -1

    @property
    def axis(self) -> str:
        """The label for a plot's axis."""
        return f"{self.title} ({'higher' if self.higher_is_better else 'lower'} is better)"

    def error(self, value: float) -> float:
        """Turn a score into a loss.

        Args:
            value: A score.

        Returns:
            Its distance from `ideal`. Without an `ideal`, only differences between these losses are
            meaningful.
        """
        return self.sign * ((self.ideal or 0) - value)


def _built_in(function: Callable[..., float], title: str, **fields: Any) -> Metric:
    return Metric(function, name=function.__name__, title=title, grouped=True, **fields)


_score = partial(_built_in, higher_is_better=True, ideal=1, bounds=(0, 1), tasks=CLASSIFICATION)
_loss = partial(_built_in, higher_is_better=False, ideal=0, tasks=CLASSIFICATION)

ACCURACY = _score(formulas.accuracy, "Accuracy")
BALANCED_ACCURACY = _score(formulas.balanced_accuracy, "Balanced accuracy")
F1 = _score(formulas.f1, "F1")
AUROC = _score(formulas.auroc, "AUROC", needs="scores")
AUPRC = _score(formulas.auprc, "AUPRC", needs="scores")
LOG_LOSS = _loss(formulas.log_loss, "Log loss", needs="probabilities", relative=True)
BRIER = _loss(formulas.brier, "Brier score", needs="probabilities", bounds=(0, 2))
ECE = _loss(formulas.ece, "Expected calibration error", needs="probabilities", bounds=(0, 1))
RMSE = _loss(formulas.rmse, "RMSE", tasks=REGRESSION, decimals=None, relative=True)
MAE = _loss(formulas.mae, "MAE", tasks=REGRESSION, decimals=None, relative=True)
R2 = _score(formulas.r2, "R²", tasks=REGRESSION, bounds=(None, 1))

#: Every run stores each of these that suits its task.
BUILT_IN = {
    metric.name: metric
    for metric in (
        ACCURACY,
        BALANCED_ACCURACY,
        F1,
        AUROC,
        AUPRC,
        LOG_LOSS,
        BRIER,
        ECE,
        RMSE,
        MAE,
        R2,
    )
}
#: These come from a network's tokens and not from predictions: see `diagnostics`.
OF_TOKENS = {
    name: Metric(name=name, title=title, higher_is_better=bool(ideal), ideal=ideal, bounds=bounds)
    for name, title, ideal, bounds in [
        ("noise_spread", "Spread of noise tokens", 0, (0, None)),
        ("pair_cosine", "Cosine of matching tokens", 1, (-1, 1)),
    ]
}
METRICS = BUILT_IN | OF_TOKENS


def on_task(metric: Metric, task: str | None) -> Metric:
    """Narrow a metric's bounds to one task. Brier's score is halved for two classes."""
    is_halved = metric.name == BRIER.name and task == "binary"
    return replace(metric, bounds=(0, 1)) if is_halved else metric
