"""Looks up protocols. The built-in ones use the same entry points as plugins do."""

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
    #: A digest of a plugin's code. It is empty for a built-in protocol, which has a version number
    #: instead.
    code: str
    #: Whether validation rows are scored in place of the test rows.
    on_validation: bool = False

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters to store with results.

        Defaults are left out, so that adding a parameter makes no result stale.
        """
        changed = self.protocol.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        scored = {"score_on": "validation"} if self.on_validation else {}
        return {"kind": self.kind} | changed | scored


def resolve(table: Mapping[str, Any], folder: Path) -> ResolvedProtocol:
    """Build the protocol from a setting's `protocol` table.

    Plugin paths are relative to `folder`.
    """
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
