"""Options that take one value, and are given more than once."""

import logging
from collections import Counter
from typing import Any

from typer.core import TyperCommand

from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)

#: Repeating one of these options is an error, because the user must want both values. Repeating
#: another only warns, because a script may supply a default that the user overrides.
NEVER_REPEATED = {"target", "upstream", "upstream_target", "sheet", "baseline"}


class Command(TyperCommand):
    """A command that reports repeated options. Typer alone silently takes the last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given, _, order = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(order).items():
            if count == 1 or option.multiple or getattr(option, "is_flag", False):
                continue
            text = f"{option.opts[0]} takes one value, and is given {count} times."
            if option.name in NEVER_REPEATED:
                raise InputError(f"{text} Run one command for each value.")
            log.warning("%s The last counts: %s.", text, given[option.name or ""])
        return super().parse_args(ctx, args)
