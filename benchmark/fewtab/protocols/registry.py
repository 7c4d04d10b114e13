"""Finding protocols. The built-in ones come through the same entry points as anyone else's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from fewtab.plugins import loading
from fewtab.protocols.base import Protocol
from fewtab.utils.errors import InputError, invalid

DEFAULT_KIND = "fewshot"


class ResolvedProtocol(NamedTuple):
    protocol: Protocol
    kind: str  # its name, without a file or module
    code: str  # a digest of a plugin's code. Empty for the harness's own, which have a version.
    #: Validation rows are scored, and the test rows are left out.
    on_validation: bool = False

    @property
    def parameters(self) -> dict[str, Any]:
        """As results hold them. Defaults are left out, so a new parameter makes nothing stale."""
        changed = self.protocol.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        scored = {"score_on": "validation"} if self.on_validation else {}
        return {"kind": self.kind} | changed | scored


def resolve(table: Mapping[str, Any], folder: Path) -> ResolvedProtocol:
    """From a setting's `protocol` table. A plugin's file is looked for from `folder`."""
    parameters = dict(table)
    target = str(parameters.pop("kind", DEFAULT_KIND))
    plugin = loading.find("protocols", loading.anchored(target, folder))
    kind, name = plugin.value, target.rpartition(":")[2]
    if not (isinstance(kind, type) and issubclass(kind, Protocol)):
        raise InputError(f"{name} must be a subclass of fewtab.Protocol.")
    try:
        protocol = kind(**parameters)
    except ValidationError as error:
        raise invalid(f"The protocol {name}", error) from error
    except TypeError as error:
        raise InputError(f"Cannot make the protocol {name}: {error}") from error
    found = plugin.dependencies([plugin.module.__name__.partition(".")[0]])
    own = found.modules or found.in_memory
    return ResolvedProtocol(protocol, name, found.code_digest() if own else "")
