"""Options that take one value, and are given more than once."""

import logging
from collections import Counter
from typing import Any

from typer.core import TyperCommand

from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)

#: To repeat one of these can only mean to ask for both. For others a script may hold a default.
QUESTIONS = {"target", "upstream", "upstream_target", "sheet", "baseline"}


class Command(TyperCommand):
    """Typer by itself takes the last value without a word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given, _, order = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(order).items():
            if count == 1 or option.multiple or getattr(option, "is_flag", False):
                continue
            text = f"{option.opts[0]} takes one value, and is given {count} times."
            if option.name in QUESTIONS:
                raise InputError(f"{text} Use a command for each.")
            log.warning("%s The last counts: %s.", text, given[option.name or ""])
        return super().parse_args(ctx, args)
