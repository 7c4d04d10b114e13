"""Checksummed files in the cache. One that is damaged counts as absent, and is made again."""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path

from fewtab.utils.disk import cache_folder, write_atomically

log = logging.getLogger(__name__)

CHECKSUM_BYTES = 32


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
    checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    if hashlib.sha256(content).digest() == checksum:
        return content
    log.warning("The cache file %s is damaged, and will be made again.", path)
    path.unlink(missing_ok=True)
    return None


def names(folder: str) -> list[str]:
    return [f"{folder}/{path.name}" for path in sorted((cache_folder() / folder).glob("[!.]*"))]


def get_all(folder: str) -> list[bytes]:
    """The sound files of a folder, in the order of their names."""
    return [content for name in names(folder) if (content := get(name)) is not None]


def size(folder: str) -> int:
    return sum(status.st_size for status in _files(folder).values())


def trim(folder: str, most_bytes: int) -> int:
    """Delete a folder's oldest files until it is small enough, and return its size."""
    files = _files(folder)
    total = sum(status.st_size for status in files.values())
    for path in sorted(files, key=lambda path: files[path].st_mtime_ns):
        if total <= most_bytes:
            break
        path.unlink(missing_ok=True)
        total -= files[path].st_size
    return total


def _files(folder: str) -> dict[Path, os.stat_result]:
    found = {}
    for path in (cache_folder() / folder).rglob("[!.]*"):
        with suppress(FileNotFoundError):  # another command may be trimming too
            if path.is_file():
                found[path] = path.stat()
    return found
