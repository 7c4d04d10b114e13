"""A temporary folder for the files of one download."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fewtab.utils.errors import Unavailable


@contextmanager
def folder_with(files: Mapping[str, bytes]) -> Iterator[Path]:
    with ExitStack() as stack:
        try:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fewtab-")))
            for name, content in files.items():
                (folder / name).write_bytes(content)
        except OSError as error:
            raise no_room(error.strerror) from error
        yield folder


def no_room(cause: str | None) -> Unavailable:
    return Unavailable(
        f"A download cannot write to the temporary folder: {cause}. Free some space there, or "
        "name another folder in TMPDIR."
    )
