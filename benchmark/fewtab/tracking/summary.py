"""The gate's findings, as Markdown and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree

from fewtab.analysis.entries import decimals
from fewtab.evaluation.metrics import METRICS, RMSE, Metric
from fewtab.reporting.document import Block, Bullets, Grid, Text, Title
from fewtab.reporting.formatting import number, p_value
from fewtab.tracking.gate import FAILING, Finding, Tolerance, failures
from fewtab.utils.words import counted, listed

#: This limits the other changes. Every failure is shown.
MOST_ROWS = 100
HEADER = ["Method", "Where", "Measure", "Verdict", "Baseline", "Now", "Change", "Detail"]


def summary(
    findings: Sequence[Finding],
    differing: list[str],
    tolerance: Tolerance,
    metrics: Mapping[str, Metric] = METRICS,
) -> Iterator[Block]:
    tally = Counter(finding.verdict for finding in findings)
    failing = failures(findings)
    yield Text("The gate fails." if failing else "The gate passes.", bold=True)
    text = (
        f"{counted(len(findings), 'check')}: {listed([f'{n} {v}' for v, n in tally.items()])}. "
        f"A score counts as a regression if it worsens by more than {tolerance.points:g} "
        f"({tolerance.share:.1%} for RMSE) and the change is significant at 1% in a one-sided test "
        "with Holm's correction."
    )
    measures = {finding.measure for finding in findings}
    for name, metric in metrics.items():
        is_stated = metric.tolerance is None and (name == RMSE.name or not metric.relative)
        if name in measures and not is_stated:
            size = tolerance.of(metric, baseline=1)
            allowed = f"{size:.1%}" if metric.relative else f"{size:g}"
            text += f" The tolerance of {name} is {allowed}."
    yield Text(text)
    others = [finding for finding in findings if finding.verdict not in (*FAILING, "unchanged")]
    for title, group in [("Failures", failing), ("Other changes", others[:MOST_ROWS])]:
        if group:
            yield Title(title, 3)
            yield Grid(HEADER, [[*map(Text, _row(one, metrics))] for one in group])
    if len(others) > MOST_ROWS:
        yield Text(f"And {len(others) - MOST_ROWS} more.")
    yield Title("What differs from the baseline", 3)
    same = "The code, libraries, parameters and data are the same."
    yield Bullets(differing) if differing else Text(same)


def junit(name: str, findings: Sequence[Finding], metrics: Mapping[str, Metric] = METRICS) -> bytes:
    tags = dict.fromkeys(FAILING, "failure")
    tags |= dict.fromkeys(["doubtful", "untested", "skipped"], "skipped")
    tally = Counter(tags.get(finding.verdict) for finding in findings)
    counts = {"tests": len(findings), "failures": tally["failure"], "skipped": tally["skipped"]}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {"name": name, "errors": "0"} | {k: str(n) for k, n in counts.items()}
    )
    for finding in findings:
        # XML has no way to hold control characters.
        row = (re.sub(r"[\x00-\x1f]", " ", text) for text in _row(finding, metrics))
        method, where, measure, verdict, before, after, _, detail = row
        case = ElementTree.SubElement(
            suite, "testcase", classname=method, name=f"{where} {measure}".strip()
        )
        if tag := tags.get(finding.verdict):
            change = f"from {before} to {after}" if before and after else ""
            message = ", ".join(filter(None, [verdict, change, detail]))
            ElementTree.SubElement(case, tag, message=message)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _row(finding: Finding, metrics: Mapping[str, Metric]) -> list[str]:
    dataset, setting, method = finding.address
    before, after, metric = finding.before, finding.after, metrics.get(finding.measure)
    places = decimals(metric, before or 0) if metric else 2
    values = ["" if value is None else number(value, places) for value in (before, after)]
    change = ""
    if before is not None and after is not None:
        change = number(after - before, places, signed=True)
    detail = finding.detail or ("" if finding.p is None else f"p {p_value(finding.p)}")
    where = f"{dataset}, {setting}" if dataset else ""
    return [method, where, finding.measure, finding.verdict, *values, change, detail]
