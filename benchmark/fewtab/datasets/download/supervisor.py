"""Runs each download in a child process, the only way to give the `openml` client a deadline."""

import errno
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from fewtab.datasets.catalogue import files
from fewtab.datasets.catalogue.entries import Entry
from fewtab.datasets.raw import RawTable
from fewtab.datasets.tasks.task import OfficialTask, read_splits
from fewtab.utils.errors import InputError, Unavailable

FIRST_ANSWER_SECONDS = 20.0
DOWNLOAD_SECONDS = 600.0
UCI = "https://archive.ics.uci.edu/static/public"
GITHUB = "https://raw.githubusercontent.com"


class Unreachable(Unavailable):
    """The server never answered, so asking for another dataset would only wait again."""


class Transient(Unavailable):
    """The transfer went wrong in a way that another try may fix."""


def download_table(entry: Entry) -> RawTable:
    """Download a table. Like the other downloads in this module, it does not retry."""
    if entry.url:
        arguments = ["file", _address(entry.url), entry.files[0], entry.sha256 or ""]
        with _download(source_of(entry), entry.name, arguments) as (folder, _):
            return RawTable(files.read(entry, [folder / entry.files[0]]))
    if entry.openml is None:
        url = f"{os.environ.get('FEWTAB_UCI_SERVER') or UCI}/{entry.uci}"
        with _download("UCI", entry.name, ["archive", url, *entry.parts]) as (folder, _):
            return RawTable(files.read(entry, [folder / part for part in entry.parts]))
    with _download("OpenML", entry.name, ["table", str(entry.openml)]) as (folder, outcome):
        frame = pd.read_parquet(folder / "table.parquet")
    return RawTable(frame, has_target=outcome["has_target"], warnings=tuple(outcome["warnings"]))


def source_of(entry: Entry) -> str:
    if entry.url:
        return urlsplit(_address(entry.url)).netloc
    return "UCI" if entry.uci else f"OpenML (id {entry.openml})"


def _address(url: str) -> str:
    return url.replace(GITHUB, (os.environ.get("FEWTAB_GITHUB_SERVER") or GITHUB).rstrip("/"))


def download_task(number: int) -> OfficialTask:
    name = f"openml:task:{number}"
    with _download("OpenML", name, ["task", str(number)]) as (folder, outcome):
        folds = read_splits(name, (folder / "splits.arff").read_bytes(), outcome["expected_folds"])
    return OfficialTask(outcome["dataset_id"], outcome["target"], outcome["kind"], folds)


def download_suite(number: int) -> list[int]:
    with _download("OpenML", f"openml:suite:{number}", ["suite", str(number)]) as (_, outcome):
        return list(outcome["tasks"])


@contextmanager
def _download(
    source: str, name: str, arguments: list[str]
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Run a download worker, and yield its temporary folder and outcome. Raise if it failed."""
    try:
        directory = tempfile.TemporaryDirectory(prefix="fewtab-")
    except OSError as error:
        raise _no_room(error.strerror) from error
    with directory as temporary:
        folder = Path(temporary)
        outcome = _supervise(source, folder, arguments)
        if "refused" in outcome:
            raise Unavailable(f"{source} cannot give {name}: {outcome['refused']}.")
        if "error" in outcome and not (folder / "answered").exists():
            raise Unreachable(f"{source} cannot be reached ({outcome['error']}).")
        if "error" in outcome:
            raise Transient(f"Downloading {name} from {source} failed: {outcome['error']}.")
        yield folder, outcome


def _no_room(cause: str | None) -> Unavailable:
    return Unavailable(
        f"A download cannot write to the temporary folder: {cause}. Free some space there, or "
        "name another folder in TMPDIR."
    )


def _supervise(source: str, folder: Path, arguments: list[str]) -> dict[str, Any]:
    try:
        limit = float(os.environ.get("FEWTAB_DOWNLOAD_SECONDS") or DOWNLOAD_SECONDS)
    except ValueError:
        raise InputError("FEWTAB_DOWNLOAD_SECONDS must be a number.") from None
    # These keep the client away from the user's own OpenML cache, settings and API key.
    homes = dict.fromkeys(
        ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR"], str(folder)
    )
    # The client fetches Parquet over plain HTTP, and retries past our limit where that is blocked.
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENML_SKIP_PARQUET": "true"}
    command = [sys.executable, "-m", "fewtab.datasets.download.worker", str(folder), *arguments]
    started, asked = time.monotonic(), None
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, env=os.environ | homes | settings, stdout=quiet, stderr=quiet
    ) as child:
        try:
            while child.poll() is None:
                now = time.monotonic()
                # Time the server from the first request, since Python can be slow to start on a
                # busy machine.
                if asked is None and (folder / "asked").exists():
                    asked = now
                silence = 0 if asked is None or (folder / "answered").exists() else now - asked
                if silence > FIRST_ANSWER_SECONDS or (silence and now - started > limit):
                    raise Unreachable(f"{source} did not answer within {silence:.0f} s.")
                if now - started > limit:
                    raise Unavailable(
                        f"{source} did not finish sending within {limit:.0f} s. "
                        "On a slow line, raise FEWTAB_DOWNLOAD_SECONDS."
                    )
                time.sleep(0.05)
        finally:
            child.kill()
    if child.returncode == errno.ENOSPC:
        raise _no_room(os.strerror(errno.ENOSPC))
    if child.returncode:
        raise Transient(f"The download from {source} ended with exit code {child.returncode}.")
    outcome: dict[str, Any] = json.loads((folder / "outcome.json").read_text("utf-8"))
    return outcome
