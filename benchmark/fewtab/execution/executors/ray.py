"""Workers on a Ray cluster that the user has started. They share no file with the driver."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fewtab.execution.executors.base import ENVIRONMENT, JobResult, TimedJob
from fewtab.execution.jobs import failure
from fewtab.planning.methods import ResolvedMethod
from fewtab.plugins.loading import file_of
from fewtab.plugins.sources import Dependencies
from fewtab.plugins.specs import Spec
from fewtab.utils.disk import cache_folder, write_atomically
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

Files = dict[str, bytes]  # by their paths from a plugin's folder


def devices(choice: str) -> list[str]:
    """One for each of the cluster's GPUs, or else the CPU."""
    gpus = 0 if choice == "cpu" else int(_connected().cluster_resources().get("GPU", 0))
    if choice == "cuda" and not gpus:
        raise InputError("The Ray cluster has no GPU. Use --device cpu or --device auto.")
    return ["cuda:0"] * gpus or ["cpu"]  # Ray shows each task only its own GPU


class Cluster:
    queues = True

    def __init__(self, methods: Iterable[ResolvedMethod], jobs: int | None) -> None:
        self._ray = _connected()
        self.capacity = jobs or max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        # The scheduler tries a lost job again, and so knows how often.
        self._task = self._ray.remote(
            num_cpus=1, max_retries=0, runtime_env={"env_vars": ENVIRONMENT}
        )(_carry_out)
        self._busy: dict[Any, Callable[[JobResult | None], None]] = {}
        self._files: dict[Path, Files] = {}
        for method in methods:
            if method.loaded and (path := file_of(method.spec.target)):
                found = _files_in(path.parent, method.loaded.dependencies)
                self._files.setdefault(path.parent, {}).update(found)

    @property
    def running(self) -> int:
        return len(self._busy)

    def submit(self, timed: TimedJob, then: Callable[[JobResult | None], None]) -> None:
        path = file_of(timed.job.spec.target)
        task = self._task.options(num_gpus=int(timed.cuda))
        self._busy[task.remote(timed, self._files[path.parent] if path else {})] = then

    def collect(self, timeout: float) -> None:
        errors = self._ray.exceptions
        for finished in self._ray.wait([*self._busy], timeout=timeout)[0] if self._busy else ():
            then = self._busy.pop(finished)
            try:
                outcome = self._ray.get(finished)
            except errors.RayTaskError as error:  # such as a node that lacks fewtab
                outcome = JobResult(failure(error))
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


def _files_in(folder: Path, dependencies: Dependencies) -> Files:
    """A plugin's file and the helpers beside it."""
    files: dict[Path, bytes] = {}
    for module in dependencies.modules.values():
        files |= {module.path: module.source} | module.companions
    inside = (path for path in files if path.is_relative_to(folder))
    return {path.relative_to(folder).as_posix(): files[path] for path in inside}


def _carry_out(timed: TimedJob, files: Files) -> JobResult:
    """On a node. A plugin's files are written into that node's own cache."""
    spec = timed.job.spec
    if path := file_of(spec.target):
        folder = cache_folder() / "plugins" / digest(files)
        for name, content in files.items():
            write_atomically(folder / name, content, durable=False)
        spec = Spec(f"{folder / path.name}:{spec.base}", spec.parameters)
    return replace(timed, job=replace(timed.job, spec=spec))("cuda:0")
