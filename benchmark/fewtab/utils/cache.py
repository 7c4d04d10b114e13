"""Checksummed files in the cache. One that is damaged counts as absent, and is made again."""

import hashlib
import logging

from fewtab.utils.disk import cache_folder, write_atomically

log = logging.getLogger(__name__)


def put(name: str, content: bytes) -> None:
    write_atomically(
        cache_folder() / name, hashlib.sha256(content).digest() + content, durable=False
    )


def get(name: str) -> bytes | None:
    path = cache_folder() / name
    try:
        stored = path.read_bytes()
    except FileNotFoundError:
        return None
    if hashlib.sha256(stored[32:]).digest() == stored[:32]:
        return stored[32:]
    log.warning("The cache file %s is damaged, and will be made again.", path)
    path.unlink(missing_ok=True)
    return None


def get_all(folder: str) -> list[bytes]:
    """The sound files of a folder, in the order of their names."""
    paths = sorted((cache_folder() / folder).glob("[!.]*"))
    return [content for path in paths if (content := get(f"{folder}/{path.name}")) is not None]
