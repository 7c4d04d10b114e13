"""Errors that the user can fix, and so are shown without a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

MAX_FAULTS = 5


class InputError(Exception):
    """A bad call or bad input. The message names the cause and the fix.

    The command line prints it without a traceback, and exits with 2.
    """


class Unavailable(InputError):
    """A dataset, a package or a weights file is not available on this machine."""


class Unsupported(Exception):
    """Raised by a method that cannot handle a task.

    The run is stored as `unsupported`, with the message as the reason. In ratings and ranks it
    counts as a failed run, unless the task lacks something that the method uses: an upstream table
    with a shared column and the same target, or unlabelled rows. Declare any other limit in
    `Method.unsupported`.
    """


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for an unknown name, which suggests the closest known names."""
    names = sorted(known)
    if near := difflib.get_close_matches(name.lower(), names):
        return InputError(f"Unknown {kind} {name!r}. Did you mean {' or '.join(near)}?")
    return InputError(f"Unknown {kind} {name!r}. Known: {', '.join(names) or 'none'}.")


def invalid(subject: str, error: ValidationError) -> InputError:
    """Return the error for values that failed validation, which names each key at fault."""
    faults = [
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
        for fault in error.errors()
        # pydantic also calls a list too short when it has refused the list's items.
        if fault["type"] != "too_short" or len(fault["input"]) < fault["ctx"]["min_length"]
    ]
    if len(faults) > MAX_FAULTS:
        faults[MAX_FAULTS:] = [f"and {len(faults) - MAX_FAULTS} more"]
    return InputError(f"{subject}: {'; '.join(faults)}.")
