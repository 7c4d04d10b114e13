"""Downloads the published weights that a method needs."""

import hashlib
import logging

import requests

from fewtab.core.weights import Weights
from fewtab.datasets.download import plain
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import Unavailable

log = logging.getLogger(__name__)

SILENCE_SECONDS = 60


def download_weights(weights: Weights, offline: bool) -> None:
    """Put the file into the cache, unless the right one is already there."""
    if not weights.fault():
        return
    if weights.path != weights.download_path:
        raise Unavailable(f"{weights.fault()}.")
    instructions = (
        f"Get {weights.url}, and put it in the folder named by FEWTAB_DATA as {weights.file}."
    )
    if offline:
        raise Unavailable(f"Downloads are off. {instructions}")
    log.info("Downloading %s.", weights.file)
    try:
        content = plain.get(weights.url, SILENCE_SECONDS)
    except requests.RequestException as error:
        raise Unavailable(
            f"The download failed ({type(error).__name__}). {instructions}"
        ) from error
    except plain.HttpError as error:
        raise Unavailable(f"The server answered HTTP {error.status}. {instructions}") from error
    if weights.sha256 not in (None, hashlib.sha256(content).hexdigest()):
        raise Unavailable(f"The download is not the published file. {instructions}")
    write_atomically(weights.download_path, content)
