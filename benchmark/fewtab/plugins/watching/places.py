"""Naming a path so that it is found after the project moves, without revealing it in results."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fewtab.plugins.inputs import NOUNS, WRITTEN, Anchor, Inputs, Name
from fewtab.plugins.watching import states
from fewtab.utils import cache
from fewtab.utils.hashing import digest

#: In this folder the cache keeps the paths that results know only by their digests.
FOLDER = "places"
UNKNOWN = "unknown"


def anchored(
    path: Path, home: Path, relative: bool, asks_cwd: bool, fixed: Collection[str]
) -> list[tuple[Anchor, str]]:
    """Return each name by which the plugin in `home` may have reached an absolute path.

    `relative` means that the plugin gave the path from the working folder, and `asks_cwd` that it
    may have. The `fixed` paths are spelt out in full in the plugin, so they do not move with the
    project.
    """
    cwd = Path.cwd()
    if relative:
        return [("cwd", Path(os.path.relpath(path, cwd)).as_posix())]
    found: list[tuple[Anchor, str]] = []
    if not any(path.is_relative_to(place) for place in fixed):
        if states.share_a_project(path, home):
            found.append(("plugin", Path(os.path.relpath(path, home)).as_posix()))
        if asks_cwd and path.is_relative_to(cwd) and states.share_a_project(path, cwd):
            found.append(("cwd", path.relative_to(cwd).as_posix()))
    return found or [("elsewhere", f"{digest(str(path))}/{path.name}")]


def remember(paths: Mapping[str, str]) -> None:
    """Cache the real path of each `elsewhere` input, under the name that results use for it."""
    for target, path in paths.items():
        if cache.get(name := f"{FOLDER}/{digest(target)}") is None:
            cache.put(name, os.fsencode(path))


@dataclass
class Present:
    """The current state of the inputs of the plugin in `home`. Each input is examined only once."""

    home: Path
    _states: Inputs = field(default_factory=dict)

    def changes(self, record: Mapping[str, str]) -> Inputs:
        """Return the present state of each input that is no longer as it was recorded."""
        now = {name: self._state(name) for name, state in record.items() if state != WRITTEN}
        return {name: state for name, state in now.items() if state != record[name]}

    def _state(self, text: str) -> str:
        if text not in self._states:
            name = Name.parse(text)
            target = self._located(name) if name.kind in NOUNS else None
            self._states[text] = states.of(name.kind, target, name.ignored) if target else UNKNOWN
        return self._states[text]

    def _located(self, name: Name) -> str | None:
        if name.anchor == "elsewhere":
            path = cache.get(f"{FOLDER}/{digest(name.target)}")
            return os.fsdecode(path) if path else None
        start = {"plugin": self.home, "cwd": Path.cwd()}.get(name.anchor)
        return os.path.normpath(start / name.target) if start else name.target
