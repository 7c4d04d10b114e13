"""Compiling the kernels for this processor, once for all shapes."""

import ctypes
import functools
import logging
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from fewtab.utils import cache
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)

SOURCE = Path(__file__).with_name("kernels.cpp")
FLAGS = "-std=c++17 -O3 -march=native -ffp-contract=fast -fno-math-errno -fno-trapping-math"
FLAGS += " -fopenmp-simd -fno-strict-aliasing -fno-semantic-interposition -fPIC"


@functools.cache
def library() -> ctypes.CDLL | None:
    """Return the compiled kernels, or None if they cannot be built."""
    try:
        compiler, more = os.environ.get("CXX") or "c++", os.environ.get("CXXFLAGS", "")
        return _load(shlex.split(f"{compiler} {FLAGS} {more}"))
    except (OSError, subprocess.CalledProcessError) as error:
        cause = "it failed" if isinstance(error, subprocess.CalledProcessError) else error
        log.warning(
            "No working C++ compiler (%s), so networks run more slowly on the CPU. "
            "Install g++ or clang++, or name one in CXX.",
            cause,
        )
        return None


def _load(compiler: list[str]) -> ctypes.CDLL:
    # The predefined macros name the compiler and this processor's features, so machines that
    # share a cache never share a build that one of them cannot run.
    target = _output([*compiler, "-dM", "-E", "-x", "c++", os.devnull])
    if b"__AVX512F__" in target:
        compiler = [*compiler, "-mprefer-vector-width=512"]
    sources = [path.read_bytes() for path in (SOURCE, *sorted(SOURCE.parent.glob("*.h")))]
    name = f"kernels/{digest(compiler, target, sources)}"
    with tempfile.TemporaryDirectory(prefix="fewtab-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "kernels.so")
        if built := cache.get(name):
            path.write_bytes(built)
        else:
            _output([*compiler, "-shared", str(SOURCE), "-o", str(path)])
            cache.put(name, path.read_bytes())
        return ctypes.CDLL(str(path))


def _output(command: list[str]) -> bytes:
    return subprocess.run(command, capture_output=True, check=True).stdout
