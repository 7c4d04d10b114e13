"""Run this folder's tests where there is only loopback, as Ray contacts outside hosts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# With its own process ids too, nothing that Ray starts can outlive the tests.
SPACES = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
ISOLATED = ["unshare", *SPACES, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
PYTEST = [sys.executable, "-m", "pytest", "-rs", str(Path(__file__).with_name("test_ray.py"))]

if __name__ == "__main__":
    possible = shutil.which("unshare") and not subprocess.run([*ISOLATED, "true"]).returncode
    command = [*(ISOLATED if possible else []), *PYTEST, *sys.argv[1:]]
    os.execvp(command[0], command)
