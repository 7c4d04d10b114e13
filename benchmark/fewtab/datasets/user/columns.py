"""Infers the column types of a user's file or DataFrame, both for fitting and for predicting."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from fewtab.config.tables import LIMITS
from fewtab.datasets.dataset import as_categories, as_numbers, declared_levels, levels_of
from fewtab.datasets.user.levels import in_learnt_spelling
from fewtab.datasets.user.missing import SPREADSHEET_ERRORS
from fewtab.datasets.user.numbers import Floats
from fewtab.datasets.user.parsing import Kind, Parsed, parse
from fewtab.utils.errors import InputError

Cause = Literal[
    "mixed", "unreadable", "decimal", "order", "year", "unusable", "changed", "class", "target"
]
#: The advice for each cause, in terms of command-line options.
REMEDIES: dict[Cause, str] = {
    "mixed": "Fix the value, or give --categorical if the column holds categories, or --drop it.",
    "unreadable": "There are too many such values to read them as missing. Fix them, or leave "
    "out --numeric.",
    "decimal": "Give the decimal mark: --decimal . or --decimal ,",
    "order": "Give --date-order dmy or --date-order mdy, or --categorical if they are not dates.",
    "year": "If that is wrong, give --date-order, or write the years in full.",
    "unusable": "Leave it out with --drop.",
    "class": "If its values are classes, give --task classification. Otherwise fix the value, or "
    "give --task regression, which leaves out a few such rows.",
    "target": "Name another --target, or give --task regression if it holds numbers.",
}


class Finding(NamedTuple):
    """A message to the user about a column. If it is fatal, the column cannot be read safely."""

    column: str
    text: str
    cause: Cause | None = None
    fatal: bool = False
    #: A sentence that says what was done about it.
    outcome: str = ""
    #: The stray values that were read as missing.
    strays: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Form:
    """How a numeric column was written. `convention` is its decimal mark or its date order."""

    kind: Kind = "numbers"
    unit: str = ""
    convention: str = ""


@dataclass(frozen=True)
class Hints:
    """What is known about a table besides its values. Column names are spelt as in the table."""

    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    decimal: str | None = None
    date_order: str | None = None
    delimiter: str | None = None
    #: The levels and forms that these columns had earlier, in fitting or pre-training.
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    forms: Mapping[str, Form] = field(default_factory=dict)


class Typed(NamedTuple):
    frame: pd.DataFrame
    forms: dict[str, Form]
    findings: list[Finding]


def type_columns(frame: pd.DataFrame, hints: Hints) -> Typed:
    """Convert every column to normal form, and return the table with its forms and findings.

    If any finding is fatal, the table and the forms must not be used.
    """
    findings = [
        Finding(str(name), "holds lists or binary data.", "unusable", True)
        for name, column in frame.items()
        if holds_lists_or_bytes(column)
    ]
    frame = frame.drop(columns=[finding.column for finding in findings])
    parsed = {str(name): _parsed(column, hints) for name, column in frame.items()}
    # These columns are numeric only once stray values are ignored. They never cause an error.
    mended = {
        name
        for name, one in parsed.items()
        if one.readings
        and name not in hints.numeric
        and (one.strays is not None or _has_errors(frame[name], one))
    }
    marks = _marks({name: one for name, one in parsed.items() if name not in mended}, hints)
    if not marks and len(every := _marks(parsed, hints)) == 1:
        marks = every
    shown = min(marks) if len(marks) == 1 else ""
    columns, forms = {}, {}
    for name, one in parsed.items():
        column = frame[name]
        if not one.readings:
            columns[name], found = _levels(column, one, hints)
            findings += found
            continue
        readable = column if one.strays is None else column.mask(one.strays)
        convention, values, found = _choose(readable, one, hints, marks)
        if name in mended and any(finding.fatal for finding in found):
            columns[name], of_levels = _levels(column, Parsed({}), hints)
            findings += [*map(left_as_categories, found), *of_levels]
            continue
        columns[name] = as_numbers(name, pd.Series(values))
        if one.strays is not None:
            found.insert(0, _counted_strays(column, one, name in hints.numeric))
        if columns[name].notna().any():
            convention = convention or (shown if one.kind == "numbers" else "")
            forms[name] = Form(one.kind, one.unit, convention)
            found += _changes(name, hints.forms.get(name), forms[name])
        findings += found
    return Typed(pd.DataFrame(columns, copy=False).set_axis(frame.index), forms, findings)


def holds_lists_or_bytes(column: "pd.Series[Any]") -> bool:
    return column.dtype == object and any(map(_unusable, column))


def left_as_categories(finding: Finding) -> Finding:
    """Turn the error for a column that can be read in two ways into a warning."""
    return finding._replace(
        fatal=False, outcome="It is taken for categories until that is settled."
    )


def report(subject: str, findings: list[Finding], remedies: Mapping[Cause, str]) -> list[str]:
    """Return the findings as warnings. If any is fatal, raise one error that lists them all."""
    messages = []
    for one in sorted(findings, key=lambda one: not one.fatal):
        sentences = one.text, one.outcome, remedies.get(one.cause) if one.cause else None
        messages.append(f"{subject}: the column {one.column} {' '.join(filter(None, sentences))}")
    if fatal := sum(finding.fatal for finding in findings):
        raise InputError("\n".join([*messages[:fatal], *(f"Also, {m}" for m in messages[fatal:])]))
    return messages


def _parsed(column: "pd.Series[Any]", hints: Hints) -> Parsed:
    """Parse a column. If it has a few stray values, parse it again without them."""
    if column.name in hints.categorical:
        return Parsed({})
    parsed = parse(column, column.name in hints.numeric)
    if parsed.strays is not None and parsed.few_strays:
        again = parse(column.mask(parsed.strays), forced=True)
        if again.readings:
            return again._replace(strays=parsed.strays)
    return parsed


def _has_errors(column: "pd.Series[Any]", parsed: Parsed) -> bool:
    """Say whether any value that was read as missing is a spreadsheet error, such as #DIV/0!."""
    missing = column[np.isnan(next(iter(parsed.readings.values())))]
    return any(str(value).strip() in SPREADSHEET_ERRORS for value in missing.unique())


def _marks(parsed: Mapping[str, Parsed], hints: Hints) -> set[str]:
    """Return the decimal marks that these columns clearly use, except those learnt earlier."""
    return {
        mark
        for name, one in parsed.items()
        for mark in one.readings
        if len(one.readings) == 1
        and mark in (".", ",")
        and mark != hints.forms.get(name, Form()).convention
    }


def _counted_strays(column: "pd.Series[Any]", parsed: Parsed, forced: bool) -> Finding:
    rows = np.flatnonzero(np.asarray(parsed.strays))
    text = (
        f"holds {parsed.kind}, except in {len(rows):,} of {len(column):,} rows, "
        f"such as {_example(column, int(rows[0]))}."
    )
    return Finding(
        str(column.name),
        text,
        None if forced else "mixed",
        outcome="Those values are read as missing.",
        strays=frozenset(str(value).strip() for value in column.iloc[rows]),
    )


def _choose(
    column: "pd.Series[Any]", parsed: Parsed, hints: Hints, marks: set[str]
) -> tuple[str, Floats, list[Finding]]:
    """Choose a column's decimal mark or date order, and return it with the values and findings.

    `marks` are the decimal marks that other columns use.
    """
    name, readings, is_date = str(column.name), dict(parsed.readings), parsed.kind == "dates"
    learnt = {hints.forms.get(name, Form()).convention} - {""}
    given = hints.date_order if is_date else hints.decimal
    wanted = ({given} if given else learnt if is_date else learnt | marks) & readings.keys()
    if len(wanted) == 1:
        readings = {key: readings[key] for key in wanted}
    elif len(readings) > 1:
        readings.pop("ymd", None)  # nearly every column with two-digit years also fits ymd
    (key, values), *others = readings.items()
    if others and (differs := (values != others[0][1]) & ~np.isnan(values)).any():
        # Without evidence, only 1.234 is read by default, as a decimal, and only if the file is not
        # delimited by semicolons.
        usual = not (is_date or wanted or hints.delimiter == ";")
        if not usual or column.astype(str).str.contains(",").any():
            text = f"can be read two ways, as in {_example(column, int(differs.argmax()))}."
            return "", values, [Finding(name, text, "order" if is_date else "decimal", True)]
    elif others:
        key = ""
    if is_date and "" not in readings and not wanted:
        short = ~column.astype(str).str.contains(r"\d{4}").to_numpy(bool) & ~np.isnan(values)
        if short.any():
            day = np.datetime64(int(values[row := int(short.argmax())] // 1), "D")
            text = f"has two-digit years: {_example(column, row)} is read as {day}."
            return key, values, [Finding(name, text, "year")]
    return key, values, []


def _levels(
    column: "pd.Series[Any]", parsed: Parsed, hints: Hints
) -> tuple["pd.Series[Any]", list[Finding]]:
    name, findings = str(column.name), []
    learnt = hints.levels.get(name)
    kept = declared_levels(column) if learnt is None else set(learnt)
    typed = as_categories(column, kept)
    if errors := (SPREADSHEET_ERRORS - kept).intersection(levels_of(typed)):
        typed = typed.cat.set_categories([one for one in levels_of(typed) if one not in errors])
    if parsed.strays is not None:
        example = _example(column, int(parsed.strays.argmax()))
        odd = f"{example} does not fit a column of {parsed.kind}."
        if name in hints.numeric:
            return typed, [Finding(name, f"looks numeric, but {odd}", "unreadable", True)]
        findings.append(Finding(name, f"is taken for categories, as {odd}", "mixed"))
    if learnt is not None:
        typed, respelt = in_learnt_spelling(typed, learnt)
        if respelt and not pd.api.types.is_numeric_dtype(column):  # a number has no spelling
            findings.append(Finding(name, "has {!r}, which is taken for {!r}.".format(*respelt[0])))
        if len(new := typed[typed.notna() & ~typed.isin(learnt)]):
            text = (
                f"has a new level in {len(new):,} of {len(typed):,} rows, such as {new.iloc[0]!r}. "
                f"These values of {name} are unlike those that were learnt: check their spelling."
            )
            findings.append(Finding(name, text))
    elif len(levels_of(typed)) > (limit := LIMITS["categories"]):
        text = f"has more than {limit:,} categories, the limit."
        findings.append(Finding(name, text, "unusable", True))
    return typed, findings


def _changes(name: str, before: Form | None, now: Form) -> Iterator[Finding]:
    if before and before.kind != now.kind:
        text = f"was learnt as {before.kind}, and now holds {now.kind}."
        yield Finding(name, text, "changed", True)
    elif before and before.unit != now.unit:
        old, new = (
            f"in {form.unit!r}" if form.unit else "without a unit" for form in (before, now)
        )
        text = f"was learnt {old}, and is now given {new}."
        other = before.unit.casefold() != now.unit.casefold()
        yield Finding(name, text, "changed", bool(before.unit and now.unit and other))
    elif before and now.kind == "dates" and len({before.convention, now.convention} - {""}) > 1:
        text = f"was learnt in the order {before.convention}, and now fits only {now.convention}."
        yield Finding(name, text, "changed")


def _unusable(value: object) -> bool:
    if isinstance(value, bytes):
        return value.decode(errors="ignore").encode() != value
    return pd.api.types.is_list_like(value)


def _example(column: "pd.Series[Any]", position: int) -> str:
    return f"{str(column.iloc[position]).strip()!r} in data row {column.index[position] + 1}"
