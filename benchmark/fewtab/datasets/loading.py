"""Getting a dataset: a user's own, bundled, from FEWTAB_DATA or our snapshot, or by download."""

import io
import logging
import os
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock

from fewtab.config.tables import OwnTable, folded
from fewtab.datasets.catalogue import bundled, files
from fewtab.datasets.catalogue.conforming import conform, recoded
from fewtab.datasets.catalogue.entries import Entry, catalogue, lookup
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.download.supervisor import Transient, Unreachable, download
from fewtab.datasets.user import reading
from fewtab.datasets.user.inference import describe, infer
from fewtab.plugins import entry_points
from fewtab.utils import cache
from fewtab.utils.disk import cache_folder
from fewtab.utils.errors import InputError, Unavailable, unknown

log = logging.getLogger(__name__)

TRIES = 3
PAUSE_SECONDS = 1.0


class Loader:
    """Loads each dataset once, and stops asking servers after one could not be reached."""

    def __init__(self, offline: bool = False, own: Mapping[str, OwnTable] | None = None) -> None:
        self.offline = offline or os.environ.get("FEWTAB_OFFLINE", "") not in ("", "0")
        self.own = dict(own or {})
        self.loaded: dict[str, Dataset] = {}
        self._columns: set[str] = set()  # of the users' own tables, as they were read

    def load(self, name: str) -> Dataset:
        if name not in self.loaded:
            options = self._described(name)
            self.loaded[name] = self._infer(name, options) if options else self._load(lookup(name))
            for warning in self.loaded[name].warnings:
                log.warning("%s", warning)
        return self.loaded[name]

    def caption(self, name: str) -> tuple[str, str]:
        """A dataset's title and credit. An unknown name is an error."""
        if name not in catalogue() and name not in self.own:
            known = {*catalogue(), *self.own, *entry_points.addresses("datasets")}
            if name not in known and not name.startswith("openml:"):
                raise unknown("dataset", name, known)
        try:
            described = self._described(name) or lookup(name)
        except Unavailable:
            return name, ""
        return described.title or name, described.credit

    def refuse_unknown_columns(self) -> None:
        """An option may name a column that only one of the tables has."""
        for options in (options for name, options in self.own.items() if name in self.loaded):
            for name in (*options.categorical, *options.numeric, *options.drop):
                if folded(name) not in self._columns:
                    raise unknown("column", name, self._columns)

    def _described(self, name: str) -> OwnTable | None:
        if name in self.own or name in catalogue():
            return self.own.get(name)
        if name in entry_points.addresses("datasets"):
            return entry_points.load("datasets", name, OwnTable)
        return OwnTable(source=name, credit=lookup(name).credit)

    def _infer(self, name: str, options: OwnTable) -> Dataset:
        if isinstance(options.source, str) and options.source.startswith("openml:"):
            raw = self._snapshot(lookup(options.source))
            if options.target is None and raw.attrs.get("has_target"):
                numbers = pd.api.types.is_float_dtype(raw.iloc[:, -1])
                task = options.task or ("regression" if numbers else None)
                options = options.model_copy(update={"target": raw.columns[-1], "task": task})
        elif isinstance(options.source, str | Path):
            raw = reading.read(Path(options.source), options)
        else:
            raw = options.source() if callable(options.source) else options.source
            if not isinstance(raw, pd.DataFrame):
                raise InputError(f"{name} must be a path or a DataFrame, not {type(raw).__name__}.")
        self._columns.update(map(folded, raw.columns))
        dataset = infer(name, raw, options)
        log.info("%s", describe(dataset))
        return dataset

    def _load(self, entry: Entry) -> Dataset:
        if entry.recoded_from:
            return recoded(entry, self.load(entry.recoded_from))
        if entry.bundled:
            return conform(entry, bundled.read(entry.bundled, entry.shape[0]))
        if paths := files.find(entry):
            return conform(entry, files.read(entry, paths))
        if entry.obtain:
            raise Unavailable(f"{entry.name} cannot be downloaded. {_by_hand(entry)}")
        raw = self._snapshot(entry)
        dataset = conform(entry, raw, downloaded=True)
        return replace(dataset, warnings=(*dataset.warnings, *raw.attrs["warnings"]))

    def _snapshot(self, entry: Entry) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(cache.get(_snapshot(entry)) or self._fetch(entry)))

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


def _take_snapshot(entry: Entry) -> bytes:
    """Download the table, and keep it only once it has passed the catalogue's checks."""
    log.info("Downloading %s.", entry.name)
    for attempt in range(TRIES):
        time.sleep(attempt * PAUSE_SECONDS)
        try:
            raw, warnings = download(entry)
            raw.attrs["warnings"] = warnings
            snapshot = raw.rename(columns=str).to_parquet()
            if entry.name in catalogue():
                conform(entry, raw, downloaded=True)
        except InputError as error:
            if isinstance(error, Unavailable) and not isinstance(error, Transient):
                raise
            fault = error
        else:
            cache.put(_snapshot(entry), snapshot)
            return snapshot
    raise Unavailable(f"{fault} Gave up after {TRIES} tries.")
