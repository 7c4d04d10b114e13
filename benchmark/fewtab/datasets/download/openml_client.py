"""Reads a downloaded table with the `openml` client, which types its columns and drops its ids.

The client runs in a child process, because importing it writes to the home folder and reads the
user's API key. It makes no request: its own have no time limit, and hide the host's `Retry-After`.
"""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from fewtab.datasets.download import scratch
from fewtab.datasets.download.hosts import Faulty

DISK_FULL = errno.ENOSPC, errno.EDQUOT
OUTPUT = "table.parquet"


def read(content: bytes, suffix: str, description: dict[str, Any]) -> pd.DataFrame:
    """Read an `.arff` or `.pq` file. `description` holds arguments of `OpenMLDataset`."""
    name = f"dataset{suffix}"
    with scratch.folder_with({name: content}) as folder:
        homes = ["HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR"]
        settings = dict.fromkeys(homes, str(folder)) | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", __name__, str(folder / name)]
        child = subprocess.run(
            command,
            input=json.dumps(description).encode(),
            env=os.environ | settings,
            capture_output=True,
        )
        if child.returncode == errno.ENOSPC:
            raise scratch.no_room(os.strerror(errno.ENOSPC))
        if child.returncode:
            lines = child.stderr.decode(errors="replace").strip().splitlines()
            cause = lines[-1][:300] if lines else f"exit code {child.returncode}"
            raise Faulty(f"the file cannot be read ({cause})")
        return pd.read_parquet(folder / OUTPUT)


def main(path: Path, description: dict[str, Any]) -> None:
    try:
        import openml

        openml.config.server = ""  # so that a request fails at once, should the client make one
        dataset = openml.OpenMLDataset(description=None, data_file=str(path), **description)
        dataset.get_data()[0].to_parquet(path.with_name(OUTPUT))
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        sys.exit(errno.ENOSPC)


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.load(sys.stdin))
