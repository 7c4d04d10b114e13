"""The text of `--match`, which is a recoding's rule for one column on a single line."""

import json
import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from fewtab.config.recodings import ColumnRule
from fewtab.config.tables import folded, paired_names, tidy
from fewtab.plugins import specs
from fewtab.utils.errors import InputError, invalid, unknown
from fewtab.utils.hashing import digest

#: The steps begin at the first bracket that holds `word=`, so a name may be `weight [kg]`.
NAME = r"(?:\\=|[^=])+?"
MATCH = re.compile(rf"({NAME})(?<!\\)=({NAME})(\[\s*\w+\s*=.*)?", re.DOTALL)
USAGE = """Write OLD=NEW, OLD=NEW[scale=2.54] or OLD=NEW[values={"Y":"yes","N":"no"}]."""


def parse_matches(texts: str | Iterable[str]) -> dict[str, ColumnRule]:
    """Return the rule that makes each new column from an old one, by the new column's name.

    >>> rule = parse_matches("pounds=weight [kg][scale=0.4536]")["weight [kg]"]
    >>> rule.column, rule.scale
    ('pounds', 0.4536)
    """
    if isinstance(texts, Mapping):
        raise InputError(f"`match` takes a list of texts. {USAGE}")
    rules: dict[str, ColumnRule] = {}
    for text in dict.fromkeys([texts] if isinstance(texts, str) else texts or ()):
        name, rule = _parse(str(text))
        if name in rules:
            raise InputError(f"The column {name} is matched twice. Keep one match for it.")
        rules[name] = rule
    return rules


def _parse(text: str) -> tuple[str, ColumnRule]:
    unreadable = InputError(f"Cannot read the match {text!r}. {USAGE}")
    if not (found := MATCH.fullmatch(text.strip())):
        raise unreadable
    old, new = (tidy(name.replace("\\=", "=")) for name in found.groups()[:2])
    try:
        steps = specs.parse(found[3] or "").parameters
    except InputError:
        raise unreadable from None
    if isinstance(steps.get("values"), dict):
        steps["values"] = {str(level): value for level, value in steps["values"].items()}
    for key in steps.keys() - (known := ColumnRule.model_fields.keys() - {"column"}):
        raise unknown("step of a match", key, known)
    try:
        rule = ColumnRule(column=old, **steps)
    except ValidationError as error:
        raise invalid(f"The match {text!r}", error) from error
    if not rule.scale:
        raise InputError(f"The match {text!r} has a scale of 0, which would erase the column.")
    return new, rule


def text_of(name: str, rule: ColumnRule) -> str:
    """Write the match that `parse_matches` reads back as this name and rule."""
    steps = ",".join(
        f"{key}={json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"
        for key, value in (rule.steps | ({"keep": True} if rule.keep else {})).items()
    )
    names = (text.replace("=", "\\=") for text in (str(rule.column), name))
    return "=".join(names) + (f"[{steps}]" if steps else "")


def flag_of(match: tuple[str, ColumnRule]) -> str:
    """Write a match as an option that can be pasted into a POSIX shell.

    >>> print(flag_of(("fee", ColumnRule(column="$ paid", scale=100))))
    --match '$ paid=fee[scale=100.0]'
    """
    return f"--match {shlex.quote(text_of(*match))}"


def label_of(texts: Iterable[str]) -> str:
    """Return the phrase for a setting's name. Matches that differ get different phrases."""
    rules = parse_matches(texts)
    matches = [(name, rule.model_dump(mode="json")) for name, rule in sorted(rules.items())]
    return f"matched {digest(json.dumps(matches, sort_keys=True))[:10]}"


def upstream_reading(
    reading: Mapping[str, Any], texts: Iterable[str], target: str | None, task: str | None
) -> dict[str, Any]:
    """Return the old table's `target` and `task`, given the new table's options for reading.

    A target that is not given is the column that is matched with the new target, or else has its
    name.
    """
    new = folded(reading.get("target") or "")
    olds = (rule.column for name, rule in parse_matches(texts).items() if folded(name) == new)
    if target := target or next((old for old in olds if folded(old) != new), None):
        return {"target": target, "task": task}
    return {"target": reading.get("target"), "task": task or reading.get("task")}


def spelt_like(
    rules: Mapping[str, ColumnRule], columns: Collection[str], table: str
) -> dict[str, ColumnRule]:
    """Spell the new names as the new table does, and refuse any that it lacks."""
    names = paired_names(rules, columns)
    for name in rules.keys() - names.keys():
        error = unknown(f"column of {table}", name, columns)
        raise InputError(f"{error} In a match, the old table's column comes first.")
    return {names[name]: rule for name, rule in rules.items()}
