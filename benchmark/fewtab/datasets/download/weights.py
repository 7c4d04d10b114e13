"""Downloads the published weights that a method needs."""

import hashlib

from fewtab.core.weights import Weights
from fewtab.datasets.download.hosts import Hosts, Refused
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import Unavailable


def download_weights(weights: Weights, hosts: Hosts) -> None:
    """Put the file into the cache, unless the right one is already there."""
    if not weights.fault():
        return
    if weights.path != weights.download_path:
        raise Unavailable(f"{weights.fault()}.")
    instructions = (
        f"Get {weights.url}, and put it in the folder named by FEWTAB_DATA as {weights.file}."
    )
    if hosts.offline:
        raise Unavailable(f"Downloads are off. {instructions}")

    def checked(content: bytes) -> bytes:
        if weights.sha256 not in (None, hashlib.sha256(content).hexdigest()):
            raise Refused("the download is not the published file")
        return content

    try:
        content = hosts.get(weights.url, weights.file, checked, patient=True)
    except Unavailable as error:
        raise Unavailable(f"{error} {instructions}") from error
    write_atomically(weights.download_path, content)
