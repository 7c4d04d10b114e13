"""This machine, this copy of fewtab and the user's commit, as results record them."""

import json
import platform
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from fewtab.plugins import sources
from fewtab.results import checkouts
from fewtab.results.cell import Origin
from fewtab.utils import git
from fewtab.utils.hashing import digest

CPUINFO = Path("/proc/cpuinfo")
OWN_CHECKOUT = Path(__file__).resolve().parents[3]
#: The folders of the harness that lie between a dataset and a score.
HARNESS = ("core", "evaluation", "execution", "nn", "planning", "protocols", "utils")


@cache
def hardware(device: str) -> str:
    gpu = "" if device == "cpu" else f"{import_module('torch').cuda.get_device_name(device)}, "
    return f"{gpu}{_processor()}, {platform.system()}"


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def origin(device: str) -> Origin:
    """Describe a command as it starts. The user's commit is that of the working directory."""
    checkouts.forget()
    here = checkouts.holding(Path.cwd())
    if here and here.top == OWN_CHECKOUT:
        here = None
    return Origin(
        date=today(),
        fewtab=metadata.version("fewtab"),
        commit=_commit(),
        python=platform.python_version(),
        hardware=hardware(device),
        user_commit=here.commit if here else "",
        user_dirty=here.edited if here else False,
    )


def of_code(place: Origin, code: sources.Dependencies) -> Origin:
    """Return `place` with the commit that holds a plugin's code, wherever the command was run.

    A method that is built in, or installed as a copy, keeps the commit of the working directory.
    """
    files = [
        module.path.resolve()
        for name, module in code.modules.items()
        if name.partition(".")[0] not in sources.BUILT_IN_PACKAGES
        and not sources.is_in_site_packages(module.path)
    ]
    if not files:
        return place
    if (home := checkouts.holding(files[0].parent)) is None:
        return place.model_copy(update={"user_commit": "", "user_dirty": False})
    dirty = home.edited or bool(code.in_memory) or any(map(home.lacks, files))
    return place.model_copy(update={"user_commit": home.commit, "user_dirty": dirty})


@cache
def harness_digests() -> dict[str, str]:
    """Return a digest of each harness folder, which tells an edited fewtab from a released one."""
    package, found = Path(__file__).parents[1], {}
    for folder in HARNESS:
        files = sorted(
            p for p in (package / folder).rglob("*") if p.suffix in (".py", ".cpp", ".h")
        )
        found[f"fewtab.{folder}"] = digest([file.read_bytes() for file in files])[:8]
    return found


def _processor() -> str:
    with suppress(OSError, KeyError):
        lines = (line.partition(":") for line in CPUINFO.read_text().splitlines())
        cpu = {key.strip(): value.strip() for key, _, value in lines}
        # Virtual machines give one name to several generations of processor.
        return f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']})"
    return platform.processor() or platform.machine()


def _commit() -> str:
    """Return fewtab's own commit: that of its checkout, or the one that pip installed."""
    if (OWN_CHECKOUT / ".git").exists() and (OWN_CHECKOUT / "benchmark" / "fewtab").is_dir():
        with suppress(git.GitError):
            commit = git.git(OWN_CHECKOUT, "rev-parse", "--short=12", "HEAD")
            folders = "benchmark", "methods", "baselines"
            edits = git.git(OWN_CHECKOUT, "status", "--porcelain", *folders)
            return f"{commit} with edits" if edits else commit
    source = installed_from(metadata.distribution("fewtab"))
    return str(source.get("vcs_info", {}).get("commit_id", "unknown"))[:12]


def installed_from(distribution: metadata.Distribution) -> dict[str, Any]:
    """Return the installer's record of a package's address. It is empty for one from an index."""
    record: dict[str, Any] = json.loads(distribution.read_text("direct_url.json") or "{}")
    return record
