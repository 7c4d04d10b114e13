"""Telling from files' times that a built-in experiment has nothing to do, without planning it.

Planning imports pandas and every method. A command that brings files or plugins of the user's is
always planned, as only planning finds what those depend on.
"""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from fewtab.cli.printed import files_digest
from fewtab.config import experiment as experiments
from fewtab.config.options import Request
from fewtab.execution.devices import devices_for
from fewtab.plugins.sources import BUILT_IN_PACKAGES
from fewtab.reporting.latex import citations
from fewtab.utils.disk import cache_folder, data_folder
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

#: These tell of the work done. What any other logger says, it would say on every run.
OF_PROGRESS = ("fewtab.execution.", "fewtab.planning.resume")
#: Where an installed library states its version.
METADATA = ("*.dist-info/METADATA", "*.egg-info/PKG-INFO", "*.egg-info")


def inputs_digest(request: Request, reports: Path) -> str | None:
    """Of all that the command reads but its results. None where it has to be planned."""
    own = request.datasets, request.methods, request.metrics, request.upstream, request.reading
    reruns = request.fresh, request.replace, request.revalidate, request.pdb
    if any(own + reruns) or request.executor != "local":
        return None
    if request.experiment not in experiments.built_in():
        return None
    settings = {name: value for name, value in os.environ.items() if name.startswith("FEWTAB_")}
    try:
        command = repr(request), str(reports), settings, sys.version, devices_for(request).names
        return digest(command, citations.sources(), [files_digest(*place) for place in _places()])
    except (InputError, OSError):  # planning tells whether that matters
        return None


def with_results(inputs: str, request: Request) -> str:
    folder = (request.results / request.experiment).resolve()
    patterns = f"{request.profile}/[!.]*", f"{request.profile}.json.gz"  # the second is format 1
    return digest(inputs, [files_digest(folder, pattern) for pattern in patterns])


@contextmanager
def remarks() -> Iterator[list[logging.LogRecord]]:
    """What is logged within the block about anything but progress."""
    found: list[logging.LogRecord] = []

    def note(record: logging.LogRecord) -> bool:
        if not record.name.startswith(OF_PROGRESS):
            found.append(record)
        return False

    handler, log = logging.Handler(), logging.getLogger("fewtab")
    handler.addFilter(note)
    log.addHandler(handler)
    try:
        yield found
    finally:
        log.removeHandler(handler)


def _places() -> Iterator[tuple[Path, str]]:
    """The code, the installed libraries, the datasets and the weights."""
    for spec in filter(None, map(find_spec, ("fewtab", *BUILT_IN_PACKAGES))):
        yield from ((Path(folder), "**/*") for folder in spec.submodule_search_locations or ())
    yield from ((Path(folder), pattern) for folder in sys.path for pattern in METADATA)
    # Downloads are kept under a format's number, and bundled tables under a library's version.
    yield from [(cache_folder(), "datasets/[0-9]*/*"), (cache_folder(), "weights/*")]
    if data := data_folder():
        yield from [(data, "*"), (data, "*/*"), (data.resolve().parent, "weights/*")]
