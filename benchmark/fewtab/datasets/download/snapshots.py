"""Caches downloads as checksummed snapshots.

Each snapshot is downloaded once, under a lock, and is kept only if it is valid.
"""

import io
import json
import logging
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock
from pyarrow import parquet

from fewtab.datasets.catalogue.conforming import conform
from fewtab.datasets.catalogue.entries import Entry, catalogue, lookup
from fewtab.datasets.dataset import Fold
from fewtab.datasets.download import supervisor
from fewtab.datasets.raw import RawTable
from fewtab.datasets.tasks.task import OfficialTask
from fewtab.utils import cache
from fewtab.utils.disk import cache_folder
from fewtab.utils.errors import InputError, Unavailable

log = logging.getLogger(__name__)

TRIES = 3
PAUSE_SECONDS = 1.0
#: The key of the Parquet metadata that holds `has_target` and `warnings`. Snapshots have used it
#: since fewtab 0.1.
METADATA_KEY = b"PANDAS_ATTRS"


class NotDownloaded(Unavailable):
    """There is no snapshot, and downloads are off."""


def exists(name: str) -> bool:
    return (cache_folder() / _path(name)).exists()


def table(entry: Entry, offline: bool) -> RawTable:
    """Return a table from its snapshot, downloading it first if necessary.

    A catalogue table is cached only after it has passed the catalogue's checks.
    """

    def download() -> bytes:
        raw = supervisor.download_table(entry)
        if entry.name in catalogue():
            conform(entry, raw.frame, downloaded=True)
        return _encode_table(raw)

    return _decode_table(_snapshot(entry.name, download, offline))


def task(number: int, offline: bool) -> tuple[OfficialTask, RawTable]:
    """Return an OpenML task and its table. The table shares the snapshot of `openml:ID`."""
    name = f"openml:task:{number}"

    def download() -> bytes:
        official = supervisor.download_task(number)
        # Raises if the splits do not fit the table, so that they are not cached.
        _table_of(name, official, offline)
        return _encode_task(official)

    official = _decode_task(_snapshot(name, download, offline))
    return official, _table_of(name, official, offline)


def suite(number: int, offline: bool) -> list[int]:
    """Return the ids of a suite's tasks, in the suite's order."""

    def download() -> bytes:
        return json.dumps(supervisor.download_suite(number)).encode()

    return list(json.loads(_snapshot(f"openml:suite:{number}", download, offline)))


def _table_of(name: str, official: OfficialTask, offline: bool) -> RawTable:
    """Return a task's table, and download it again if the snapshot has too few rows.

    Only the task's splits can show that a cached table was cut short.
    """
    entry = lookup(f"openml:{official.dataset_id}")

    def download() -> bytes:
        raw = supervisor.download_table(entry)
        if len(raw.frame) < official.min_rows:
            raise InputError(
                f"The splits of {name} have the row id {official.min_rows - 1}, which is out of "
                f"range: the download of {entry.name} has {len(raw.frame):,} rows."
            )
        return _encode_table(raw)

    def fits(content: bytes) -> bool:
        return bool(parquet.read_metadata(io.BytesIO(content)).num_rows >= official.min_rows)

    return _decode_table(_snapshot(entry.name, download, offline, fits))


def _path(name: str) -> str:
    return f"datasets/1/{name.replace(':', '-')}"


def _snapshot(
    name: str,
    download: Callable[[], bytes],
    offline: bool,
    usable: Callable[[bytes], bool] = bool,
) -> bytes:
    path = _path(name)
    if (content := cache.get(path)) and usable(content):
        return content
    if offline:
        raise NotDownloaded(f"{name} has not been downloaded.")
    lock = cache_folder() / f"{path}.lock"
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        if not ((content := cache.get(path)) and usable(content)):
            log.info("Downloading %s.", name)
            cache.put(path, content := _with_retries(download))
        return content


def _with_retries(download: Callable[[], bytes]) -> bytes:
    for attempt in range(TRIES):
        time.sleep(attempt * PAUSE_SECONDS)
        try:
            return download()
        except InputError as error:
            if isinstance(error, Unavailable) and not isinstance(error, supervisor.Transient):
                raise
            fault = error
    raise Unavailable(f"{fault} Gave up after {TRIES} tries.")


def _encode_table(raw: RawTable) -> bytes:
    arrow = pa.Table.from_pandas(raw.frame.rename(columns=str))
    metadata = json.dumps({"has_target": raw.has_target, "warnings": raw.warnings})
    arrow = arrow.replace_schema_metadata(arrow.schema.metadata | {METADATA_KEY: metadata})
    parquet.write_table(arrow, file := io.BytesIO())
    return file.getvalue()


def _decode_table(content: bytes) -> RawTable:
    frame = pd.read_parquet(io.BytesIO(content))
    metadata = json.loads(parquet.read_schema(io.BytesIO(content)).metadata[METADATA_KEY])
    return RawTable(
        frame, has_target=metadata.get("has_target", False), warnings=tuple(metadata["warnings"])
    )


def _encode_task(official: OfficialTask) -> bytes:
    """Encode a task as a NumPy archive that concatenates each fold's training and test rows."""
    parts = [ids for fold in official.folds for ids in fold]
    file = io.BytesIO()
    np.savez_compressed(
        file,
        dataset_id=official.dataset_id,
        target=official.target,
        kind=official.kind,
        rows=np.concatenate(parts),
        ends=np.cumsum([len(ids) for ids in parts]),
    )
    return file.getvalue()


def _decode_task(content: bytes) -> OfficialTask:
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        parts = np.split(file["rows"], file["ends"][:-1])
        folds = tuple(map(Fold, parts[::2], parts[1::2]))
        return OfficialTask(
            file["dataset_id"].item(), file["target"].item(), file["kind"].item(), folds
        )
