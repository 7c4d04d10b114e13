"""The speed of this machine's processor, by which stored timings are scaled."""

import time

from threadpoolctl import threadpool_limits

from fewtab.execution.executors.base import calibration

TRIES = 20


def calibration_seconds() -> float:
    """Time the calibration workload on one thread, in processor time, which load barely moves."""
    times = []
    with threadpool_limits(1):
        for _ in range(TRIES):
            started = time.process_time()
            calibration()
            times.append(time.process_time() - started)
    return min(times)
