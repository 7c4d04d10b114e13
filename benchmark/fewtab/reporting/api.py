"""The `report` command, from Python."""

import logging
import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from fewtab.config.description import ProfileName
from fewtab.reporting import legends, tables
from fewtab.reporting import report as pages
from fewtab.reporting.plots import intervals, ranks, training
from fewtab.reporting.view import Key, View
from fewtab.reporting.views import Views
from fewtab.results import locating
from fewtab.results.narrowing import Choice
from fewtab.results.rescoring import with_metrics
from fewtab.results.schema import Results
from fewtab.utils.errors import InputError, unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

FIGURES = ("scores", "ranks", *training.STAGES)


def report(
    experiment: str | PathLike[str],
    datasets: str | Sequence[str] = (),
    methods: str | Sequence[str] = (),
    *,
    against: str | None = None,
    labels: Mapping[str, str] | None = None,
    metric: str | Sequence[str] = (),
    profile: ProfileName = "laptop",
    results: str | PathLike[str] = "results",
) -> "Report":
    """View stored results, as `fewtab report` does. Nothing is fitted, stored or written.

    Tests, Holm's correction and ranks are computed over the chosen methods and datasets.

    Args:
        experiment: A built-in name, or the path of a `.toml` file.
        datasets: One or several, in the order to show. By default, all that are stored.
        methods: The same for methods, by name or by label.
        against: The method that the others are tested against. It joins `methods`.
        labels: For a method, its name in tables and figures.
        metric: One or several, as for `--metric`. A dataset has the first that suits its task.
        profile: `laptop`, `paper` or `study`.
        results: The folder that holds the results.

    Returns:
        The view, which gives DataFrames and matplotlib figures.

    Raises:
        InputError: Where nothing is stored, or a name is not among the results.

    Example:
        view = fewtab.report("tutorial", methods="svm", against="linear", labels={"svm": "Mine"})
        view.figure().savefig("scores.pdf")
    """
    (stored,) = locating.find(Path(results), str(experiment), profile)
    if not isinstance(labels, Mapping | None):
        raise InputError("Give labels as a dictionary, from a method to its label.")
    if not isinstance(against, str | None):
        raise InputError("Give the name of one method to test against.")
    choice = Choice(_several(methods), _several(datasets), against, [*(labels or {}).items()])
    return Report(stored, choice, _several(metric))


class Report:
    """A view of stored results, as `fewtab.report` returns it. Printing it shows its tables.

    Where it has several settings, such as `5-shot` and `20-shot`, `table` and `figure` need one.
    """

    def __init__(self, stored: Results, choice: Choice, metrics: Sequence[str]) -> None:
        self._stored, names = with_metrics(stored, metrics)
        self._metrics = [self._stored.known_metrics[name] for name in names]
        self._choice = choice
        views = Views(pages.chosen(self._stored, self._choice), self._metrics)
        self._views = {s: v for s in views.results.settings if (v := views.leading(s)).scores}
        if not self._views:
            raise InputError(f"No run of {stored.experiment} that was asked for has a score.")
        for setting in self._views:
            for caution in legends.cautions(views, setting):
                log.warning("%s: %s", setting, caution)

    def __repr__(self) -> str:
        return "\n\n".join(
            f"{setting}\n{self.table(setting).to_string()}\n{legends.legend(view).text}"
            for setting, view in self._views.items()
        )

    def table(self, setting: str | None = None) -> pd.DataFrame:
        """Get a setting's table as the report prints it.

        Args:
            setting: Its name. It may be left out where there is only one.

        Returns:
            Text, (methods, datasets): each mean ± standard deviation, with its marks.
        """
        view = self._view(setting)
        (corner, *header), rows = tables.scores(view)
        return pd.DataFrame(
            [[entry.text for entry in row[1:]] for row in rows],
            index=pd.Index([row[0].text for row in rows], name=corner),
            columns=pd.Index(header, name=legends.metric_names(view)),
        )

    def scores(self) -> pd.DataFrame:
        """Get the numbers behind every setting's table, unrounded.

        Returns:
            One row for each cell that has a score. `setting`, `dataset`, `method`, `label` and
            `metric` name it. It has the table's `mean` and `std`, a 95% interval from `low` to
            `high`, and counts of scored `runs`, `planned` runs and `repeats`. `ranked` is false
            for a reference row and for a cell marked † or ‡. `mean_rank` is the method's across
            datasets. `difference` is the paired one from the method `against`, with its interval
            from `difference_low` to `difference_high` and `p` after Holm's correction. `winner`
            is +1 for ▲, -1 for ▼ and else 0. What was not ranked or tested is NaN. `failed` is
            true for a cell with a failed run, which ranks last whatever its mean.
        """
        return pd.DataFrame(
            _row(view, (dataset, method))
            for view in self._views.values()
            for dataset in view.datasets
            for method in view.methods
            if (dataset, method) in view.scores
        )

    def figure(
        self,
        kind: Literal["scores", "ranks", "training", "pretraining"] = "scores",
        setting: str | None = None,
    ) -> "Figure":
        """Draw one of the report's figures. Its `savefig` keeps text as text in PDF and SVG.

        Args:
            kind: `scores` has each mean with its 95% interval, and `ranks` is the
                critical-difference diagram. `training` and `pretraining` have the curves that
                methods logged.
            setting: Its name. It may be left out where there is only one.

        Returns:
            A new matplotlib figure, which pyplot does not manage.

        Raises:
            InputError: Where the results lack what the figure needs.
        """
        if kind not in FIGURES:
            raise unknown("figure", kind, FIGURES)
        view = self._view(setting)
        if kind == "scores":
            return intervals.plot(view).figure()
        if kind == "ranks":
            if not (view.standing and (plot := ranks.plot(view, view.standing))):
                raise InputError(f"A critical-difference diagram needs {ranks.NEEDS}.")
            for sentence in tables.left_out(view, view.standing, view.distinct_datasets):
                log.warning("%s", sentence)
            return plot.figure()
        if not (curves := training.logged(view, kind)):
            raise InputError(f"No method here logged a {kind} curve with context.log.")
        return training.plot(view, kind, curves).figure()

    def write(self, reports: str | PathLike[str] = "reports") -> Path:
        """Write what `fewtab report` would: the page, its figures, and LaTeX for a paper.

        Args:
            reports: The reports folder. A view goes to `EXPERIMENT/view/` within it.

        Returns:
            The path of the Markdown page, which has the other files beside it.
        """
        return pages.write(self._stored, Path(reports), self._metrics, self._choice).path

    def _view(self, setting: str | None) -> View:
        if setting is None and len(self._views) > 1:
            raise InputError(f"Name a setting: {', '.join(map(repr, self._views))}.")
        if setting is not None and setting not in self._views:
            raise unknown("setting", setting, self._views)
        return self._views[setting or next(iter(self._views))]


def _several(names: str | Sequence[str] | None) -> tuple[str, ...]:
    several = (names,) if isinstance(names, str | PathLike) else () if names is None else names
    if not pd.api.types.is_list_like(several):
        raise InputError(f"Give a name or a list of names, and not a {type(names).__name__}.")
    return tuple(map(str, several))


def _row(view: View, key: Key) -> dict[str, Any]:
    (dataset, method), scores, summary = key, view.scores[key], view.summaries[key]
    difference = low = high = p = math.nan
    if key in view.comparisons:
        comparison, p = view.comparisons[key]
        difference = comparison.difference.mean
        low, high = comparison.difference.interval(view.metrics[dataset].difference_range)
    mean_ranks = view.standing.ranks if view.standing else {}
    return {
        "setting": view.setting,
        "dataset": dataset,
        "method": method,
        "label": view.label(method),
        "metric": scores.metric,
        "mean": summary.mean,
        "std": view.deviation(key),
        "low": summary.low,
        "high": summary.high,
        "runs": len(scores.values),
        "planned": scores.planned,
        "repeats": view.repeats[key],
        "ranked": key in view.ranked and not scores.reference,
        "mean_rank": mean_ranks.get(method, math.nan),
        "against": view.against,
        "difference": difference,
        "difference_low": low,
        "difference_high": high,
        "p": p,
        "winner": view.winner(key),
        "failed": key in view.failed,
    }
