import multiprocessing
import time
from contextlib import contextmanager, suppress

import loky
import psutil
import torch


def best_seconds(calls, rounds):
    """Each call's least time, taking turns so that all meet the same noise. Each is warmed up."""
    times = [[] for _ in calls]
    for _ in range(1 + rounds):
        for call, seconds in zip(calls, times, strict=True):
            started = time.perf_counter()
            call()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            seconds.append(time.perf_counter() - started)
    return [min(seconds[1:]) for seconds in times]


@contextmanager
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def seconds_on_all_cores(calls, rounds):
    """Each call's least time, when every core makes it in a process of its own, over the cores.

    That is how our workers use them, and for small models it beats threads.
    """
    cores, fork = loky.cpu_count(only_physical_cores=True), multiprocessing.get_context("fork")
    times = fork.SimpleQueue()
    with one_thread():
        best_seconds(calls, 1)  # which compiles them, before the processes part
        processes = [
            fork.Process(target=lambda: times.put(best_seconds(calls, rounds)))
            for _ in range(cores)
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    assert not any(process.exitcode for process in processes)
    return [sum(each) / cores**2 for each in zip(*(times.get() for _ in processes), strict=True)]


def seconds_in_turns(*sides, turn=0.1):
    """The time that each function takes, when each with all its processes runs in short turns.

    A shared machine's speed can halve for seconds at a time. This way that strikes all alike.
    """
    processes = [multiprocessing.get_context("fork").Process(target=side) for side in sides]
    seconds, stopped = dict.fromkeys(processes, 0.0), {}
    try:
        while waiting := [process for process in processes if process.exitcode is None]:
            for process in waiting:
                started = time.perf_counter()
                if process.pid is None:
                    process.start()
                _resume(stopped.pop(process, []))
                process.join(turn)
                if process.exitcode is None:
                    stopped[process] = _suspend(psutil.Process(process.pid))
                seconds[process] += time.perf_counter() - started
    finally:
        _resume(member for family in stopped.values() for member in family)
    assert not any(process.exitcode for process in processes)
    return list(seconds.values())


def _suspend(process):
    """It is stopped before its children are listed, so that it starts no more of them."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        return [process, *(member for child in process.children() for member in _suspend(child))]
    return []


def _resume(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.resume()
