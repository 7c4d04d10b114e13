"""`fewtab check`: whether a method keeps the contract."""

import traceback
from collections.abc import Iterator
from importlib import import_module
from typing import Literal, NamedTuple

from fewtab.checking.checks import Doubt, checks
from fewtab.checking.trials import Fault
from fewtab.evaluation.predictions import BadPrediction
from fewtab.plugins import specs
from fewtab.plugins.registry import ready
from fewtab.plugins.specs import Spec
from fewtab.utils.errors import Unsupported


class Finding(NamedTuple):
    check: str
    state: Literal["ok", "skipped", "doubtful", "FAILED"]
    detail: str = ""


def check(text: str) -> Iterator[Finding]:
    """Parameters in the method's brackets win over those that it declares as `quick`."""
    spec = specs.parse(text)
    trained = ready(spec)
    method = ready(Spec(spec.target, trained.quick | spec.parameters))
    ran = False
    for title, attempt in checks(method, trained).items():
        try:
            attempt()
        except Unsupported as error:
            yield Finding(title, "skipped", str(error))
        except Doubt as error:
            yield Finding(title, "doubtful", str(error))
        except (Fault, BadPrediction) as error:
            ran = True
            yield Finding(title, "FAILED", str(error))
        except (Exception, SystemExit) as error:
            ran = True
            yield Finding(title, "FAILED", _explained(error))
        else:
            ran = True
            yield Finding(title, "ok")
    if not ran:
        yield Finding("runs at all", "FAILED", "it supports none of these tables")


def _explained(error: BaseException) -> str:
    """The error, and the method's own last line before it."""
    frames = traceback.extract_tb(error.__traceback__)
    harness = str(import_module("fewtab").__path__[0])
    outside = [frame for frame in frames if not frame.filename.startswith(harness)]
    last = (
        [frame for frame in outside if "site-packages" not in frame.filename] or outside or frames
    )[-1]
    return f"{type(error).__name__}: {error} ({last.filename}, line {last.lineno})"
