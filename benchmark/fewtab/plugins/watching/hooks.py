"""Hooks that report what Python code opens, lists, imports and looks up.

Audit events report opening and listing. Python raises none when code checks a file, reads a
variable or imports a module that is already loaded, so those functions are wrapped while a plugin
is watched.
"""

import builtins
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, wraps
from pathlib import PurePath
from types import FrameType
from typing import Any

from fewtab.plugins.watching.states import FRAMEWORKS

#: A listener is called with the event's name, the frame that caused it, and its arguments.
Listener = Callable[[str, FrameType, tuple[Any, ...]], None]

AUDITED = {
    "ctypes.dlopen", "open", "os.chdir", "os.link", "os.listdir", "os.mkdir", "os.remove",
    "os.rename", "os.scandir", "os.symlink", "os.system", "sqlite3.connect", "subprocess.Popen",
    "tempfile.mkdtemp",
}  # fmt: skip
ENVIRON = type(os.environ)
#: Each function that is wrapped, with the event that comes before a call and the one after it.
WRAPPED: list[tuple[Any, str, str, str]] = [
    (os, "stat", "probe", ""),
    (os, "access", "probe", ""),
    (os, "readlink", "readlink", ""),
    (os, "getcwd", "getcwd", ""),
    (os.path, "join", "", "path"),
    (os.path, "expanduser", "", "library path"),
    (PurePath, "__truediv__", "", "path"),
    (PurePath, "joinpath", "", "path"),
    (PurePath, "with_name", "", "path"),
    (PurePath, "with_suffix", "", "path"),
    (ENVIRON, "__getitem__", "getenv", ""),
    (ENVIRON, "__setitem__", "setenv", ""),
    (ENVIRON, "__iter__", "environ", ""),
    (sys.modules["importlib._bootstrap"], "_gcd_import", "import_module", ""),
    (importlib.util, "find_spec", "find_spec", ""),
    (importlib.util, "spec_from_file_location", "import_file", ""),
]
if os.name == "nt":  # where these do not call `os.stat`
    WRAPPED += [(os.path, name, "probe", "") for name in ("exists", "isdir", "isfile")]
    WRAPPED += [(os.path, "realpath", "resolve", "")]  # nor does this call `os.readlink`

_listeners: list[Listener] = []
#: Modules that are known to be libraries, whose import statements are not reported.
_libraries: set[str] = set()


class _Thread(threading.local):
    deaf = False


_thread = _Thread()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Within the block, tell the listener of every thread's events. An inner block takes over."""
    _add_audit_hook()
    with ExitStack() as restoring:
        if not _listeners:
            restoring.callback(setattr, builtins, "__import__", builtins.__import__)
            builtins.__import__ = _wrapped_import(builtins.__import__)
            for owner, name, before, after in WRAPPED:
                original = getattr(owner, name)
                restoring.callback(setattr, owner, name, original)
                setattr(owner, name, _wrapped(original, before, after))
        hear_all_imports()
        _listeners.append(listener)
        restoring.callback(_listeners.pop)
        yield


@contextmanager
def deaf() -> Iterator[None]:
    """Keep this thread's events from the listener."""
    before, _thread.deaf = _thread.deaf, True
    try:
        yield
    finally:
        _thread.deaf = before


@cache
def _add_audit_hook() -> None:
    """Add the audit hook. Python cannot remove it, so this is done once, and only for plugins."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event in AUDITED:
            _tell(event, arguments)

    sys.addaudithook(hear)


def _tell(event: str, arguments: tuple[Any, ...]) -> None:
    if not _listeners or _thread.deaf:
        return
    _thread.deaf = True
    try:
        # The call itself will refuse bad arguments, in its own words.
        with suppress(TypeError, ValueError, IndexError, ImportError, OSError):
            _listeners[-1](event, sys._getframe(2), arguments)
    finally:
        _thread.deaf = False


def ignore_imports(module: str) -> None:
    """Stop reporting this module's import statements to the listener."""
    _libraries.add(module)


def hear_all_imports() -> None:
    _libraries.clear()


@cache
def _wrapped_import(original: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `__import__` so that it reports a plugin's imports.

    scikit-learn runs a hundred import statements in a fit, so libraries need a fast path: a `from`
    import that has succeeded is not repeated while its module stays loaded.
    """
    done: dict[tuple[str, Any], Any] = {}

    def call(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        by_a_library = globals and globals.get("__name__") in _libraries
        if by_a_library and (module := sys.modules.get(name)):
            if level or type(fromlist) is not tuple or not fromlist:
                return original(name, globals, locals, fromlist, level)
            if done.get((name, fromlist)) is not module:
                original(name, globals, locals, fromlist, level)
                if not getattr(getattr(module, "__spec__", None), "_initializing", False):
                    done[name, fromlist] = module
            return module
        if _thread.deaf:
            return original(name, globals, locals, fromlist, level)
        if not by_a_library:
            _tell("import", (name, globals and globals.get("__package__"), level, fromlist))
        if level or name in sys.modules or name.partition(".")[0] not in FRAMEWORKS:
            return original(name, globals, locals, fromlist, level)
        with deaf():  # nothing that a large library reads while it loads is an input
            return original(name, globals, locals, fromlist, level)

    return call


@cache
def _wrapped(original: Callable[..., Any], before: str, after: str) -> Callable[..., Any]:
    @wraps(original)
    def call(*arguments: Any, **named: Any) -> Any:
        if before and named.get("dir_fd") is None:
            _tell(before, (*arguments, *named.values()) if named else arguments)
        result = original(*arguments, **named)
        if after:
            _tell(after, (result,))
        return result

    # shutil asks these sets what a function can do.
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in able:
            able.add(call)
    return call
