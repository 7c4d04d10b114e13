"""BibTeX entries, each of which names the methods and datasets that it is the reference for."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from fewtab.plugins import entry_points
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)

BUILT_IN = Path(__file__).with_name("references.bib")
#: A user's own entries, in the working directory.
OWN = Path("fewtab.bib")

START = re.compile(r"^\s*@(\w+)\s*\{", re.MULTILINE)
KEY = re.compile(r"@\w+\s*\{\s*([\w:./+-]+)\s*,", re.ASCII)
#: Our own two fields, which are left out of what we write.
NAMES = re.compile(r""",\s*(methods|datasets)\s*=\s*[{"]([^{}"]*)[}"]""", re.IGNORECASE)


class Entry(NamedTuple):
    key: str  # empty for a @string or @preamble, which other entries may need
    text: str
    #: Patterns, in which * stands for any text.
    methods: list[str]
    datasets: list[str]
    built_in: bool


@dataclass
class Bibliography:
    """The known entries, with a record of those that have been cited."""

    entries: list[Entry]
    cited: set[str] = field(default_factory=set)

    def cite(self, *keys: str) -> str:
        self.cited |= set(keys)
        return rf"~\citep{{{','.join(keys)}}}" if keys else ""

    def of_method(self, name: str, sources: Sequence[str]) -> list[str]:
        """Built-in entries go by its source, so a plugin that borrows a name borrows no paper."""
        sources = [*sources] or [re.split(r"\[| \(", name)[0]]
        classes = [source.rpartition(":")[2] for source in sources]
        return [
            entry.key
            for entry in self.entries
            if _matches(sources if entry.built_in else sources + classes, entry.methods)
        ]

    def of_dataset(self, name: str, is_own: bool) -> list[str]:
        """A user's file may have the name of a table in the catalogue. An OpenML id cannot."""
        may_be_built_in = name.startswith("openml:") or not is_own
        names = [name, name.rpartition(":")[0] or name]  # without its target
        return [
            entry.key
            for entry in self.entries
            if (may_be_built_in or not entry.built_in) and _matches(names, entry.datasets)
        ]

    def bibtex(self) -> str:
        cited = (entry for entry in self.entries if entry.key in self.cited or not entry.key)
        return "\n".join(f"{entry.text}\n" for entry in cited)


def load() -> Bibliography:
    """Read the built-in entries, then packages', then the user's. A later one replaces an earlier.

    A damaged file is named and left out, so that a long run still gets its report.
    """
    entries = list(read(BUILT_IN))
    for name in sorted(entry_points.addresses("references")):
        try:
            entries += list(read(entry_points.load("references", name, Path)))
        except InputError as error:
            log.warning("The references of %s are left out. %s", name, error)
    try:
        entries += list(read(OWN)) if OWN.exists() else []
    except InputError as error:
        log.warning("Your references are left out. %s", error)
    by_key: dict[str, Entry] = {}
    for entry in entries:
        replaced = by_key.get(entry.key)
        if replaced and not (entry.methods or entry.datasets):
            entry = replaced._replace(text=entry.text)
        by_key[entry.key or entry.text] = entry
    return Bibliography(sorted(by_key.values(), key=lambda entry: bool(entry.key)))


def sources() -> list[object]:
    """Return values that change whenever `load` could give other entries. It imports nothing."""
    files = [(str(file), file.stat().st_mtime_ns) for file in (BUILT_IN, OWN) if file.is_file()]
    return [files, sorted(entry_points.addresses("references"))]


def read(path: Path) -> Iterator[Entry]:
    try:
        content = path.read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text: {error}.") from error
    end = 0
    while start := START.search(content, end):
        kind, end = start[1].lower(), _closed_at(content, start.end())
        text = content[start.start() : end].strip()
        key = KEY.match(text)
        if not end or not (key or kind in ("string", "preamble", "comment")):
            line = content.count("\n", 0, start.end()) + 1
            raise InputError(f"{path}, line {line}: an entry needs a plain key and closed braces.")
        if kind != "comment":
            names = {name.lower(): value.split(",") for name, value in NAMES.findall(text)}
            methods, datasets = (
                [name.strip() for name in names.get(of, ())] for of in ("methods", "datasets")
            )
            text = NAMES.sub("", text)
            yield Entry(key[1] if key else "", text, methods, datasets, path == BUILT_IN)


def _closed_at(text: str, start: int) -> int:
    """Find the end of the group that is open at `start`, or 0. BibTeX counts escaped braces too."""
    depth = 1
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    return 0


def _matches(names: list[str], patterns: list[str]) -> bool:
    return any(name == one or fnmatchcase(name, one) for name in names for one in patterns)
