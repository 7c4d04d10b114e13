"""Caches downloads as checksummed snapshots.

Each snapshot is downloaded once, under a lock, and is kept only if it is valid.
"""

import io
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock
from pyarrow import parquet

from fewtab.datasets.catalogue.conforming import conform
from fewtab.datasets.catalogue.entries import Entry, catalogue, lookup
from fewtab.datasets.catalogue.fingerprints import difference, is_ours
from fewtab.datasets.dataset import Fold
from fewtab.datasets.download import openml_api, published
from fewtab.datasets.download.hosts import Faulty, Hosts, NotDownloaded, Refused
from fewtab.datasets.raw import RawTable
from fewtab.datasets.tasks.task import OfficialTask
from fewtab.utils import cache
from fewtab.utils.disk import cache_folder

#: The key of the Parquet metadata that holds `has_target` and `warnings`. Snapshots have used it
#: since fewtab 0.1.
METADATA_KEY = b"PANDAS_ATTRS"


def exists(name: str) -> bool:
    return (cache_folder() / _path(name)).exists()


def table(entry: Entry, hosts: Hosts) -> RawTable:
    """Return a table from its snapshot, downloading it first if necessary.

    A catalogue table is cached only after it has passed the catalogue's checks.
    """

    def download() -> bytes:
        if entry.openml is not None:
            accept = partial(_accepted, entry)
            return _encode_table(openml_api.table(entry.openml, entry.name, hosts, accept))
        if entry.url:
            return _encode_table(_accepted(entry, published.pinned_table(entry, hosts)))
        return _encode_table(published.archived_table(entry, hosts, partial(_accepted, entry)))

    return _decode_table(_snapshot(entry.name, download, hosts))


def task(number: int, hosts: Hosts) -> tuple[OfficialTask, RawTable]:
    """Return an OpenML task and its table. The table shares the snapshot of `openml:ID`."""
    name = f"openml:task:{number}"

    def download() -> bytes:
        # `_table_of` raises if the splits do not fit the table, so that they are not cached.
        return _encode_task(openml_api.task(number, hosts, partial(_table_of, name, hosts)))

    official = _decode_task(_snapshot(name, download, hosts))
    return official, _table_of(name, hosts, official)


def suite(number: int, hosts: Hosts) -> list[int]:
    """Return the ids of a suite's tasks, in the suite's order."""

    def download() -> bytes:
        return json.dumps(openml_api.suite(number, hosts)).encode()

    return list(json.loads(_snapshot(f"openml:suite:{number}", download, hosts)))


def _accepted(entry: Entry, raw: RawTable, is_parquet: bool = False) -> RawTable:
    """Raise unless a download may be kept.

    OpenML's Parquet copies have no checksum. One is refused if our fingerprint shows it to be
    wrong, and gets a warning if we have no fingerprint of the published table.
    """
    dataset = conform(entry, raw.frame, downloaded=True) if entry.name in catalogue() else None
    if not is_parquet or (dataset and is_ours(dataset)):
        return raw
    if dataset and not entry.rebuilt and (how := difference(dataset)):
        raise Refused(how)
    warning = f"{entry.name} came from OpenML's Parquet copy, which has no checksum."
    return replace(raw, warnings=(*raw.warnings, warning))


def _table_of(name: str, hosts: Hosts, official: OfficialTask) -> RawTable:
    """Return a task's table, and download it again if the snapshot has too few rows.

    Only the task's splits can show that a cached table was cut short.
    """
    entry = lookup(f"openml:{official.dataset_id}")

    def accept(raw: RawTable, is_parquet: bool) -> RawTable:
        if len(raw.frame) < official.min_rows:
            raise Faulty(
                f"the splits of {name} have the row id {official.min_rows - 1}, which is out of "
                f"range, as the download has {len(raw.frame):,} rows"
            )
        return _accepted(entry, raw, is_parquet)

    def download() -> bytes:
        return _encode_table(openml_api.table(official.dataset_id, entry.name, hosts, accept))

    def fits(content: bytes) -> bool:
        return bool(parquet.read_metadata(io.BytesIO(content)).num_rows >= official.min_rows)

    return _decode_table(_snapshot(entry.name, download, hosts, fits))


def _path(name: str) -> str:
    return f"datasets/1/{name.replace(':', '-')}"


def _snapshot(
    name: str,
    download: Callable[[], bytes],
    hosts: Hosts,
    usable: Callable[[bytes], bool] = bool,
) -> bytes:
    path = _path(name)
    if (content := cache.get(path)) and usable(content):
        return content
    if hosts.offline:
        raise NotDownloaded
    lock = cache_folder() / f"{path}.lock"
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        if not ((content := cache.get(path)) and usable(content)):
            cache.put(path, content := download())
        return content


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
