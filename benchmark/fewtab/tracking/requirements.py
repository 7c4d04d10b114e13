"""Works out what a user's workflow must install: fewtab, and the user's own project.

fewtab is on no package index, so it is never named without an address. Its bare name could
install a stranger's package.
"""

import re
import shlex
import tomllib
from collections.abc import Collection
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from fewtab.results import provenance
from fewtab.utils.errors import InputError

WITH_ADDRESS = re.compile(r"\s*fewtab\s*(\[[^\]]*\])?\s*@\s*(git\+)?https://", re.IGNORECASE)
#: An address that a runner can reach, with no credentials and nothing that could end its line.
PUBLIC = re.compile(r"https://[^\s@/]+/[^\s#]*")
IN_EXTRA = re.compile(r"([^;]+); extra == ['\"]([\w-]+)['\"]")


class Requirements(NamedTuple):
    #: The lines of a requirements file in `.github/`, which is installed from the top folder.
    lines: list[str]
    #: What the user must still do, if anything.
    advice: str = ""


def for_workflow(folder: Path, methods: Collection[str]) -> Requirements:
    """`methods` are the names of the tracked methods, without their parameters."""
    listed, project = _text(folder / "requirements.txt"), _pyproject(folder)
    own = _optional_packages(methods) + (["-r ../requirements.txt"] if listed else [])
    if project.keys() & {"project", "build-system"} or (folder / "setup.py").exists():
        own.append("-e .")
    declared = listed.splitlines()
    match project:
        case {"project": {"dependencies": list(dependencies)}}:
            declared += dependencies
    if any(WITH_ADDRESS.match(str(line)) for line in declared):
        return Requirements(own)
    installed = metadata.distribution("fewtab")
    source = provenance.installed_from(installed)
    if address := _public_address(source):
        return Requirements([f"fewtab @ {address}", *own])
    wheel = f".github/fewtab-{installed.version}-py3-none-any.whl"
    advice = "" if (folder / wheel).exists() else _wheel_advice(source, folder)
    return Requirements([f"./{wheel}", *own], advice)


def _optional_packages(methods: Collection[str]) -> list[str]:
    """Return what fewtab's own methods need besides fewtab. Each has an extra of its name."""
    extras = map(IN_EXTRA.fullmatch, metadata.requires("fewtab") or ())
    return [match[1] for match in extras if match and match[2] in methods]


def _public_address(source: dict[str, Any]) -> str:
    """Return the address of exactly this copy, if it was installed over HTTPS."""
    if not PUBLIC.fullmatch(address := source.get("url", "")) or "subdirectory" in source:
        return ""
    if control := source.get("vcs_info"):
        return f"{control['vcs']}+{address}@{control['commit_id']}"
    return str(address)


def _wheel_advice(source: dict[str, Any], folder: Path) -> str:
    address = urlsplit(source.get("url", ""))
    clone = url2pathname(address.path) if address.scheme == "file" else "YOUR_CLONE_OF_FEWTAB"
    command = ["pip", "wheel", "--no-deps", "--wheel-dir", str(folder / ".github"), clone]
    return (
        "This copy of fewtab did not come from an address that GitHub can reach, so the workflow\n"
        "installs it from a wheel in your repository. Build that wheel now, and commit it too:\n\n"
        f"    {shlex.join(command)}"
    )


def _pyproject(folder: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(folder / "pyproject.toml"))
    except ValueError as error:
        raise InputError(f"{folder / 'pyproject.toml'} is not TOML: {error}") from error


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
