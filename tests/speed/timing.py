import multiprocessing
import time
from contextlib import contextmanager

import loky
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


def seconds_on_all_cores(calls, rounds, device):
    """Each call's least time, when every core makes it in a process of its own, over the cores.

    That is how our workers use them, and for small models it beats threads.
    """
    if device != "cpu":
        return best_seconds(calls, rounds)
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
