"""A setting's set-up in words, from what was run and not from what was planned."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from fewtab.analysis.coverage import mixed_versions
from fewtab.analysis.entries import Runs
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.reporting import formatting
from fewtab.reporting.pages.setup import how_tuned
from fewtab.reporting.pages.tests import AS_CLAIMS, REPEATED_TEST
from fewtab.reporting.render.latex.citations import Bibliography
from fewtab.reporting.render.latex.text import escape
from fewtab.utils.words import counted, listed, span

#: The protocols whose support sets have `shots` rows a class, each with its default.
SHOTS = {"fewshot": 5}


def paragraph(
    analysis: Analysis,
    table: Table,
    bibliography: Bibliography,
    with_diagram: bool,
    with_scores: bool,
) -> str:
    """Write the paragraph in LaTeX, with one sentence on each line."""
    sentences = [
        *_subjects(table, analysis.profile, bibliography),
        *map(escape, [*_protocol(table), *_counts(table), *_parameters(table)]),
        *(_statistics(table, bibliography, with_diagram) if with_scores else ()),
    ]
    return "\\providecommand{\\citep}{\\cite}%\n" + "".join(f"{line}\n" for line in sentences)


def _runs(table: Table, method: str | None = None) -> list[Runs]:
    return [entry.runs for (_, name), entry in table.scored.items() if method in (None, name)]


def _scored(table: Table) -> list[str]:
    return [method for method in table.compared if _runs(table, method)]


def _subjects(table: Table, profile: str, bibliography: Bibliography) -> Iterator[str]:
    def method(name: str) -> str:
        keys = (
            key for one in _runs(table, name) for key in bibliography.of_method(name, one.sources)
        )
        return escape(table.label(name)) + bibliography.cite(*dict.fromkeys(keys))

    def dataset(name: str) -> str:
        title, credit = table.title(name), table.credit(name)
        if keys := bibliography.of_dataset(name, table.is_own(name)):
            return escape(title) + bibliography.cite(*keys)
        return escape(f"{title} ({credit})" if credit and credit != title else title)

    version = escape(
        f"fewtab {listed(sorted({name for one in _runs(table) for name in one.releases}))}"
    )
    yield (
        f"We use {version}{bibliography.cite('fewtab')}, in the setting "
        f"``{escape(table.setting)}'' under its {profile} profile."
    )
    if methods := _scored(table):
        yield f"We evaluate {listed([*map(method, methods)])}."
    count = counted(len(table.datasets), "dataset")
    yield f"We report on {count}: {listed([*map(dataset, table.datasets)])}."
    if upstream := table.heading.protocol.get("upstream"):
        yield f"The upstream table is {dataset(str(upstream))}."
    if references := [name for name in table.methods if name in table.references]:
        yield f"Reference rows use no support set: {listed([*map(method, references)])}."


def _protocol(table: Table) -> Iterator[str]:
    def size(name: str) -> str:
        return span(one.sizes[name] for one in table.columns.values() if name in one.sizes)

    parameters = dict(table.heading.protocol)
    kind = parameters.pop("kind", "")
    training = f"{size('training rows')} training rows"
    if kind in SHOTS:
        rows = counted(parameters.pop("shots", SHOTS[kind]), "labelled row")
        tasks = {one.task == "regression" for one in table.columns.values()}
        training = f"a support set of {rows}"
        if parameters.pop("draw", None) == "random":
            training += " in all, drawn at random"
            training += " and drawn again until every class is present" * (tasks != {True})
        elif tasks != {True}:
            training += " per class" + f" ({rows} in all for regression)" * (len(tasks) > 1)
    elif table.heading.support_sets:
        training = "a support set"
    scored = f"{size('test rows')} test rows"
    if parameters.pop("score_on", None) == "validation":
        scored = f"{size('scored validation rows')} validation rows"
    yield f"Each run is fitted on {training}, and scored on {scored}."
    yield from formatting.further_reading(table)
    uses_upstream = any(one.pretrains or "upstream" in one.reads for one in _runs(table))
    if uses_upstream and size("upstream rows") and size("shared columns"):
        yield (
            f"The upstream table has {size('upstream rows')} rows, and shares "
            f"{size('shared columns')} of the {size('downstream columns')} downstream columns."
        )
    if parameters:
        stated = listed([f"{name} = {value}" for name, value in parameters.items()])
        yield f"The protocol is {kind}, with {stated}."
    elif kind not in SHOTS:
        yield f"The protocol is {kind}."
    if samples := [one.title for one in table.columns.values() if one.sample]:
        yield f"Only part of the published data is used for {listed(samples)}."


def _counts(table: Table) -> Iterator[str]:
    def runs(method: str) -> str:
        def each(noun: str, field: str) -> str:
            counts = span(getattr(one, field) for one in _runs(table, method))
            return f"{counts} {noun}{'s' * (counts != '1')}"

        text = each("seed", "seeds")
        if table.heading.support_sets:
            text = f"{each('support set', 'subsets')} with {text} each"
        return f"{each('repeat', 'repeats')} of {text}" if table.repeated else text

    if counts := _grouped(table, runs):
        parts = [f"{text} for {labels}" for text, labels in counts.items()]
        yield f"On each dataset we run {'; '.join(parts if len(parts) > 1 else counts)}."
    if table.repeated:
        pretrains = any(one.pretrains for one in _runs(table))
        yield f"Each repeat has its own split{' and pre-training' * pretrains}."
    else:
        yield "Each dataset has one test split, on which intervals and tests are conditional."

    def shares(method: str) -> str:
        shared = any(one.shares_checkpoint and one.seeds > 1 for one in _runs(table, method))
        return "All seeds on a split share one pre-training" if shared else ""

    yield from (f"{text} for {labels}." for text, labels in _grouped(table, shares).items())

    def lacks(method: str) -> str:
        return listed([table.title(d) for d in table.datasets if (d, method) not in table.scored])

    for titles, labels in _grouped(table, lacks).items():
        yield f"There are no scores of {labels} on {titles}."
    every = [
        (method, entry.runs)
        for (name, method), entry in table.entries.items()
        if name in table.columns
    ]
    failed = [method for method, one in every for _ in range(one.failed)]
    pending = [method for method, one in every for _ in range(one.unfinished)]
    for names, verb in ((failed, "failed"), (pending, "did not finish")):
        if names:
            whose = listed([*map(table.label, dict.fromkeys(names))])
            count = counted(len(names), "run")
            yield f"{count} of {whose} {verb}, and no score is imputed for those."
    if table.failed:
        yield "A method ranks last on a dataset where any of its runs failed."


def _parameters(table: Table) -> Iterator[str]:
    for method in _scored(table):
        if "[" in method and method not in table.label(method):
            yield f"{table.label(method)} is {method.replace(',', ', ')}."

    def departures(method: str) -> str:
        return "; ".join(dict.fromkeys(w for one in _runs(table, method) for w in one.departures))

    for ways, labels in _grouped(table, departures).items():
        yield f"For {labels}, the profile departs from the full protocol: {ways}."
    yield from mixed_versions(table)
    yield from how_tuned(table) or ["The benchmark tunes no hyperparameters in these runs."]


def _statistics(table: Table, bibliography: Bibliography, with_diagram: bool) -> Iterator[str]:
    metrics = listed([metric.title for metric in table.shown_metrics])
    over = formatting.spread_is_over(table.scored.values(), table.heading.support_sets)
    yield escape(
        f"{metrics} {'is' if len(table.shown_metrics) == 1 else 'are'} given as the mean and the "
        f"standard deviation over {over}."
    )
    if table.tests:
        repeats = {test.comparison.repeats for test in table.tests.values()}
        tests = []
        if max(repeats) > 1:
            source = bibliography.cite("fewtab:nadeau-bengio")
            tests.append(
                f"a paired {REPEATED_TEST}, by a larger term than Nadeau and Bengio's{source}"
            )
        if 1 in repeats:
            test = "a paired t-test over seeds"
            if table.heading.support_sets:
                test = "a paired t-test that takes support sets and seeds as crossed random effects"
            tests.append(f"{test} where they share one repeat" if tests else test)
        yield (
            f"On each dataset, methods are compared with {escape(table.label(table.against))} in "
            f"{', or in '.join(tests)}."
        )
        yield (
            rf"Tests are two-sided at the 5\% level, after Holm's correction"
            f"{bibliography.cite('fewtab:holm')} over the table's "
            f"{counted(len(table.tests), 'comparison')}."
        )
        if table.claimed.keys() & table.tests.keys():
            yield AS_CLAIMS
    if with_diagram:
        yield (
            "Across datasets we compare mean ranks by Friedman's and Nemenyi's tests"
            f"{bibliography.cite('fewtab:demsar')}."
        )


def _grouped(table: Table, describe: Callable[[str], str]) -> dict[str, str]:
    """Group the methods' labels by their description, and leave out those with none."""
    labels: defaultdict[str, list[str]] = defaultdict(list)
    for method in _scored(table):
        labels[describe(method)].append(table.label(method))
    return {text: listed(names) for text, names in labels.items() if text}
