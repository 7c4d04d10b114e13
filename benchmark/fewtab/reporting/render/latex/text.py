"""Any text as LaTeX that prints it, with no package and in the default font encoding."""

import re
import unicodedata
from functools import cache
from typing import Any

# A [ or * that begins a row would be read as an argument of the line break before it.
SYMBOLS = {
    "▲": r"$\blacktriangle$",
    "▼": r"$\blacktriangledown$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"$\S$",
    "²": "$^2$",
    "$": r"$\mathdollar$",  # The text font's is a bitmap in a small installation.
}
SYMBOLS |= {"−": "$-$", "±": r"$\pm$", "×": r"$\times$", "|": "$|$", "[": "{[}", "*": "{*}"}
SYMBOLS |= {"\\": r"$\backslash$", "{": r"$\{$", "}": r"$\}$", "`": "{`}"}
#: Outside these, pylatexenc's commands need packages. Such a character is shown by its number.
PRINTABLE = re.compile(
    r"(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų])"
    r"[ -~\xa1-\u017f\u0391-\u03c9\u2013\u2014\u2018\u2019\u201c\u201d•…€™←→√∞≈≠≤≥]"
)


def escape(text: str) -> str:
    r"""
    >>> print(escape("5% of a_b--c ± 表"))
    5\% of a\_b-{}-c $\pm$ {[}U+8868]
    """
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return re.sub("-(?=-)", "-{}", "".join(map(_character, plain)))


@cache
def _character(character: str) -> str:
    if character in SYMBOLS:
        return SYMBOLS[character]
    known = PRINTABLE.match(character) and _encoder().unicode_to_latex(character)
    return known or f"{{[}}U+{ord(character):04X}]"


@cache
def _encoder() -> Any:
    from pylatexenc import latexencode

    return latexencode.UnicodeToLatexEncoder(
        unknown_char_policy="ignore", unknown_char_warning=False
    )
