"""Loads a dataset from a user's table, the bundled tables, FEWTAB_DATA, the cache or a server."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fewtab.config.recodings import Pair, RecodedTable, Recoding
from fewtab.config.tables import OwnTable, folded
from fewtab.datasets.catalogue import bundled, files
from fewtab.datasets.catalogue.conforming import conform
from fewtab.datasets.catalogue.entries import Entry, catalogue, lookup, pair_caption
from fewtab.datasets.catalogue.harmonised.building import harmonised
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.download import published, snapshots
from fewtab.datasets.download.hosts import Hosts, NotDownloaded, host_of
from fewtab.datasets.openml_names import parse_openml
from fewtab.datasets.raw import RawTable
from fewtab.datasets.recoding import recoded
from fewtab.datasets.tasks.building import column_names, task_dataset
from fewtab.datasets.user import reading
from fewtab.datasets.user.frames import as_pandas, is_table, with_tidy_names
from fewtab.datasets.user.inference import describe, infer
from fewtab.datasets.user.upstream import spelt_as
from fewtab.plugins import entry_points
from fewtab.utils.errors import InputError, Unavailable, unknown

log = logging.getLogger(__name__)


class Loader:
    """Loads each dataset once, and stops asking a host after it could not be reached.

    Args:
        offline: Download nothing. `FEWTAB_OFFLINE=1` has the same effect.
        user_tables: Users' tables, by the names under which they are loaded.
    """

    def __init__(
        self, offline: bool = False, user_tables: Mapping[str, OwnTable] | None = None
    ) -> None:
        self.hosts = Hosts(offline or os.environ.get("FEWTAB_OFFLINE", "") not in ("", "0"))
        self.user_tables = dict(user_tables or {})
        #: The experiment's own pairs and recodings. A recoding applies to the dataset of the same
        #: name, except where that dataset is one side of a pair.
        self.pairs: dict[str, Pair] = {}
        self.recodings: dict[str, Recoding] = {}
        self._recoded: dict[str, Dataset] = {}
        self.loaded: dict[str, Dataset] = {}
        self._warned: set[str] = set()
        self._failed: dict[str, str] = {}  # why each table could not be downloaded
        self._columns: set[str] = set()  # the column names of users' tables, as they were read

    def load(self, name: str) -> Dataset:
        """Load a dataset by name.

        It may be from the catalogue, a user or a plugin, or be `openml:ID` or `openml:task:ID`.
        """
        if name in self.recodings and name not in self._recoded:
            self._recoded[name] = self._recode(name, self.recodings[name])
        return self._recoded.get(name) or self._original(name)

    def _original(self, name: str) -> Dataset:
        if name not in self.loaded:
            if name in self.pairs:
                self.loaded[name] = self._pair(name, self.pairs[name])
            elif options := self._described(name):
                self.loaded[name] = self._infer(name, options)
            else:
                self.loaded[name] = self._load(lookup(name))
            self._warn(self.loaded[name])
        return self.loaded[name]

    def _warn(self, dataset: Dataset) -> None:
        for warning in dataset.warnings:
            if warning not in self._warned:
                log.warning("%s", warning)
        self._warned.update(dataset.warnings)

    def _recode(self, name: str, recoding: Recoding) -> Dataset:
        original = self._original(name)
        if original.upstream:
            raise InputError(f"{name} is a pair, so it cannot be recoded or used in another pair.")
        self._warn(dataset := recoded(original, recoding))
        return dataset

    def _pair(self, name: str, pair: Pair) -> Dataset:
        sides: list[RecodedTable] = [pair.upstream, pair.downstream]
        upstream, dataset = (self._recode(side.table, side) for side in sides)
        return replace(
            dataset,
            name=name,
            family=dataset.family or dataset.name,
            own=name in self.pairs,
            upstream=spelt_as(upstream, dataset),
        )

    def expand(self, name: str) -> list[str]:
        """Expand `openml:suite:ID` into its tasks' names, in order.

        Leave any other name as it is.
        """
        if not name.startswith("openml:suite:") or not (remote := parse_openml(name)):
            return [name]
        with self._downloading(name):
            return [f"openml:task:{task}" for task in snapshots.suite(remote.id, self.hosts)]

    def caption(self, name: str) -> tuple[str, str]:
        """Return a dataset's title and credit without downloading it.

        Raise if the name is unknown.
        """
        if pair := self.pairs.get(name):
            sides = pair.upstream, pair.downstream
            title, credit = pair_caption(*(self.caption(side.table) for side in sides))
            return pair.title or title, credit
        if name not in catalogue() and name not in self.user_tables:
            known = {*catalogue(), *self.user_tables, *self.pairs}
            known |= entry_points.addresses("datasets").keys()
            if name not in known and not name.startswith("openml:"):
                raise unknown("dataset", name, known)
        try:
            described = self._described(name) or lookup(name)
        except Unavailable:
            return name, ""
        credit = described.credit
        remote = parse_openml(described.source) if isinstance(described, OwnTable) else None
        if remote and remote.kind != "dataset" and "credit" not in described.model_fields_set:
            credit = f"OpenML {remote.kind} {remote.id}"
        return described.title or name, credit

    def refuse_unknown_columns(self) -> None:
        """Raise if an option names a column that none of the loaded user tables has."""
        loaded = [options for name, options in self.user_tables.items() if name in self.loaded]
        for options in loaded:
            for name in (*options.categorical, *options.numeric, *options.drop):
                if folded(name) not in self._columns:
                    raise unknown("column", name, self._columns)

    def _described(self, name: str) -> OwnTable | None:
        """Return the options for reading a table, or None for a dataset of the catalogue."""
        if name in self.user_tables or name in catalogue():
            return self.user_tables.get(name)
        if name in entry_points.addresses("datasets"):
            return entry_points.load("datasets", name, OwnTable)
        remote = parse_openml(name)
        if remote and remote.kind != "dataset":
            return OwnTable(source=name)
        return OwnTable(source=name, credit=lookup(name).credit)

    def _infer(self, name: str, options: OwnTable) -> Dataset:
        remote = parse_openml(options.source)
        if remote and remote.kind == "suite":
            raise InputError(f"{options.source} is a suite, not one table. Name one of its tasks.")
        if remote and remote.kind == "task":
            with self._downloading(options.source):
                task, raw = snapshots.task(remote.id, self.hosts)
            self._columns.update(map(folded, column_names(task, raw)))
            dataset = task_dataset(name, task, raw, options)
        else:
            raw = self._snapshot(lookup(options.source)) if remote else _read(name, options)
            tidied, _ = with_tidy_names(name, raw.frame[:0])
            self._columns.update(map(folded, [*raw.frame.columns, *tidied.columns]))
            dataset = infer(name, raw, _with_default_target(options, raw))
        log.info("%s", describe(dataset))
        if dataset.target.name in options.drop:
            log.warning(
                "%s keeps %s in spite of --drop, because it is the target.",
                name,
                dataset.target.name,
            )
        return dataset

    def _load(self, entry: Entry) -> Dataset:
        if entry.pair:
            return self._pair(entry.name, entry.pair)
        if entry.sources:
            dataset = harmonised(entry.name, *(self._source(entry, one) for one in entry.sources))
            self._warn(dataset.upstream or dataset)
            return dataset
        if entry.recoded:
            return replace(self._recode(entry.recoded.table, entry.recoded), name=entry.name)
        if entry.bundled:
            return conform(entry, bundled.read(entry.bundled, entry.shape[0]))
        if paths := files.find(entry):
            dataset = conform(entry, files.read(entry, paths))
            return replace(dataset, warnings=(*dataset.warnings, *files.notes(entry, paths)))
        if entry.obtain:
            raise Unavailable(f"{entry.name} cannot be downloaded. {_manual_download(entry)}")
        return self._downloaded(entry)

    def _downloaded(self, entry: Entry) -> Dataset:
        raw = self._snapshot(entry)
        dataset = conform(entry, raw.frame, downloaded=True)
        return replace(dataset, warnings=(*dataset.warnings, *raw.warnings))

    def _source(self, pair: Entry, source: Entry) -> pd.DataFrame:
        paths = files.find(source)
        return files.read(source, paths) if paths else self._snapshot(source, pair.name).frame

    def _snapshot(self, entry: Entry, part_of: str | None = None) -> RawTable:
        """Return a downloaded table. One that fails is not asked for again by each setting."""
        if entry.name not in self._failed:
            try:
                with self._downloading(part_of or entry.name, entry.files):
                    return snapshots.table(entry, self.hosts)
            except Unavailable as error:
                self._failed[entry.name] = str(error)
        raise Unavailable(self._failed[entry.name])

    @contextmanager
    def _downloading(self, name: str, file_names: Sequence[str] = ()) -> Iterator[None]:
        """Turn a missing network into an error that says how to get `name`."""
        try:
            yield
        except NotDownloaded as error:
            when = f"{error} Later" if str(error) else "When online"
            message = f"{name} has not been downloaded. {when}, run `fewtab fetch {name}`."
            if file_names:
                message += f" Or put {file_names[0]} in the folder named by FEWTAB_DATA."
            raise Unavailable(message) from None


def whereabouts(entry: Entry) -> str:
    """Say whether a dataset is ready to use, or else where it comes from, without loading it."""
    if parts := [*map(lookup, entry.made_from), *entry.sources]:
        states = dict.fromkeys(map(whereabouts, parts))
        return "; ".join([state for state in states if not state.startswith("ready")] or states)
    if entry.bundled:
        return "ready (bundled)"
    if files.find(entry):
        return "ready (FEWTAB_DATA)"
    if snapshots.exists(entry.name):
        return "ready (downloaded)"
    if entry.obtain:
        return f"missing. {_manual_download(entry)}"
    if entry.url:
        return f"downloads from {host_of(published.address(entry))}"
    return "downloads from UCI" if entry.uci else f"downloads from OpenML (id {entry.openml})"


def _manual_download(entry: Entry) -> str:
    return (
        f"Get it from {entry.obtain}, and put it in the folder named by FEWTAB_DATA "
        f"as {' or '.join(entry.files)}."
    )


def _read(name: str, options: OwnTable) -> RawTable:
    if isinstance(options.source, str | Path):
        return reading.read(Path(options.source), options)
    frame = options.source() if callable(options.source) else options.source
    if not is_table(frame):
        raise InputError(f"{name} must be a path or a DataFrame, not {type(frame).__name__}.")
    return RawTable(as_pandas(frame))


def _with_default_target(options: OwnTable, raw: RawTable) -> OwnTable:
    if options.target is not None or not raw.has_target:
        return options
    numbers = pd.api.types.is_float_dtype(raw.frame.iloc[:, -1])
    task = options.task or ("regression" if numbers else None)
    return options.model_copy(update={"target": raw.frame.columns[-1], "task": task})
