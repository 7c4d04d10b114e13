"""The datasets of a plan, loaded and split."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field

from fewtab.config.experiment import Experiment, Setting
from fewtab.config.options import Request, profile_named
from fewtab.datasets.dataset import Dataset, spelt_as
from fewtab.datasets.loading import Loader
from fewtab.datasets.user.leakage import repeated_rows
from fewtab.protocols.base import Split
from fewtab.protocols.fewshot import FewShotSplit, SmallPool
from fewtab.protocols.settings import FewShot
from fewtab.protocols.supervised import SupervisedSplit
from fewtab.results.runs import Status
from fewtab.utils.errors import Unavailable
from fewtab.utils.privacy import without_paths

log = logging.getLogger(__name__)

FEW_TEST_ROWS = 100


@dataclass(frozen=True)
class Slot:
    """A dataset under a setting: its split, or the reason why it cannot be had."""

    name: str
    dataset: Dataset | None = None
    split: Split | None = None
    missing: str | None = None
    sample: bool = False
    warnings: list[str] = field(default_factory=list)
    status: Status = "unavailable"  # of its runs, where it is missing


def slots(
    experiment: Experiment, setting: Setting, request: Request, loader: Loader
) -> Iterator[Slot]:
    """A named dataset goes to the settings that list it, or to all where none does."""
    listed = {name for own in experiment.settings for name in own.datasets or experiment.datasets}
    named = [name for name in request.datasets if name in setting.datasets or name not in listed]
    profile = profile_named(experiment, request.profile)
    limit = profile.test_rows

    def slot(name: str) -> Slot:
        protocol, tables = setting.protocol, [loader.load(name)]
        if not isinstance(protocol, FewShot):
            split: Split = SupervisedSplit(tables[0], protocol, limit)
        else:
            tables += (
                [_upstream(experiment, protocol.upstream, loader)] if protocol.upstream else []
            )
            tables[1:] = [spelt_as(other, tables[0]) for other in tables[1:]]
            other = tables[1] if protocol.upstream else None
            try:
                split = FewShotSplit(tables[0], protocol, limit, other, profile.upstream_rows)
            except SmallPool as error:
                if not setting.where_possible:
                    raise
                return Slot(name, missing=str(error), status="unsupported")
        warnings = [warning for table in tables for warning in table.warnings]
        warnings += _review(split, *tables) if any(table.own for table in tables) else []
        warnings += [
            f"The upstream table is only a sample: {t.name}." for t in tables[1:] if t.sample
        ]
        return Slot(name, tables[0], split, None, any(table.sample for table in tables), warnings)

    for wanted in dict.fromkeys(named if request.datasets else setting.datasets):
        if request.datasets:
            loader.load(wanted)  # one that the user named must be at hand
        try:
            yield slot(wanted)
        except Unavailable as error:
            yield Slot(wanted, missing=without_paths(str(error)))
            if other := experiment.stand_ins.get(wanted):
                try:
                    yield slot(other)
                except Unavailable:
                    continue


def _review(split: Split, dataset: Dataset, upstream: Dataset | None = None) -> list[str]:
    """Say how a user's table was split, and return what limits trust in its scores."""
    warnings = []
    if (count := split.sizes["test rows"]) < FEW_TEST_ROWS:
        warnings.append(
            f"{dataset.name} leaves only {count} test rows. Intervals and tests do not allow for "
            "their luck, so other rows may rank the methods differently."
        )
    if isinstance(split, FewShotSplit):
        log.info("  Shared columns: %s.", ", ".join(split.shared) or "none")
        if min(map(len, split.pool)) < 2 * split.setting.shots:
            warnings.append(
                f"{dataset.name} has so few rows that its support sets are much alike, "
                "which makes intervals too narrow. Use fewer shots."
            )
        if upstream:
            warnings += repeated_rows(dataset, upstream, split.shared)
            warnings += [f"{dataset.name}: {own}" for own in split.shifts()]
            if not split.shared:
                warnings.append(f"{dataset.name} and {upstream.name} share no column's name.")
            if upstream.target != dataset.target:
                log.info("  The targets differ in name or classes, and count as two tasks.")
    for warning in warnings:
        log.warning("%s", warning)
    return warnings


def _upstream(experiment: Experiment, name: str, loader: Loader) -> Dataset:
    try:
        return loader.load(name)
    except Unavailable:
        if name not in experiment.stand_ins:
            raise
        return loader.load(experiment.stand_ins[name])
