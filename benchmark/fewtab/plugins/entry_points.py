"""What installed packages add, through the entry-point groups `fewtab.KIND`."""

from functools import cache
from importlib import metadata
from pkgutil import resolve_name
from typing import Any, Literal, TypeVar

from fewtab.utils.errors import InputError, Unavailable

Kind = Literal["methods", "datasets", "protocols", "metrics", "experiments", "references"]
T = TypeVar("T")


@cache
def addresses(kind: Kind) -> dict[str, set[str]]:
    """Return each name with the `module:attribute` strings that claim it, importing nothing."""
    found: dict[str, set[str]] = {}
    for point in _all().select(group=f"fewtab.{kind}"):
        found.setdefault(point.name, set()).add(point.value)
    return found


@cache
def _all() -> Any:
    """Return all entry points. They are read only once, as that opens a file in every package."""
    return metadata.entry_points()


def address(kind: Kind, name: str) -> str:
    first, *others = sorted(addresses(kind)[name])
    if others:
        raise InputError(f"Two packages claim the name {name}: {first} and {others[0]}.")
    return first


def load(kind: Kind, name: str, expected: type[T]) -> T:
    place = address(kind, name)
    try:
        found = resolve_name(place)
    except (Exception, SystemExit) as error:
        raise Unavailable(f"{name} cannot be imported: {type(error).__name__}: {error}") from error
    if not isinstance(found, expected):
        raise InputError(f"{name}: {place} must be a {expected.__name__}.")
    return found
