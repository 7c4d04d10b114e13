"""A program that leads a worker's process group, and kills it once its standard input closes.

The command holds the other end, so this happens however the command ends, and even if the worker
is stuck in C. It does not import fewtab, and so starts at once.
"""

import os
import signal
import sys
from contextlib import suppress

import psutil


def main() -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()
    try:
        _kill_detached_descendants()
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


def _kill_detached_descendants() -> None:
    """Kill the descendants that have left for a process group or session of their own."""
    descendants = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid and os.getpgid(pid) == os.getpid():
                descendants += psutil.Process(pid).children(recursive=True)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    main()
