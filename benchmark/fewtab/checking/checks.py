"""The checks of `fewtab check`. Each is a function that raises if the method is at fault."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.checking.trials import Fault, Trial, dataset_of, easy
from fewtab.core.method import Method, fits_stacks
from fewtab.core.table import MISSING, UNKNOWN, Task
from fewtab.evaluation.scoring import scorer
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.standardising import LIMIT
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab.utils.errors import Unsupported

BATCH = 128
SOME_SKILL, CLEAR_SKILL = 0.1, 0.5


class Doubt(Exception):
    """The method keeps the contract, but probably has a bug."""


def checks(method: Method, trained: Method) -> dict[str, Callable[[], object]]:
    """Return each check by its title.

    `method` has its `quick` parameters, and `trained` has those that a real run would give it.
    """

    def few_shot(task: Task, frame: pd.DataFrame, shots: int = 5) -> Trial:
        return Trial(method, FewShotSplit(dataset_of(task, frame), FewShot(shots=shots)))

    def runs(task: Task, frame: pd.DataFrame, shots: int = 5) -> Callable[[], object]:
        return lambda: _runs(few_shot(task, frame, shots))

    task = method.tasks[0]
    table, usual = easy(task), cache(lambda kind: few_shot(kind, easy(kind)))

    def each(check: Callable[[Trial], object]) -> Callable[[], object]:
        return lambda: [check(usual(kind)) for kind in method.tasks]

    flat = table.assign(**dict.fromkeys(table.columns[:-1], 1.0))
    return {
        **{f"{kind} predictions": runs(kind, easy(kind)) for kind in method.tasks},
        "the same seed gives the same answers": each(_repeats),
        "`deterministic` is true": each(_ignores_the_seed),
        "`rowwise` is true": each(_predicts_by_row),
        "stacked and looped fitting agree": each(_stacks),
        "inputs are left unchanged": each(_leaves_inputs),
        "huge, missing and unknown test values": each(_takes_odd_rows),
        "it beats chance": each(partial(_learns, trained)),
        "one shot": runs(task, table, 1),
        "only numeric columns": runs(task, easy(task, "nnnn")),
        "only categorical columns": runs(task, easy(task, "cccc")),
        "a single column": runs(task, easy(task, "n")),
        "constant and empty columns": runs(task, table.assign(n2=7.0, n3=np.nan, c4=np.nan)),
        "only constant columns": runs(task, flat),
        "no shared column, and another target": partial(_unrelated, method, task),
        "all rows, with a last batch of one": partial(_supervised, method, task),
        "a constant target": runs("regression", easy("regression").assign(y=0.3)),
        "targets near 1e6 and 1e-6": partial(_keeps_units, partial(few_shot, "regression")),
    }


def _runs(trial: Trial) -> None:
    trial.answer(trial.fit())


def _agree(one: NDArray[Any], other: NDArray[Any], tolerance: float, fault: str) -> None:
    if not np.allclose(one, other, rtol=tolerance, atol=tolerance):
        raise Fault(f"{fault} (by up to {np.abs(one - other).max():.2g})")


def _repeats(trial: Trial) -> None:
    predict = trial.fit()
    first = trial.answer(predict)
    trial.fit(subset=1, seed=2)
    _agree(first, trial.answer(predict), 1e-6, "a fitted model's answers changed")
    fault = "two calls of {} differ. Draw random numbers from context.seed"
    _agree(first, trial.answer(trial.fit()), 1e-6, fault.format("fit"))
    for name, array in trial.pretrain().state.items() if trial.pretrained else ():
        assert trial.pretrained
        if not np.array_equal(array, trial.pretrained.state[name], equal_nan=True):
            raise Fault(fault.format("pretrain"))


def _ignores_the_seed(trial: Trial) -> None:
    if not trial.method.deterministic:
        raise Unsupported("the method does not declare it")
    one, other = (trial.answer(trial.fit(seed=seed)) for seed in (1, 2))
    _agree(one, other, 1e-6, "another seed changes its answers. Remove `deterministic`")


def _predicts_by_row(trial: Trial) -> None:
    if not trial.method.rowwise:
        raise Unsupported("the method does not declare it")
    predict, test = trial.fit(), trial.data.test
    whole = trial.answer(predict)
    for rows in (np.array([7, 3, 5]), np.array([1])):
        fault = "other test rows change a row's answer. If that is meant, set `rowwise = False`"
        _agree(whole[rows], trial.answer(predict, test.take(rows)), 1e-3, fault)


def _stacks(trial: Trial) -> None:
    if not fits_stacks(trial.method):
        raise Unsupported("it has no fit_many")
    stacked = trial.fit_many([1, 2, 3])
    if len(stacked) != 3:
        raise Fault(f"fit_many returned {len(stacked)} predictors for 3 tables")
    looped = [trial.answer(trial.fit(subset, subset + 1)) for subset in range(3)]
    _agree(np.array(stacked), np.array(looped), 2e-3, "fit_many and fit differ")


def _leaves_inputs(trial: Trial) -> None:
    _runs(trial)
    if trial.changed:
        raise Fault(f"{' and '.join(sorted(trial.changed))} wrote into the given arrays. Copy them")


def _takes_odd_rows(trial: Trial) -> None:
    predict, test = trial.fit(), trial.data.test
    before, two = trial.answer(predict), test.take(np.arange(2))
    numbers = np.ones_like(two.numbers) * np.array([[LIMIT], [-LIMIT]], np.float32)
    codes = np.zeros_like(two.codes) + np.array([[MISSING], [UNKNOWN]])
    frame = two.frame
    if frame is not None:
        odd: dict[str, Any] = {
            c.name: [LIMIT, np.nan] if c.levels is None else [np.nan, "new"] for c in two.columns
        }
        frame = frame.assign(**odd).astype(frame.dtypes)
    trial.answer(predict, replace(two, numbers=numbers, codes=codes, frame=frame))
    _agree(before, trial.answer(predict), 1e-6, "predicting changed the fitted model")


def _learns(trained: Method, trial: Trial) -> None:
    """Check that the method beats chance.

    Slow, full training is tried only if quick training fails.
    """
    if not trial.data.test.columns:
        raise Unsupported("it reads no column")
    skill = _skill(trial)
    if skill < CLEAR_SKILL and trained.model_dump() != trial.method.model_dump():
        skill = _skill(Trial(trained, trial.split))
    if skill < SOME_SKILL:
        raise Doubt(f"it is no better than chance on an easy {trial.data.test.target.task} table")


def _skill(trial: Trial) -> float:
    """Return a score that is 0 at chance and 1 at best.

    A regression is judged by correlation, because a few rows estimate the target's scale badly.
    """
    test, predict = trial.data.test, trial.fit()
    scores = scorer(test, trial.method.rowwise)(predict)
    if test.target.classes:
        return 2 * scores["auroc"] - 1 if scores["accuracy"] >= 1 / test.target.outputs else 0.0
    answers = trial.answer(predict)
    if scores["r2"] < -1 or not np.ptp(answers):
        return 0.0
    return float(np.corrcoef(answers, test.y)[0, 1])


def _unrelated(method: Method, task: Task) -> None:
    other = method.tasks[-1]
    upstream = dataset_of(other, easy(other, "nc").rename(columns={"n0": "nA", "c1": "cB"}))
    upstream = replace(upstream, labels=upstream.labels.rename("z"))
    setting = FewShot(upstream="other")
    _runs(Trial(method, FewShotSplit(dataset_of(task, easy(task)), setting, None, upstream)))


def _supervised(method: Method, task: Task) -> None:
    if "batch_size" in type(method).model_fields:
        method = method.model_copy(update={"batch_size": BATCH})
    _runs(Trial(method, SupervisedSplit(dataset_of(task, easy(task)), Supervised()), BATCH + 1))


def _keeps_units(few_shot: Callable[[pd.DataFrame], Trial]) -> None:
    table, errors = easy("regression"), {}
    for unit, shift in [(1, 0), (1e6, 0), (1e-6, 0), (1, 1e6)]:
        trial = few_shot(table.assign(y=table["y"] * unit + shift))
        misses = (trial.answer(trial.fit()) - trial.data.test.y) / unit
        errors[unit, shift] = np.sqrt(np.mean(misses**2))
        if errors[unit, shift] > 1.5 * errors[1, 0]:
            raise Fault(
                f"with targets times {unit:g} plus {shift:g}, its error is "
                f"{errors[unit, shift] / errors[1, 0]:.2g} times what it should be. "
                "Fit in standard units, and predict in the target's: see fewtab.scale_of"
            )
