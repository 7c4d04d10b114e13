"""Applies the safeguards against leaks to a plan's datasets, and makes their splits."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from fewtab.config.experiment import Experiment
from fewtab.config.safeguards import NONE, Safeguards
from fewtab.config.tables import folded
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.leaks.guarding import as_published, guarded
from fewtab.datasets.leaks.overlap import linked
from fewtab.protocols.base import Split, TooSmall
from fewtab.utils.errors import InputError, unknown

log = logging.getLogger(__name__)

#: How many times to draw the groups, if a draw leaves a part with too few rows of a class.
REDRAWS = 10

Tables = tuple[Dataset, Dataset | None]  # a dataset, and the table to pre-train on
Make = Callable[[Dataset, Dataset | None], list[Split]]  # returns one split for each repeat


@dataclass
class Guard:
    """Checks each table of a plan for leaks once, and logs each decision once."""

    experiment: Experiment
    _tables: dict[object, Tables] = field(default_factory=dict)
    _said: set[str] = field(default_factory=set)
    _columns: set[str] = field(default_factory=set)

    def splits(
        self, tables: Tables, wanted: Safeguards, make: Make, optional: bool
    ) -> tuple[Tables, list[Split]]:
        """Split the tables with `make`, under the strictest safeguards that leave enough rows.

        An `optional` setting never gives up a safeguard on the test rows. It raises `TooSmall`
        instead.
        """
        self._said.update(warning for table in tables if table for warning in table.warnings)
        strictest, first_error = self._guarded(tables, wanted), None
        if self._is_rated(tables[0]) and wanted == Safeguards():
            # Another split could not be rated, so the user has nothing to decide.
            self._said.update(text for table in strictest if table for text in table.warnings)
        for attempt in self._attempts(strictest, tables, wanted, optional):
            try:
                splits = make(*attempt)
            except TooSmall as error:
                first_error = first_error or error
                continue
            if all(map(_is_in_time_order, splits)):
                return attempt, splits
            return self._as_given(tables, wanted, make, optional)
        assert first_error
        raise first_error

    def say(self, warnings: list[str]) -> None:
        for warning in warnings:
            if warning not in self._said:
                log.warning("%s", warning)
        self._said.update(warnings)

    def refuse_unknown_columns(self, wanted: Safeguards) -> None:
        """Raise if a safeguard names a column that none of the tables has."""
        for name in wanted.columns if self._columns else ():
            if folded(name) not in self._columns:
                raise unknown("column", name, self._columns)

    def _guarded(self, tables: Tables, wanted: Safeguards) -> Tables:
        dataset, upstream = tables
        key = dataset, upstream and upstream.key, wanted
        if key not in self._tables:
            for table in filter(None, tables):
                self._columns.update(map(folded, [*table.features, *table.dropped]))
            self.refuse_unknown_columns(dataset.safeguards)
            if self._is_published(dataset) and wanted == Safeguards():
                upstream = upstream and replace(upstream, as_published=True)
                dataset = as_published(dataset)
            else:
                find_groups = dataset.safeguards.overridden_by(wanted).group != NONE
                dataset = guarded(dataset, wanted)
                upstream = upstream and linked(guarded(upstream, wanted), dataset, find_groups)
            paired = upstream if dataset.upstream else None
            self._tables[key] = replace(dataset, upstream=paired), upstream
        return self._tables[key]

    def _is_published(self, dataset: Dataset) -> bool:
        """Say whether a dataset keeps its paper's split.

        Only those that the experiment file lists can.
        """
        return self.experiment.published_splits and self._is_listed(dataset)

    def _is_rated(self, dataset: Dataset) -> bool:
        """Say whether a catalogue's dataset is one of the fixed tasks of a rated experiment."""
        return bool(self.experiment.rated_against) and self._is_listed(dataset) and not dataset.own

    def _is_listed(self, dataset: Dataset) -> bool:
        experiment = self.experiment
        listed = [name for one in experiment.settings for name in one.datasets]
        return dataset.name in (*listed, *experiment.datasets, *experiment.stand_ins.values())

    def _attempts(
        self, strictest: Tables, tables: Tables, wanted: Safeguards, optional: bool
    ) -> Iterator[Tables]:
        """Yield the tables under ever looser safeguards, to be tried until one leaves enough rows.

        The safeguards on the test rows are given up last.
        """
        yield strictest
        dataset, upstream = strictest
        if not (dataset.ties or (upstream and upstream.ties)):
            return
        for draw in range(1 if dataset.ties.groups is None else REDRAWS):
            yield _with_only_test_rows_guarded(strictest, draw)
        if optional:
            return
        asked, by = tables[0].safeguards.overridden_by(wanted), dataset.safeguards.time
        if dataset.ties.times is not None and not asked.time:
            wanted = wanted.model_copy(update={"time": NONE})
            yield self._loosened(tables, wanted, dataset, f"by {by}")
        if dataset.ties.groups is not None and not (asked.group or asked.group_duplicates):
            wanted = wanted.model_copy(update={"group": NONE, "group_duplicates": False})
            yield self._loosened(tables, wanted, dataset, "with its groups and copies kept apart")

    def _loosened(self, tables: Tables, wanted: Safeguards, strict: Dataset, how: str) -> Tables:
        dataset, upstream = self._guarded(tables, wanted)
        warning = (
            f"{dataset.name} cannot be split {how} in this setting, since a part would have too "
            "few rows. It is split without that safeguard, so its scores may be too high."
        )
        warnings = (*dataset.warnings, warning)
        hidden = strict.hidden if len(strict.hidden) > len(dataset.hidden) else dataset.hidden
        return replace(dataset, hidden=hidden, warnings=warnings), upstream

    def _as_given(
        self, tables: Tables, wanted: Safeguards, make: Make, optional: bool
    ) -> tuple[Tables, list[Split]]:
        """Split without time order, and warn about it.

        Official folds and plugin protocols choose their own test rows, regardless of time. Raise if
        the user asked for time order.
        """
        name, time = tables[0].name, self._guarded(tables, wanted)[0].safeguards.time
        text = f"{name} is ordered by {time}, but its protocol or official folds ignore that"
        if tables[0].safeguards.overridden_by(wanted).time:
            raise InputError(f"{text}. Leave out --time, or use a built-in protocol on the table.")
        wanted = wanted.model_copy(update={"time": NONE})
        (dataset, upstream), splits = self.splits(tables, wanted, make, optional)
        warning = f"{text}, so the scores do not show how well a method predicts the future."
        return (replace(dataset, warnings=(*dataset.warnings, warning)), upstream), splits


def _with_only_test_rows_guarded(tables: Tables, draw: int) -> Tables:
    def loosened(table: Dataset) -> Dataset:
        return replace(table, ties=replace(table.ties, only_for_test=True, draw=draw))

    dataset, upstream = loosened(tables[0]), tables[1] and loosened(tables[1])
    warning = (
        f"{dataset.name} is too small to keep groups and times apart in every part of a split. "
        "Its test rows are kept apart, and the other rows are divided at random."
    )
    paired = upstream if dataset.upstream else None
    return replace(dataset, upstream=paired, warnings=(*dataset.warnings, warning)), upstream


def _is_in_time_order(split: Split) -> bool:
    times = split.dataset.ties.times
    return times is None or times[split.seen_rows()].max() < times[split.test].min()
