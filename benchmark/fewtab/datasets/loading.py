"""Getting a dataset: bundled, from FEWTAB_DATA, from our snapshot, or else by download."""

import io
import logging
import os
import time
from dataclasses import replace

import pandas as pd
from filelock import FileLock

from fewtab import cache
from fewtab.datasets import bundled, files
from fewtab.datasets.catalogue import Entry, lookup
from fewtab.datasets.conforming import conform, recoded
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.downloading import Transient, Unreachable, download
from fewtab.disk import cache_folder
from fewtab.errors import InputError, Unavailable

log = logging.getLogger(__name__)

TRIES = 3
PAUSE_SECONDS = 1.0


class Loader:
    """Loads each dataset once, and stops asking servers after one could not be reached."""

    def __init__(self, offline: bool = False) -> None:
        self.offline = offline or os.environ.get("FEWTAB_OFFLINE", "") not in ("", "0")
        self.loaded: dict[str, Dataset] = {}

    def load(self, name: str) -> Dataset:
        if name not in self.loaded:
            self.loaded[name] = self._load(lookup(name))
            for warning in self.loaded[name].warnings:
                log.warning("%s", warning)
        return self.loaded[name]

    def _load(self, entry: Entry) -> Dataset:
        if entry.recoded_from:
            return recoded(entry, self.load(entry.recoded_from))
        if entry.bundled:
            return conform(entry, bundled.read(entry.bundled, entry.shape[0]))
        if paths := files.find(entry):
            return conform(entry, files.read(entry, paths))
        if entry.obtain:
            raise Unavailable(f"{entry.name} cannot be downloaded. {_by_hand(entry)}")
        snapshot = cache.get(_snapshot(entry))
        if snapshot is None:
            snapshot = self._fetch(entry)
        return _open(entry, snapshot)

    def _fetch(self, entry: Entry) -> bytes:
        if not self.offline:
            lock = cache_folder() / f"{_snapshot(entry)}.lock"
            lock.parent.mkdir(parents=True, exist_ok=True)
            try:
                with FileLock(lock):
                    return cache.get(_snapshot(entry)) or _take_snapshot(entry)
            except Unreachable as error:
                log.warning("%s Going on without the network.", error)
                self.offline = True
        raise Unavailable(
            f"{entry.name} has not been downloaded. When online, run `fewtab fetch {entry.name}`."
            + (
                f" Or put {entry.files[0]} in the folder named by FEWTAB_DATA."
                if entry.files
                else ""
            )
        )


def whereabouts(entry: Entry) -> str:
    """Whether a dataset can be used here, without loading it."""
    if entry.recoded_from:
        return whereabouts(lookup(entry.recoded_from))
    if entry.bundled:
        return "ready (bundled)"
    if files.find(entry):
        return "ready (FEWTAB_DATA)"
    if (cache_folder() / _snapshot(entry)).exists():
        return "ready (downloaded)"
    if entry.obtain:
        return f"missing. {_by_hand(entry)}"
    return f"downloads from {'UCI' if entry.uci else f'OpenML (id {entry.openml})'}"


def _by_hand(entry: Entry) -> str:
    return (
        f"Get it from {entry.obtain}, and put it in the folder named by FEWTAB_DATA "
        f"as {' or '.join(entry.files)}."
    )


def _snapshot(entry: Entry) -> str:
    return f"datasets/1/{entry.name.replace(':', '-')}"


def _open(entry: Entry, snapshot: bytes) -> Dataset:
    raw = pd.read_parquet(io.BytesIO(snapshot))
    if not (entry.target or raw.attrs.get("has_target")):
        raise InputError(f"OpenML names no single target column for {entry.name}.")
    dataset = conform(entry, raw, downloaded=True)
    return replace(dataset, warnings=(*dataset.warnings, *raw.attrs["warnings"]))


def _take_snapshot(entry: Entry) -> bytes:
    """Download the table, and keep it only once it has passed the catalogue's checks."""
    log.info("Downloading %s.", entry.name)
    for attempt in range(TRIES):
        time.sleep(attempt * PAUSE_SECONDS)
        try:
            raw, warnings = download(entry)
            raw.attrs["warnings"] = warnings
            snapshot = raw.rename(columns=str).to_parquet()
            _open(entry, snapshot)
        except InputError as error:
            if isinstance(error, Unavailable) and not isinstance(error, Transient):
                raise
            fault = error
        else:
            cache.put(_snapshot(entry), snapshot)
            return snapshot
    raise Unavailable(f"{fault} Gave up after {TRIES} tries.")
