"""Choosing the metric that each dataset shows, and keeping the view of each choice."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from fewtab.evaluation.metrics import ACCURACY, RMSE, Metric
from fewtab.reporting.evidence import evidence
from fewtab.reporting.run_table import RunTable
from fewtab.reporting.view import NOT_RUN, Key, View
from fewtab.results.cell import Cell
from fewtab.results.schema import Results
from fewtab.statistics import Scores
from fewtab.statistics.claims import anchor
from fewtab.statistics.verdicts import Verdict, judge


class Views:
    """The views of results that have one cell for each address, as those from `selection` have."""

    def __init__(self, results: Results, asked: Sequence[Metric] = ()) -> None:
        """`asked` are the metrics of `--metric`."""
        self.results = results = _in_table_order(results)
        self._runs = RunTable(results)
        by_name = {metric.name: _titled(metric) for metric in asked}
        self.asked = list(by_name.values())
        self.known = {name: _titled(m) for name, m in results.known_metrics.items()} | by_name
        self._columns: defaultdict[str, dict[str, list[Cell]]] = defaultdict(dict)
        for cell in results.cells:
            self._columns[cell.setting].setdefault(cell.dataset, []).append(cell)
        self._views: dict[tuple[str, tuple[tuple[str, str], ...]], View] = {}
        self._choices: dict[tuple[str, tuple[str, ...]], dict[str, Metric]] = {}

    def metric(self, name: str) -> Metric:
        """A metric that the results do not define has no scores, so its direction is never used."""
        return self.known.get(name) or Metric(name=name, title=name, higher_is_better=True)

    def leading(self, setting: str) -> View:
        """Each dataset in the first of its `candidates` in which it has any score."""
        metrics = {}
        for dataset in self._columns[setting]:
            for metric in self.candidates(setting, dataset):
                if self.has_scores(setting, dataset, metric):
                    metrics[dataset] = metric
                    break
        return self._view(setting, metrics)

    def stated(self, setting: str, metric: str | None = None) -> View:
        """In a metric that the experiment names, by default the setting's, with no fallback."""
        return self.of(setting, *([self.metric(metric)] if metric else self._defaults(setting)))

    def of(self, setting: str, *metrics: Metric) -> View:
        """Each dataset in the first of the metrics that suits its task."""
        request = setting, tuple(metric.name for metric in metrics)
        if request not in self._choices:
            self._choices[request] = {
                dataset: suitable[0]
                for dataset in self._columns[setting]
                if (suitable := self._suitable(setting, dataset, metrics))
            }
        return self._view(setting, self._choices[request])

    def candidates(self, setting: str, dataset: str) -> list[Metric]:
        """Those that suit its task: the asked ones, then the setting's, then RMSE or accuracy."""
        return self._suitable(setting, dataset, [*self.asked, *self._defaults(setting)])

    def has_scores(self, setting: str, dataset: str, metric: Metric) -> bool:
        # A failed cell is there only where another on its dataset has a score.
        outcomes = self._runs.outcomes(metric)
        return any(cell.address in outcomes for cell in self._columns[setting][dataset])

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """On the experiment's claims, whatever metrics were asked for."""
        return judge(
            self.results.description,
            lambda case: evidence(self.stated(case.claim.setting, case.claim.metric), case),
        )

    def _defaults(self, setting: str) -> list[Metric]:
        return [self.metric(self.results.settings.get(setting, NOT_RUN).metric), RMSE, ACCURACY]

    def _suitable(self, setting: str, dataset: str, metrics: Sequence[Metric]) -> list[Metric]:
        described = [cell for cell in self._columns[setting][dataset] if "task" in cell.facts]
        if not described:
            return [metric for metric in metrics if self.has_scores(setting, dataset, metric)]
        latest = self.results.latest_splits.get(setting, {}).get(dataset)
        task = anchor(described, self.results.settings[setting], None, latest).facts["task"]
        return [metric for metric in metrics if task in metric.tasks]

    def _view(self, setting: str, metrics: Mapping[str, Metric]) -> View:
        choice = setting, tuple((dataset, metric.name) for dataset, metric in metrics.items())
        if choice not in self._views:
            cells: dict[Key, Cell] = {}
            scores: dict[Key, Scores] = {}
            for dataset, column in self._columns[setting].items():
                found = self._runs.outcomes(metrics[dataset]) if dataset in metrics else {}
                for cell in column:
                    cells[dataset, cell.method] = cell
                    if cell.address in found:
                        scores[dataset, cell.method] = found[cell.address]
            view = View(self.results, setting, cells, metrics, scores, lambda: self.verdicts)
            self._views[choice] = view
        return self._views[choice]


def _in_table_order(results: Results) -> Results:
    """So that notes list cells as the experiment does, and not as they are stored."""
    settings = list(results.settings)

    def position(name: str, order: list[str]) -> tuple[int, str]:
        return order.index(name) if name in order else len(order), name

    def place(cell: Cell) -> tuple[tuple[int, str], ...]:
        heading = results.settings[cell.setting]
        return (
            position(cell.setting, settings),
            position(cell.dataset, heading.datasets),
            position(cell.method, heading.methods),
        )

    return results.model_copy(update={"cells": sorted(results.cells, key=place)})


def _titled(metric: Metric) -> Metric:
    return metric if metric.title else replace(metric, title=metric.name)
