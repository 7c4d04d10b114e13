"""Showing a plugin's error from its own frames on, and opening a debugger under `--pdb`."""

import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import TracebackType
from typing import Any

from fewtab.utils.errors import Unsupported
from fewtab.utils.privacy import without_paths

HARNESS = Path(__file__).parents[1]
INSTALLED = {"site-packages", "dist-packages"}

_debugging = ContextVar("debugging", default=False)


class Stopped(RuntimeError):
    """Raised when the user leaves the debugger. It ends the command, and keeps finished runs."""


def described(error: BaseException) -> str:
    """Return the traceback as results store it, without local paths."""
    return without_paths(_formatted(error))


def last_own_line(error: BaseException) -> str:
    """Return the plugin's last line in the traceback as ` (file, line 3)`, or "" if it has none."""
    own = _own_frames(error)
    return f" ({own[-1].tb_frame.f_code.co_filename}, line {own[-1].tb_lineno})" if own else ""


@contextmanager
def debugging(wanted: bool) -> Iterator[None]:
    token = _debugging.set(wanted)
    try:
        yield
    finally:
        _debugging.reset(token)


def stop_if_debugging(error: BaseException) -> None:
    """Within `debugging`, open the debugger in the plugin's last frame, then raise `Stopped`."""
    if not _debugging.get() or isinstance(error, Unsupported):
        return
    import bdb
    import pdb

    own = _own_frames(error)

    class Debugger(pdb.Pdb):
        def get_stack(self, *arguments: Any) -> Any:
            stack, deepest = super().get_stack(*arguments)
            frames = [frame for frame, _ in stack]
            return stack, frames.index(own[-1].tb_frame) if own else deepest

    if isinstance(error, bdb.BdbQuit):
        raise Stopped("Stopped in the debugger.") from None
    print(_formatted(error), end="", file=sys.stderr, flush=True)
    debugger = Debugger(nosigint=True)
    debugger.reset()
    debugger.interaction(None, error.__traceback__)
    raise Stopped(f"Stopped at the first failure: {type(error).__name__}: {error}") from error


def _formatted(error: BaseException) -> str:
    """Format the traceback from the plugin's first frame on, or in full if it has no such frame."""
    start = next(iter(_own_frames(error)), error.__traceback__)
    return "".join(traceback.format_exception(type(error), error, start))


def _own_frames(error: BaseException) -> list[TracebackType]:
    """Return the plugin's frames: those outside fewtab and the standard library.

    Frames in installed packages are left out too, unless there are no others.
    """
    outside, entry = [], error.__traceback__
    while entry:
        if not _is_machinery(entry.tb_frame.f_code.co_filename):
            outside.append(entry)
        entry = entry.tb_next
    files = [Path(entry.tb_frame.f_code.co_filename) for entry in outside]
    own = [e for e, file in zip(outside, files, strict=True) if not INSTALLED & {*file.parts}]
    return own or outside


def _is_machinery(name: str) -> bool:
    path = Path(name)
    if name.startswith("<frozen") or path.is_relative_to(HARNESS):
        return True
    return path.is_relative_to(sysconfig.get_path("stdlib")) and not INSTALLED & {*path.parts}
