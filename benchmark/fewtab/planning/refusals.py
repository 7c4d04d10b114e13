"""Requests that are too large, or hold an option with no effect. No data is loaded for these."""

import logging
from collections.abc import Sequence

from fewtab.config.limits import MOST_RUNS
from fewtab.planning.cells import CellPlanner
from fewtab.planning.methods import ResolvedMethod
from fewtab.planning.settings import ResolvedSetting
from fewtab.planning.splits import dataset_names
from fewtab.plugins.sklearn_adapter import Estimator
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)

Tables = Sequence[tuple[ResolvedSetting, list[ResolvedMethod]]]


def refuse_too_many_runs(planner: CellPlanner, tables: Tables) -> None:
    """A protocol's own number of repeats is not known yet, and counts as one."""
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


def refuse_idle_tuning(planner: CellPlanner, tables: Tables) -> None:
    """Only a protocol with validation rows tunes."""
    spaced = [(setting, m.spec.base) for setting, methods in tables for m in methods if m.space]
    tuned = {name for setting, name in spaced if not setting.protocol.support_sets}
    for setting, name in spaced:
        if name not in tuned:
            raise InputError(
                f"The space of {name} would tune nothing: {setting.name} has no validation rows "
                "to tune on. Remove the space, or add a supervised setting."
            )
    if planner.request.trials and not tuned:
        log.warning("--trials has no effect, as nothing here is tuned.")


def warn_of_idle_options(planner: CellPlanner, tables: Tables) -> None:
    """For those that a script may well give to every experiment, or that may yet take effect."""
    if planner.request.subsets and not any(s.protocol.support_sets for s, _ in tables):
        log.warning("--subsets has no effect, as no setting here has support sets.")
    loaded = {m.name: m.loaded.method for _, methods in tables for m in methods if m.loaded}
    for name, method in loaded.items():
        if isinstance(method, Estimator) and method.unchecked:
            log.warning(
                "%s: the class does not list %s, and may ignore what it does not know.",
                name,
                " or ".join(method.unchecked),
            )
