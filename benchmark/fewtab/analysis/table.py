"""One setting's scores, with methods down and datasets across."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from statistics import median

from fewtab.analysis.entries import (
    Column,
    Entry,
    Flag,
    Gap,
    Key,
    Runs,
    Tested,
    decimals,
    unavailable,
    unsupported,
)
from fewtab.evaluation.metrics import OF_TOKENS, Metric
from fewtab.results.cell import Cell
from fewtab.results.schema import Heading, Results
from fewtab.statistics import Scores, Standing, against_baseline, standings, summarise
from fewtab.statistics import comparability as pairing
from fewtab.statistics.verdicts import Verdict, p_values
from fewtab.utils.hashing import digest

#: This stands in for a setting that a claim or a figure names, but that was never run.
NOT_RUN = Heading(
    protocol={}, support_sets=False, metric="accuracy", compare_to=None, methods=[], datasets=[]
)
#: A mean with one of these flags is never the best.
NEVER_BEST = Flag.FAILED | Flag.INCOMPLETE | Flag.OTHER_DATA


class Table:
    """`Analysis` makes these. Tests and ranks are computed when they are first asked for."""

    def __init__(
        self,
        results: Results,
        setting: str,
        cells: Mapping[Key, tuple[Cell, Runs]],
        metrics: Mapping[str, Metric],
        outcomes: Mapping[Key, Scores],
        verdicts: Callable[[], list[Verdict]],
    ) -> None:
        """`metrics` has each dataset's one metric, and `outcomes` its scored and failed cells."""
        self.results, self.setting, self.metrics = results, setting, metrics
        self.description, self._verdicts = results.description, verdicts
        self.heading = heading = results.settings.get(setting, NOT_RUN)
        self.cells = {key: cell for key, (cell, _) in cells.items()}
        self.scores = {key: cell for key, cell in outcomes.items() if cell.values}

        self.datasets = _in_order({dataset for dataset, _ in self.scores}, heading.datasets)
        tried = {cell.method for cell in self.cells.values() if not unavailable(cell)}
        self.references = {cell.method for cell in self.cells.values() if cell.reference}
        self.methods = sorted(_in_order(tried, heading.methods), key=self.references.__contains__)
        #: These are all the rows but the references.
        self.compared = [method for method in self.methods if method not in self.references]
        wanted = heading.compare_to
        self.against = wanted if wanted in self.compared else next(iter(self.compared), None)

        #: For each dataset, this is the cell that the others must match.
        self.leaders = {dataset: self._leader(dataset) for dataset in self.datasets}
        #: These cells can be paired. They include those in which every run failed, which lose.
        self.contenders = {
            key: outcomes[key]
            for dataset, leader in self.leaders.items()
            for key in ((dataset, method) for method in self.methods)
            if key in outcomes and pairing.can_pair(self.cells[key], leader, heading)
        }
        self.entries = {
            key: self._entry(key, runs, outcomes.get(key)) for key, (_, runs) in cells.items()
        }
        self.scored = {key: entry for key, entry in self.entries.items() if not entry.gap}
        self.comparable = {k: self.scored[k] for k in self.contenders if k in self.scored}
        self.failed = {key for key, entry in self.entries.items() if Flag.FAILED in entry.flags}
        self.repeated = any(entry.repeats > 1 for entry in self.scored.values())
        self.columns = {dataset: self._column(dataset) for dataset in self.datasets}

    def entry(self, dataset: str, method: str) -> Entry:
        """Return any cell's entry. One that is not stored has the reason as its gap."""
        if entry := self.entries.get((dataset, method)):
            return entry
        return Entry(gap=Gap.NO_DATA if self._has_no_rows(dataset) else Gap.NOT_RUN)

    def lacks_data(self, dataset: str) -> bool:
        """Say whether the dataset could not be had whole, as any method's cell on it may show."""
        return dataset in self._without_data

    def _has_no_rows(self, dataset: str) -> bool:
        """Say whether the dataset is missing. A sample that has scores is there to be run on."""
        return self.lacks_data(dataset) and dataset not in self.datasets

    @cached_property
    def _without_data(self) -> set[str]:
        had = {
            cell.dataset for cell in self.cells.values() if not (cell.sample or unavailable(cell))
        }
        return {dataset for dataset, _ in self.cells} - had

    def label(self, method: str | None) -> str:
        return self.description.labels.get(method or "", method or "")

    def title(self, dataset: str) -> str:
        title, _ = self.results.datasets.get(dataset, (dataset, ""))
        is_design = dataset in self.description.design_datasets
        return f"{title} (development)" if is_design else title

    def credit(self, dataset: str) -> str:
        return self.results.datasets.get(dataset, ("", ""))[1]

    def published(self, dataset: str, method: str) -> tuple[float, ...]:
        """Return a paper's mean for the cell and perhaps its ±, in the setting's own metric."""
        for source in self.description.published:
            row = source.figures.get(method) or source.not_run.get(method, {})
            if source.setting == self.setting and (figure := row.get(dataset)) is not None:
                return figure if isinstance(figure, tuple) else (figure,)
        return ()

    def best(
        self,
        dataset: str,
        among: Iterable[str] | None = None,
        places: int | None = None,
        common: Mapping[str, float] | None = None,
    ) -> list[str]:
        """Find the methods to print in bold, which are those that are `ahead`.

        A cut-down method does not compete in a column where another ran at its full size.
        """
        names = self.compared if among is None else among
        rivals = (m for m in names if Flag.BESIDE_FULL_SIZE not in self.entry(dataset, m).flags)
        return self.ahead(dataset, rivals, places, common)

    def ahead(
        self,
        dataset: str,
        among: Iterable[str],
        places: int | None = None,
        common: Mapping[str, float] | None = None,
    ) -> list[str]:
        """Find the methods that are ahead of the others.

        Such a method has the best mean as it is printed, with `places` decimals. It must also be
        behind no other on the runs that both have, or it could be ahead by the luck of its splits.
        So there may be none. A table that shows means on the common runs gives them as `common`.
        """
        rivals = {m: e for m in among if (e := self.comparable.get((dataset, m)))}
        rivals = {m: entry for m, entry in rivals.items() if Flag.FAILED not in entry.flags}
        digits = self.columns[dataset].places if places is None else places
        means = common or {method: entry.summary.mean for method, entry in rivals.items()}
        shown = {m: self.metrics[dataset].sign * round(means[m], digits) for m in rivals}

        def is_behind(method: str, rival: str) -> bool:
            flags = rivals[method].flags | rivals[rival].flags
            if common or Flag.OTHER_RUNS not in flags or Flag.REDUCED in rivals[rival].flags:
                return False
            pair = pairing.paired_means(self.scores[dataset, method], self.scores[dataset, rival])
            return not pair or self.metrics[dataset].sign * round(pair[0] - pair[1], digits) < 0

        top = max(shown.values(), default=None)
        leading = [m for m in rivals if shown[m] == top and not rivals[m].flags & NEVER_BEST]
        return [m for m in leading if not any(is_behind(m, rival) for rival in rivals)]

    @cached_property
    def on_common_runs(self) -> dict[Key, Scores]:
        """Each cell that can be compared, cut down to the runs that its whole column has.

        A cell that is reduced or lacks runs does not narrow the others. It is left out if it does
        not have all the runs that they share.
        """
        found: dict[Key, Scores] = {}
        for dataset in self.datasets:
            column = {k: e.flags for k, e in self.comparable.items() if k[0] == dataset}
            cells = {key: self.scores[key] for key in column if not column[key] & NEVER_BEST}
            if any(Flag.OTHER_RUNS in column[key] for key in cells):
                full = [key for key in cells if not column[key] & (Flag.REDUCED | Flag.REFERENCE)]
                cells = pairing.on_common_runs(cells, full or [*cells], self.heading.support_sets)
            found |= cells
        return found

    @cached_property
    def tests(self) -> dict[Key, Tested]:
        """Each method's test against the baseline. One that is a claim has its verdict's p."""
        tests = against_baseline(self.contenders, self.against)
        return {key: Tested(test, self.claimed.get(key, p)) for key, (test, p) in tests.items()}

    @cached_property
    def claimed(self) -> dict[Key, float]:
        return p_values(self._verdicts(), self.setting, self.metrics, self.against)

    def winner(self, key: Key) -> int:
        """Return +1 where the method is significantly better than the baseline, and -1 if worse."""
        return self.tests[key].winner if key in self.tests else 0

    @cached_property
    def standing(self) -> Standing | None:
        return self._standing(without=())

    @cached_property
    def held_out_standing(self) -> Standing | None:
        design = self.description.design_datasets
        return self._standing(without=design) if design else self.standing

    @cached_property
    def shown_metrics(self) -> list[Metric]:
        return list({one.metric.name: one.metric for one in self.columns.values()}.values())

    @cached_property
    def copies(self) -> dict[str, str]:
        """For each dataset that is another one under a second name, the name that counts."""
        counted: list[str] = []
        copies = {}
        sizes = Counter(dataset for dataset, _ in self.comparable)
        for dataset in sorted(self.datasets, key=lambda name: -sizes[name]):
            if same := [other for other in counted if self._same_table(dataset, other)]:
                copies[dataset] = same[0]
            else:
                counted.append(dataset)
        return copies

    @property
    def distinct_datasets(self) -> list[str]:
        return [dataset for dataset in self.datasets if dataset not in self.copies]

    @cached_property
    def mixed(self) -> dict[str, list[list[str]]]:
        """For each row that holds several versions of its method, the datasets of each version."""
        rows: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for dataset, method in self.scored:
            rows[method][_version(self.cells[dataset, method])].append(dataset)
        return {method: [*found.values()] for method, found in rows.items() if len(found) > 1}

    def reads(self, method: str) -> list[str]:
        """List what a method reads when it fits, besides its training rows."""
        entries = (self.entries.get((dataset, method)) for dataset in self.datasets)
        return [*dict.fromkeys(name for one in entries if one for name in one.runs.reads)]

    def is_own(self, dataset: str) -> bool:
        return dataset in self.results.latest_splits.get(self.setting, {})

    @property
    def on_validation_rows(self) -> bool:
        return self.heading.protocol.get("score_on") == "validation"

    @property
    def short_name(self) -> str:
        """The setting's name on a page that has only scores on validation rows."""
        return self.setting.replace(", scored on validation rows", "")

    @property
    def is_random(self) -> bool:
        """Whether the support sets are drawn at random, and so show how common each class is."""
        return self.heading.protocol.get("draw") == "random"

    @property
    def is_balanced(self) -> bool:
        return self.heading.protocol.get("kind") == "fewshot" and not self.is_random

    def _leader(self, dataset: str) -> Cell:
        column = [self.cells[dataset, m] for m in self.methods if (dataset, m) in self.scores]
        latest = self.results.latest_splits.get(self.setting, {}).get(dataset)
        return pairing.leading_cell(column, self.heading, self.against, latest)

    def _entry(self, key: Key, runs: Runs, scores: Scores | None) -> Entry:
        cell = self.cells[key]
        failed = bool(scores and scores.failed)
        if not (scores and scores.values):
            flags = Flag.FAILED if failed else Flag.NONE
            return Entry(gap=Gap.FAILED if failed else self._gap(cell), flags=flags, runs=runs)
        paired, leader = key in self.contenders, self.leaders[cell.dataset]
        reduced = cell.method in self._cut_down
        facts = {
            Flag.REFERENCE: cell.reference,
            Flag.OTHER_DATA: not paired,
            Flag.OTHER_RUNS: paired and not pairing.same_runs(cell, leader, self.heading),
            Flag.OUTDATED: cell.address in self.results.outdated,
            Flag.SAMPLE: cell.sample,
            Flag.REDUCED: reduced,
            Flag.BESIDE_FULL_SIZE: reduced and self._has_full_size(cell.dataset),
            Flag.FAILED: failed,
            Flag.INCOMPLETE: len(scores.values) < scores.planned,
            Flag.CONSTANT: runs.constant,
        }
        flags = Flag(sum(flag.value for flag, holds in facts.items() if holds))
        return Entry(summarise(scores), None, flags, len(scores.values), len(scores.repeats), runs)

    @cached_property
    def _cut_down(self) -> set[str]:
        limits = (one for one in self.description.untestable if one.profile == self.results.profile)
        return {method for limit in limits for method in limit.methods}

    def _has_full_size(self, dataset: str) -> bool:
        """A profile may also shrink methods that it does not mark, which their departures show."""
        keys = ((dataset, method) for method in {*self.compared} - self._cut_down)
        return any(key in self.contenders and not self.cells[key].departures for key in keys)

    def _gap(self, cell: Cell) -> Gap:
        statuses = {run.status for run in cell.runs}
        if any(run.is_failure for run in cell.runs):
            return Gap.FAILED
        if "ok" in statuses:
            name = self.metrics[cell.dataset].name if cell.dataset in self.metrics else ""
            stored = any(self.results.key_of(name) in run.scores for run in cell.runs)
            return Gap.UNDEFINED if stored or name in OF_TOKENS else Gap.NOT_STORED
        if "pending" in statuses or not statuses:
            return Gap.UNFINISHED
        if self._has_no_rows(cell.dataset):
            return Gap.NO_DATA
        if unsupported(cell):
            return Gap.UNSUPPORTED
        message = cell.runs[0].message
        if cell.dataset in message.split():  # The data was missing, and has been found since.
            return Gap.NOT_RUN
        return Gap.NO_WEIGHTS if "weights" in message else Gap.NO_PACKAGE

    def _column(self, dataset: str) -> Column:
        cell, metric = self.leaders[dataset], self.metrics[dataset]
        typical = median(e.summary.mean for (name, _), e in self.scored.items() if name == dataset)
        return Column(
            title=self.title(dataset),
            credit=self.credit(dataset) or "unknown",
            metric=metric,
            places=decimals(metric, typical),
            task=cell.facts.get("task", ""),
            facts=cell.facts,
            sizes=cell.sizes,
            family=cell.family or dataset,
            sample=cell.sample,
            own=self.is_own(dataset),
            warnings=tuple(cell.warnings),
        )

    def _standing(self, without: Collection[str]) -> Standing | None:
        left_out = {*self.copies, *(self.copies.get(name, name) for name in without)}
        ranked = {
            key: cell if key in self.failed else self.on_common_runs[key]
            for key, cell in self.contenders.items()
            if key[0] not in left_out and (key in self.failed or key in self.on_common_runs)
        }
        return standings(ranked, self.against)

    def _same_table(self, one: str, other: str) -> bool:
        first, second = self.leaders[one], self.leaders[other]
        if first.table and second.table:
            return first.table == second.table
        return first.split == second.split and (self.is_own(one) or self.is_own(other))


def sample_of(dataset: str) -> str:
    """Return the catalogue's name for the sample that stands in where a dataset cannot be had."""
    return f"{dataset}-sample"


def _version(cell: Cell) -> str:
    """Digest what a method's author can change, which the tuning metric is not."""
    if not (recipe := cell.recipe):
        return ""
    tuning = recipe.tuning and recipe.tuning.model_dump(exclude={"metric"})
    return digest(recipe.class_name, recipe.code, recipe.parameters, recipe.files, tuning)


def _in_order(names: set[str], order: list[str]) -> list[str]:
    return [name for name in dict.fromkeys([*order, *sorted(names)]) if name in names]
