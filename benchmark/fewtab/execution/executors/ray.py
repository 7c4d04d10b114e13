"""Workers on a Ray cluster that the user has started. They share no file with the driver."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fewtab.execution.executors.base import ENVIRONMENT, Done, Errand
from fewtab.execution.jobs import failure
from fewtab.planning.methods import Entrant
from fewtab.plugins import sources
from fewtab.plugins.specs import Spec
from fewtab.utils.disk import cache_folder, write_atomically
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

Files = dict[str, bytes]  # by their paths from a plugin's folder


def devices(choice: str) -> list[str]:
    """One for each of the cluster's GPUs, or else the CPU."""
    cards = 0 if choice == "cpu" else int(_connected().cluster_resources().get("GPU", 0))
    if choice == "cuda" and not cards:
        raise InputError("The Ray cluster has no GPU. Use --device cpu or --device auto.")
    return ["cuda:0"] * cards or ["cpu"]  # Ray shows each task only its own card


class Cluster:
    queues = True

    def __init__(self, entrants: Iterable[Entrant], jobs: int | None) -> None:
        self._ray = _connected()
        self.capacity = jobs or max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        # The scheduler tries a lost job again, and so knows how often.
        self._task = self._ray.remote(
            num_cpus=1, max_retries=0, runtime_env={"env_vars": ENVIRONMENT}
        )(_carry_out)
        self._busy: dict[Any, Callable[[Done | None], None]] = {}
        self._files: dict[Path, Files] = {}
        for entrant in entrants:
            if path := _plugin_file(entrant.spec):
                found = sources.files_beside(path, entrant.dependencies.code)
                self._files.setdefault(path.parent, {}).update(found)

    @property
    def running(self) -> int:
        return len(self._busy)

    def submit(self, errand: Errand, then: Callable[[Done | None], None]) -> None:
        path = _plugin_file(errand.job.spec)
        task = self._task.options(num_gpus=int(errand.cuda))
        self._busy[task.remote(errand, self._files[path.parent] if path else {})] = then

    def collect(self, timeout: float) -> None:
        errors = self._ray.exceptions
        for finished in self._ray.wait([*self._busy], timeout=timeout)[0] if self._busy else ():
            then = self._busy.pop(finished)
            try:
                outcome = self._ray.get(finished)
            except errors.RayTaskError as error:  # such as a node that lacks fewtab
                outcome = Done(failure(error))
            except errors.RayError:
                outcome = None
            then(outcome)

    def close(self) -> None:
        for unfinished in self._busy:
            self._ray.cancel(unfinished, force=True)


def _connected() -> Any:
    if find_spec("ray") is None:
        raise InputError("--executor ray needs Ray. Run: pip install ray")
    address = os.environ.get("RAY_ADDRESS") or "auto"
    if address == "local":
        raise InputError("RAY_ADDRESS=local would start a cluster. Start one with `ray start`.")
    import ray

    try:
        if not ray.is_initialized():
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(
            f"No Ray cluster answers at {address}. Start one with `ray start --head`, "
            "or name it in RAY_ADDRESS."
        ) from error
    return ray


def _plugin_file(spec: Spec) -> Path | None:
    place = spec.target.rpartition(":")[0]
    return Path(place) if place.endswith(".py") else None


def _carry_out(errand: Errand, files: Files) -> Done:
    """On a node. A plugin's files are written into that node's own cache."""
    spec = errand.job.spec
    if path := _plugin_file(spec):
        folder = cache_folder() / "plugins" / digest(files)
        for name, content in files.items():
            write_atomically(folder / name, content, durable=False)
        spec = Spec(f"{folder / path.name}:{spec.base}", spec.parameters)
    return replace(errand, job=replace(errand.job, spec=spec))("cuda:0")
