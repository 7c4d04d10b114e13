"""One setting's stored results, arranged as its table: methods down, datasets across."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from statistics import median

import pandas as pd

from fewtab.evaluation.metrics import METRICS
from fewtab.reporting.document import Grid, Text, decimals, marked
from fewtab.results.schema import Cell, Results
from fewtab.statistics import Comparison, Scores, cells, compare, holm, standings, summarise

Key = tuple[str, str]  # dataset, method


class View:
    def __init__(self, results: Results, frame: pd.DataFrame, setting: str, *metrics: str) -> None:
        """Each dataset shows the first of `metrics` that it has. By default, the leading ones."""
        self.results, self.setting, self.heading = results, setting, results.settings[setting]
        self.few_shot = self.heading.protocol["kind"] == "fewshot"
        self.cells = {(c.dataset, c.method): c for c in results.cells if c.setting == setting}
        found = cells(
            frame[frame["setting"] == setting], *(metrics or (self.heading.metric, "rmse"))
        )
        self.scores = {(dataset, method): value for (dataset, _, method), value in found.items()}
        self.summaries = {key: summarise(value) for key, value in self.scores.items()}

        self.datasets = _in_order({dataset for dataset, _ in self.scores}, self.heading.datasets)
        tried = {
            m for (d, m), c in self.cells.items() if any(r.status != "unavailable" for r in c.runs)
        }
        self.references = {method for (_, method), cell in self.cells.items() if cell.reference}
        self.methods = sorted(
            _in_order(tried, self.heading.methods), key=self.references.__contains__
        )
        self.rivals = [method for method in self.methods if method not in self.references]
        wanted = self.heading.compare_to
        self.against = wanted if wanted in self.rivals else next(iter(self.rivals), None)

        #: Each dataset's leading cell, which the others must match.
        self.anchors = {dataset: self._anchor(dataset) for dataset in self.datasets}
        #: Cells on the anchor's split can be paired. Those on its support sets too can be ranked.
        self.comparable = {
            (dataset, method): self.scores[dataset, method]
            for dataset in self.datasets
            for method in self.methods
            if (dataset, method) in self.scores and self._matches(self.cells[dataset, method])
        }
        self.ranked = {
            key: own for key, own in self.comparable.items() if self._same_draws(self.cells[key])
        }
        self.comparisons = {
            (dataset, method): comparison
            for dataset, method in self.comparable
            if method in self.rivals and method != self.against
            if (comparison := self.compare(dataset, method, self.against))
        }
        self.p = holm({key: value.difference.p() for key, value in self.comparisons.items()})
        self.standing = standings(self.ranked, self.against)
        design = results.description.design_datasets
        held_out = {key: own for key, own in self.ranked.items() if key[0] not in design}
        self.held_out_standing = standings(held_out, self.against)

    def compare(self, dataset: str, first: str, second: str | None) -> Comparison | None:
        pair = self.comparable.get((dataset, first)), self.comparable.get((dataset, second or ""))
        return compare(pair[0], pair[1]) if pair[0] and pair[1] else None

    def winner(self, key: Key) -> int:
        """+1 where the method is significantly better than the one it is tested against."""
        return self.comparisons[key].winner(self.p[key]) if key in self.p else 0

    def column(self, dataset: str) -> dict[str, Scores]:
        return {method: scores for (name, method), scores in self.scores.items() if name == dataset}

    def metric(self, dataset: str) -> str:
        return next(iter(self.column(dataset).values())).metric

    def places(self, dataset: str) -> int:
        typical = median(self.summaries[dataset, method].mean for method in self.column(dataset))
        return decimals(self.metric(dataset), typical)

    def best(self, dataset: str, among: Iterable[str]) -> list[str]:
        """The ranked methods with the best mean, as the table rounds it."""
        sign, places = METRICS[self.metric(dataset)].sign, self.places(dataset)
        means = {
            method: sign * round(self.summaries[dataset, method].mean, places)
            for method in among
            if (dataset, method) in self.ranked
        }
        return [method for method, mean in means.items() if mean == max(means.values())]

    def label(self, method: str | None) -> str:
        return self.results.description.labels.get(method or "", marked(method or ""))

    def title(self, dataset: str) -> str:
        mark = " (design)" * (dataset in self.results.description.design_datasets)
        return self.results.datasets.get(dataset, (dataset,))[0] + mark

    def grid(
        self,
        entry: Callable[[str, str], Text],
        methods: Iterable[str],
        datasets: Iterable[str] | None = None,
    ) -> Grid:
        """A row for each method, from a function of dataset and method."""
        names = self.datasets if datasets is None else list(datasets)
        arrows = ["↑" if METRICS[self.metric(name)].sign > 0 else "↓" for name in names]
        header = ["Method", *(f"{self.title(n)} {a}" for n, a in zip(names, arrows, strict=True))]
        rows = [
            [
                Text(self.label(method), italic=method in self.references),
                *(entry(n, method) for n in names),
            ]
            for method in methods
        ]
        return Grid(header, rows)

    def _anchor(self, dataset: str) -> Cell:
        """Of the present protocol and data if any is: the compared method's, or else the first."""
        cells = [
            self.cells[dataset, method]
            for method in self.methods
            if (dataset, method) in self.scores
        ]
        latest = self.results.latest_splits.get(self.setting, {}).get(dataset)
        protocol, against = self.heading.protocol, self.against
        return min(
            cells, key=lambda c: (c.protocol != protocol, c.split != latest, c.method != against)
        )

    def _matches(self, cell: Cell) -> bool:
        return (
            cell.protocol == self.heading.protocol
            and cell.split == self.anchors[cell.dataset].split
        )

    def _same_draws(self, cell: Cell) -> bool:
        """Of training rows, which subsets draw in the few-shot protocol, and seeds in the other."""
        anchor = self.anchors[cell.dataset]
        if cell.reference or (not self.few_shot and (cell.seedless or anchor.seedless)):
            return True
        own, wanted = (
            {run.subset if self.few_shot else run.seed for run in c.runs} for c in (cell, anchor)
        )
        return own == wanted


def views(results: Results) -> Callable[..., View]:
    """A function from a setting, and any metrics that are not None, to its view. It remembers."""
    view_of = cache(partial(View, results, results.frame()))
    return lambda setting, *metrics: view_of(setting, *filter(None, metrics))


def _in_order(names: set[str], order: list[str]) -> list[str]:
    return [name for name in dict.fromkeys([*order, *sorted(names)]) if name in names]
