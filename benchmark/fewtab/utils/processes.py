"""Ends a worker process when the command that started it has ended, however that happened."""

import os
import threading
import time
from contextlib import suppress

import psutil

POLL_SECONDS = 0.5


def exit_with(parent: int) -> None:
    """Watch the process `parent` from a thread, and exit as soon as it is gone.

    `os.getppid` cannot tell: on Windows it goes on returning the id of a parent that has died.
    """

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
