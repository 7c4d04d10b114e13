"""Where the cache lives, and writes that a crash cannot leave half done."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from fewtab.utils.errors import InputError


def cache_folder() -> Path:
    return Path(
        os.environ.get("FEWTAB_CACHE") or platformdirs.user_cache_dir("fewtab")
    ).expanduser()


def data_folder() -> Path | None:
    if not os.environ.get("FEWTAB_DATA"):
        return None
    folder = Path(os.environ["FEWTAB_DATA"]).expanduser()
    if not folder.is_dir():
        raise InputError(f"FEWTAB_DATA is {folder}, which is not a folder.")
    return folder


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """Write a file so that it holds either all of `content` or what it held before.

    Without `durable`, a power cut may still damage it, which is fine for files with a checksum.
    """
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        if durable:
            os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block raises no error."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other commands from changing the file meanwhile."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
