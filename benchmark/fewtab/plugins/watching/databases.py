"""Hashing SQLite databases. In WAL mode, commits stay in a log until a checkpoint copies them."""

import hashlib
import os
import struct
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

#: SQLite makes and removes these beside a database, even for a reader.
COMPANIONS = ("-journal", "-shm", "-wal")
#: The log's header gives the size of a page and a salt.
HEADER = struct.Struct(">8xI4x8s8x")
#: A frame gives its page's number, the database's length in pages if it commits, and the salt.
FRAME = struct.Struct(">II8s8x")


def named_by(given: str | bytes | os.PathLike[str]) -> str:
    """Return the path in what `sqlite3.connect` is given.

    >>> named_by("file:my%20labels.db?mode=ro")
    'my labels.db'
    """
    text = os.fsdecode(given)
    if not text.startswith("file:"):
        return text
    path = unquote(urlsplit(text).path)
    return path[1:] if os.name == "nt" and path[2:3] == ":" else path


def keeps_a_log(file: BinaryIO) -> bool:
    """Tell from its first bytes whether a file is a database in WAL mode."""
    start = file.read(19)
    return start.startswith(b"SQLite format 3\0") and start[18:] == b"\2"


def log_of(path: str | Path) -> Path:
    return Path(f"{os.path.realpath(path)}-wal")


def is_companion(name: str, names: set[str]) -> bool:
    return name.endswith(COMPANIONS) and name.rpartition("-")[0] in names


def checkpointed(path: str | Path) -> str | None:
    """Return the SHA-256 that the file will have after a checkpoint, if its log holds a commit.

    So a commit changes the digest, and a checkpoint does not. SQLite itself is not asked, as it
    would take locks and write files.
    """
    with log_of(path).open("rb") as log, Path(path).open("rb") as database:
        if len(header := log.read(HEADER.size)) < HEADER.size:
            return None
        size, salt = HEADER.unpack(header)
        committed, pending, length = dict[int, int](), dict[int, int](), 0
        while len(frame := log.read(FRAME.size + size)) == FRAME.size + size:
            number, commits, its_salt = FRAME.unpack_from(frame)
            if its_salt != salt:  # the frame is left over from before the last checkpoint
                break
            pending[number] = log.tell() - size
            if commits:
                committed |= pending
                pending, length = {}, commits
        whole = hashlib.sha256()
        for number in range(1, length + 1):
            page = database.read(size)
            if number in committed:
                log.seek(committed[number])
                page = log.read(size)
            whole.update(page.ljust(size, b"\0"))
    return whole.hexdigest() if length else None
