"""Checksummed files in the cache. One that is damaged counts as absent, and is made again."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from fewtab.utils.disk import cache_folder, write_atomically

log = logging.getLogger(__name__)

CHECKSUM_BYTES = 32
#: fewtab names its files by a digest or a time. Other files in the folder may be the user's.
OURS = re.compile("[0-9a-f]{16,}")

T = TypeVar("T")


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
    except OSError as error:
        log.warning("The cache file %s cannot be read (%s), and is not used.", path, error.strerror)
        return None
    checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    if hashlib.sha256(content).digest() == checksum:
        return content
    _discard(path)
    return None


def parsed(name: str, parse: Callable[[bytes], T]) -> T | None:
    """Return a cached file's parsed content, or None. A file that `parse` refuses is discarded."""
    if (content := get(name)) is None:
        return None
    try:
        return parse(content)
    except (ValueError, TypeError, KeyError):
        _discard(cache_folder() / name)
        return None


def names(folder: str) -> list[str]:
    with suppress(OSError):
        return [f"{folder}/{path.name}" for path in sorted((cache_folder() / folder).glob("[!.]*"))]
    return []


def parsed_all(folder: str, parse: Callable[[bytes], T]) -> list[T]:
    """Return the parsed content of a folder's undamaged files, in the order of their names."""
    return [found for name in names(folder) if (found := parsed(name, parse)) is not None]


def size(folder: str) -> int:
    return sum(status.st_size for status in _files(folder).values())


def trim(folder: str, most_bytes: int) -> int:
    """Delete our oldest files in a folder until the rest are small enough. Return their size."""
    files = {path: status for path, status in _files(folder).items() if OURS.fullmatch(path.name)}
    total = sum(status.st_size for status in files.values())
    for path in sorted(files, key=lambda path: files[path].st_mtime_ns):
        if total <= most_bytes:
            break
        with suppress(OSError):
            path.unlink(missing_ok=True)
            total -= files[path].st_size
    return total


def _discard(path: Path) -> None:
    log.warning("The cache file %s is damaged, and will be made again.", path)
    with suppress(OSError):
        path.unlink()


def _files(folder: str) -> dict[Path, os.stat_result]:
    found = {}
    for path in (cache_folder() / folder).rglob("[!.]*"):
        with suppress(OSError):  # another command may be trimming too
            if path.is_file():
                found[path] = path.stat()
    return found
