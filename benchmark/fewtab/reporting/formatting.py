"""How numbers, entries and their marks are written, with the legend that explains them."""

import math
from collections.abc import Iterable, Iterator

from fewtab.analysis.entries import Entry, Flag, Gap
from fewtab.analysis.table import Table
from fewtab.evaluation.metrics import Metric
from fewtab.reporting.document import Text
from fewtab.utils.words import capitalised, listed

NOTHING = "–"
WINNERS = {1: " ▲", 0: "", -1: " ▼"}
SYMBOLS = {
    Flag.OTHER_DATA: "†",
    Flag.OTHER_RUNS: "‡",
    Flag.OUTDATED: "§",
    Flag.REDUCED | Flag.SAMPLE | Flag.PARTIAL: "*",
}
MEANINGS = {
    Flag.REFERENCE: "italics mark reference rows, which use no support set",
    Flag.OTHER_DATA: "† marks scores from other data or splits, which are not compared",
    Flag.OTHER_RUNS: "‡ marks a method with more or fewer runs, so we compare the runs in common",
    Flag.OUTDATED: "§ marks outdated scores, whose rerun has fewer results",
    Flag.REDUCED | Flag.SAMPLE: "* marks a cut-down run or a sample of the data",
    Flag.BESIDE_FULL_SIZE: "cut-down runs are not bold beside full ones",
    Flag.PARTIAL: "* marks a method that ran on only some of the tasks",
    Flag.UNBOUNDED: "a rating is unbounded where one side won every match",
    Flag.FAILED: "a method ranks last where any of its runs failed",
    Flag.INCOMPLETE: "a fraction counts the runs that have a score",
    Flag.CONSTANT: "a constant run predicted the same for every test row",
}
READS = {
    "upstream": "the upstream rows",
    "unlabelled": "unlabelled downstream rows",
    "frame": "the raw columns with their names",
}


def number(value: float, places: int, signed: bool = False) -> str:
    """Round a number, and give it a true minus sign.

    >>> number(-0.00001, 3, signed=True), number(-0.25, 2)
    ('0.000', '−0.25')
    """
    signed = signed and round(value, places) != 0
    return f"{value:{'+' if signed else ''}z.{places}f}".replace("-", "−")


def with_interval(mean: float, low: float, high: float, places: int, signed: bool = False) -> str:
    texts = [number(value, places, signed) for value in (mean, low, high)]
    return texts[0] if math.isnan(low) else f"{texts[0]} ({texts[1]} to {texts[2]})"


def seconds(value: float) -> str:
    """Write a time with at least two significant digits.

    >>> [seconds(value) for value in (0.0004, 0.0123, 1.26, 1234.5)]
    ['0.00040', '0.012', '1.3', '1234']
    """
    return number(value, max(1 - math.floor(math.log10(value)), 0))


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"= {p:.3f}"


def arrow(metric: Metric) -> str:
    return "↑" if metric.higher_is_better else "↓"


def in_a_sentence(metric: Metric) -> str:
    """Write a metric's title in lower case, unless it is a name or an abbreviation."""
    is_word = metric.title[1:].islower() and metric.title.lower() == metric.name.replace("_", " ")
    return metric.title.lower() if is_word else metric.title


def metric_names(metrics: Iterable[Metric]) -> str:
    return listed((f"{in_a_sentence(metric)} ({arrow(metric)})" for metric in metrics), "or")


def spread(entry: Entry, places: int, scale: float = 1) -> str:
    """Write an entry's mean ± its standard deviation."""
    values = entry.summary.mean, entry.summary.deviation
    return " ± ".join(number(scale * value, places) for value in values if not math.isnan(value))


def symbols(flags: Flag) -> str:
    return "".join(f" {symbol}" for wanted, symbol in SYMBOLS.items() if flags & wanted)


def remarks(entry: Entry) -> str:
    """Say how many of a cell's runs have a score or predicted a constant, where that matters."""
    text = " failed" if Flag.FAILED in entry.flags else ""
    if Flag.INCOMPLETE in entry.flags:
        text += f" ({entry.scored}/{entry.runs.planned})"
    if Flag.CONSTANT in entry.flags:
        count = entry.runs.constant
        text += " (constant)" if count >= entry.scored else f" ({count} constant)"
    return text


def marked(entry: Entry, figure: str, best: bool = False) -> Text:
    """Write a figure with its entry's marks. An entry without a score gets the reason for that."""
    if entry.gap is Gap.FAILED:
        return Text(f"failed (0/{entry.runs.planned})", flags=Flag.FAILED)
    if entry.gap:
        return Text(entry.gap.value)
    text = figure + symbols(entry.flags) + remarks(entry)
    return Text(text, best, Flag.REFERENCE in entry.flags, flags=entry.flags)


def marks_sentence(flags: Flag) -> str:
    """Explain the marks that occur, in one sentence."""
    meanings = [text for wanted, text in MEANINGS.items() if flags & wanted]
    return f"{capitalised('; '.join(meanings))}." if meanings else ""


def spread_is_over(entries: Iterable[Entry], support_sets: bool) -> str:
    counts = {min(entry.repeats, 2) for entry in entries if entry.summary.deviation >= 0}
    if counts == {1, 2}:
        return "repeats (over runs where there is one repeat)"
    return "repeats" if 2 in counts else "support sets and seeds" if support_sets else "seeds"


def in_bold(flags: Flag) -> str:
    """End a sentence about the best mean. Where the runs differ, a column may have no bold."""
    return "is in bold" + " unless it trails on the runs in common" * (Flag.OTHER_RUNS in flags)


def legend(tables: list[Table], tested: bool = True) -> Text:
    """Explain some tables of scores in three sentences at the most."""
    entries = [entry for table in tables for entry in table.entries.values()]
    metrics = metric_names(metric for table in tables for metric in table.shown_metrics)
    over = spread_is_over(entries, any(table.heading.support_sets for table in tables))
    flags = Flag(0)
    for one in {entry.flags for entry in entries}:
        flags |= one
    sentences = [
        f"Each cell gives the mean {metrics} ± its standard deviation over {over}, and the best "
        f"{in_bold(flags)}."
    ]
    if baselines := [table.label(table.against) for table in tables if tested and table.tests]:
        sentences.append(
            f"▲ and ▼ mark a method that is better or worse than {listed(baselines, 'or')} at the "
            "5% level, after Holm's correction."
        )
    return Text(" ".join([*sentences, marks_sentence(flags)]).strip())


def row_label(label: str, reads: Iterable[str], mixed: bool) -> str:
    """Add what a method reads besides its training rows, and whether its row mixes versions."""
    notes = [f"reads {names}"] if (names := ", ".join(reads)) else []
    notes += ["mixed versions"] if mixed else []
    return f"{label} ({'; '.join(notes)})" if notes else label


def further_reading(table: Table) -> Iterator[str]:
    readers: dict[tuple[str, ...], list[str]] = {}
    for method in table.compared:
        if reads := table.reads(method):
            readers.setdefault(tuple(reads), []).append(table.label(method))
    for names, labels in readers.items():
        rows = listed(READS.get(name, name) for name in names)
        yield f"When fitting, {listed(labels)} also read{'s' * (len(labels) == 1)} {rows}."
