"""One search over an experiment's development tasks, for one set of a method's parameters."""

import logging
import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from fewtab.analysis.leaderboard import Leaderboard, Subset
from fewtab.analysis.selection import select
from fewtab.config import experiment as experiments
from fewtab.config import groups
from fewtab.config.experiment import Experiment, Range
from fewtab.config.options import Request
from fewtab.execution import runner, tuning
from fewtab.planning.methods import space_of
from fewtab.plugins import specs
from fewtab.plugins.specs import Spec
from fewtab.results.cell import Tuning
from fewtab.statistics.matches import by_family, mean_of_known
from fewtab.utils.errors import InputError, invalid

log = logging.getLogger(__name__)

#: The trials are stored in this folder within the results, so that no report shows them.
FOLDER = "tuning"
NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
RANGE = re.compile(rf"(log:)?({NUMBER})\.\.({NUMBER})")
#: A number that is drawn from a range is rounded to this many digits, so that it can be typed.
DIGITS = 3


class Candidate(NamedTuple):
    spec: Spec
    #: The share of its matches with the other candidates that it won. A family counts once.
    wins: float
    #: Its mean in each measure, where it finished all the tasks of that measure.
    means: dict[str, float]
    failed: bool


class Found(NamedTuple):
    candidates: list[Candidate]  # the best first, and last those with a failed run
    datasets: int
    families: int


def search(request: Request, method: str) -> Found:
    """Score each candidate on validation rows, and let them play the matches of a rating."""
    experiment = experiments.read(experiments.locate(request.experiment))
    _refuse_held_out(experiment, request)
    tried = {spec.name: spec for spec in _candidates(method, experiment, request)}
    if len(tried) < 2:
        raise InputError(
            "There is nothing to choose between. Give several values, as in "
            "-m 'linear[C={0.1,1}]', or a range, as in -m 'linear[C=log:0.01..100]'."
        )
    log.info("Trying %d candidates.", len(tried))
    request = replace(
        request,
        methods=tuple(map(text_of, tried.values())),
        score_on="validation",
        trials=None,
        results=request.results / FOLDER,
        searching=True,
    )
    analysis = select(runner.run(request).asked)
    board = Leaderboard(analysis) if analysis.tables else None
    ranking = board.ranking(Subset()) if board else None
    if not (board and ranking and any(task.has_matches for task in ranking.tasks)):
        raise InputError("No two candidates have a score on the same task, so none is chosen.")
    matches = [task.matches for task in ranking.tasks]
    wins = mean_of_known(mean_of_known(by_family(np.array([m.wins for m in matches]), matches)), 1)
    failed = {
        cell.method for cell in analysis.results.cells if any(r.is_failure for r in cell.runs)
    }
    shares = dict(zip(board.methods, wins.round(9).tolist(), strict=True))
    candidates = [
        Candidate(
            spec,
            shares.get(name, math.nan),
            {measure: means[name] for measure, means in ranking.means.items() if name in means},
            name in failed,
        )
        for name, spec in tried.items()
    ]
    candidates.sort(key=lambda one: (one.failed, -np.nan_to_num(one.wins, nan=-1)))
    return Found(candidates, ranking.datasets, ranking.families)


def text_of(spec: Spec) -> str:
    """Write the text that `specs.parse` reads as this spec.

    >>> text_of(Spec("my/file.py:Forest", {"trees": 5, "split": "gini", "tag": "none"}))
    "my/file.py:Forest[trees=5,split=gini,tag='none']"
    """

    def written(value: object) -> str:
        is_word = isinstance(value, str) and value.isidentifier()
        return str(value) if is_word and str(value).lower() not in specs.WORDS else repr(value)

    pairs = ",".join(f"{key}={written(value)}" for key, value in spec.parameters.items())
    return f"{spec.target}[{pairs}]"


def _refuse_held_out(experiment: Experiment, request: Request) -> None:
    design = {*experiment.design_datasets}
    listed = {name for one in experiment.settings for name in one.datasets or experiment.datasets}
    for name in request.datasets if design else ():
        names_group = groups.is_group(name) and groups.HELD_OUT in groups.names_in(name)
        if names_group or name in listed - design:
            raise InputError(f"{name} is held out. A search uses only the development tasks.")


def _candidates(method: str, experiment: Experiment, request: Request) -> list[Spec]:
    """Take a grid whole. With a range, or with `--trials`, draw that many points."""
    points = [*map(specs.parse, specs.expand([method]))]
    values: defaultdict[str, list[Any]] = defaultdict(list)
    for key, value in (pair for point in points for pair in point.parameters.items()):
        if repr(value) not in map(repr, values[key]):
            values[key].append(value)
    space = space_of(points[0], experiment, request.profile)
    space |= {key: _range(key, given) or given for key, given in values.items()}
    ranges = [key for key, given in space.items() if isinstance(given, dict)]
    usual = experiment.profile(request.profile).trials if ranges else specs.MAX_GRID_POINTS
    budget = Tuning(space=space, trials=request.trials or usual, metric="")
    drawn = tuning.candidates(budget, seed=0)
    for point in drawn:
        for key in (key for key in ranges if isinstance(point[key], float)):
            rounded = float(f"{point[key]:.{DIGITS}g}")
            point[key] = min(max(rounded, space[key]["low"]), space[key]["high"])
    return [Spec(points[0].target, point) for point in drawn]


def _range(key: str, values: list[Any]) -> dict[str, Any] | None:
    """Read `LOW..HIGH` or `log:LOW..HIGH`.

    >>> _range("C", ["log:1e-2..10"])
    {'low': 0.01, 'high': 10, 'log': True}
    """
    if len(values) > 1 or not (found := RANGE.fullmatch(str(values[0]))):
        return None
    low, high = (int(end) if end.lstrip("-").isdigit() else float(end) for end in found.group(2, 3))
    try:
        return Range(low=low, high=high, log=bool(found[1])).model_dump()
    except ValidationError as error:
        raise invalid(f"The range of {key}", error) from error
