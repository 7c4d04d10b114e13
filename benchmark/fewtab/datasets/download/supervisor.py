"""Downloading in a child process, which is the only way to give the `openml` client a deadline."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from fewtab.datasets.catalogue import files
from fewtab.datasets.catalogue.entries import Entry
from fewtab.utils.errors import InputError, Unavailable

FIRST_ANSWER_SECONDS = 20.0
DOWNLOAD_SECONDS = 600.0
UCI = "https://archive.ics.uci.edu/static/public"


class Unreachable(Unavailable):
    """The server never answered, so asking for another dataset would only wait again."""


class Transient(Unavailable):
    """The transfer went wrong in a way that another try may fix."""


def download(entry: Entry) -> tuple[pd.DataFrame, list[str]]:
    """One try at the raw table, with the server's warnings about it."""
    if entry.openml is not None:
        source, arguments = "OpenML", ["openml", str(entry.openml)]
    else:
        url = f"{os.environ.get('FEWTAB_UCI_SERVER') or UCI}/{entry.uci}"
        source, arguments = "UCI", ["archive", url, *entry.parts]
    with tempfile.TemporaryDirectory(prefix="fewtab-") as name:
        folder = Path(name)
        outcome = _supervise(source, folder, arguments)
        if "refused" in outcome:
            raise Unavailable(f"{source} cannot give {entry.name}: {outcome['refused']}.")
        if "error" in outcome and not (folder / "answered").exists():
            raise Unreachable(f"{source} cannot be reached ({outcome['error']}).")
        if "error" in outcome:
            raise Transient(f"Downloading {entry.name} from {source} failed: {outcome['error']}.")
        if entry.openml is None:
            return files.read(entry, [folder / part for part in entry.parts]), []
        warnings = [outcome["warning"]] if "warning" in outcome else []
        return pd.read_parquet(folder / "table.parquet"), warnings


def _supervise(source: str, folder: Path, arguments: list[str]) -> dict[str, str]:
    try:
        limit = float(os.environ.get("FEWTAB_DOWNLOAD_SECONDS") or DOWNLOAD_SECONDS)
    except ValueError:
        raise InputError("FEWTAB_DOWNLOAD_SECONDS must be a number.") from None
    # These keep the client away from the user's own OpenML cache, settings and API key.
    homes = dict.fromkeys(
        ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR"], str(folder)
    )
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "fewtab.datasets.download.worker", str(folder), *arguments]
    started = time.monotonic()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, env=os.environ | homes | paths, stdout=quiet, stderr=quiet
    ) as child:
        try:
            while child.poll() is None:
                waited = time.monotonic() - started
                if waited > min(limit, FIRST_ANSWER_SECONDS) and not (folder / "answered").exists():
                    raise Unreachable(f"{source} did not answer within {waited:.0f} s.")
                if waited > limit:
                    raise Unavailable(
                        f"{source} did not finish sending within {limit:.0f} s. "
                        "On a slow line, raise FEWTAB_DOWNLOAD_SECONDS."
                    )
                time.sleep(0.05)
        finally:
            child.kill()
    if child.returncode:
        raise Transient(f"The download from {source} ended with exit code {child.returncode}.")
    outcome: dict[str, str] = json.loads((folder / "outcome.json").read_text("utf-8"))
    return outcome
