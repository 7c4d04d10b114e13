"""The `report` command, from Python."""

import logging
import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from fewtab.analysis import records
from fewtab.analysis.entries import Key
from fewtab.analysis.selection import select
from fewtab.analysis.table import Table
from fewtab.config.description import ProfileName
from fewtab.reporting import formatting
from fewtab.reporting.pages import scores, tests
from fewtab.reporting.plots import ranks, training
from fewtab.reporting.report import write
from fewtab.results import locating
from fewtab.results.narrowing import Choice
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
    if not isinstance(labels, Mapping | None):
        raise InputError("Give labels as a dictionary, from a method to its label.")
    if not isinstance(against, str | None):
        raise InputError("Give the name of one method to test against.")
    (stored,) = locating.find(Path(results), str(experiment), profile)
    choice = Choice(_several(methods), _several(datasets), against, [*(labels or {}).items()])
    return Report(stored, choice, _several(metric))


class Report:
    """A view of stored results, as `fewtab.report` returns it. Printing it shows its tables.

    Where it has several settings, such as `5-shot` and `20-shot`, `table` and `figure` need one.
    """

    def __init__(self, stored: Results, choice: Choice, metrics: Sequence[str]) -> None:
        analysis = select(stored, choice, metrics)
        self._analysis, self._tables = analysis, {one.setting: one for one in analysis.tables}
        if not self._tables:
            raise InputError(f"No run of {analysis.experiment} that was asked for has a score.")
        for setting, table in self._tables.items():
            for caution in scores.cautions(analysis, [table]):
                log.warning("%s: %s", setting, caution)

    def __repr__(self) -> str:
        return "\n\n".join(
            f"{setting}\n{self.table(setting).to_string()}\n{formatting.legend([table]).text}"
            for setting, table in self._tables.items()
        )

    def table(self, setting: str | None = None) -> pd.DataFrame:
        """Get a setting's table as the report prints it.

        Args:
            setting: Its name. It may be left out where there is only one.

        Returns:
            Text, (methods, datasets): each mean ± standard deviation, with its marks.
        """
        table = self._table(setting)
        (corner, *header), rows, *_ = scores.scores(table)
        return pd.DataFrame(
            [[entry.text for entry in row[1:]] for row in rows],
            index=pd.Index([row[0].text for row in rows], name=corner),
            columns=pd.Index(header, name=scores.metric_title(table)),
        )

    def scores(self) -> pd.DataFrame:
        """Get the numbers behind every setting's table, unrounded.

        Returns:
            One row for each cell that has a score. `setting`, `dataset`, `method`, `label` and
            `metric` name it. It has the table's `mean` and `std`, a 95% interval from `low` to
            `high`, and counts of scored `runs`, `planned` runs and `repeats`. `ranked` is false
            for a reference row and for a cell that lacks the runs that the others have in common.
            `mean_rank` is the method's across datasets, on those runs.
            `difference` is the paired one from the method `against`, with its interval
            from `difference_low` to `difference_high` and `p` after Holm's correction. `winner`
            is +1 for ▲, -1 for ▼ and else 0. What was not ranked or tested is NaN. `failed` is
            true for a cell with a failed run, which ranks last whatever its mean.
        """
        return pd.DataFrame(
            _row(table, (dataset, method))
            for table in self._tables.values()
            for dataset in table.datasets
            for method in table.methods
            if (dataset, method) in table.scored
        )

    def figure(
        self,
        kind: Literal["scores", "ranks", "training", "pretraining"] = "scores",
        setting: str | None = None,
    ) -> "Figure":
        """Draw one of the report's figures. Its `savefig` keeps text as text in PDF and SVG.

        Args:
            kind: `scores` has each mean with its 95% interval, on up to 24 datasets, and
                `ranks` is the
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
        table = self._table(setting)
        if kind == "scores":
            return scores.plot(table).figure()
        if kind == "ranks":
            found = next(tests.rankings(table), None)
            if not (found and (plot := ranks.plot(table.label, found.standing))):
                raise InputError(f"A critical-difference diagram needs {ranks.NEEDS}.")
            standing = found.standing
            if (standing.datasets, [*standing.ranks]) != (table.distinct_datasets, table.compared):
                log.warning("%s", found.scope)
            return plot.figure()
        if not (curves := records.logged(table, kind)):
            raise InputError(f"No method here logged a {kind} curve with context.log.")
        return training.plot(table, kind, curves).figure()

    def write(self, reports: str | PathLike[str] = "reports") -> Path:
        """Write what `fewtab report` would: the page, its figures, and LaTeX for a paper.

        Args:
            reports: The reports folder. A view goes to `EXPERIMENT/view/` within it.

        Returns:
            The path of the Markdown page, which has the other files beside it.
        """
        return write(self._analysis, Path(reports)).path

    def _table(self, setting: str | None) -> Table:
        if setting is None and len(self._tables) > 1:
            raise InputError(f"Name a setting: {', '.join(map(repr, self._tables))}.")
        if setting is not None and setting not in self._tables:
            raise unknown("setting", setting, self._tables)
        return self._tables[setting or next(iter(self._tables))]


def _several(names: str | Sequence[str] | None) -> tuple[str, ...]:
    several = (names,) if isinstance(names, str | PathLike) else () if names is None else names
    if not pd.api.types.is_list_like(several):
        raise InputError(f"Give a name or a list of names, and not a {type(names).__name__}.")
    return tuple(map(str, several))


def _row(table: Table, key: Key) -> dict[str, Any]:
    (dataset, method), entry, metric = key, table.scored[key], table.metrics[key[0]]
    difference = low = high = p = math.nan
    if test := table.tests.get(key):
        difference, p = test.comparison.difference.mean, test.p
        low, high = test.comparison.difference.interval(metric.difference_range)
    failed = key in table.failed
    return {
        "setting": table.setting,
        "dataset": dataset,
        "method": method,
        "label": table.label(method),
        "metric": metric.name,
        "mean": entry.summary.mean,
        "std": entry.summary.deviation,
        "low": entry.summary.low,
        "high": entry.summary.high,
        "runs": entry.scored,
        "planned": entry.runs.planned,
        "repeats": entry.repeats,
        "ranked": method in table.compared and (failed or key in table.on_common_runs),
        "mean_rank": table.standing.ranks.get(method, math.nan) if table.standing else math.nan,
        "against": table.against,
        "difference": difference,
        "difference_low": low,
        "difference_high": high,
        "p": p,
        "winner": table.winner(key),
        "failed": failed,
    }
