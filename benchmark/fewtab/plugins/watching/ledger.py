"""The accounts that record what each plugin package has read in this process.

A module may keep what it read for as long as it is loaded. So its account lasts just as long, and
every job that uses the module depends on the whole account.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fewtab.plugins.inputs import ABSENT, UNSETTLED, Kind
from fewtab.plugins.notebooks import MAIN
from fewtab.plugins.watching import states


class Source(NamedTuple):
    kind: Kind
    target: str  # an absolute path, or the name of a module or a variable


@dataclass
class Reading:
    """One input, as it was when the plugin read it."""

    state: str
    #: Whether the plugin certainly saw this state. If not, it only named the file, or the file is
    #: new and compiled code may be writing it. For a link, it means that the plugin followed it
    #: itself, and not through a library.
    seen: bool = True
    #: The working folder from which it gave a relative path, and "" if it gave the absolute one.
    starts: set[str] = field(default_factory=set)
    #: How often the file has changed while the plugin ran.
    changes: int = 0
    names: list[str] | None = None  # in a folder
    places: list[Path] = field(default_factory=list)  # of a module


@dataclass
class Account:
    """The record of what one top-level package or module has read, written and imported."""

    readings: dict[Source, Reading] = field(default_factory=dict)
    #: The accounts that it imports from, and its own modules that are loaded.
    imports: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    #: The files that it writes, and those that it wrote once because they were missing.
    outputs: set[str] = field(default_factory=set)
    defaults: set[str] = field(default_factory=set)
    #: Each folder that it gave to compiled code or to a program, with what was in it then.
    handed: dict[str, set[Path]] = field(default_factory=dict)
    #: The text in its code and parameters, and the values of the variables that it read.
    texts: set[str] = field(default_factory=set)
    #: The environment variables that it has set.
    assigned: set[str] = field(default_factory=set)
    asks_cwd: bool = False
    #: Whether it may have read any variable, because it iterated over all or was imported
    #: unwatched.
    reads_any_variable: bool = False
    #: `sys.path` just after it was imported. A module that is not on it is recorded by its file.
    search_path: list[str] | None = None

    def read_file(self, path: str, cwd: str, opened: bool, since: int) -> None:
        """Note a file that it opened or asked about. `since` is when its work began."""
        if path in self.outputs:
            return
        if reading := self.readings.get(Source("file", path)):
            if not reading.seen:  # a file that it has seen is checked again in `settle`
                self._recheck(path, reading, states.of_file(path))
                reading.seen = opened and not reading.changes
        else:
            state = states.of_file(path)
            new = state not in (ABSENT, "folder") and _modified(path) >= since
            seen = opened and not new
            reading = self.readings[Source("file", path)] = Reading(state, seen, changes=int(new))
        reading.starts.add(cwd)

    def read_link(self, path: str, cwd: str, itself: bool) -> None:
        if (source := Source("link", path)) not in self.readings:
            self.readings[source] = Reading(states.of_link(Path(path)), seen=False)
        self.readings[source].seen |= itself
        self.readings[source].starts.add(cwd)

    def list_folder(self, path: str, cwd: str) -> None:
        if (source := Source("folder", path)) not in self.readings:
            self.readings[source] = Reading("", names=states.names_in(path))
        self.readings[source].starts.add(cwd)

    def write_file(self, path: str, appends: bool) -> None:
        """Note a written file.

        One that was missing and is written once, like defaults, can be an input.
        """
        reading = self.readings.get(source := Source("file", path))
        if reading and reading.state == ABSENT and not appends and path not in self.defaults:
            del self.readings[source]
            self.defaults.add(path)
        else:
            self.outputs.add(path)

    def settle(self) -> None:
        """Check the account's files again, after a piece of work has finished."""
        for folder, before in self.handed.items():  # new files there were written by unwatched code
            self.outputs.update(map(str, set(states.within(Path(folder))) - before))
        for (kind, path), reading in list(self.readings.items()):
            if kind == "file" and path not in self.outputs:
                self._recheck(path, reading, states.of_file(path))
            elif kind == "link" and reading.state != states.of_link(Path(path)):
                reading.state = UNSETTLED

    def is_outdated(self) -> bool:
        return any(self._is_outdated(*pair) for pair in self.readings.items())

    def suffixes_written_in(self, folder: str) -> set[str]:
        paths = map(Path, self.outputs | self.defaults)
        return {path.suffix for path in paths if str(path.parent) == folder}

    def _recheck(self, path: str, reading: Reading, state: str) -> None:
        if state == reading.state:
            return
        reading.state, reading.changes = UNSETTLED if reading.seen else state, reading.changes + 1
        if not reading.seen and (reading.changes > 1 or state == ABSENT):
            self.outputs.add(path)

    def _is_outdated(self, source: Source, reading: Reading) -> bool:
        kind, target = source
        if reading.starts - {"", str(Path.cwd())}:
            return True
        if kind == "folder":
            ignored = self.suffixes_written_in(target)
            return states.of_names(reading.names, ignored) != states.of(kind, target, ignored)
        if target in (self.outputs if kind in ("file", "link") else self.assigned):
            return False
        return reading.state != states.of(kind, target)


#: The accounts, by the name of the top-level package or module.
ACCOUNTS: dict[str, Account] = {}


def account(owner: str) -> Account:
    return ACCOUNTS.get(owner) or ACCOUNTS.setdefault(owner, Account())


def accounts_of(owner: str) -> list[Account]:
    """Return the owner's account, and those of all that it imports, however indirectly."""
    owners = [owner]
    for name in owners:  # the loop appends to the list
        owners += sorted(account(name).imports - {*owners})
    return [ACCOUNTS[name] for name in owners]


def forget_outdated() -> None:
    """Unload each module that has read something that has since changed, to be imported anew."""
    gone = {owner for owner in ACCOUNTS if owner not in sys.modules}
    outdated = {owner for owner in ACCOUNTS.keys() - gone if ACCOUNTS[owner].is_outdated()}
    # Compiled packages cannot be reloaded. They keep their outdated accounts, so that none of their
    # results in this process counts as fresh.
    outdated = {owner for owner in outdated if not states.is_native(owner)}
    while more := {o for o, a in ACCOUNTS.items() if a.imports & outdated} - outdated:
        if not (more := {owner for owner in more if not states.is_native(owner)}):
            break
        outdated |= more
    for owner in outdated - {MAIN}:
        for name in _loaded_modules(owner):
            sys.modules.pop(name, None)
    for owner in gone | outdated:
        del ACCOUNTS[owner]


def _loaded_modules(owner: str) -> Iterable[str]:
    if states.is_installed_package(owner):
        return [name for name in sys.modules if name.partition(".")[0] == owner]
    return ACCOUNTS[owner].modules


def _modified(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns  # noqa: PTH116 - the path is text, and this is quicker
    return 0
