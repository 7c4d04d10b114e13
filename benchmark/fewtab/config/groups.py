"""Groups of an experiment's datasets, which `-d group:NAME` names."""

from collections.abc import Collection, Sequence

from fewtab.utils.errors import InputError, unknown

PREFIX = "group:"
DEVELOPMENT, HELD_OUT = "development", "held-out"


def is_group(source: object) -> bool:
    return isinstance(source, str) and source.startswith(PREFIX)


def names_in(text: str) -> list[str]:
    return text.removeprefix(PREFIX).split(":")


def members(
    text: str, datasets: Sequence[str], design: Collection[str], pairs: Collection[str]
) -> list[str]:
    """List the datasets that are in every group that `text` names. There must be at least one.

    >>> members("group:development:pairs", ["a", "a-to-b", "c-to-d"], ["a", "a-to-b"], ["a-to-b"])
    ['a-to-b']
    """
    groups = {
        DEVELOPMENT: {*design},
        HELD_OUT: {*datasets} - {*design},
        "pairs": {*pairs},
        "split": {*datasets} - {*pairs},
    }
    for name in (names := names_in(text)):
        if name not in groups:
            raise unknown("group", name, groups)
    if found := [one for one in datasets if all(one in groups[name] for name in names)]:
        return found
    undeclared = DEVELOPMENT in names and not design
    reason = " The experiment lists no `design_datasets`." if undeclared else ""
    raise InputError(f"No dataset here is in {text}.{reason}")
