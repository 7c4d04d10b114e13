"""Copies one night's results as a whole set of files. Two snapshots are never merged."""

import shutil
import uuid

from fewtab.results.store import MANIFEST, SUFFIX, Store
from fewtab.utils.disk import locked, write_atomically
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

Snapshot = dict[str, bytes]  # each file's content, by its path within the experiment's folder


def take(store: Store) -> Snapshot:
    """Read a store's files. The snapshot is empty if nothing is stored."""
    paths = [store.single_file, store.folder / MANIFEST, *store.folder.glob(f"[!.]*{SUFFIX}")]
    try:
        return {
            path.relative_to(store.folder.parent).as_posix(): path.read_bytes()
            for path in sorted(paths)
            if path.exists()
        }
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def identity(snapshot: Snapshot) -> str:
    """Return the digest by which the history identifies a snapshot.

    For the single file of format 1, it equals the digest that the older release recorded.
    """
    # Git may change the manifest's line ends.
    return digest(
        *(
            content.replace(b"\r\n", b"\n") if name.endswith(MANIFEST) else content
            for name, content in snapshot.items()
        )
    )


def put(snapshot: Snapshot, store: Store) -> None:
    """Replace a store's files with a snapshot. An interruption never leaves a mix of two nights."""
    staging = store.folder.with_name(f".{uuid.uuid4().hex}.partial")
    # The lock lies beside the results folder, which may be committed. It also words an OSError.
    with locked(store.root):
        try:
            for name, content in snapshot.items():
                write_atomically(staging / "new" / name, content)
            for path in (store.single_file, store.folder):
                if path.exists():
                    path.rename(staging / path.name)
            for path in (staging / "new").iterdir():
                path.rename(store.folder.with_name(path.name))
        except BaseException:
            if not store.exists():
                for path in (store.single_file, store.folder):
                    if (staging / path.name).exists():
                        (staging / path.name).rename(path)
            raise
        finally:
            shutil.rmtree(staging, ignore_errors=True)
