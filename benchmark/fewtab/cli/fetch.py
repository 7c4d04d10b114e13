"""`fewtab fetch`: datasets, and the weights that methods need."""

from collections.abc import Iterator, Sequence

from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.download.weights import download_weights
from fewtab.datasets.loading import Loader
from fewtab.plugins import entry_points, registry
from fewtab.plugins.specs import Spec
from fewtab.utils.errors import InputError, Unavailable, unknown


def fetch(names: Sequence[str]) -> Iterator[str]:
    """A line for each that is now at hand. Those that cannot be had raise at the end."""
    known = {*catalogue(), *entry_points.addresses("datasets"), *registry.installed()}
    for name in names:
        if name not in known and not name.startswith("openml:"):
            raise unknown("dataset or method", name, known)
    loader, missing = Loader(), []
    for name in names:
        try:
            if name in registry.installed():
                for weights in registry.load(Spec(name, {}))[0].weights:
                    download_weights(weights, loader.offline)
                yield f"{name}: needs no further weights"
            else:
                rows, features = loader.load(name).features.shape
                yield f"{name}: {rows:,} rows, {features} features"
        except Unavailable as error:
            missing.append(str(error))
    if missing:
        raise InputError("\n".join(missing))
