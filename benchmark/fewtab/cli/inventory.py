"""The lines of `fewtab list`: each name, and whether it can run here."""

from collections.abc import Iterator

from fewtab.config import experiment
from fewtab.config.tables import OwnTable
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.loading import whereabouts
from fewtab.plugins import entry_points, loading, registry
from fewtab.plugins import metrics as metric_plugins
from fewtab.plugins.specs import Spec
from fewtab.protocols import registry as protocol_registry
from fewtab.utils.errors import InputError


def methods() -> Iterator[tuple[str, str]]:
    for name in sorted(registry.installed()):
        try:
            reason = registry.load(Spec(name, {})).method.unavailable(name)
        except InputError as error:
            reason = str(error)
        yield name, _unavailable(reason) if reason else "ready"


def datasets() -> Iterator[tuple[str, str]]:
    for name, entry in catalogue().items():
        yield name, whereabouts(entry)
    for name in sorted(entry_points.addresses("datasets").keys() - catalogue().keys()):
        try:
            entry_points.load("datasets", name, OwnTable)
        except InputError as error:
            yield name, _unavailable(error)
        else:
            yield name, "ready (from a package)"


def protocols() -> Iterator[tuple[str, str]]:
    for name in sorted(entry_points.addresses("protocols")):
        try:
            kind = loading.find("protocols", name).value
        except InputError as error:
            yield name, _unavailable(error)
        else:
            yield name, f"ready: {(kind.__doc__ or name).splitlines()[0]}"


def metrics() -> Iterator[tuple[str, str]]:
    for name in sorted(entry_points.addresses("metrics")):
        try:
            _, metric = metric_plugins.load(name)
        except InputError as error:
            yield name, _unavailable(error)
        else:
            yield name, f"{metric.axis}, for {', '.join(metric.tasks)}"


def experiments() -> Iterator[tuple[str, str]]:
    for name in experiment.names():
        try:
            path = experiment.locate(name)
            found = experiment.read(path)
            used = [protocol_registry.resolve(s.protocol, path.parent) for s in found.settings]
        except InputError as error:
            yield name, _unavailable(error)
            continue
        needed = {name for setting in found.settings for name in setting.datasets or found.datasets}
        needed |= {other for one in used if (other := one.protocol.upstream_dataset)}
        listed = (catalogue()[name] for name in needed & catalogue().keys())
        absent = sum(not whereabouts(entry).startswith("ready") for entry in listed)
        state = f"{len(needed) - absent} of {len(needed)} datasets at hand" if absent else "ready"
        yield name, f"{state if needed else 'for the tables that -d names'}: {found.title}"


def _unavailable(reason: object) -> str:
    return f"unavailable: {' '.join(str(reason).split())}"
