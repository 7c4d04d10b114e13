"""What `fewtab list` prints: a name, and whether it can run here."""

from collections.abc import Iterator

from fewtab import experiment, registry
from fewtab.datasets.catalogue import catalogue, lookup
from fewtab.datasets.loading import whereabouts
from fewtab.errors import InputError
from fewtab.specs import Spec


def methods() -> Iterator[tuple[str, str]]:
    for name in sorted(registry.installed()):
        try:
            reason = registry.load(Spec(name, {}))[0].unavailable(name)
        except InputError as error:
            reason = " ".join(str(error).split())
        yield name, f"unavailable: {reason}" if reason else "ready"


def datasets() -> Iterator[tuple[str, str]]:
    return ((name, whereabouts(entry)) for name, entry in catalogue().items())


def experiments() -> Iterator[tuple[str, str]]:
    for name, path in experiment.built_in().items():
        own = experiment.read(path)
        needed = {
            dataset for setting in own.settings for dataset in setting.datasets or own.datasets
        }
        absent = sorted(d for d in needed if not whereabouts(lookup(d)).startswith("ready"))
        state = (
            f"{len(needed) - len(absent)} of {len(needed)} datasets at hand" if absent else "ready"
        )
        yield name, f"{state}: {own.title}"
