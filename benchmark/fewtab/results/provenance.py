"""What this machine has, and the provenance of what it makes."""

import json
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

from fewtab.results.schema import Origin
from fewtab.utils.errors import InputError

CPUINFO = Path("/proc/cpuinfo")


def devices(choice: str) -> list[str]:
    """The devices for `--device`: the CPU, or every CUDA card."""
    cards = 0
    if choice != "cpu" and not metadata.version("torch").endswith("+cpu"):
        import torch

        cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if choice == "cuda" and not cards:
        raise InputError("torch sees no CUDA device here. Use --device cpu or --device auto.")
    return [f"cuda:{card}" for card in range(cards)] or ["cpu"]


@cache
def hardware(device: str) -> str:
    card = "" if device == "cpu" else f"{import_module('torch').cuda.get_device_name(device)}, "
    return f"{card}{_processor()}, {platform.system()}"


def origin(device: str) -> Origin:
    return Origin(
        date=datetime.now(UTC).date().isoformat(),
        fewtab=metadata.version("fewtab"),
        commit=_commit(),
        python=platform.python_version(),
        hardware=hardware(device),
    )


def _processor() -> str:
    with suppress(OSError, KeyError):
        lines = (line.partition(":") for line in CPUINFO.read_text().splitlines())
        cpu = {key.strip(): value.strip() for key, _, value in lines}
        # Virtual machines give one name to several generations of processor.
        return f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']})"
    return platform.processor() or platform.machine()


def _commit() -> str:
    """fewtab's own commit: that of its checkout, or the one that pip installed."""
    root = Path(__file__).parents[3]
    if (root / ".git").exists() and (root / "benchmark" / "fewtab").is_dir():
        with suppress(OSError, subprocess.CalledProcessError):
            commit = _git(root, "rev-parse", "--short=12", "HEAD")
            edits = _git(root, "status", "--porcelain", "benchmark", "methods", "baselines")
            return commit + " with edits" * bool(edits)
    source = json.loads(metadata.distribution("fewtab").read_text("direct_url.json") or "{}")
    return str(source.get("vcs_info", {}).get("commit_id", "unknown"))[:12]


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
