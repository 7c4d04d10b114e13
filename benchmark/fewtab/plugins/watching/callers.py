"""Using the call stack to tell which plugin, if any, caused something to be read."""

import sys
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Literal

from fewtab.plugins import sources
from fewtab.plugins.sources import BUILT_IN_PACKAGES, PLUMBING
from fewtab.plugins.watching.ledger import ACCOUNTS
from fewtab.plugins.watching.states import FRAMEWORKS

Role = Literal["hook", "harness", "python", "library", "plugin"]

#: These standard modules read files for their own purposes, such as to print a traceback.
SELF_READING_MODULES = {
    "bdb", "ctypes.util", "gettext", "importlib.metadata", "inspect", "linecache", "mimetypes",
    "pdb", "platform", "sysconfig", "tempfile", "uuid", "zoneinfo",
}  # fmt: skip
#: These standard modules only look up a variable or a path on behalf of their caller.
FORWARDING_MODULES = {
    "_collections_abc", "collections", "collections.abc", "configparser", "genericpath", "ntpath",
    "os", "pathlib", "pathlib._local", "posixpath", "string",
}  # fmt: skip
LIBRARIES = FRAMEWORKS | PLUMBING | {*BUILT_IN_PACKAGES}


def owners(frame: FrameType | None, root: str, writes: bool = False) -> set[str]:
    """Return the plugin packages on the stack plus `root`, or nothing if no plugin caused the read.

    Reads by fewtab, and by a library while it is imported, do not count. A thread that has neither
    a plugin's frames nor fewtab's is taken to work for `root`.
    """
    found: set[str] = set()
    while frame:
        module, role = _module_and_role(frame)
        if role == "plugin":
            found.add(module.partition(".")[0])
        elif not found and (role == "harness" or (not writes and _reads_for_itself(frame, module))):
            return found
        elif role == "harness":
            break
        frame = frame.f_back
    return found | {root}


def direct_caller(frame: FrameType | None, statement: bool = False) -> str | None:
    """Return the plugin package that made the call directly, and not through a library.

    With `statement`, only this frame counts, because a statement is never run on behalf of a
    caller.
    """
    while frame:
        module, role = _module_and_role(frame)
        passes_on = role == "hook" or module in FORWARDING_MODULES or module.startswith("importlib")
        if statement or not passes_on:
            return module.partition(".")[0] if role == "plugin" else None
        frame = frame.f_back
    return None


def is_followed(top: str) -> bool:
    """Tell whether a top-level module gets an account once a plugin imports it."""
    return top not in sys.stdlib_module_names and top not in LIBRARIES and top != "fewtab"


def _reads_for_itself(frame: FrameType, module: str) -> bool:
    function = frame.f_code.co_name
    return module in SELF_READING_MODULES or function in ("_find_and_load", "_find_spec", "rmtree")


def _module_and_role(frame: FrameType) -> tuple[str, Role]:
    space = frame.f_globals
    module = space.get("__name__") or ""
    role = _role(module, space.get("__file__"))
    if role == "library" and (top := module.partition(".")[0]) in ACCOUNTS and is_followed(top):
        return module, "plugin"
    return module, role


@lru_cache(maxsize=16_384)
def _role(module: str, file: str | None) -> Role:
    top = module.partition(".")[0]
    if top == "fewtab":
        return "hook" if module == "fewtab.plugins.watching.hooks" else "harness"
    if top in sys.stdlib_module_names or top.startswith("_frozen_importlib"):
        return "python"
    # A library also compiles code that has no file, which is a plugin's only if it has an account.
    if top in LIBRARIES or not file or sources.is_in_site_packages(Path(file)):
        return "library"
    return "plugin"
