"""This machine and this copy of fewtab, as results record them."""

import json
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

from fewtab.results.cell import Origin
from fewtab.utils.hashing import digest

CPUINFO = Path("/proc/cpuinfo")
#: The folders of the harness that lie between a dataset and a score.
HARNESS = ("core", "evaluation", "execution", "nn", "planning", "protocols", "utils")


@cache
def hardware(device: str) -> str:
    gpu = "" if device == "cpu" else f"{import_module('torch').cuda.get_device_name(device)}, "
    return f"{gpu}{_processor()}, {platform.system()}"


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def origin(device: str) -> Origin:
    return Origin(
        date=today(),
        fewtab=metadata.version("fewtab"),
        commit=_commit(),
        python=platform.python_version(),
        hardware=hardware(device),
    )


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
    root = Path(__file__).parents[3]
    if (root / ".git").exists() and (root / "benchmark" / "fewtab").is_dir():
        with suppress(OSError, subprocess.CalledProcessError):
            commit = _git(root, "rev-parse", "--short=12", "HEAD")
            edits = _git(root, "status", "--porcelain", "benchmark", "methods", "baselines")
            return f"{commit} with edits" if edits else commit
    source = json.loads(metadata.distribution("fewtab").read_text("direct_url.json") or "{}")
    return str(source.get("vcs_info", {}).get("commit_id", "unknown"))[:12]


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
