"""Selecting the stored cells and the metrics that a report shows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from fewtab.analysis.entries import Runs
from fewtab.analysis.evidence import evidence
from fewtab.analysis.runs import RunTable
from fewtab.analysis.table import NOT_RUN, Table
from fewtab.evaluation.metrics import ACCURACY, RMSE, Metric
from fewtab.results import selection
from fewtab.results.cell import Address, Cell
from fewtab.results.narrowing import EVERYTHING, Choice, narrowed
from fewtab.results.rescoring import with_metrics
from fewtab.results.schema import INSTALLED, Results
from fewtab.statistics.comparability import leading_cell
from fewtab.statistics.verdicts import Verdict, judge
from fewtab.utils.words import listed


def select(
    stored: Results, choice: Choice = EVERYTHING, metrics: Sequence[str | Metric] = ()
) -> "Analysis":
    """Choose one version of each cell, and narrow the cells to a user's choice.

    Args:
        stored: Every stored cell of an experiment and profile.
        choice: The methods, datasets, baseline and labels of a view.
        metrics: Those of `--metric`. Each dataset leads with the first that suits its task.
    """
    if typed := [metric for metric in metrics if isinstance(metric, str)]:
        stored, names = with_metrics(stored, typed)
        metrics = [stored.known_metrics[name] for name in names]
    whole = selection.shown(stored)
    shown = whole if choice.methods or choice.against else _without_hidden(stored, whole)
    shown = narrowed(shown, choice) if choice else shown
    shown = _without_ours(shown, choice)
    anchor = stored.description.rated_against
    if choice.against is not None:
        alone = narrowed(whole, Choice(methods=[choice.against]))
        anchor = next(iter(alone.settings.values())).methods[0]
    elif anchor:
        changes = {"compare_to": anchor}
        settings = {name: old.model_copy(update=changes) for name, old in shown.settings.items()}
        shown = shown.model_copy(update={"settings": settings})
    asked = [metric for metric in metrics if isinstance(metric, Metric)]
    return Analysis(shown, asked, choice, whole, anchor)


class Analysis:
    """The tables of some results, which must have one cell for each address."""

    def __init__(
        self,
        results: Results,
        asked: Sequence[Metric] = (),
        choice: Choice = EVERYTHING,
        whole: Results | None = None,
        anchor: str | None = None,
    ) -> None:
        """`whole` has the cells that `choice` leaves out too, and ratings put `anchor` at 1000."""
        self.results = results = _in_table_order(results)
        self.choice, self.whole, self.anchor = choice, whole or results, anchor
        self.experiment, self.profile = results.experiment, results.profile
        self.description, self.settings = results.description, list(results.settings)
        by_name = {metric.name: _titled(metric) for metric in asked}
        self.asked = list(by_name.values())
        self.known = {name: _titled(m) for name, m in results.known_metrics.items()} | by_name
        self._columns: defaultdict[str, dict[str, list[Cell]]] = defaultdict(dict)
        for cell in results.cells:
            self._columns[cell.setting].setdefault(cell.dataset, []).append(cell)
        self._tables: dict[tuple[str, tuple[tuple[str, str], ...]], Table] = {}
        self._choices: dict[tuple[str, tuple[str, ...]], dict[str, Metric]] = {}

    @cached_property
    def _runs(self) -> RunTable:
        return RunTable(self.results)

    @cached_property
    def _how_run(self) -> dict[Address, Runs]:
        return {cell.address: Runs.of(cell) for cell in self.results.cells}

    @property
    def without_probabilities(self) -> set[str]:
        return self._runs.without_probabilities

    def part(self, settings: Sequence[str], cells: Iterable[Cell]) -> "Analysis":
        """Analyse only these settings, and of their cells only these."""
        changes = {
            "settings": {name: self.results.settings[name] for name in settings},
            "cells": [cell for cell in cells if cell.setting in settings],
        }
        results = self.results.model_copy(update=changes)
        return Analysis(results, self.asked, self.choice, self.whole, self.anchor)

    @cached_property
    def every(self) -> list[Table]:
        """The leading table of each setting, whether or not it has scores."""
        return [self.leading(setting) for setting in self.settings]

    @cached_property
    def tables(self) -> list[Table]:
        """The leading table of each setting that has scores."""
        return [table for table in self.every if table.scored]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The verdict on each claim about one dataset, whatever metrics were asked for."""
        return judge(
            self.description,
            lambda case: evidence(self.stated(case.claim.setting, case.claim.metric), case),
        )

    def metric(self, name: str) -> Metric:
        """Look a metric up. One that is not defined has no scores, so its direction is not used."""
        return self.known.get(name) or Metric(name=name, title=name, higher_is_better=True)

    def leading(self, setting: str) -> Table:
        """Show each dataset in the first of its `candidates` in which it has any score."""
        metrics = {}
        for dataset in self._columns[setting]:
            scored = (
                m for m in self.candidates(setting, dataset) if self._has(setting, dataset, m)
            )
            if metric := next(scored, None):
                metrics[dataset] = metric
        return self._table(setting, metrics)

    def stated(self, setting: str, metric: str | None = None) -> Table:
        """Show a metric that the experiment names, by default the setting's, with no fallback."""
        return self.of(setting, *([self.metric(metric)] if metric else self._defaults(setting)))

    def of(self, setting: str, *metrics: Metric) -> Table:
        """Show each dataset in the first of these metrics that suits its task."""
        request = setting, tuple(metric.name for metric in metrics)
        if request not in self._choices:
            self._choices[request] = {
                dataset: suitable[0]
                for dataset in self._columns[setting]
                if (suitable := self._suitable(setting, dataset, metrics))
            }
        return self._table(setting, self._choices[request])

    def further(self, leading: Table, groups: Iterable[Sequence[Metric]] = ()) -> Iterator[Table]:
        """Yield a table for each group of metrics, or each asked metric, that adds scores."""
        for group in groups or ([metric] for metric in self.asked):
            wanted = [
                metric
                for metric in group
                if any(
                    shown != metric and self._has(leading.setting, dataset, metric)
                    for dataset, shown in leading.metrics.items()
                )
            ]
            if wanted and (table := self.of(leading.setting, *wanted)).scored:
                yield table

    def candidates(self, setting: str, dataset: str) -> list[Metric]:
        """List the metrics that suit a dataset: the asked ones, the setting's, RMSE or accuracy."""
        return self._suitable(setting, dataset, [*self.asked, *self._defaults(setting)])

    def _has(self, setting: str, dataset: str, metric: Metric) -> bool:
        # A failed cell is there only where another on its dataset has a score.
        outcomes = self._runs.outcomes(metric)
        return any(cell.address in outcomes for cell in self._columns[setting][dataset])

    def _defaults(self, setting: str) -> list[Metric]:
        return [self.metric(self.results.settings.get(setting, NOT_RUN).metric), RMSE, ACCURACY]

    def _suitable(self, setting: str, dataset: str, metrics: Sequence[Metric]) -> list[Metric]:
        described = [cell for cell in self._columns[setting][dataset] if "task" in cell.facts]
        if not described:
            return [metric for metric in metrics if self._has(setting, dataset, metric)]
        latest = self.results.latest_splits.get(setting, {}).get(dataset)
        task = leading_cell(described, self.results.settings[setting], None, latest).facts["task"]
        return [metric for metric in metrics if task in metric.tasks]

    def _table(self, setting: str, metrics: Mapping[str, Metric]) -> Table:
        choice = setting, tuple((dataset, metric.name) for dataset, metric in metrics.items())
        if choice not in self._tables:
            cells, scores = {}, {}
            for dataset, column in self._columns[setting].items():
                found = self._runs.outcomes(metrics[dataset]) if dataset in metrics else {}
                for cell in column:
                    cells[dataset, cell.method] = cell, self._how_run[cell.address]
                    if cell.address in found:
                        scores[dataset, cell.method] = found[cell.address]
            table = Table(self.results, setting, cells, metrics, scores, lambda: self.verdicts)
            self._tables[choice] = table
        return self._tables[choice]


def _without_hidden(stored: Results, shown: Results) -> Results:
    description = stored.description
    if not (hidden := {cell.method for cell in stored.cells} & {*description.hidden_methods}):
        return shown
    note = f"This report leaves out {listed(sorted(hidden))}, which `fewtab report -m` can show."
    changes = {
        "cells": [cell for cell in stored.cells if cell.method not in hidden],
        "description": description.model_copy(update={"notes": (*description.notes, note)}),
    }
    return selection.shown(stored.model_copy(update=changes))


def _without_ours(shown: Results, choice: Choice) -> Results:
    """Drop "(ours)" from an installed experiment's labels, as tables go into others' papers."""
    if shown.source != INSTALLED:
        return shown
    given = {label.strip() for _, label in choice.labels}
    labels = {
        method: label if label in given else label.removesuffix(" (ours)")
        for method, label in shown.description.labels.items()
    }
    description = shown.description.model_copy(update={"labels": labels})
    return shown.model_copy(update={"description": description})


def _in_table_order(results: Results) -> Results:
    """Sort the cells as the experiment lists them, and not as they are stored."""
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
