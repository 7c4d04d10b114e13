"""Refuses a cell whose one-hot matrix cannot fit in memory, before anything is fitted."""

import re
from contextlib import suppress
from pathlib import Path

from fewtab.core.method import pretrains
from fewtab.datasets.dataset import levels_of
from fewtab.planning.cells import PlannedCell
from fewtab.plugins.sklearn_adapter import Estimator
from fewtab.utils.errors import InputError

#: Matches a call of `Rows.one_hot`, or of `fit_estimator` with its default inputs.
ONE_HOT = re.compile(rb"\.one_hot\(\)|fit_estimator\(.*, train(, standard_target=\w+)?\)")
IN_DOUBLE_PRECISION = b".one_hot().astype(np.float64)"
#: A matrix smaller than this is not checked.
HARMLESS_BYTES = 10**8
#: A worker's libraries take at least this much address space.
WORKER_BYTES = 4 * 10**8


def refuse_what_cannot_fit(planned: PlannedCell) -> None:
    """Raise if the cell's one-hot matrix needs more memory than a worker can have.

    The estimate is a lower bound, so nothing that could run is refused.
    """
    if not planned.todo or planned.method.is_reference:
        return
    split, method = planned.splits[0], planned.loaded.method
    levels = {name: len(levels_of(split.dataset.features[name])) for name in split.dataset.columns}
    if 12 * len(split.dataset.y) * sum(levels.values()) < HARMLESS_BYTES:
        return
    code = b"".join(module.source for module in planned.loaded.dependencies.modules.values())
    if not (isinstance(method, Estimator) or ONE_HOT.search(code)):
        return
    data = split.data("train", 0, [0], method.stops_early)
    tables = [data.trains[0], data.test]
    tables += [split.upstream()[0]] if pretrains(method) and split.upstream_key else []
    entries = max(len(table) * sum(column.size for column in table.columns) for table in tables)
    needed = entries * (12 if IN_DOUBLE_PRECISION in code else 4)
    if needed > (free := available_bytes()):
        widest = max(levels, key=levels.__getitem__)
        raise InputError(
            f"{planned.method.name} needs at least {needed / 1e9:.1f} GB for {split.dataset.name}, "
            f"but a process here can use only {free / 1e9:.1f} GB. It one-hot encodes categories, "
            f"and {widest} has {levels[widest]:,} levels. Leave that column out with --drop, or "
            "use a method that reads categories, such as catboost."
        )


def available_bytes() -> int:
    """Find the most memory that a worker can use, under the limits of its machine and its job."""
    import psutil

    limits = [psutil.virtual_memory().total + psutil.swap_memory().total]
    with suppress(OSError, ValueError):  # the limit of a container or a cluster job
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(AttributeError):  # only some systems have this limit
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            limits.append(limit - WORKER_BYTES)
    return int(min(limits))
