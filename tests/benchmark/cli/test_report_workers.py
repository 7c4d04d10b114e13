"""The workers of `fewtab report` end with the command."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.helpers import write

RESULTS = Path(__file__).parents[3] / "results"
#: The command, on two workers that never finish. `getppid` behaves as it does on Windows.
STUCK = """
    import os, sys, time
    from pathlib import Path
    import loky
    from fewtab.cli import main, printing

    def stuck(*_, **__):
        os.getppid = lambda parent=os.getppid(): parent
        Path(f"{os.getpid()}.worker").touch()
        time.sleep(300)

    if __name__ == "__main__":
        loky.cpu_count, printing.REPORTS_A_WORKER, printing._written = lambda: 2, 1, stuck
        sys.argv[1:] = ["report"]
        main()
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
def test_killing_the_command_ends_its_workers():
    for name in ("gated-data", "tabtoken-data"):
        shutil.copytree(RESULTS / name, Path("results", name))
    with subprocess.Popen([sys.executable, write("stuck.py", STUCK)]) as command:
        started = eventually(lambda: len(list(Path().glob("*.worker"))) == 2)
        children = psutil.Process(command.pid).children(recursive=True)
        command.kill()
        try:
            assert started and eventually(lambda: not any(map(alive, children)))
        finally:
            for child in filter(alive, children):
                child.kill()
