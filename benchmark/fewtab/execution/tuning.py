"""The parameters to try: one repeat's search with Optuna, or the candidates of cross-validation."""

import math
from collections.abc import Iterable
from itertools import product
from typing import Any

from fewtab.evaluation.metrics import Metric
from fewtab.results.cell import Trial, Tuning
from fewtab.utils.hashing import digest, uniform

#: The sampler draws this many trials at random, whatever the earlier ones scored.
RANDOM_TRIALS = 10


def candidates(tuning: Tuning, seed: int) -> list[dict[str, Any]]:
    """Return the whole grid if it fits the budget of trials, or else that many random points."""
    space = dict(sorted(tuning.space.items()))
    lists = [values for values in space.values() if isinstance(values, list)]
    if len(lists) == len(space) and math.prod(map(len, lists)) <= tuning.trials:
        return [dict(zip(space, point, strict=True)) for point in product(*lists)]
    found: dict[str, dict[str, Any]] = {}
    for draw in range(10 * tuning.trials):
        point = {n: _at(values, float(uniform([draw], seed, n)[0])) for n, values in space.items()}
        found.setdefault(digest(point), point)
        if len(found) == tuning.trials:
            break
    return list(found.values())


def _at(values: Any, share: float) -> Any:
    """Return the value at the fraction `share` of the way along a list or a range."""
    if isinstance(values, list):
        return values[int(share * len(values))]
    whole = isinstance(values["low"], int) and isinstance(values["high"], int)
    low, high = values["low"], values["high"] + whole
    value = low * (high / low) ** share if values["log"] else low + share * (high - low)
    return min(max(math.floor(value) if whole else value, low), values["high"])


class Search:
    """One Optuna search. Its sampler is seeded, so replaying the `known` trials resumes it."""

    def __init__(self, tuning: Tuning, metric: Metric, seed: int, known: Iterable[Trial]) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.tuning, self.space, self.budget = tuning, tuning.space, tuning.trials
        self.key, self.metric, self.sign, self.seed = tuning.metric, metric, metric.sign, seed
        self.known, self.trials = list(known), list[Trial]()
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)

    def ask(self) -> dict[str, Any] | None:
        """Return the next parameters that need a run, or None once the budget is spent."""
        while len(self.trials) < self.budget:
            self._asked = self._study.ask()
            parameters = {name: self._suggest(name) for name in sorted(self.space)}
            seen = [
                trial for trial in (*self.trials, *self.known) if trial.parameters == parameters
            ]
            if not seen:
                return parameters
            self.tell(seen[0])
        return None

    def foreseen(self) -> list[dict[str, Any]]:
        """Return the parameters that `ask` just gave, and the next that depend on no score."""
        twin, found = Search(self.tuning, self.metric, self.seed, self.trials + self.known), []
        while (parameters := twin.ask()) is not None and len(twin.trials) < RANDOM_TRIALS:
            found.append(parameters)
            twin.tell(Trial(parameters, 0.0, 0.0, ""))
        return found

    def tell(self, trial: Trial) -> None:
        import optuna

        self.trials.append(trial)
        if trial.score is None:
            self._study.tell(self._asked, state=optuna.trial.TrialState.FAIL)
        else:
            self._study.tell(self._asked, self.sign * trial.score)

    def best(self) -> Trial | None:
        scored = [trial for trial in self.trials if trial.score is not None]
        return max(scored, key=lambda trial: self.sign * (trial.score or 0.0), default=None)

    def _suggest(self, name: str) -> Any:
        values = self.space[name]
        if isinstance(values, list):
            return self._asked.suggest_categorical(name, values)
        if isinstance(values["low"], int) and isinstance(values["high"], int):
            return self._asked.suggest_int(name, **values)
        return self._asked.suggest_float(name, **values)
