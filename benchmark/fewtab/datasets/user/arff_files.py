"""Reads ARFF with liac-arff, after rewriting the Weka syntax that liac-arff does not support."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
COMMENTED = re.compile(rf"""((?:{QUOTED}|[^'"])*?[\s}}])%""")
ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({QUOTED}|[^\s{{]+)\s*(\w*)\s*(.*)")
#: Maps the letters of Java's date patterns to `strptime` codes.
DATE_FIELDS = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "y": "%Y", "M": "%m"}
DATE_FIELDS |= {"d": "%d", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"}
DATE_FIELDS |= {"E": "%a", "z": "%Z", "Z": "%z", "X": "%z"}


def arff_table(lines: Iterable[str]) -> pd.DataFrame:
    """Read an ARFF table.

    Nominal attributes become categories, and date attributes become dates.
    """
    import arff

    patterns: dict[str, str] = {}
    try:
        content = arff.load(_rewritten(lines, patterns))
    except arff.ArffException as error:
        raise ValueError(str(error)) from error
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    for name, pattern in patterns.items():
        dates = pd.to_datetime(frame[name], format=_format(pattern), utc=True, errors="coerce")
        if dates.count() == frame[name].count():  # otherwise it is typed like any other text
            frame[name] = dates
    return frame.astype({n: "category" for n, kind in content["attributes"] if type(kind) is list})


def _rewritten(lines: Iterable[str], patterns: dict[str, str]) -> Iterator[str]:
    """Yield the lines without comments or numeric ranges, and with dates declared as strings.

    Each date attribute's pattern is added to `patterns`.
    """
    for line in map(str.strip, lines):
        if "%" in line and (commented := COMMENTED.match(line)):
            line = commented[1].strip()
        if attribute := ATTRIBUTE.match(line):
            name, kind, rest = attribute.groups()
            if kind.lower() == "date":
                patterns[name.strip("'\"")], kind, rest = rest, "string", ""
            elif kind.lower() in ("integer", "real", "numeric"):  # liac-arff would cut 1.5 to 1
                kind, rest = "numeric", ""
            line = f"@attribute {name} {kind}{rest}"
        elif line.lower().startswith("@relation"):
            line = "@relation table"
        yield line


def _format(pattern: str) -> str:
    def field(match: re.Match[str]) -> str:
        return match[1] or DATE_FIELDS.get(match[0]) or DATE_FIELDS.get(match[0][0], match[0])

    pattern = pattern[1:-1] if pattern[:1] in ("'", '"') else pattern
    return re.sub(r"'(.*?)'|([A-Za-z])\2*", field, pattern.replace("\\'", "'")) or "ISO8601"
