"""The tables of our own scores."""

import math
from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

from fewtab.evaluation.metrics import OF_TOKENS
from fewtab.reporting import information
from fewtab.reporting.document import Block, Grid, Text, number, p_value
from fewtab.reporting.legends import FAILED, REPEATED_TEST
from fewtab.reporting.timing import pretrainings
from fewtab.reporting.view import Key, View
from fewtab.statistics import Comparison, Standing
from fewtab.utils.words import counted, listed

MARKS = {1: " ▲", 0: "", -1: " ▼"}


class Ranking(NamedTuple):
    standing: Standing
    #: Those that could have been ranked.
    datasets: list[str]
    held_out: bool


def scores(view: View, marks: bool = True) -> Grid:
    """Mean ± standard deviation, with the best in bold."""
    best = {dataset: view.best(dataset, view.compared) for dataset in view.datasets}

    def entry(dataset: str, method: str) -> Text:
        key, places = (dataset, method), view.places[dataset]
        if key not in view.scores:
            return Text(why_empty(view, dataset, method))
        cell, text = view.scores[key], number(view.summaries[key].mean, places)
        if not math.isnan(deviation := view.deviation(key)):
            text += f" ± {number(deviation, places)}"
        if marks:
            text += MARKS[view.winner(key)]
        text += caveats(view, key)
        text = f"{text} {gaps(view, key)}".rstrip()
        return Text(text, bold=method in best[dataset], italic=cell.reference)

    return view.grid(entry, view.methods)


def headline(view: View) -> Grid:
    """The scores, with each method's number of runs a cell, and of repeats if there are several."""
    grid = scores(view)
    for method, row in zip(view.methods, grid.rows, strict=True):
        keys = [key for dataset in view.datasets if (key := (dataset, method)) in view.scores]
        row.append(Text(span(view.scores[key].planned for key in keys)))
        if view.repeated:
            row.append(Text(span(view.repeats[key] for key in keys)))
    return Grid([*grid.header, *(["Runs", "Repeats"] if view.repeated else ["Runs"])], grid.rows)


def with_interval(view: View, dataset: str, method: str) -> str:
    summary, places = view.summaries[dataset, method], view.places[dataset]
    mean = number(summary.mean, places)
    if math.isnan(summary.low):
        return mean
    return f"{mean} ({number(summary.low, places)}, {number(summary.high, places)})"


def repeat_intervals(view: View) -> Iterator[Block]:
    if not view.repeated:
        return

    def entry(dataset: str, method: str) -> Text:
        if (key := (dataset, method)) not in view.scores:
            return Text("–")
        text = f"{with_interval(view, *key)}, {counted(view.repeats[key], 'repeat')}"
        return Text(f"{text}{caveats(view, key)} {missing_runs(view, key)}".rstrip())

    text = f"Each mean with its 95% interval, from the {REPEATED_TEST}."
    if 1 in view.repeats.values():
        text += " An interval from one repeat is over its runs, and is conditional on its split."
    yield Text(text)
    yield view.grid(entry, view.methods)


def differences(view: View) -> Iterator[Block]:
    if not view.comparisons:
        return

    def entry(dataset: str, method: str) -> Text:
        if (dataset, method) not in view.comparisons:
            return Text("–")
        comparison, p = view.comparisons[dataset, method]
        estimate, used = comparison.difference, _runs_used(view, comparison)
        if estimate.mean == estimate.error == 0:
            return Text(f"no difference, {used}")
        values = estimate.mean, *estimate.interval(view.metrics[dataset].difference_range)
        mean, low, high = (number(value, view.places[dataset], signed=True) for value in values)
        test = "not tested" if math.isnan(p) else f"p {p_value(p)}"
        return Text(f"{mean} ({low}, {high}), {test}, {used}")

    runs = "support sets × seeds" if view.heading.support_sets else "seeds"
    if view.repeated:
        runs = f"repeats of {runs}"
    yield Text(
        f"Each method minus {view.label(view.against)}: the paired difference, its 95% interval, "
        f"p after Holm's correction, and the {runs} that both completed."
    )
    yield view.grid(entry, [method for method in view.compared if method != view.against])


def rankings(view: View) -> Iterator[Ranking]:
    """Over all datasets, and then over those that were not used to develop a method."""
    datasets = view.distinct_datasets
    if view.standing is None or len(datasets) < 2:
        return
    yield Ranking(view.standing, datasets, held_out=False)
    design = view.results.description.design_datasets
    others = [name for name in datasets if name not in design]
    if 1 < len(others) < len(datasets) and view.held_out_standing:
        yield Ranking(view.held_out_standing, others, held_out=True)


def costs(view: View) -> Iterator[Block]:
    def entry(dataset: str, method: str) -> Text:
        if (dataset, method) not in view.scores:
            return Text("–")
        cell = view.cells[dataset, method]
        text = _seconds(median(run.seconds for run in cell.runs if run.status == "ok"))
        if checkpoints := pretrainings(cell):
            text += f" + {_seconds(median(checkpoint.seconds for checkpoint in checkpoints))}"
        return Text(f"{text} (GPU)" if cell.recipe and cell.recipe.device == "cuda" else text)

    text = "Median seconds for one worker to fit and score a run"
    transfers = any(map(pretrainings, view.cells.values()))
    yield Text(f"{text}, + to pre-train." if transfers else f"{text}.")
    header = ["Method", *map(view.title, view.datasets)]
    yield view.grid(entry, view.compared)._replace(header=header)


def data(view: View) -> Iterator[Block]:
    """Quantities down and datasets across, with a paper's figure beside ours where it gives one."""
    ours = {
        name: cell.facts | {kind: f"{count:,}" for kind, count in cell.sizes.items()}
        for name, cell in view.anchors.items()
    }
    theirs = {
        (kind, name): text
        for published in view.results.description.published_data
        for kind, row in published.figures.items()
        for name, text in row.items()
        if published.setting == view.setting and name in ours
    }

    def entry(kind: str, name: str) -> Text:
        text = ours[name].get(kind, "–")
        return Text(f"{text} ({theirs[kind, name]})" if (kind, name) in theirs else text)

    kinds = dict.fromkeys(kind for column in ours.values() for kind in column)
    if theirs:
        yield Text("Counted from our splits, with the paper's figures in brackets.")
    if view.repeated:
        yield Text("The counts are those of the first repeat.")
    rows = [[Text(kind.capitalize()), *(entry(kind, name) for name in ours)] for kind in kinds]
    yield Grid(["Dataset", *map(view.title, ours)], rows)
    sources = [
        f"{view.title(name)}, {credit}"
        for name in ours
        for _, credit in [view.results.datasets.get(name, (name, "unknown"))]
    ]
    yield Text(f"Sources: {'; '.join(sources)}.")


def tuning(view: View) -> Iterator[Block]:
    yield from information.cross_validation(view)
    searches = [
        (dataset, method, index, repeat)
        for dataset, method in view.comparable
        for index, repeat in sorted(view.cells[dataset, method].repeats.items())
        if repeat.trials
    ]
    if not searches:
        return
    budgets = sorted({len(repeat.trials) for *_, repeat in searches})
    text = "Chosen in each repeat," if view.repeated else "Chosen"
    text += f" {information.searched_on(view)}, from {listed([*map(str, budgets)])} trials each."
    if len(budgets) > 1:
        text += " The budgets differ, so this comparison is not even."
    tuned = {method for _, method, *_ in searches}
    if untuned := [view.label(method) for method in view.compared if method not in tuned]:
        text += f" Not tuned: {listed(untuned)}."
    yield Text(text)
    rows = []
    for dataset, method, index, repeat in searches:
        chosen = information.worded(repeat.chosen)
        trials = str(len(repeat.trials))
        if failed := sum(trial.score is None for trial in repeat.trials):
            trials += f" ({failed} failed)"
        place = f"{view.title(dataset)}, repeat {index}" if view.repeated else view.title(dataset)
        rows.append([*map(Text, (view.label(method), place, trials, chosen))])
    yield Grid(["Method", "Dataset", "Trials", "Parameters"], rows)


def how_tuned(view: View) -> str:
    """The sentences above the table of `tuning`, or nothing."""
    return next((block.text for block in tuning(view) if isinstance(block, Text)), "")


def why_empty(view: View, dataset: str, method: str) -> str:
    cell, metric = view.cells.get((dataset, method)), view.metrics[dataset]
    if cell is None or not cell.runs:
        return "–"
    if (dataset, method) in view.failed or any(run.is_failure for run in cell.runs):
        return f"{FAILED} (0/{len(cell.runs)})"
    statuses = {run.status for run in cell.runs}
    if "ok" not in statuses:
        return "unfinished" if "pending" in statuses else min(statuses)
    stored_as = view.results.key_of(metric.name)
    undefined = metric.name in OF_TOKENS or any(stored_as in run.scores for run in cell.runs)
    return "–" if undefined else "not stored"


def caveats(view: View, key: Key) -> str:
    pairing = "" if key in view.ranked else " ‡" if key in view.comparable else " †"
    return f"{pairing} §" if view.is_outdated(key) else pairing


def gaps(view: View, key: Key) -> str:
    """The runs that have no score, and those that predict a constant."""
    text, scored = missing_runs(view, key), len(view.scores[key].values)
    if constant := view.constant_runs(key):
        text += " (constant)" if constant >= scored else f" ({constant} constant)"
    return text.lstrip()


def missing_runs(view: View, key: Key) -> str:
    """Give the share of runs that have a score, if any lacks one, and say where a run failed."""
    scored, planned = len(view.scores[key].values), view.scores[key].planned
    remarks = [FAILED] if key in view.failed else []
    return " ".join([*remarks, *([f"({scored}/{planned})"] if scored < planned else [])])


def left_out(view: View, standing: Standing, datasets: list[str]) -> list[str]:
    """A sentence on what the ranks omit, if anything."""
    names = [view.title(name) for name in datasets if name not in standing.datasets]
    names += [view.label(name) for name in view.compared if name not in standing.ranks]
    return [f"Left out for missing scores or unpaired runs: {listed(names)}."] if names else []


def span(counts: Iterable[int]) -> str:
    ordered = sorted(set(counts))
    return f"{ordered[0]}–{ordered[-1]}" if len(ordered) > 1 else "".join(map(str, ordered))


def _runs_used(view: View, comparison: Comparison) -> str:
    runs = counted(comparison.seeds, "seed")
    if view.heading.support_sets:
        runs = f"{comparison.subsets}×{comparison.seeds}"
    return f"{counted(comparison.repeats, 'repeat')} of {runs}" if view.repeated else runs


def ranks(view: View, ranking: Ranking) -> Iterator[Block]:
    standing, datasets, held_out = ranking
    text = f"Over {counted(len(standing.datasets), 'dataset')}."
    if held_out:
        count = counted(len(standing.datasets), "held-out dataset")
        text = f"On {count}, not used to develop a method."
    if not math.isnan(standing.friedman):
        text += f" Friedman's test: p {p_value(standing.friedman)}."
    yield Text(" ".join([text, *left_out(view, standing, datasets)]))
    rows = []
    for method in sorted(standing.ranks, key=standing.ranks.__getitem__):
        record = test = "–"
        if method in standing.records:
            record = " / ".join(map(str, standing.records[method]))
            test = "too few datasets"
            if standing.wilcoxon:
                test = f"p {p_value(standing.wilcoxon[method])}"
        rank = f"{standing.ranks[method]:.2f}"
        rows.append([*map(Text, (view.label(method), rank, record, test))])
    against = f"Wins / ties / losses against {view.label(view.against)}"
    yield Grid(["Method", "Mean rank", against, "Wilcoxon, after Holm"], rows)


def _seconds(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"
