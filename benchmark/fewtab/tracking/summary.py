"""The gate's findings, as Markdown and as JUnit XML."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from fewtab.evaluation.metrics import METRICS
from fewtab.reporting.document import (
    Block,
    Bullets,
    Grid,
    Text,
    Title,
    chance,
    counted,
    decimals,
    listed,
    marked,
    number,
)
from fewtab.results.changes import changes
from fewtab.results.schema import Results
from fewtab.tracking.gate import FAILING, Finding, Tolerance

MOST_ROWS = 100
HEADER = ["Method", "Where", "Measure", "Verdict", "Baseline", "Now", "Change", "Detail"]


def differences(baseline: Results, results: Results) -> list[str]:
    """Which code, libraries, data and machines differ, and for which methods."""
    old = {cell.address: cell for cell in baseline.cells if cell.made_by}
    pairs = [(old[c.address], c) for c in results.cells if c.made_by and c.address in old]
    methods: defaultdict[str, set[str]] = defaultdict(set)
    for before, now in pairs:
        for change in changes(before, now):
            methods[change.replace("data or", f"data of {now.dataset} or")].add(now.method)
    everyone = {now.method for _, now in pairs}
    lines = [
        f"{'All methods' if own == everyone and len(own) > 1 else listed(sorted(own))}: {change}."
        for change, own in methods.items()
    ]
    shared = {
        now.method
        for before, now in pairs
        if now.made_by["conditions"].get("shared_pretraining")
        and {*dict(now.checkpoints.values())} != {*dict(before.checkpoints.values())}
    }
    if shared:
        lines.append(
            f"{listed(sorted(shared))}: the one checkpoint that all seeds share is another. The "
            "test cannot tell its luck from a change. Set shared_pretraining = false for that."
        )
    for field in ("commit", "hardware", "python"):
        was, new = (
            listed(sorted({getattr(o, field) for cell in own.cells for o in cell.origins}))
            for own in (baseline, results)
        )
        lines += [f"{field.capitalize()}: was {was}, and is {new}."] * (was != new)
    return lines


def summary(findings: Sequence[Finding], differing: list[str], room: Tolerance) -> Iterator[Block]:
    tally = Counter(own.verdict for own in findings)
    failing = [own for own in findings if own.verdict in FAILING]
    yield Text("The gate fails." if failing else "The gate passes.", bold=True)
    yield Text(
        f"{counted(len(findings), 'check')}: {listed([f'{n} {v}' for v, n in tally.items()])}. "
        f"A regression is a drop of over {room.points:g} in a fraction, or {room.share:.1%} in "
        "RMSE, that is significant at 1%, one-sided, after Holm's correction."
    )
    others = [own for own in findings if own.verdict not in (*FAILING, "unchanged")]
    for title, rows in [("Failures", failing), ("Other changes", others)]:
        if rows:
            yield Title(title, 3)
            yield Grid(HEADER, [[*map(Text, _row(own))] for own in rows[:MOST_ROWS]])
            yield from [Text(f"And {len(rows) - MOST_ROWS} more.")] * (len(rows) > MOST_ROWS)
    yield Title("What differs from the baseline", 3)
    yield Bullets(differing) if differing else Text("No code, library, parameter or data.")


def junit(name: str, findings: Sequence[Finding]) -> bytes:
    tags = dict.fromkeys(FAILING, "failure") | dict.fromkeys(
        ["doubtful", "untested", "skipped"], "skipped"
    )
    tally = Counter(tags.get(own.verdict) for own in findings)
    counts = {"tests": len(findings), "failures": tally["failure"], "skipped": tally["skipped"]}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {"name": name, "errors": "0"} | {k: str(n) for k, n in counts.items()}
    )
    for own in findings:
        # XML has no way to hold control characters.
        method, where, measure, *rest = (re.sub(r"[\x00-\x1f]", " ", text) for text in _row(own))
        case = ElementTree.SubElement(
            suite, "testcase", classname=method, name=f"{where} {measure}".strip()
        )
        if tag := tags.get(own.verdict):
            verdict, before, after, _, detail = rest
            change = f"from {before} to {after}" if before and after else ""
            message = ", ".join(filter(None, [verdict, change, detail]))
            ElementTree.SubElement(case, tag, message=message)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _row(own: Finding) -> list[str]:
    dataset, setting, method = own.address
    places = decimals(own.measure, own.before or 0) if own.measure in METRICS else 2
    values = ["" if value is None else number(value, places) for value in (own.before, own.after)]
    change = ""
    if own.before is not None and own.after is not None:
        change = number(own.after - own.before, places, signed=True)
    detail = own.detail or ("" if own.p is None else f"p {chance(own.p)}")
    where = f"{dataset}, {setting}" if dataset else ""
    return [marked(method), where, own.measure, own.verdict, *values, change, detail]
