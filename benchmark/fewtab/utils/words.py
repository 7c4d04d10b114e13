"""Counts and lists in English, for messages and reports."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """Write a count with its noun.

    >>> counted(1, "run"), counted(1200, "run")
    ('1 run', '1,200 runs')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], last: str = "and") -> str:
    """Join names as a sentence would, and name each only once.

    >>> listed("abca"), listed("ab", "or")
    ('a, b and c', 'a or b')
    """
    *others, final = [*dict.fromkeys(names)] or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def abridged(names: Iterable[str], most: int = 40) -> str:
    """Join the first names with commas, and count the rest.

    >>> abridged("abc", 2)
    'a, b and 1 more'
    """
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def span(counts: Iterable[int]) -> str:
    """Write the range of some counts.

    >>> span([3, 3]), span([10, 3, 5])
    ('3', '3 to 10')
    """
    ordered = sorted(counts)
    return " to ".join(f"{count:,}" for count in dict.fromkeys(ordered[:1] + ordered[-1:]))


def capitalised(text: str) -> str:
    """Begin with a capital letter, and leave the others as they are."""
    return text[:1].upper() + text[1:]
