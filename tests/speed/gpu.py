"""Check a GPU against the CPU, and write its table of speeds, within eight minutes.

This needs only the standard library. It uses the wheels that --pack left in dist/gpu if there are
any, and otherwise the fewtab that is installed. Either way, it measures this checkout's code.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WHEELS = ROOT / "dist" / "gpu"
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
#: These are too large to carry, so the GPU's machine must have them.
NEEDED = ["torch", "numpy", "pandas", "pyarrow", "scipy", "scikit-learn"]
#: Everything else that the measurements import.
CARRIED = ["filelock", "lazy-loader", "loky", "narwhals", "platformdirs", "psutil", "pydantic"]
CARRIED += ["rich", "safetensors", "threadpoolctl"]
PLATFORMS = ["manylinux_2_28_x86_64", "manylinux_2_17_x86_64", "manylinux2014_x86_64"]


def pack(python, wheels):
    """Gather the wheels for an x86-64 Linux. The folder is replaced only once all have come."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--only-binary=:all:", f"--python-version={python}", f"--dest={folder}"]
        options += [f"--platform={name}" for name in PLATFORMS]
        pip("download", *options, f"--constraint={ROOT / 'constraints.txt'}", *CARRIED)
        pip("wheel", "--no-deps", f"--wheel-dir={folder}", ROOT)
        for old in wheels.glob("*.whl"):
            old.unlink()
        shutil.copytree(folder, wheels, dirs_exist_ok=True)
    size = sum(path.stat().st_size for path in wheels.glob("*.whl"))
    print(f"{wheels} has {size / 2**20:.0f} MiB of wheels. Copy it with this checkout.")


def pip(*arguments):
    if subprocess.run([*PIP, *map(str, arguments)]).returncode:
        sys.exit(f"pip {arguments[0]} failed.")


def is_installed(name):
    return any(metadata.distributions(name=name))


def measure(options):
    deadline, wheels = time.time() + 60 * options.minutes, sorted(options.wheels.glob("*.whl"))
    if lacking := [name for name in NEEDED if not is_installed(name)]:
        sys.exit(f"{sys.executable} lacks {', '.join(lacking)}. Use a Python with torch for CUDA.")
    if not (wheels or is_installed("fewtab")):
        sys.exit("fewtab is not installed. Install it, or bring the wheels of `make gpu-wheels`.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        site = Path(folder, "site")
        if wheels:
            offline = "--no-index", "--no-deps", "--no-compile", "--root-user-action=ignore"
            pip("install", *offline, f"--target={site}", *wheels)
        paths = [*(ROOT / name for name in ("benchmark", "methods", "baselines")), site]
        paths += filter(None, [os.environ.get("PYTHONPATH")])
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "PYTHONUNBUFFERED": "1",
            "FEWTAB_CACHE": str(Path(folder, "cache")),
            # Both sides get one GPU.
            "CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0],
        }
        if data := os.environ.get("FEWTAB_DATA"):
            environment["FEWTAB_DATA"] = str(Path(data).resolve())
        device = "cpu" if options.rehearse else "cuda"
        command = [sys.executable, Path(__file__).resolve().with_name("gpu_rows.py")]
        command += [options.table.resolve(), device, str(deadline)]
        try:
            left = deadline - time.time()
            return subprocess.run(command, cwd=folder, env=environment, timeout=left).returncode
        except subprocess.TimeoutExpired:
            sys.exit(f"The time ran out. Any rows that were finished are in {options.table}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pack", metavar="VERSION", help="Only gather wheels for this Python.")
    parser.add_argument("--wheels", type=Path, default=WHEELS, help="The folder of wheels.")
    parser.add_argument("--table", type=Path, default=Path("speed.md"), help="The file to write.")
    parser.add_argument("--minutes", type=float, default=8, help="The limit on the whole command.")
    parser.add_argument(
        "--rehearse", action="store_true", help="Go through it on the CPU, with tiny tables."
    )
    options = parser.parse_args()
    if not options.table.resolve().parent.is_dir():
        parser.error(f"{options.table.parent} is not a folder.")
    sys.exit(pack(options.pack, options.wheels) if options.pack else measure(options))


if __name__ == "__main__":
    main()
