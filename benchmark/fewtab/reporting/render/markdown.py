"""Blocks as Markdown."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from fewtab.reporting.document import Block, Bullets, Grid, Paragraph, Picture, Text, Title

# An underscore between letters or digits is never markup, nor is a < before a space.
MARKUP = re.compile(r"[\\`*\[\]|&~$#!>]|<(?! )|(?<![^\W_])_|_(?![^\W_])|^[-+](?![\d.])")
NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def escape(text: str) -> str:
    return NUMBERED.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", " ".join(text.split())))


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Block) -> str:
    match block:
        case Title(text, level):
            return f"{'#' * level} {escape(text)}"
        case Text(text, code=True):
            fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
            return (" " if len(fence) > 1 else "").join([fence, " ".join(text.split()), fence])
        case Text(text, bold, italic, link):
            stars = "*" * (2 * bold + italic) if text else ""
            marked = f"{stars}{escape(text)}{stars}"
            return f"[{marked}]({quote(link)})" if link else marked
        case Paragraph(parts):
            return " ".join(filter(None, map(_block, parts)))
        case Bullets(items):
            lines = (escape(item) if isinstance(item, str) else _block(item) for item in items)
            return "\n".join(f"- {line}" for line in lines)
        case Picture(file, caption, _, note):
            return f"![{escape(caption)}]({file})\n\n{escape(note)}".strip()
        case Grid(header, rows, words):
            aligns = [":--" if i < words else "--:" for i in range(len(header))]
            table = [[*map(escape, header)], aligns, *([*map(_block, row)] for row in rows)]
            return "\n".join(f"| {' | '.join(line)} |" for line in table)
