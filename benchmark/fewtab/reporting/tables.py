"""The tables of our own scores."""

import math
from collections.abc import Iterator
from statistics import median

from fewtab.evaluation.metrics import METRICS
from fewtab.reporting.document import Block, Grid, Text, chance, counted, listed, number
from fewtab.reporting.view import View
from fewtab.statistics import Standing

MARKS = {1: " ▲", 0: "", -1: " ▼"}


def scores(view: View, marks: bool = True) -> Grid:
    """Mean ± standard deviation, with the best in bold."""
    best = {dataset: view.best(dataset, view.rivals) for dataset in view.datasets}

    def entry(dataset: str, method: str) -> Text:
        key, places = (dataset, method), view.places(dataset)
        if key not in view.scores:
            statuses = {run.status for run in view.cells[key].runs} if key in view.cells else set()
            if "failed" in statuses and "ok" not in statuses:
                return Text(f"failed (0/{len(view.cells[key].runs)})")
            return Text(min(statuses) if statuses and "ok" not in statuses else "–")
        cell, summary = view.scores[key], view.summaries[key]
        text = number(summary.mean, places)
        if not math.isnan(summary.deviation):
            text += f" ± {number(summary.deviation, places)}"
        text += MARKS[view.winner(key) if marks else 0] + (
            "" if key in view.ranked else " ‡" if key in view.comparable else " †"
        )
        if len(cell.values) < cell.planned:
            text += f" ({len(cell.values)}/{cell.planned})"
        return Text(text, bold=method in best[dataset], italic=cell.reference)

    return view.grid(entry, view.methods)


def headline(view: View) -> Grid:
    """The scores, with each method's number of runs a cell."""
    grid = scores(view)
    rows = []
    for method, row in zip(view.methods, grid.rows, strict=True):
        counts = sorted({s.planned for (_, name), s in view.scores.items() if name == method})
        rows.append([*row, Text("–".join(map(str, dict.fromkeys([*counts[:1], *counts[-1:]]))))])
    return Grid([*grid.header, "Runs"], rows)


def metric_names(view: View) -> str:
    signs = {view.metric(name): METRICS[view.metric(name)].sign for name in view.datasets}
    return listed(
        [f"{METRICS[name].title} ({'↑' if sign > 0 else '↓'})" for name, sign in signs.items()]
    )


def legend(view: View) -> Text:
    over = "support sets and seeds" if view.few_shot else "seeds"
    text = f"{metric_names(view)}: mean ± standard deviation over {over}. The best mean is in bold."
    if view.comparisons:
        text += (
            f" ▲ and ▼ mark a method that is better or worse than {view.label(view.against)}"
            " at the 5% level, after Holm's correction over this table."
        )
    if view.references:
        text += " Rows in italics are references, which use no support set and are not ranked."
    if view.scores.keys() - view.comparable.keys():
        text += " † marks scores from other data, splits or protocols, which are not compared."
    if view.comparable.keys() - view.ranked.keys():
        text += f" ‡ marks a mean over other {over.split(' and ')[0]}: it is not ranked, "
        text += "and tests use those in common."
    if any(len(cell.values) < cell.planned for cell in view.scores.values()):
        text += " A fraction gives the runs that finished, out of those planned."
    return Text(text)


def differences(view: View) -> Iterator[Block]:
    if not view.comparisons:
        return
    few = view.few_shot

    def entry(dataset: str, method: str) -> Text:
        comparison, places = view.comparisons.get((dataset, method)), view.places(dataset)
        if comparison is None:
            return Text("–")
        estimate = comparison.difference
        used = (
            f"{comparison.subsets}×{comparison.seeds}" if few else counted(comparison.seeds, "seed")
        )
        if estimate.mean == estimate.error == 0:
            return Text(f"no difference, {used}")
        mean, low, high = (number(x, places, True) for x in (estimate.mean, *estimate.interval()))
        return Text(f"{mean} ({low}, {high}), p {chance(view.p[dataset, method])}, {used}")

    yield Text(
        f"Each method minus {view.label(view.against)}: the paired difference, its 95% interval, "
        f"p after Holm's correction, and the {'support sets × ' * few}seeds that both completed."
    )
    yield view.grid(entry, [method for method in view.rivals if method != view.against])


def ranks(view: View) -> Iterator[Block]:
    if view.standing is None or len(view.datasets) < 2:
        return
    yield from _ranks(view, view.standing, view.datasets, "")
    others = [
        name for name in view.datasets if name not in view.results.description.design_datasets
    ]
    if view.held_out_standing and 1 < len(others) < len(view.datasets):
        yield from _ranks(view, view.held_out_standing, others, " that shaped no design")


def _ranks(view: View, standing: Standing, datasets: list[str], which: str) -> Iterator[Block]:
    text = f"Over {counted(len(standing.datasets), 'dataset')}{which}."
    if not math.isnan(standing.friedman):
        text += f" Friedman's test: p {chance(standing.friedman)}."
    left_out = [view.title(name) for name in datasets if name not in standing.datasets]
    left_out += [view.label(name) for name in view.rivals if name not in standing.ranks]
    if left_out:
        text += f" Left out for missing, failed or unpaired runs: {listed(left_out)}."
    yield Text(text)
    rows = []
    for method in sorted(standing.ranks, key=standing.ranks.__getitem__):
        record = test = "–"
        if method in standing.records:
            record = " / ".join(map(str, standing.records[method]))
            test = (
                f"p {chance(standing.wilcoxon[method])}"
                if standing.wilcoxon
                else "too few datasets"
            )
        rows.append(
            [*map(Text, (view.label(method), f"{standing.ranks[method]:.2f}", record, test))]
        )
    against = f"Wins / ties / losses against {view.label(view.against)}"
    yield Grid(["Method", "Mean rank", against, "Wilcoxon, after Holm"], rows)


def costs(view: View) -> Iterator[Block]:
    def entry(dataset: str, method: str) -> Text:
        if (dataset, method) not in view.scores:
            return Text("–")
        cell = view.cells[dataset, method]
        text = _seconds(median(run.seconds for run in cell.runs if run.status == "ok"))
        if cell.checkpoints:
            text += f" + {_seconds(median(seconds for _, seconds in cell.checkpoints.values()))}"
        return Text(text)

    transfers = any(cell.checkpoints for cell in view.cells.values())
    yield Text(
        f"Median seconds for one worker to fit and score a run{', + to pre-train' * transfers}."
    )
    yield view.grid(entry, view.rivals)._replace(header=["Method", *map(view.title, view.datasets)])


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
        return Text(
            ours[name].get(kind, "–")
            + (f" ({theirs[kind, name]})" if (kind, name) in theirs else "")
        )

    kinds = dict.fromkeys(kind for own in ours.values() for kind in own)
    if theirs:
        yield Text("Counted from our splits, with the paper's figures in brackets.")
    rows = [[Text(kind.capitalize()), *(entry(kind, name) for name in ours)] for kind in kinds]
    yield Grid(["Dataset", *map(view.title, ours)], rows)
    yield Text(
        f"Sources: {'; '.join(f'{view.title(n)}, {view.results.datasets[n][1]}' for n in ours)}."
    )


def tuning(view: View) -> Iterator[Block]:
    tuned = {key: view.cells[key] for key in view.comparable if view.cells[key].trials}
    if not tuned:
        return
    budgets = sorted({len(cell.trials) for cell in tuned.values()})
    trials = listed([*map(str, budgets)])
    text = f"Chosen on the first seed's validation rows, from {trials} trials each."
    if len(budgets) > 1:
        text += " The budgets differ, so this comparison is not even."
    if untuned := [view.label(m) for m in view.rivals if all(m != method for _, method in tuned)]:
        text += f" Not tuned: {listed(untuned)}."
    yield Text(text)
    rows = []
    for (dataset, method), cell in tuned.items():
        chosen = ", ".join(
            f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in cell.chosen.items()
        )
        failed = sum(trial.score is None for trial in cell.trials)
        trials = f"{len(cell.trials)}" + f" ({failed} failed)" * bool(failed)
        rows.append([*map(Text, (view.label(method), view.title(dataset), trials, chosen))])
    yield Grid(["Method", "Dataset", "Trials", "Parameters"], rows)


def _seconds(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"
