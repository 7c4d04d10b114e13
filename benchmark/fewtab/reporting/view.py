"""One setting's scores, arranged as its table: methods down, datasets across."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from statistics import median, stdev

from fewtab.evaluation.metrics import Metric
from fewtab.reporting.document import Grid, Text, arrow, decimals
from fewtab.results.cell import Cell
from fewtab.results.schema import Heading, Results
from fewtab.statistics import Comparison, Scores, Standing, against_baseline, standings, summarise
from fewtab.statistics.cells import repeat_means
from fewtab.statistics.claims import anchor, can_pair, can_rank
from fewtab.statistics.verdicts import Verdict, p_values
from fewtab.utils.hashing import digest

Key = tuple[str, str]  # dataset, method

#: For a setting that a claim or a figure names, and that was never run.
NOT_RUN = Heading(
    protocol={}, support_sets=False, metric="accuracy", compare_to=None, methods=[], datasets=[]
)


class View:
    """`views.Views` makes these. Tests and ranks are computed when first asked for."""

    def __init__(
        self,
        results: Results,
        setting: str,
        cells: Mapping[Key, Cell],
        metrics: Mapping[str, Metric],
        outcomes: Mapping[Key, Scores],
        verdicts: Callable[[], list[Verdict]] = list,
    ) -> None:
        """`metrics` has each dataset's one metric, and `outcomes` its scored and failed cells."""
        self.results, self.setting = results, setting
        self.heading = heading = results.settings.get(setting, NOT_RUN)
        scores = {key: cell for key, cell in outcomes.items() if cell.values}
        self.cells, self.metrics, self.scores = cells, metrics, scores
        #: The cells that have a failed run, whether or not they have a score.
        self.failed = {key for key, cell in outcomes.items() if cell.failed}
        self._verdicts = verdicts
        self.summaries = {key: summarise(cell) for key, cell in scores.items()}
        #: How many repeats of each cell have a score.
        self.repeats = {key: len(cell.repeats) for key, cell in scores.items()}
        self.repeated = any(count > 1 for count in self.repeats.values())

        self.datasets = _in_order({dataset for dataset, _ in scores}, heading.datasets)
        tried = {cell.method for cell in cells.values() if not unavailable(cell)}
        self.references = {cell.method for cell in cells.values() if cell.reference}
        self.methods = sorted(_in_order(tried, heading.methods), key=self.references.__contains__)
        #: Every row but the references.
        self.compared = [method for method in self.methods if method not in self.references]
        wanted = heading.compare_to
        self.against = wanted if wanted in self.compared else next(iter(self.compared), None)

        #: Each dataset's leading cell, which the others must match.
        self.anchors: dict[str, Cell] = {}
        #: The places to which each dataset's scores are rounded.
        self.places: dict[str, int] = {}
        #: The cells that can be paired, and those of them that can also be ranked.
        #: They include those in which every run failed, which still lose and rank last.
        self.contenders: dict[Key, Scores] = {}
        self._ranked_contenders: dict[Key, Scores] = {}
        latest_splits = results.latest_splits.get(setting, {})
        for dataset in self.datasets:
            keys = [key for method in self.methods if (key := (dataset, method)) in scores]
            column = [cells[key] for key in keys]
            leader = anchor(column, heading, self.against, latest_splits.get(dataset))
            self.anchors[dataset] = leader
            typical = median(self.summaries[key].mean for key in keys)
            self.places[dataset] = decimals(metrics[dataset], typical)
            for key in ((dataset, method) for method in self.methods):
                if key in outcomes and can_pair(cells[key], leader, heading):
                    self.contenders[key] = outcomes[key]
                    if can_rank(cells[key], leader, heading):
                        self._ranked_contenders[key] = outcomes[key]
        #: Those of each that have a score.
        self.comparable = {key: cell for key, cell in self.contenders.items() if cell.values}
        self.ranked = {key: cell for key, cell in self._ranked_contenders.items() if cell.values}

    @cached_property
    def copies(self) -> dict[str, str]:
        """For each dataset that is another one under a second name, the one that counts."""
        counted: list[str] = []
        copies = {}
        sizes = Counter(dataset for dataset, _ in self.ranked)
        for dataset in sorted(self.datasets, key=lambda name: -sizes[name]):
            if same := [other for other in counted if self._same_table(dataset, other)]:
                copies[dataset] = same[0]
            else:
                counted.append(dataset)
        return copies

    @cached_property
    def distinct_datasets(self) -> list[str]:
        return [dataset for dataset in self.datasets if dataset not in self.copies]

    @cached_property
    def mixed(self) -> dict[str, list[list[str]]]:
        """For each row whose cells are of several versions of its method, each one's datasets."""
        rows: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for dataset in self.datasets:
            for method in self.methods:
                if (dataset, method) in self.scores:
                    rows[method][_version(self.cells[dataset, method])].append(dataset)
        return {method: [*found.values()] for method, found in rows.items() if len(found) > 1}

    def is_own(self, dataset: str) -> bool:
        """Whether it is from outside the catalogue."""
        return dataset in self.results.latest_splits.get(self.setting, {})

    def _same_table(self, one: str, other: str) -> bool:
        first, second = self.anchors[one], self.anchors[other]
        if first.table and second.table:
            return first.table == second.table
        return first.split == second.split and (self.is_own(one) or self.is_own(other))

    @cached_property
    def comparisons(self) -> dict[Key, tuple[Comparison, float]]:
        """Each method's test against the baseline, with its p-value after Holm's correction."""
        tests = against_baseline(self.contenders, self.against)
        return {key: (test, self.claimed.get(key, p)) for key, (test, p) in tests.items()}

    @cached_property
    def claimed(self) -> dict[Key, float]:
        """A comparison that is a claim has its verdict's p-value, which is NaN if not tested."""
        return p_values(self._verdicts(), self.setting, self.metrics, self.against)

    @cached_property
    def standing(self) -> Standing | None:
        return self._standing(without=())

    @cached_property
    def held_out_standing(self) -> Standing | None:
        design = self.results.description.design_datasets
        return self._standing(without=design) if design else self.standing

    def _standing(self, without: Collection[str]) -> Standing | None:
        left_out = {*self.copies, *(self.copies.get(name, name) for name in without)}
        ranked = {k: cell for k, cell in self._ranked_contenders.items() if k[0] not in left_out}
        return standings(ranked, self.against)

    @cached_property
    def shown_metrics(self) -> list[Metric]:
        return list(
            {self.metrics[name].name: self.metrics[name] for name in self.datasets}.values()
        )

    def deviation(self, key: Key) -> float:
        """The standard deviation of the repeats' means, or with one repeat, of its runs."""
        if self.repeats[key] == 1:
            return self.summaries[key].deviation
        return stdev(repeat_means(self.scores[key]).values())

    def winner(self, key: Key) -> int:
        """+1 where the method is significantly better than the one it is tested against."""
        if key not in self.comparisons:
            return 0
        comparison, p = self.comparisons[key]
        return comparison.winner(p)

    def constant_runs(self, key: Key) -> int:
        return sum(run.constant for run in self.cells[key].runs)

    def is_outdated(self, key: Key) -> bool:
        return self.cells[key].address in self.results.outdated

    def is_even(self, key: Key) -> bool:
        """Whether the cell's mean is over all its runs, and those are the ones that others have."""
        return key in self.ranked and self.ranked[key].is_complete

    def best(
        self, dataset: str, among: Iterable[str], shown: Mapping[str, float] | None = None
    ) -> list[str]:
        """Find the methods with the best mean, of those whose means are even.

        There is none where one is even and the others have other runs, as it would be best by
        default. `shown` has the means as a table rounds them, if not as this view's does.
        """
        keys = [key for name in among if (key := (dataset, name)) in self.comparable]
        keys = [key for key in keys if key not in self.failed]
        if shown is None:
            shown = {key[1]: round(self.summaries[key].mean, self.places[dataset]) for key in keys}
        sign = self.metrics[dataset].sign
        means = {key[1]: sign * shown[key[1]] for key in keys if self.is_even(key)}
        if len(means) == 1 < len(keys):
            return []
        highest = max(means.values(), default=None)
        return [method for method, mean in means.items() if mean == highest]

    def label(self, method: str | None) -> str:
        return self.results.description.labels.get(method or "", method or "")

    def row_label(self, method: str) -> str:
        """With what it reads besides its training rows, and whether it mixes versions."""
        cells = (cell for key, cell in self.cells.items() if key[1] == method)
        reads = dict.fromkeys(name for cell in cells if not cell.reference for name in cell.reads)
        remarks = [f"reads {', '.join(reads)}"] if reads else []
        remarks += ["mixed versions"] if method in self.mixed else []
        return f"{self.label(method)} ({'; '.join(remarks)})" if remarks else self.label(method)

    def title(self, dataset: str) -> str:
        title, _ = self.results.datasets.get(dataset, (dataset, ""))
        return f"{title} (design)" if dataset in self.results.description.design_datasets else title

    def header(self, datasets: Iterable[str]) -> list[str]:
        """The columns' titles. They name their metrics where the task alone does not tell which."""
        tasks = [task for metric in self.shown_metrics for task in metric.tasks]
        header = ["Method"]
        for dataset in datasets:
            title, metric = self.title(dataset), self.metrics[dataset]
            if len(tasks) > len(set(tasks)):
                title += f", {metric.title}"
            header.append(f"{title} {arrow(metric)}")
        return header

    def grid(self, entry: Callable[[str, str], Text], methods: Iterable[str]) -> Grid:
        """A row for each method, from a function of dataset and method."""
        rows = [
            [
                Text(self.row_label(method), italic=method in self.references),
                *(entry(dataset, method) for dataset in self.datasets),
            ]
            for method in methods
        ]
        return Grid(self.header(self.datasets), rows)


def unavailable(cell: Cell) -> bool:
    return all(run.status == "unavailable" for run in cell.runs)


def unsupported(cell: Cell) -> bool:
    """Whether the task is beyond the method's limits. A method that gave up has tried it."""
    return all(run.status == "unsupported" and not run.declined for run in cell.runs)


def _version(cell: Cell) -> str:
    """What a method's author can change. The tuning metric is left out, as it follows the task."""
    if not (recipe := cell.recipe):
        return ""
    tuning = recipe.tuning and recipe.tuning.model_dump(exclude={"metric"})
    return digest(recipe.class_name, recipe.code, recipe.parameters, recipe.files, tuning)


def _in_order(names: set[str], order: list[str]) -> list[str]:
    return [name for name in dict.fromkeys([*order, *sorted(names)]) if name in names]
