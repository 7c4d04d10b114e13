"""The warning that a table has fewer splits than repeats, which tells a report that none is due."""

import re
from collections.abc import Iterable

#: Stored cells hold this text, so it must not change.
ENDING = "{} repeats give only {} different splits. Each runs once."
PATTERN = re.compile(ENDING.format(r"(\d{1,9})", r"(\d{1,9})") + "$")


def warning(cause: str, asked: int, found: int) -> list[str]:
    """Return the warning, if there is anything to warn of. `cause` opens its sentence."""
    return [f"{cause} {ENDING.format(asked, found)}"] if found < asked else []


def possible_repeats(planned: int, warnings: Iterable[str]) -> int:
    """Count the planned repeats that can be run. A warning about fewer repeats does not tell.

    >>> [possible_repeats(planned, warning("So", 5, 2)) for planned in (1, 3, 5, 10)]
    [1, 2, 2, 10]
    """
    counts = (map(int, match.groups()) for text in warnings if (match := PATTERN.search(text)))
    return min([planned, *(found for asked, found in counts if asked >= planned)])
