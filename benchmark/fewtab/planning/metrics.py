"""The metrics of a plan: those that the request and the experiment name."""

from dataclasses import dataclass
from pathlib import Path

from fewtab.config.experiment import Experiment
from fewtab.config.figures import Overview
from fewtab.core.table import Task
from fewtab.evaluation.metrics import ACCURACY, RMSE, Metric
from fewtab.planning.settings import ResolvedSetting
from fewtab.plugins import metrics as metric_plugins
from fewtab.utils.errors import InputError


@dataclass(frozen=True)
class PlannedMetrics:
    experiment: Experiment
    #: The metrics, by the key under which runs store their scores.
    by_key: dict[str, Metric]
    #: `requested` has the keys of the request's metrics, in order. `listed` maps each metric named
    #: in the experiment file to its key.
    requested: list[str]
    listed: dict[str, str]

    def name_of(self, listed: str) -> str:
        return self.by_key[self.listed[listed]].name

    def required(self, setting: ResolvedSetting) -> dict[str, Metric]:
        """Return the metrics that a setting's report shows or tests."""
        named = [setting.listed.metric, *_named(self.experiment, setting.name)]
        keys = [*self.requested, *(self.listed[text] for text in named)]
        return {key: self.by_key[key] for key in keys}

    def to_tune_on(self, setting: ResolvedSetting, task: Task) -> tuple[str, Metric]:
        """Return the key and the metric to tune on. `--metric` does not affect this choice."""
        key = self.listed[setting.listed.metric]
        if task in self.by_key[key].tasks:
            return key, self.by_key[key]
        metric = RMSE if task == "regression" else ACCURACY
        return metric.name, metric


def resolve(experiment: Experiment, requested: tuple[str, ...], home: Path) -> PlannedMetrics:
    """Load the plan's metrics. The experiment's plugin paths are relative to `home`."""
    named = [*(setting.metric for setting in experiment.settings), *_named(experiment, None)]
    listed = {text: metric_plugins.load(text, home) for text in dict.fromkeys(named)}
    asked = dict(map(metric_plugins.load, requested))
    by_key = dict(listed.values()) | asked
    names = [metric.name for metric in by_key.values()]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two metrics are named {name}. Rename one.")
    keys = {text: key for text, (key, _) in listed.items()}
    return PlannedMetrics(experiment, by_key, list(asked), keys)


def _named(experiment: Experiment, setting: str | None) -> list[str]:
    """List the metrics that a setting's claims, questions and figures name, or every setting's."""
    claims = [one for one in experiment.comparisons if setting in (None, one.setting)]
    figures = [figure for figure in experiment.figures if isinstance(figure, Overview)]
    figures = [figure for figure in figures if setting in (None, *figure.settings)]
    named = [claim.metric for claim in claims] + [figure.metric for figure in figures]
    return [text for text in named if text]
