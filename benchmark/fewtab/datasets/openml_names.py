"""Parses the names `openml:ID`, `openml:task:ID` and `openml:suite:ID`."""

import re
from typing import NamedTuple

from fewtab.utils.errors import InputError


class OpenMLName(NamedTuple):
    kind: str  # dataset, task or suite
    id: int


def parse_openml(source: object) -> OpenMLName | None:
    """Parse an OpenML name, or return None for any other source. Raise if it is malformed.

    >>> parse_openml("openml:task:59"), parse_openml("iris")
    (OpenMLName(kind='task', id=59), None)
    """
    if not (isinstance(source, str) and source.startswith("openml:")):
        return None
    if not (match := re.fullmatch(r"openml:(?:(task|suite):)?(\d+)", source)):
        raise InputError(
            f"Unknown dataset {source!r}. Write openml:ID, openml:task:ID or openml:suite:ID, "
            "where ID is a number."
        )
    return OpenMLName(match[1] or "dataset", int(match[2]))
