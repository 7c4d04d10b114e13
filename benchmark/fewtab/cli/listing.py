"""What `fewtab list` prints: a name, and whether it can run here."""

from collections.abc import Iterator

from fewtab.config import experiment
from fewtab.config.tables import OwnTable
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.loading import whereabouts
from fewtab.plugins import entry_points, registry
from fewtab.plugins.specs import Spec
from fewtab.reporting.document import marked
from fewtab.utils.errors import InputError


def methods() -> Iterator[tuple[str, str]]:
    for name in sorted(registry.installed()):
        try:
            reason = registry.load(Spec(name, {}))[0].unavailable(name)
        except InputError as error:
            reason = str(error)
        yield name, _unavailable(reason) if reason else "ready" + marked(name).removeprefix(name)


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


def experiments() -> Iterator[tuple[str, str]]:
    for name in experiment.names():
        try:
            own = experiment.read(experiment.locate(name))
        except InputError as error:
            yield name, _unavailable(error)
            continue
        needed = {name for setting in own.settings for name in setting.datasets or own.datasets}
        protocols = (setting.protocol for setting in own.settings)
        needed |= {p.upstream for p in protocols if p.kind == "fewshot" and p.upstream}
        listed = (catalogue()[name] for name in needed & catalogue().keys())
        absent = sum(not whereabouts(entry).startswith("ready") for entry in listed)
        state = f"{len(needed) - absent} of {len(needed)} datasets at hand" if absent else "ready"
        yield name, f"{state if needed else 'for the tables that -d names'}: {own.title}"


def _unavailable(reason: object) -> str:
    return f"unavailable: {' '.join(str(reason).split())}"
