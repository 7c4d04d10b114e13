"""Recording each event in the accounts of the plugins that caused it."""

import os
import sys
import sysconfig
import time
from collections.abc import Iterable
from functools import lru_cache
from importlib.util import resolve_name
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any

from fewtab.plugins import sources
from fewtab.plugins.watching import callers, databases, hooks, ledger, mentions, states
from fewtab.plugins.watching.ledger import Account, Reading, Source
from fewtab.utils.threads import ONE_THREAD

#: These describe the terminal, the shell or the worker, and differ from one command to the next.
SESSION_VARIABLES = {
    "_", "COLUMNS", "CUDA_VISIBLE_DEVICES", "HOME", "LINES", "OLDPWD", "PATH", "PWD", "PYTHONPATH",
    "SHLVL", "TERM", "TMPDIR", *ONE_THREAD,
}  # fmt: skip
#: Nothing in these folders is an input.
SYSTEM = ("/proc", "/sys", "/dev", sysconfig.get_path("stdlib"))
WRITING = os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_EXCL
#: These libraries read a whole folder in compiled code, and pass its path to `expanduser` first.
FOLDER_READERS = {"polars", "pyarrow"}
#: A file's time can lag behind the clock by this many nanoseconds.
CLOCK_TICK = 10_000_000
#: The system gives up on a path after this many links.
MAX_LINKS = 40


class Listener:
    """Handles the events of one piece of work by the top-level module `root`."""

    def __init__(self, root: str) -> None:
        self.root, self.since = root, time.time_ns() - CLOCK_TICK
        self._temporary: tuple[str, ...] = ()
        self._cwd = ""
        #: Where each path with `..` really leads from a working folder, or "" if no link changes
        #: that.
        self._climbs: dict[tuple[str, str], str] = {}

    def __call__(self, event: str, frame: FrameType, arguments: tuple[Any, ...]) -> None:
        match event, arguments:
            case "open", (path, _, flags) if flags & WRITING:
                self._write(frame, path, appends=bool(flags & os.O_APPEND))
            case "open", (path, _, flags):
                self._read(frame, path, opened=not flags & os.O_CREAT)
            case "import" | "import_module" | "find_spec", _:
                if importer := callers.direct_caller(frame, statement=event == "import"):
                    for name in _imported_names(*arguments):
                        self._import(importer, name, frame, loads=event != "find_spec")
                elif event == "import":
                    hooks.ignore_imports(frame.f_globals.get("__name__", ""))
            case "getenv" | "setenv", (_, name, *_):
                if callers.direct_caller(frame):
                    self._variable(frame, os.fsdecode(name), assigns=event == "setenv")
            case "environ" | "getcwd", _:
                for account in self._accounts(frame) if callers.direct_caller(frame) else ():
                    account.asks_cwd |= event == "getcwd"
                    account.reads_any_variable |= event == "environ"
            case "path", (path,):
                if frame.f_globals.get("__name__") != "pathlib" and callers.direct_caller(frame):
                    self._mention(frame, path)
            case "probe", (path, *_):
                # A library may ask about a file only because it is about to write it.
                missed = bool(callers.direct_caller(frame)) and not os.access(path, os.F_OK)
                self._read(frame, path, opened=missed)
            case "readlink", (path, *_):
                self._link(self._accounts(frame), path, bool(callers.direct_caller(frame)))
            case "resolve", (path, *_):
                self._follow(self._accounts(frame), path, bool(callers.direct_caller(frame)))
            case "sqlite3.connect", (path,):
                self._read(frame, databases.named_by(path), opened=False)
            case "os.listdir" | "os.scandir", (path,):
                self._list(frame, "." if path is None else path)
            case "import_file", (name, path, *_):
                sources.drop_stale_bytecode(Path(path))
                self._read(frame, path, opened=True)
                if importer := callers.direct_caller(frame):
                    ledger.account(importer).modules.add(name)
            case "library path" | "ctypes.dlopen", (path,):
                self._mention(frame, path)
                if frame.f_globals.get("__name__", "").partition(".")[0] in FOLDER_READERS:
                    self._record_folder_content(frame, path, to_a_program=False)
            case ("subprocess.Popen", (_, command, *_)) | ("os.system", (command,)):
                given = [command] if isinstance(command, str | bytes) else command
                parts = [os.fsdecode(part) for part in given]
                for word in {*parts, *" ".join(parts).replace("=", " ").split()}:
                    self._mention(frame, word)
                    self._record_folder_content(frame, word, to_a_program=True)
            case "os.rename" | "os.link" | "os.symlink", (old, new, *_):
                self._write(frame, new, appends=False)
                if event == "os.rename":
                    self._write(frame, old, appends=True)
            case "os.remove", (path, -1 | None):
                self._write(frame, path, appends=True)
            case "os.mkdir", (path, *_) if not Path(os.fsdecode(path)).exists():
                self._write(frame, path, appends=True)
            case "os.chdir", (path,):
                try:
                    self._follow(self._accounts(frame), path, itself=False)
                finally:
                    self._cwd = ""
            case "tempfile.mkdtemp", (path,):
                self._temporary += (os.fsdecode(path) + os.sep,)

    def read(self, accounts: list[Account], given: Any, opened: bool) -> None:
        """Record a file as read, unless it belongs to the system or to an installed package."""
        if accounts and (place := self._place(self._resolve_parent_links(accounts, given))):
            for account in accounts:
                account.read_file(*place, opened, self.since)

    def _accounts(self, frame: FrameType, writes: bool = False) -> list[Account]:
        return [ledger.account(owner) for owner in callers.owners(frame, self.root, writes)]

    def _place(self, given: Any) -> tuple[str, str] | None:
        """Return the absolute path, and the working folder if the given path starts there."""
        if isinstance(given, int):
            return None
        place = _located(os.fspath(given), self._cwd or self._look_up_cwd())
        return None if place and (place[0] + os.sep).startswith(self._temporary) else place

    def _look_up_cwd(self) -> str:
        self._cwd = str(Path.cwd())
        return self._cwd

    def _read(self, frame: FrameType, path: Any, opened: bool) -> None:
        self.read(self._accounts(frame), path, opened)

    def _mention(self, frame: FrameType, path: Any) -> None:
        if (accounts := self._accounts(frame)) and Path(text := os.fsdecode(path)).is_file():
            self.read(accounts, text, opened=False)

    def _write(self, frame: FrameType, given: Any, appends: bool) -> None:
        accounts = self._accounts(frame, writes=True)
        if accounts and (place := self._place(self._resolve_parent_links([], given))):
            for account in accounts:
                account.write_file(place[0], appends)

    def _list(self, frame: FrameType, given: Any) -> None:
        accounts = self._accounts(frame)
        if accounts and (place := self._place(self._resolve_parent_links(accounts, given))):
            for account in accounts:
                account.list_folder(*place)

    def _record_folder_content(self, frame: FrameType, given: Any, to_a_program: bool) -> None:
        """Record, once, all that is in a folder which is passed to compiled code or a program."""
        accounts = self._accounts(frame)
        if not given or not (place := self._place(self._resolve_parent_links(accounts, given))):
            return
        folder, cwd = Path(place[0]), place[1]
        accounts = [account for account in accounts if place[0] not in account.handed]
        if not accounts or not self._may_be_read_whole(folder, to_a_program):
            return
        paths = set(states.within(folder))
        for account in accounts:
            account.handed[place[0]] = paths
            for path in (folder, *paths):
                if path.is_dir():
                    account.list_folder(str(path), cwd)
                elif path != folder and path.suffix != ".log":
                    account.read_file(str(path), cwd, False, self.since)

    def _may_be_read_whole(self, folder: Path, by_a_program: bool) -> bool:
        """Return whether a folder's whole content counts as read.

        A program is also given folders that it only works in, such as the project's or /tmp.
        """
        if not folder.is_dir():
            return not by_a_program and not folder.exists()  # the library may be about to make it
        file = getattr(sys.modules.get(self.root), "__file__", None)
        starts = [Path.cwd(), *([Path(file).parent] if file else [])]
        if any(start.is_relative_to(folder.resolve()) for start in starts):
            return False
        if not by_a_program:
            return True
        is_ours = folder.name in states.GENERATED or folder.name.startswith(".")
        return not is_ours and any(states.share_a_project(folder, start) for start in starts)

    def _link(self, accounts: list[Account], given: Any, itself: bool) -> None:
        if accounts and (place := self._place(given)):
            for account in accounts:
                account.read_link(*place, itself)

    def _follow(self, accounts: list[Account], given: Any, itself: bool) -> None:
        """Record each link on the way to a path, as the system follows links without an event."""
        paths = [] if isinstance(given, int) or not accounts else [Path(os.fsdecode(given))]
        for path in islice(paths, MAX_LINKS):  # the loop appends to the list
            for link in filter(Path.is_symlink, (path, *path.parents)):
                self._link(accounts, link, itself)
                if (target := link.parent / link.readlink()) not in paths:
                    paths.append(target)

    def _resolve_parent_links(self, accounts: list[Account], given: Any) -> Any:
        """Resolve a path in which `..` follows a link, and so leads above the link's target."""
        if isinstance(given, int) or ".." not in (text := os.fsdecode(given)):
            return given
        if (key := (text, self._cwd or self._look_up_cwd())) not in self._climbs:
            real = os.path.realpath(text)
            self._climbs[key] = "" if real == os.path.realpath(os.path.normpath(text)) else real
        if not (real := self._climbs[key]):
            return given
        self._follow(accounts, text, itself=bool(self._place(real)))
        return real if Path(text).is_absolute() else os.path.relpath(real)

    def _variable(self, frame: FrameType, name: str, assigns: bool) -> None:
        source = Source("variable", name)
        for account in () if name in SESSION_VARIABLES else self._accounts(frame):
            if assigns:
                account.assigned.add(name)
            elif source not in account.readings and name not in account.assigned:
                account.readings[source] = Reading(states.of("variable", name))
                account.texts.add(value := os.environ.get(name, ""))
                for path in mentions.files(value, None):
                    self.read([account], path, opened=False)

    def _import(self, importer: str, name: str, frame: FrameType, loads: bool) -> None:
        """Record an import. An installed package counts as a whole, and others module by module."""
        top, account = name.partition(".")[0], ledger.account(importer)
        if top in states.FRAMEWORKS:
            if (source := Source("module", top)) not in account.readings:
                account.readings[source] = Reading(states.of_module(top))
            return
        if not callers.is_followed(top) or top == "__main__":
            return
        known = account.readings.get(Source("module", top))
        if known and any(place.is_dir() for place in known.places):
            name = top
        source, modules = Source("module", name), ledger.account(top).modules
        if source in account.readings and top in account.imports and name in modules:
            return
        places = states.places_of(name)
        reading = account.readings.setdefault(
            source, Reading(states.of_places(places), places=places)
        )
        if loads:
            for place in () if name in sys.modules else places:
                sources.drop_stale_bytecode(place)
            hooks.hear_all_imports()  # a library may just have become a helper
            account.imports.add(top)
            ledger.account(top).readings.setdefault(source, reading)
            ledger.account(top).modules.add(name)
            for other in self._accounts(frame):  # the importing file may have no account
                other.imports.add(top)


def _imported_names(
    name: str, package: str | None = None, level: int = 0, taken: Iterable[str] | None = ()
) -> list[str]:
    """Return each module that an import loads, with the packages above it first."""
    parts = resolve_name("." * level + name, package).split(".")
    if not callers.is_followed(parts[0]):
        return parts[:1]
    names = [".".join(parts[: count + 1]) for count in range(len(parts))]
    return names + [f"{names[-1]}.{one}" for one in taken or () if one != "*"]


@lru_cache(maxsize=4096)
def _located(given: str | bytes, cwd: str) -> tuple[str, str] | None:
    relative = Path(os.fsdecode(given))
    path = Path(os.path.normpath(cwd / relative))  # links stay, as they may be pointed elsewhere
    if any(map(path.is_relative_to, SYSTEM)) or sources.is_in_site_packages(path):
        return None
    if "__pycache__" in path.parts:
        return None
    return str(path), "" if relative.is_absolute() else cwd
