"""The answers to an experiment's questions, in plain sentences."""

import math
from collections import defaultdict
from collections.abc import Iterator

from fewtab.analysis.answers import Answer, Finding
from fewtab.reporting.document import Block, Bullets, Grid, Paragraph, Picture, Text, plain_row
from fewtab.reporting.formatting import NOTHING, in_a_sentence, number
from fewtab.reporting.plots import forest
from fewtab.statistics.pooled import Outcome
from fewtab.utils.words import counted, listed, span

#: More answers than this are shown as a table, and more questions than this are only counted.
MOST_SENTENCES, MOST_NAMED = 7, 8
#: An answer says "more than this many" datasets where it would take even more to settle it.
MOST_DATASETS = 100
STYLES = {
    Outcome.YES.value: forest.GREEN,
    Outcome.NO.value: forest.DARK,
    Outcome.UNKNOWN.value: forest.BLUE,
    "published": forest.HOLLOW,
}


def question(answer: Answer) -> str:
    asked, table = answer.question, answer.table
    if asked.text and len(asked.better) * len(asked.worse) == 1:
        return asked.text
    text = f"Does {table.label(answer.better)} beat {table.label(answer.worse)}"
    if len({one.setting for one in table.description.questions or table.description.claims}) > 1:
        text += f" ({table.setting})"
    if asked.metric:
        text += f" in {listed(map(in_a_sentence, table.shown_metrics))}"
    return f"{asked.text} {text}?".strip()


def scale(finding: Finding) -> float:
    """Return 100 for a gain that is shown in points or in percent, and otherwise 1."""
    return 100 if finding.metric.relative or finding.metric.score_range == (0, 1) else 1


def unit(finding: Finding) -> str:
    name = in_a_sentence(finding.metric)
    if finding.metric.relative:
        return f"% of {name}"
    return f" points of {name}" if scale(finding) > 1 else f" in {name}"


def reply(finding: Finding) -> str:
    """Give the answer in one of its three forms."""
    (outcome, low, high, more), gain = finding.decision, finding.gain

    def amount(value: float, *interval: float) -> str:
        ends = " to ".join(_figure(finding, end) for end in interval)
        return f"{_figure(finding, value)}{unit(finding)}{f' ({ends})' * bool(interval)}"

    if outcome is Outcome.YES:
        return f"Yes, by {amount(gain, low, high)}."
    if outcome is Outcome.NO and high < 0:
        return f"No, it does worse by {amount(-gain, -high, -low)}."
    if outcome is Outcome.NO:
        step = 10 ** -_places(finding) / scale(finding)
        return f"No, any gain is below {amount(max(math.ceil(high / step), 1) * step)}."
    needed = "more runs"
    if not math.isnan(more):
        count = max(math.ceil(more * len(finding.datasets)), len(finding.datasets) + 1)
        needed = f"about {count}" if count <= MOST_DATASETS else f"over {MOST_DATASETS}"
        needed += " such datasets"
    found = amount(gain, low, high)
    return f"We cannot tell. The gain is {found}, and it would take {needed} to decide."


def published(finding: Finding) -> str:
    if finding.published is None:
        return ""
    return _figure(finding, finding.published) + "%" * finding.metric.relative


def opening(answers: list[Answer]) -> Iterator[Block]:
    """Answer each question that has a test, and say why the others have none."""
    tested = [answer for answer in answers if answer.findings]
    if len(tested) > MOST_SENTENCES:
        yield grid(tested)._replace(name="answers")
    elif tested:
        yield Bullets([*map(_sentences, tested)])
    yield Text(method(tested))
    yield Text(caveats(tested))
    yield Text(" ".join(untested(answers)))


def grid(answers: list[Answer]) -> Grid:
    """Show each question with its main answer, which is for classification if it has one."""
    rows = []
    for answer in answers:
        if answer.findings:
            first = answer.findings[0]
            decided = first.decision.outcome is not Outcome.UNKNOWN
            cells = [Text(reply(first), decided), Text(published(first) or NOTHING)]
        else:
            cells = plain_row(f"Not tested. {_reason(answer)}.", NOTHING)
        rows.append([Text(question(answer)), *cells])
    width = 2 if all(row[2].text == NOTHING for row in rows) else 3
    header = ["Question", "Our answer", "Published gain"]
    return Grid(header[:width], [row[:width] for row in rows], words=2)


def in_full(answers: list[Answer]) -> Iterator[Block]:
    rows = [
        plain_row(
            question(answer),
            listed(map(answer.table.title, one.datasets))
            if len(one.datasets) <= MOST_NAMED
            else counted(len(one.datasets), "dataset"),
            reply(one),
            _figure(one, one.gain) + unit(one),
            " to ".join(_figure(one, end) for end in one.decision[1:3]),
            published(one) or NOTHING,
        )
        for answer in answers
        for one in answer.findings
    ]
    if rows:
        yield Grid(["Question", "Datasets", "Answer", "Gain", "Interval", "Published"], rows, 3)
        yield Text(
            "Each question has one test on the classification datasets, and the regression "
            "datasets are reported apart. The answer is yes where the interval is above zero. It "
            "is no where the interval ends below 1 point or 1%, and below the published gain."
        )


def caveats(answers: list[Answer]) -> str:
    return " ".join(dict.fromkeys(one.question.caveat for one in answers if one.findings)).strip()


def picture(answers: list[Answer]) -> Iterator[Block]:
    """Draw each gain beside the published one, unless there are fewer than two."""
    tested, panels = [answer for answer in answers if answer.findings], dict[str, forest.Panel]()
    for row, one in ((row, one) for row, answer in enumerate(tested) for one in answer.findings):
        figures = one.gain, one.decision.low, one.decision.high, one.published or 0
        gain, low, high, theirs = (round(scale(one) * value, 6) for value in figures)
        axis = f"Gain in {unit(one).strip().removeprefix('in ')}"
        points = panels.setdefault(axis, forest.Panel(one.metric.title, [], axis, 0)).points
        points.append(forest.Point(one.decision.outcome.value, row, gain, gain - low, high - gain))
        points += [forest.Point("published", row + 0.25, theirs)] * (one.published is not None)
    if tested[1:]:
        plot = forest.plot([*panels.values()], [*map(question, tested)], STYLES)
        yield Picture("gains", "The gains and their intervals", plot)


def method(tested: list[Answer]) -> str:
    """Say what the gains and their intervals are."""
    if not (findings := [answer.findings[0] for answer in tested]):
        return ""
    names = {tested[0].table.title(name) for one in findings for name in one.datasets}
    where = f"a mean over {span(len(one.datasets) for one in findings)} datasets"
    if all(len(one.datasets) == 1 for one in findings):
        where = f"on {listed(sorted(names), 'or')}"
    text = f"Each gain is {where}, with its 95% interval in brackets."
    if any(one.units < len(one.datasets) for one in findings):
        units = span(one.units for one in findings)
        text += f" Datasets that share rows count as one, which leaves {units}."
    if (family := tested[0].family) > 1:
        text += f" The intervals are widened to allow for asking {family} questions."
    return text


def untested(answers: list[Answer]) -> Iterator[str]:
    by_reason: defaultdict[str, list[Answer]] = defaultdict(list)
    for answer in (answer for answer in answers if not answer.findings):
        by_reason[_reason(answer)].append(answer)
    for reason, group in by_reason.items():
        subjects = [one.table.label(one.better) for one in group]
        rivals = [one.table.label(one.worse) for one in group]
        what = counted(len(group), "comparison")
        if len({*subjects}) == 1 and len({*rivals}) <= MOST_NAMED:
            what = f"{subjects[0]} against {listed(rivals)}"
        yield f"We did not test {what}, because {reason[:1].lower()}{reason[1:]}."


def _reason(answer: Answer) -> str:
    return answer.obstacle.reason if answer.obstacle else "Too few datasets have the runs"


def _sentences(answer: Answer) -> Paragraph:
    first, *others = answer.findings
    parts = [Text(question(answer), bold=True), Text(reply(first))]
    parts.append(Text(f"The paper reports {published(first)}." if published(first) else ""))
    for other in others:
        brief = {
            Outcome.YES: f"the answer is yes, by {_figure(other, other.gain)}{unit(other)}",
            Outcome.NO: "the answer is no",
            Outcome.UNKNOWN: "we cannot tell",
        }
        several = sum(one.task == "regression" for one in answer.table.columns.values()) > 1
        alone = f" on {answer.table.title(other.datasets[0])}" * (
            several and not other.datasets[1:]
        )
        parts.append(Text(f"For regression{alone}, {brief[other.decision.outcome]}."))
    return Paragraph(parts)


def _places(finding: Finding) -> int:
    """Use few decimals, but one more where a small figure would otherwise read as zero."""
    values = [scale(finding) * value for value in (finding.gain, *finding.decision[1:3]) if value]
    fewest = 1 if scale(finding) > 1 else 2
    return fewest + any(not round(value, fewest) for value in values)


def _figure(finding: Finding, value: float) -> str:
    return number(scale(finding) * value, _places(finding))
