"""The datasets of a plan, loaded and split once for each repeat."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from fewtab.config.experiment import Experiment
from fewtab.config.options import Request
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.leaks.copies import table_digest
from fewtab.datasets.loading import Loader
from fewtab.datasets.user.upstream import spelt_as, with_matches, with_target_of
from fewtab.planning.cautions import cautions
from fewtab.planning.safeguarding import Guard
from fewtab.planning.settings import ResolvedSetting
from fewtab.protocols.base import Split, SplitOptions, TooSmall
from fewtab.results import few_splits
from fewtab.results.runs import Status
from fewtab.utils.errors import InputError, Unavailable
from fewtab.utils.privacy import without_paths


@dataclass(frozen=True)
class PlannedDataset:
    """A dataset's splits under one setting, or the reason why it is missing."""

    name: str
    splits: list[Split] = field(default_factory=list)
    #: The number of repeats to run by default: all that the protocol has, or else one.
    default_repeats: int = 1
    sample: bool = False
    warnings: list[str] = field(default_factory=list)
    #: The table's digest, as stored in `Cell.table`.
    table: str = ""
    missing: str = ""
    status: Status = "unavailable"  # the status that its runs get if it is missing


def datasets_of(
    experiment: Experiment,
    setting: ResolvedSetting,
    request: Request,
    loader: Loader,
    guard: Guard,
    repeats: Collection[int | None],
) -> Iterator[PlannedDataset]:
    """Load and split each dataset of a setting.

    `repeats` has the number of repeats that each method asks for, with None for the protocol's
    default.
    """
    profile, protocol = experiment.profile(request.profile), setting.protocol
    names = dataset_names(experiment, setting, request)
    with_own_tables = not catalogue().keys() >= set(names)

    def planned(name: str) -> PlannedDataset:
        dataset = loader.load(name)
        upstream = dataset.upstream
        if protocol.upstream_dataset:
            upstream = _upstream(experiment, protocol.upstream_dataset, loader)
            upstream = upstream if request.match else spelt_as(upstream, dataset)
        if request.match:
            upstream = with_matches(upstream, dataset, request.match)
        if request.same_target:
            upstream = with_target_of(upstream, dataset)
        limit = protocol.repeats(dataset)
        if limit is not None and (request.repeats or 1) > limit:
            raise InputError(
                f"{name} has {limit} splits under {setting.name}, too few for "
                f"{request.repeats or 1} repeats."
            )
        count = max(number or limit or 1 for number in repeats)
        count = min(count, request.repeats or profile.dataset_repeats.get(name) or count)

        def split(dataset: Dataset, upstream: Dataset | None) -> list[Split]:
            options = SplitOptions(profile.test_rows, profile.upstream_rows, upstream)
            repeats = range(min(count, limit or count))
            splits = [protocol.limited_split(dataset, repeat, options) for repeat in repeats]
            if setting.resolved.on_validation:
                splits = [split.on_validation_rows(profile.test_rows) for split in splits]
            return splits

        optional = setting.listed.where_possible
        try:
            tables, splits = guard.splits((dataset, upstream), setting.safeguards, split, optional)
        except TooSmall as error:
            if not optional:
                raise
            return PlannedDataset(name, missing=str(error), status="unsupported")
        splits, remarks = _distinct(splits, setting, count)
        sample = dataset.sample or bool(upstream and upstream.sample)
        table = table_digest(dataset) if with_own_tables else ""
        guard.say(warnings := cautions(*tables, splits, setting.resolved.on_validation) + remarks)
        return PlannedDataset(name, splits, limit or 1, sample, warnings, table)

    def is_wanted(name: str) -> bool:
        return bool(name in request.datasets or profile.dataset_repeats.get(name, 1))

    for wanted in filter(is_wanted, names):
        if wanted in request.datasets:
            loader.load(wanted)  # raises if a dataset that the user named is unavailable
        try:
            yield planned(wanted)
        except Unavailable as error:
            yield PlannedDataset(wanted, missing=without_paths(str(error)))
            if (other := experiment.stand_ins.get(wanted)) and is_wanted(other):
                try:
                    yield planned(other)
                except Unavailable:
                    continue


def _distinct(
    splits: list[Split], setting: ResolvedSetting, asked: int
) -> tuple[list[Split], list[str]]:
    """Drop repeats with an earlier one's cut-off in time, and warn if fewer than `asked` remain.

    For a table without time order, equal splits are an error.
    """
    dataset = splits[0].dataset
    cause = f"The protocol of {setting.name} limits {dataset.name}, so"
    if dataset.ties.times is None:
        if len({split.key for split in splits}) < len(splits):
            raise InputError(
                f"Two repeats of {dataset.name} under {setting.name} are the same split, and would "
                "count twice. Make the protocol's `split` use `repeat`, or give it a `repeats` "
                "method."
            )
        return splits, few_splits.warning(cause, asked, len(splits))
    first: dict[object, Split] = {}
    for split in splits:
        cut_off = dataset.ties.times[split.test].min()
        first.setdefault(split.key if dataset.test_rows else cut_off, split)
    if len(first) < len(splits):
        cause = f"{dataset.name} has so few dates that"
    return list(first.values()), few_splits.warning(cause, asked, len(first))


def dataset_names(experiment: Experiment, setting: ResolvedSetting, request: Request) -> list[str]:
    """List the datasets to run in a setting.

    A dataset that the user names runs in the settings that list it, or in all settings if none
    does. A member of a group runs only in the settings that list it.
    """
    listed = {name for one in experiment.settings for name in one.datasets or experiment.datasets}
    here = setting.listed.datasets
    named = [name for name in request.datasets if name in here or name not in listed]
    named += [name for name in here if name in request.group_members]
    return list(dict.fromkeys(named if request.datasets or request.group_members else here))


def _upstream(experiment: Experiment, name: str, loader: Loader) -> Dataset:
    try:
        return loader.load(name)
    except Unavailable:
        if name not in experiment.stand_ins:
            raise
        return loader.load(experiment.stand_ins[name])
