"""`fewtab fetch`: datasets, and the weights that methods need."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from typer import Argument


def fetch(names: Annotated[list[str], Argument(help="Datasets, openml:ID, or methods.")]) -> None:
    """Download datasets or methods' weights into the cache, so that runs need no network."""
    for line in downloads(names):
        print(line)


def downloads(names: Sequence[str]) -> Iterator[str]:
    """Yield a line for each finished download. Failures are raised together at the end."""
    from fewtab.datasets.catalogue.entries import catalogue
    from fewtab.datasets.download.weights import download_weights
    from fewtab.datasets.loading import Loader
    from fewtab.datasets.openml_names import parse_openml
    from fewtab.plugins import entry_points, registry
    from fewtab.plugins.specs import Spec
    from fewtab.utils.errors import InputError, unknown

    known = {*catalogue(), *entry_points.addresses("datasets"), *registry.installed()}
    for name in names:
        if name not in known and not parse_openml(name):
            raise unknown("dataset or method", name, known)
    loader, pending, errors = Loader(), list(names), []
    while pending:
        name = pending.pop(0)
        try:
            if name in registry.installed():
                for weights in registry.load(Spec(name, {})).method.weights:
                    download_weights(weights, loader.hosts)
                yield f"{name}: needs no further weights"
            elif (tasks := loader.expand(name)) != [name]:
                pending = tasks + pending
            else:
                rows, features = loader.load(name).features.shape
                loader.loaded.clear()  # a suite's tables may not fit in memory together
                yield f"{name}: {rows:,} rows, {features} features"
        except InputError as error:
            errors.append(str(error))
    if errors:
        raise InputError("\n".join(errors))
