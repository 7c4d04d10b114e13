"""Fonts for labels in scripts that matplotlib's own font lacks, such as Chinese."""

import logging
from contextlib import suppress
from functools import cache

log = logging.getLogger(__name__)

USUAL = "DejaVu Sans"
#: The start of the warning that matplotlib gives for each character, each time it is drawn.
WARNINGS = "Glyph .* missing from|Matplotlib currently does not support"


@cache
def families(characters: frozenset[str]) -> list[str]:
    """The usual font, then installed ones for what it lacks. What none has is said once."""
    from matplotlib import font_manager

    def drawn_by(path: str, wanted: frozenset[str]) -> set[str]:
        with suppress(OSError, RuntimeError):  # removed or damaged since it was listed
            font = font_manager.get_font(path)
            return {character for character in wanted if font.get_char_index(ord(character))}
        return set()

    chosen, lacking = [USUAL], characters - drawn_by(font_manager.findfont(USUAL), characters)
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if lacking and plain and (found := drawn_by(font.fname, lacking)):
            chosen, lacking = [*chosen, font.name], lacking - found
    if lacking:
        log.warning(
            "No installed font has %s, so pictures show boxes there. The tables are not affected.",
            " ".join(sorted(lacking)[:10]),
        )
    return chosen
