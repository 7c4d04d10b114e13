"""`fewtab fetch`: datasets, and the weights that methods need."""

import hashlib
import logging
from collections.abc import Iterator, Sequence

import requests

from fewtab.core.weights import Weights
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.loading import Loader
from fewtab.plugins import entry_points, registry
from fewtab.plugins.specs import Spec
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError, Unavailable, unknown

log = logging.getLogger(__name__)

SILENCE_SECONDS = 60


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
                    _download(weights, loader.offline)
                yield f"{name}: needs no further weights"
            else:
                rows, features = loader.load(name).features.shape
                yield f"{name}: {rows:,} rows, {features} features"
        except Unavailable as error:
            missing.append(str(error))
    if missing:
        raise InputError("\n".join(missing))


def _download(weights: Weights, offline: bool) -> None:
    if not weights.fault():
        return
    if weights.path != weights.download_path:
        raise Unavailable(f"{weights.fault()}.")
    by_hand = f"Get {weights.url}, and put it in the folder named by FEWTAB_DATA as {weights.file}."
    if offline:
        raise Unavailable(f"Downloads are off. {by_hand}")
    log.info("Downloading %s.", weights.file)
    try:
        response = requests.get(weights.url, timeout=SILENCE_SECONDS)
    except requests.RequestException as error:
        raise Unavailable(f"The download failed ({type(error).__name__}). {by_hand}") from error
    if not response.ok:
        raise Unavailable(f"The server answered HTTP {response.status_code}. {by_hand}")
    if weights.sha256 not in (None, hashlib.sha256(response.content).hexdigest()):
        raise Unavailable(f"The download is not the published file. {by_hand}")
    write_atomically(weights.download_path, response.content)
