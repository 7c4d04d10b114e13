"""Workers on a Ray cluster that the user has started. They share no file with the driver."""

import logging
import math
import os
import socket
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fewtab.execution import probe
from fewtab.execution.executors.base import ENVIRONMENT, JobResult, TimedJob
from fewtab.execution.executors.sealing import sendable
from fewtab.execution.jobs import failure
from fewtab.planning.methods import ResolvedMethod
from fewtab.plugins.loading import file_of
from fewtab.plugins.registry import Loaded
from fewtab.plugins.specs import Spec
from fewtab.plugins.watching import watch
from fewtab.utils.disk import cache_folder, write_atomically
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

Files = dict[str, bytes]  # by their paths from a plugin's folder

SECONDS_BETWEEN_COUNTS = 5
SECONDS_TO_ANSWER = 20
SECONDS_TO_START = 60


def gpu_count() -> int:
    return int(_connected().cluster_resources().get("GPU", 0))


def gpu_fault() -> str:
    """Return why a GPU of the cluster cannot run a kernel, or "" if it can or all are busy."""
    ray = _connected()
    task = ray.remote(num_gpus=1, max_calls=1, max_retries=0)(probe.fault).remote("cuda:0")
    try:
        return str(ray.get(task, timeout=SECONDS_TO_START))
    except ray.exceptions.GetTimeoutError:
        ray.cancel(task, force=True)
        return ""
    except ray.exceptions.RayError as error:
        return str(error).strip().splitlines()[-1]


class Cluster:
    queues = True

    def __init__(self, methods: Iterable[ResolvedMethod], jobs: int | None) -> None:
        self._ray, self._jobs = _connected(), jobs
        self._cpus, self._counted = 1, -math.inf
        # Ray must not retry: the scheduler retries lost jobs itself, and counts the attempts.
        options = {"num_cpus": 1, "max_retries": 0, "runtime_env": {"env_vars": ENVIRONMENT}}
        # A worker that Ray reused would stay on the first GPU that it saw.
        self._gpu_task = self._ray.remote(**options, num_gpus=1, max_calls=1)(_carry_out_on_gpu)
        self._cpu_task = self._ray.remote(**options)(_carry_out)
        self._gpus, self._on_gpu = 0, set[Any]()
        self._busy: dict[Any, Callable[[JobResult | None], None]] = {}
        self._deadlines: dict[Any, float] = {}
        files: dict[Path, Files] = {}
        for method in methods:
            if method.loaded and (path := file_of(method.spec.target)):
                files.setdefault(path.parent, {}).update(_files_in(path.parent, method.loaded))
        self._files = {folder: self._ray.put(found) for folder, found in files.items()}

    @property
    def capacity(self) -> int:
        """How many jobs may run at once. It is recounted, because nodes may join or leave."""
        if time.monotonic() - self._counted > SECONDS_BETWEEN_COUNTS:
            resources = self._ray.cluster_resources()
            self._cpus, self._gpus = (max(int(resources.get(k, 0)), 1) for k in ("CPU", "GPU"))
            self._counted = time.monotonic()
        return self._jobs or self._cpus

    @property
    def running(self) -> int:
        return len(self._busy)

    def has_room(self, cuda: bool) -> bool:
        """Return whether a job could start. GPU jobs never queue, as they would block CPU jobs."""
        self._on_gpu &= self._busy.keys()
        return self.running < self.capacity and not (cuda and len(self._on_gpu) >= self._gpus)

    def submit(self, timed: TimedJob, then: Callable[[JobResult | None], None]) -> None:
        path = file_of(timed.jobs[0].spec.target)
        task = self._gpu_task if timed.cuda else self._cpu_task
        started = task.remote(sendable(timed), self._files[path.parent] if path else {})
        self._busy[started] = then
        if timed.cuda:
            self._on_gpu.add(started)
        # The driver cannot tell when a job starts, so it allows as long again in the queue.
        self._deadlines[started] = time.monotonic() + 2 * timed.time_limit + SECONDS_TO_START

    def collect(self, timeout: float) -> None:
        errors = self._ray.exceptions
        ready = self._ray.wait([*self._busy], timeout=timeout)[0] if self._busy else []
        if not ready:
            self._cancel_overdue()
        for finished in ready:
            then = self._busy.pop(finished)
            del self._deadlines[finished]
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

    def _cancel_overdue(self) -> None:
        for overdue in [job for job, end in self._deadlines.items() if time.monotonic() > end]:
            self._ray.cancel(overdue, force=True)
            del self._deadlines[overdue]
            self._busy.pop(overdue)(None)


def _connected() -> Any:
    if find_spec("ray") is None:
        raise InputError("--executor ray needs Ray. Run: pip install ray")
    address = os.environ.get("RAY_ADDRESS") or "auto"
    if address == "local":
        raise InputError("RAY_ADDRESS=local would start a cluster. Start one with `ray start`.")
    import ray

    try:
        if not ray.is_initialized():
            _await_head(address)
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        if isinstance(error, getattr(ray.exceptions, "AuthenticationError", ())):
            raise InputError(
                f"Ray's token is missing or wrong here, so it cannot join a cluster at {address}. "
                "Start one if you have none, and set RAY_AUTH_TOKEN as on its nodes."
            ) from error
        raise InputError(
            f"No Ray cluster answers at {address}. Start one with `ray start --head`, "
            "or name it in RAY_ADDRESS."
        ) from error
    return ray


def _await_head(address: str) -> None:
    """Wait briefly for the head node to answer. Ray itself would keep trying for many minutes."""
    head = urlsplit(address if "//" in address else f"//{address}")
    deadline = time.monotonic() + SECONDS_TO_ANSWER
    while head.hostname and head.port:
        try:
            return socket.create_connection((head.hostname, head.port), SECONDS_TO_ANSWER).close()
        except OSError as error:
            if time.monotonic() > deadline:
                raise ConnectionError(address) from error
            time.sleep(1)


def _files_in(folder: Path, loaded: Loaded) -> Files:
    """Gather a plugin's file, the helpers beside it, and the files there that it names."""
    named = watch.files_of(loaded.subject) if loaded.subject else []
    files = {path: path.read_bytes() for path in named if path.is_relative_to(folder)}
    for module in loaded.dependencies.modules.values():
        files |= {module.path: module.source} | module.companions
    inside = (path for path in files if path.is_relative_to(folder))
    return {path.relative_to(folder).as_posix(): files[path] for path in inside}


def _carry_out(timed: TimedJob, files: Files) -> JobResult:
    """Run a job on a node, after writing the plugin's files into that node's cache."""
    jobs: list[Any] = list(timed.jobs)
    if path := file_of(jobs[0].spec.target):
        folder = cache_folder() / "plugins" / digest(files)
        for name, content in files.items():
            if not (folder / name).exists():  # a file that is written anew looks like an output
                write_atomically(folder / name, content, durable=False)
        target = f"{folder / path.name}:{jobs[0].spec.base}"
        jobs = [replace(job, spec=Spec(target, job.spec.parameters)) for job in jobs]
    return replace(timed, jobs=jobs)("cuda:0")


def _carry_out_on_gpu(timed: TimedJob, files: Files) -> JobResult:
    """Run a GPU job. It is a separate function because Ray sets `max_calls` per function."""
    return _carry_out(timed, files)
