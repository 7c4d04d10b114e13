"""Finds the rows of a user's table that are not data: extra headers and totals."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fewtab.config.tables import OwnTable, folded
from fewtab.datasets.user.columns import (
    REMEDIES,
    Hints,
    holds_lists_or_bytes,
    left_as_categories,
    report,
    type_columns,
)
from fewtab.datasets.user.frames import matching_columns
from fewtab.datasets.user.labels import blank
from fewtab.datasets.user.missing import NO_NUMBER
from fewtab.datasets.user.numbers import Floats
from fewtab.datasets.user.parsing import parse

#: Headers and totals are looked for in this many labelled rows at each end of the table.
END_ROWS = 3
#: This many of the first rows show what a column usually holds.
SAMPLE_ROWS = 1000
#: A row without a word such as "total" counts as a sum only if this many rows precede it.
MIN_SUMMED_ROWS = 10
TOTAL = re.compile(r"((grand_|sub)?totals?|sum|average|mean)(\W.*|_.*)?|.*_total")


def without_extra_rows(
    name: str, frame: pd.DataFrame, options: OwnTable, delimiter: str | None
) -> tuple[pd.DataFrame, OwnTable, list[str]]:
    """Drop header and total rows, and return the table, its updated options and warnings.

    The remaining rows keep their index.
    """
    if not (found := matching_columns(frame, [options.target] if options.target else [])):
        return frame, options, []
    target = found.pop()
    rows, warnings = extra_rows(name, frame, target)
    if rows:
        frame = frame.drop(index=rows).infer_objects()
        options, unclear = _with_unclear_columns(name, frame, target, options, delimiter)
        warnings += unclear
    return frame, options, warnings


def extra_rows(name: str, frame: pd.DataFrame, target: str) -> tuple[list[int], list[str]]:
    """Return the rows to leave out, and warnings about them. Rows without a label are ignored."""
    frame = frame.drop(columns=[key for key in frame.columns if holds_lists_or_bytes(frame[key])])
    if target not in frame:
        return [], []
    headers = sorted({*_repeated_headers(frame, target), *_further_headers(frame, target)})
    totals, doubtful = _totals(frame.drop(index=headers) if headers else frame, target)
    warnings = [
        f"{name}: {_left_out(rows, kind, frame.at[rows[0], target])} "
        "If such a row is data, move it to the middle of the table."
        for kind, rows in (("header", headers), ("total", totals))
        if rows
    ]
    if doubtful:
        warnings.append(
            f"{name}: the last row looks like a total ({doubtful!r}), but it is kept, as its "
            "numbers are not the sums or means of the others. If it is a total, remove it."
        )
    return [*headers, *totals], warnings


def unlabelled_extra_rows(
    name: str, frame: pd.DataFrame, target: str
) -> tuple[list[int], list[str]]:
    """Return the header and total rows that have no label, and warnings about them."""
    ends = frame.index[:END_ROWS].union(frame.index[-END_ROWS:])
    ends = ends[blank(frame.loc[ends, target]).to_numpy(bool)]
    # A stand-in for the target gives just these rows a label, so that only they are judged.
    stand_in = pd.Series([f"row {row}" for row in ends], ends, "string[pyarrow]")
    rows, _ = extra_rows(name, frame.assign(**{target: stand_in}), target)
    return rows, [
        f"{name}: data row {row + 1} looks like a header or a total, and is left out. "
        "If it is data, move it to the middle of the table."
        for row in rows[:END_ROWS]
    ]


def _left_out(rows: list[int], kind: str, label: object) -> str:
    first = f"data row {rows[0] + 1}, whose label is {str(label).strip()[:40]!r},"
    if len(rows) == 1:
        return f"{first} looks like a {kind}, and is left out."
    return f"{first} and {len(rows) - 1:,} more look like {kind}s, and are left out."


def _labelled(frame: pd.DataFrame, target: str) -> list[int]:
    """Return the first and the last few rows that have a label, in order."""
    rows = frame.index[~blank(frame[target])]
    return sorted({*rows[:END_ROWS], *rows[-END_ROWS:]})


def _text(column: "pd.Series[Any]") -> "pd.Series[str]":
    """Return the cells as text, in which any word for a missing value is missing."""
    text = column.astype("string[pyarrow]").str.strip()
    return text.mask(text.isin(NO_NUMBER))


def _repeated_headers(frame: pd.DataFrame, target: str) -> list[int]:
    """Find the rows that repeat the column names, as happens when files are concatenated."""
    if pd.api.types.is_numeric_dtype(frame[target]):
        return []
    names = [label for label in _text(frame[target]).dropna().unique() if _is_name(label, target)]
    rows = frame[_text(frame[target]).isin(names)]
    # A class may have the same name as the target column. Its rows then have ordinary values in the
    # other columns.
    if rows.empty or not all(_is_name(cell, key) for key in rows for cell in set(_text(rows[key]))):
        return []
    return list(rows.index)


def _is_name(cell: object, name: object) -> bool:
    """Say whether a cell equals the column's name, ignoring the number added to a repeated name."""
    spellings = folded(name), folded(re.sub(r" \(\d+\)$", "", str(name)))
    return folded(cell).lstrip("\ufeff").strip('"') in spellings


def _further_headers(frame: pd.DataFrame, target: str) -> Iterator[int]:
    """Yield the leading rows that are extra header lines, such as survey questions or units."""
    if pd.api.types.is_numeric_dtype(frame[target]):
        return
    labels = _text(frame[target])
    for row in labels.iloc[:SAMPLE_ROWS].dropna().index[:END_ROWS]:
        if (labels == labels[row]).sum() > 1 or not re.search(r"[^\d\s.,+-]", labels[row]):
            return
        votes = [_is_foreign(column, row) for _, column in frame.items()]
        if votes.count(True) < max(2, 4 * votes.count(False)):
            return
        yield row


def _is_foreign(column: "pd.Series[Any]", row: int) -> bool | None:
    """Say whether a cell is unlike the rest of its column. Return None if there is no evidence."""
    text = _text(column)
    if pd.isna(text[row]):
        return None
    sample = text.dropna()[:SAMPLE_ROWS]
    parsed = parse(sample.astype(object))
    if parsed.readings or parsed.strays is not None:
        return parsed.strays is not None and bool(parsed.strays[sample.index.get_loc(row)])
    counts = sample.drop(index=row).value_counts()
    # Two kinds of column give no evidence: names or free text, where all values differ, and a tick
    # box, whose only value repeats its heading.
    if len(counts) < 2 or (counts == 1).sum() > 0.1 * counts.sum():
        return None
    return bool((text == text[row]).sum() == 1)


def _totals(frame: pd.DataFrame, target: str) -> tuple[list[int], str | None]:
    """Return the rows that are totals of the others, and a doubtful word or None.

    The word is returned if the last row says something like "Total" but its numbers do not add up.
    """
    if not (ends := _labelled(frame, target)):
        return [], None
    words = pd.DataFrame(
        {
            key: _text(column).where(lambda text: text.isin(_words_for_total(text)))
            for key, column in frame.items()
            if _words_for_total(column[ends])
        },
        frame.index,
    )
    if words.columns.empty:
        return [ends[-1]] if _is_bare_sum(frame, target, ends[-1]) else [], None
    marked = words.notna().any(axis=1).to_numpy()
    numbers = [
        readings
        for key, column in frame.items()
        if (readings := _numbers(column.mask(words[key].notna()) if key in words else column))
    ]
    # If every row with such a word adds up, all are totals. Otherwise the word may be an ordinary
    # level, so it counts only if it occurs once, at an end of the table.
    positions = np.flatnonzero(marked)
    if all(_sums_up(numbers, marked, position) for position in positions):
        return list(frame.index[positions]), None
    single = words.apply(lambda column: column.mask(column.duplicated(keep=False))).loc[ends]
    single = single.dropna(how="all")
    totals = [
        row for row in single.index if _sums_up(numbers, marked, frame.index.searchsorted(row))
    ]
    doubtful = ends[-1] in single.index and ends[-1] not in totals
    return totals, str(single.loc[ends[-1]].dropna().iloc[0]) if doubtful else None


def _words_for_total(column: "pd.Series[Any]") -> list[str]:
    cells = (cell for cell in column.dropna() if isinstance(cell, str))
    return [cell for cell in set(cells) if TOTAL.fullmatch(folded(cell))]


def _numbers(column: "pd.Series[Any]") -> list[Floats]:
    """Return each way to read a column as numbers. The list is empty if it is not numeric."""
    parsed = parse(column)
    if parsed.strays is not None:
        parsed = parse(column.mask(parsed.strays))
    return list(parsed.readings.values()) if parsed.kind == "numbers" else []


def _sums_up(numbers: list[list[Floats]], marked: Any, position: Any) -> bool:
    """Say whether most of a row's numbers are sums or means of other rows.

    Those are either all unmarked rows, or the ones since the previous marked row.
    """
    start = max(np.flatnonzero(marked[:position]), default=-1) + 1
    filled = [readings for readings in numbers if not np.isnan(readings[0][position])]
    return any(
        2 * sum(_is_sum_or_mean(readings, position, rows) for readings in filled) > len(filled)
        for rows in (slice(start, position), ~marked)
    )


def _is_sum_or_mean(readings: list[Floats], position: int, rows: Any) -> bool:
    """Say whether a number is the sum or the mean of those in `rows`, up to rounding."""
    for values in readings:
        value, others = values[position], values[rows][~np.isnan(values[rows])]
        if len(others) and (
            np.isclose(value, others.sum(), rtol=0.001)
            or abs(value - others.mean()) <= 0.05 * others.std()
        ):
            return True
    return False


def _is_bare_sum(frame: pd.DataFrame, target: str, row: int) -> bool:
    """Say whether the last row is a total, although no word says so.

    Its label must be the sum of all other labels, and its other numbers must be sums or means.
    """
    position = int(frame.index.searchsorted(row))
    if position < MIN_SUMMED_ROWS or not any(
        np.isclose(values[position], np.nansum(values[:position]), rtol=0.001)
        and (abs(values[position]) > np.nan_to_num(abs(values[:position]))).all()
        for values in _numbers(frame[target])
    ):
        return False
    return all(
        np.isnan(readings[0][position]) or _is_sum_or_mean(readings, position, slice(position))
        for _, column in frame.items()
        if (readings := _numbers(column))
    )


def _with_unclear_columns(
    name: str, frame: pd.DataFrame, target: str, options: OwnTable, delimiter: str | None
) -> tuple[OwnTable, list[str]]:
    """Mark as categorical the columns that can be read in two ways once the extra rows are gone."""
    categorical, numeric, drop = (
        matching_columns(frame, names)
        for names in (options.categorical, options.numeric, options.drop)
    )
    hints = Hints(categorical, numeric, options.decimal, options.date_order, delimiter)
    unclear = [
        left_as_categories(finding)
        for finding in type_columns(frame.drop(columns=list(drop - {target})), hints).findings
        if finding.fatal
        and finding.cause in ("decimal", "order")
        and finding.column not in {target, *numeric}
    ]
    names = (*options.categorical, *(finding.column for finding in unclear))
    return options.model_copy(update={"categorical": names}), report(name, unclear, REMEDIES)
