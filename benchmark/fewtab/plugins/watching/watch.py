"""Watching a plugin while it runs, and turning its accounts into a record of its inputs."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fewtab.plugins import inputs
from fewtab.plugins.inputs import UNSETTLED, WRITTEN, Inputs, Name
from fewtab.plugins.sources import BUILT_IN_PACKAGES, Dependencies
from fewtab.plugins.watching import callers, databases, hooks, ledger, mentions, places, states
from fewtab.plugins.watching.ledger import Account, Reading, Source
from fewtab.plugins.watching.listener import SESSION_VARIABLES, Listener


class Subject(NamedTuple):
    """The facts about a plugin that are needed to watch it."""

    module: str
    #: The folder from which its files are named.
    home: Path
    #: The code and libraries that its key already covers.
    dependencies: Dependencies
    #: Its parameters, and whatever else may name a file without being in a module's text.
    values: object = ()

    @property
    def root(self) -> str:
        return self.module.partition(".")[0]


class Record(NamedTuple):
    inputs: Inputs
    #: The absolute path of each input that is `elsewhere`. Only the cache may hold these.
    paths: dict[str, str]


def is_built_in(module: str) -> bool:
    return module.partition(".")[0] in ("fewtab", *BUILT_IN_PACKAGES)


@contextmanager
def importing(module: str, helpers: Iterable[str] = ()) -> Iterator[None]:
    """Watch a plugin's module while it is imported, after unloading outdated modules.

    `helpers` are modules that are imported for the plugin, but not by its own import statements.
    """
    with hooks.deaf():
        ledger.forget_outdated()
    root = module.partition(".")[0]
    account = ledger.account(root)
    account.reads_any_variable |= module in sys.modules and module not in account.modules
    account.modules.add(module)
    for top in filter(callers.is_followed, (name.partition(".")[0] for name in helpers)):
        ledger.account(top)
    with hooks.listening(Listener(root)):
        yield
    account.search_path = account.search_path or list(sys.path)


@contextmanager
def working(subject: Subject) -> Iterator[None]:
    """Watch a plugin that is already imported. `record` then returns all that it has read."""
    listener = Listener(subject.root)
    with hooks.deaf():
        _record_named_inputs(subject, listener)
    with hooks.listening(listener):
        yield


def record(subject: Subject) -> Record:
    """Return the record of all that the plugin and its helpers have read since their import."""
    with hooks.deaf():
        accounts = ledger.accounts_of(subject.root)
        for account in accounts:
            account.settle()
            _record_named_variables(account)
        writer = _Writer(subject, accounts)
        found = [writer.entries(*pair) for one in accounts for pair in one.readings.items()]
        return Record(inputs.combined(*found), writer.paths)


def tried(subject: Subject | None, calls: Iterable[Callable[[], object]]) -> Inputs:
    """Find out what a plugin reads by calling it. An error is left for the real call to raise."""
    if subject is None:
        return {}
    with working(subject):
        for call in calls:
            with suppress(Exception, SystemExit), warnings.catch_warnings(action="ignore"):
                call()
    return {name: state for name, state in record(subject).inputs.items() if state != WRITTEN}


def files_of(subject: Subject) -> list[Path]:
    """List the files that the plugin names, or has read in this process."""
    _record_named_inputs(subject, Listener(subject.root))
    accounts = ledger.accounts_of(subject.root)
    paths = {Path(s.target) for one in accounts for s in one.readings if s.kind == "file"}
    paths |= {place for one in accounts for read in one.readings.values() for place in read.places}
    paths |= {databases.log_of(path) for path in paths}
    return sorted(path for path in paths if path.is_file())


def _record_named_inputs(subject: Subject, listener: Listener) -> None:
    """Record the files that the plugin's code and parameters name, and the libraries it imports.

    This also covers modules that were imported before the watching began.
    """
    root, cwd = ledger.account(subject.root), Path.cwd()
    named: list[tuple[Account, Path, Iterable[str]]] = [
        (root, subject.home, mentions.in_value(subject.values))
    ]
    for name, module in subject.dependencies.modules.items():
        if not is_built_in(name):
            owner = name.partition(".")[0] if name in sys.modules else subject.root
            root.imports.add(owner)
            ledger.account(owner).modules |= {name} & sys.modules.keys()
            named.append((root, module.path.parent, mentions.in_source(module.source)))
    for top in filter(callers.is_followed, subject.dependencies.libraries):
        root.imports.add(top)
        if (source := Source("module", top)) not in root.readings:
            found = states.places_of(top)
            root.readings[source] = Reading(states.of_places(found), places=found)
    for account, folder, texts in named:
        for text in set(texts) - account.texts:
            account.texts.add(text)
            from_cwd = mentions.files(text, None) if folder != cwd else []
            for path in {*mentions.files(text, folder), *from_cwd} - account.defaults:
                listener.read([account], path, opened=False)


def _record_named_variables(account: Account) -> None:
    if account.reads_any_variable:
        for text in filter(mentions.VARIABLE.fullmatch, account.texts):
            start = text.upper()
            if not any(name.startswith(start) for name in SESSION_VARIABLES | account.assigned):
                reading = Reading(states.of("variables", start))
                account.readings.setdefault(Source("variables", start), reading)


class _Writer:
    """Turns the readings in a plugin's accounts into the named entries of a record."""

    def __init__(self, subject: Subject, accounts: list[Account]) -> None:
        self.subject, self.accounts, self.paths = subject, accounts, dict[str, str]()
        modules = subject.dependencies.modules.values()
        self.in_the_key = {path for module in modules for path in (module.path, *module.companions)}
        self.outputs = {path for account in accounts for path in account.outputs}
        self.asks_cwd = any(account.asks_cwd for account in accounts)
        texts = (Path(text) for account in accounts for text in account.texts)
        self.fixed = [str(path) for path in texts if path.is_absolute() and len(path.parts) > 2]

    def entries(self, source: Source, reading: Reading) -> Inputs:
        kind, target = source
        if kind == "module":
            return self._module(target, reading)
        if kind in ("variable", "variables"):
            return {str(Name(kind, "", (), target)): reading.state}
        path, ignored, state = Path(target), set[str](), reading.state
        if kind == "folder":
            ignored = ignored.union(*(one.suffixes_written_in(target) for one in self.accounts))
            state = states.of_names(reading.names, ignored)
        elif target in self.outputs:
            state = WRITTEN
        if kind == "link" and not self._link_counts(path, reading):
            return {}
        if path in self.in_the_key or self._is_incidental_folder(path, kind, state):
            return {}
        name = Name(kind, "", tuple(sorted(ignored)), "")
        return inputs.combined(*(self._at(path, name, state, bool(s)) for s in reading.starts))

    def _link_counts(self, link: Path, reading: Reading) -> bool:
        """Return whether a link is an input.

        One that a library followed counts if it led to an input.
        """
        if self.subject.home.is_relative_to(link):
            return False
        if reading.seen or reading.state == UNSETTLED:
            return True
        target, read = os.path.realpath(link), (s for a in self.accounts for s in a.readings)
        return any(s.kind != "link" and Path(s.target).is_relative_to(target) for s in read)

    def _is_incidental_folder(self, path: Path, kind: str, state: str) -> bool:
        """Return whether a folder is no input: it is above the plugin, or fewtab generates it.

        The folders above the plugin always exist, and a plugin's search for files may enter
        fewtab's own.
        """
        starts = self.subject.home, Path.cwd()
        if kind == "file" and state == "folder" and any(s.is_relative_to(path) for s in starts):
            return True
        generated = (start / name for start in starts for name in states.GENERATED)
        is_folder = kind == "folder" or state == "folder"
        return is_folder and any(path.is_relative_to(folder) for folder in generated)

    def _module(self, name: str, reading: Reading) -> Inputs:
        found = self.subject.dependencies
        counted = name in found.modules or (name in states.FRAMEWORKS and name in found.libraries)
        if counted or self._is_attribute(name, reading):
            return {}
        search_path = self.accounts[0].search_path or sys.path
        starts = {Path(os.path.abspath(entry)) for entry in search_path}  # noqa: PTH100
        added = {Path(os.path.abspath(entry)) for entry in sys.path} - starts  # noqa: PTH100
        if len(reading.places) == 1 and _root_of(name, reading.places[0]) in added:
            return self._at(reading.places[0], Name("code", "", (), ""), reading.state, False)
        return {str(Name("module", "", (), name)): reading.state}

    def _is_attribute(self, name: str, reading: Reading) -> bool:
        """Return whether `from package import name` took an attribute, and not a module."""
        package, _, last = name.rpartition(".")
        return not reading.places and last in getattr(sys.modules.get(package), "__dict__", ())

    def _at(self, path: Path, name: Name, state: str, relative: bool) -> Inputs:
        found = {}
        home = self.subject.home
        for anchor, target in places.anchored(path, home, relative, self.asks_cwd, self.fixed):
            found[str(name._replace(anchor=anchor, target=target))] = state
            if anchor == "elsewhere" and state not in (WRITTEN, UNSETTLED):
                self.paths[target] = str(path)
        return found


def _root_of(module: str, place: Path) -> Path:
    """Return the entry of `sys.path` under which a module was found."""
    return place.parents[module.count(".") + (place.name == "__init__.py")]
