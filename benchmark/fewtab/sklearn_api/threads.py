"""Limits a method's threads in the user's own process, where more than one could crash it."""

import sys
from contextlib import AbstractContextManager, nullcontext

from fewtab.utils.threads import one_thread

#: On macOS, torch brings its own OpenMP, and XGBoost and LightGBM use Homebrew's. A process that
#: has loaded both can crash when either starts its threads.
OPENMP_CLASHES = sys.platform == "darwin"


def safe_threads() -> AbstractContextManager[None]:
    return one_thread() if OPENMP_CLASHES else nullcontext()
