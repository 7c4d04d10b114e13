"""`fewtab check`: whether a method keeps the contract."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from fewtab.checking.checks import Doubt, checks
from fewtab.checking.trials import Fault
from fewtab.core.failures import last_own_line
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
    """Yield the outcome of each check on the method that `text` names.

    Parameters in the method's brackets override those that it declares as `quick`.
    """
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
            yield Finding(title, "FAILED", f"{type(error).__name__}: {error}{last_own_line(error)}")
        else:
            ran = True
            yield Finding(title, "ok")
    if not ran:
        yield Finding("runs at all", "FAILED", "it supports none of these tables")
