"""Checks a request for too many runs and for options with no effect, without loading any data."""

import logging
from collections.abc import Sequence

from fewtab.config.limits import MOST_RUNS
from fewtab.core.method import pretrains
from fewtab.planning.cells import CellPlanner
from fewtab.planning.methods import ResolvedMethod
from fewtab.planning.settings import ResolvedSetting
from fewtab.planning.splits import dataset_names
from fewtab.plugins.sklearn_adapter import Estimator
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)

Tables = Sequence[tuple[ResolvedSetting, list[ResolvedMethod]]]


def refuse_too_many_runs(planner: CellPlanner, tables: Tables) -> None:
    """Raise if the request exceeds the limit on runs.

    A protocol's own number of repeats is not known yet, so it counts as one.
    """
    total = 0
    for setting, methods in tables:
        datasets = len(dataset_names(planner.experiment, setting, planner.request))
        for method in methods:
            deterministic = bool(method.loaded and method.loaded.method.deterministic)
            seedless = deterministic and setting.protocol.support_sets
            seeds, subsets = planner.seeds_and_subsets(setting, method, seedless)
            total += datasets * (planner.repeats(method) or 1) * seeds * subsets
    if total > MOST_RUNS:
        raise InputError(
            f"This asks for {total:,} runs, and the limit for one command is {MOST_RUNS:,}. "
            "Lower --repeats, --seeds or --subsets, or run a part at a time with -d or -m."
        )


def refuse_impossible_tuning(tables: Tables) -> None:
    tuned = {m.spec.base for setting, methods in tables for m in methods if setting.tunes}
    for setting, methods in tables:
        for method in methods:
            if method.space and method.spec.base not in tuned:
                raise InputError(
                    f"The space of {method.spec.base} would tune nothing. Remove it, or give "
                    f'{setting.name} tune_on = "support".'
                )
            if not (method.loaded and method.space and setting.tunes):
                continue
            if setting.listed.tune_on == "support" and not setting.protocol.support_sets:
                raise InputError(
                    f'{setting.name} has no support sets. Give it tune_on = "validation".'
                )
            loaded = method.loaded.method
            fixed = sorted(method.space.keys() - set(loaded.fit_only))
            if setting.protocol.support_sets and pretrains(loaded) and fixed:
                raise InputError(
                    f"{method.name} pre-trains, and {fixed[0]} is not in its `fit_only`, so each "
                    "trial would need a pre-training. Take it out of the space, and try a grid: "
                    f"-m '{method.spec.base}[{fixed[0]}={{a,b}}]' --score-on validation"
                )


def warn_of_idle_options(planner: CellPlanner, tables: Tables) -> None:
    """Warn about options that have no effect.

    They are not errors, since a script may pass them to every experiment, and an estimator may use
    a parameter that it does not list.
    """
    if planner.request.subsets and not any(s.protocol.support_sets for s, _ in tables):
        log.warning("--subsets has no effect, as no setting here has support sets.")
    if planner.request.trials and not any(m.space for _, methods in tables for m in methods):
        log.warning("--trials has no effect, as nothing here is tuned.")
    loaded = {m.name: m.loaded.method for _, methods in tables for m in methods if m.loaded}
    for name, method in loaded.items():
        if isinstance(method, Estimator) and method.unchecked:
            log.warning(
                "%s: the class does not list %s as a parameter, and may silently ignore it.",
                name,
                " or ".join(method.unchecked),
            )
