"""Published weights that a method needs: where they are, and whether they are the right ones."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fewtab.utils.disk import cache_folder, data_folder


@dataclass(frozen=True)
class Weights:
    """A published file that a method lists in `weights`, and `fewtab fetch METHOD` downloads.

    Args:
        file: Its name in FEWTAB_DATA, or in the cache.
        url: Where it is downloaded from.
        sha256: Its digest, in hexadecimal. With None, any content is accepted.
    """

    file: str
    url: str
    sha256: str | None = None

    @property
    def download_path(self) -> Path:
        """Where a download goes, in the cache."""
        return cache_folder() / "weights" / self.file

    @property
    def path(self) -> Path:
        """Where it is read: FEWTAB_DATA, a `weights` folder beside that, or else the cache."""
        data = data_folder()
        places = [data / self.file, data.resolve().parent / "weights" / self.file] if data else []
        return next((path for path in places if path.is_file()), self.download_path)

    def fault(self) -> str | None:
        """Check that the file is present and has the right digest.

        Returns:
            What is wrong, or None where it can be used.
        """
        if not self.path.is_file():
            return f"its weights {self.file} are missing"
        if self.sha256 not in (None, sha256_of(self.path)):
            return f"{self.path} is not the published file, so remove it"
        return None


def sha256_of(path: Path) -> str:
    status = path.stat()
    return _sha256(path, status.st_size, status.st_mtime_ns)


@cache
def _sha256(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
