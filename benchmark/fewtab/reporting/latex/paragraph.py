"""A setting's set-up in words, from what was run and not from what was planned."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from fewtab.reporting import information, tables
from fewtab.reporting.latex.citations import Bibliography
from fewtab.reporting.latex.text import escape
from fewtab.reporting.legends import AS_CLAIMS, REPEATED_TEST, further_reading
from fewtab.reporting.timing import pretrainings
from fewtab.reporting.view import View
from fewtab.results.cell import Cell
from fewtab.utils.words import counted, listed

#: The protocols whose support sets have `shots` rows a class, each with its default.
SHOTS = {"fewshot": 5}


def paragraph(view: View, bibliography: Bibliography, with_diagram: bool) -> str:
    """LaTeX, one sentence a line."""
    sentences = [
        *_subjects(view, bibliography),
        *map(escape, [*_protocol(view), *_counts(view), *_parameters(view)]),
        *_statistics(view, bibliography, with_diagram),
    ]
    return "\\providecommand{\\citep}{\\cite}%\n" + "".join(f"{line}\n" for line in sentences)


def _cells(view: View, method: str) -> list[Cell]:
    return [view.cells[key] for key in view.scores if key[1] == method]


def _scored(view: View) -> list[str]:
    return [method for method in view.compared if _cells(view, method)]


def _pretrains(view: View) -> bool:
    return any(pretrainings(view.cells[key]) for key in view.scores)


def _subjects(view: View, bibliography: Bibliography) -> Iterator[str]:
    def method(name: str) -> str:
        keys = (key for cell in _cells(view, name) for key in bibliography.of_method(cell))
        return escape(view.label(name)) + bibliography.cite(*dict.fromkeys(keys))

    def dataset(name: str) -> str:
        title, (_, credit) = view.title(name), view.results.datasets.get(name, (name, ""))
        if keys := bibliography.of_dataset(name, view.is_own(name)):
            return escape(title) + bibliography.cite(*keys)
        return escape(f"{title} ({credit})" if credit and credit != title else title)

    origins = (one for key in view.scores for one in view.cells[key].provenance.origins)
    version = escape(f"fewtab {listed(sorted({origin.fewtab for origin in origins}))}")
    yield (
        f"We use {version}{bibliography.cite('fewtab')}, in the setting "
        f"``{escape(view.setting)}'' under its {view.results.profile} profile."
    )
    if methods := _scored(view):
        yield f"We evaluate {listed([*map(method, methods)])}."
    count = counted(len(view.datasets), "dataset")
    yield f"We report on {count}: {listed([*map(dataset, view.datasets)])}."
    if upstream := view.heading.protocol.get("upstream"):
        yield f"The upstream table is {dataset(str(upstream))}."
    if references := [name for name in view.methods if name in view.references]:
        yield f"Reference rows use no support set: {listed([*map(method, references)])}."


def _protocol(view: View) -> Iterator[str]:
    def size(name: str) -> str:
        return _between(cell.sizes[name] for cell in view.anchors.values() if name in cell.sizes)

    parameters = dict(view.heading.protocol)
    kind = parameters.pop("kind", "")
    training = f"{size('training rows')} training rows"
    if kind in SHOTS:
        rows = counted(parameters.pop("shots", SHOTS[kind]), "labelled row")
        tasks = {cell.facts.get("task") == "regression" for cell in view.anchors.values()}
        training = f"a support set of {rows}" + ("" if tasks == {True} else " per class")
        if len(tasks) > 1:
            training += f" ({rows} in all for regression)"
    elif view.heading.support_sets:
        training = "a support set"
    scored = f"{size('test rows')} test rows"
    if parameters.pop("score_on", None) == "validation":
        scored = f"{size('scored validation rows')} validation rows"
    yield f"Each run is fitted on {training}, and scored on {scored}."
    yield from further_reading(view)
    uses_upstream = _pretrains(view) or any("upstream" in view.cells[k].reads for k in view.scores)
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
    if samples := [view.title(name) for name, cell in view.anchors.items() if cell.sample]:
        yield f"Only part of the published data is used for {listed(samples)}."


def _counts(view: View) -> Iterator[str]:
    def runs(method: str) -> str:
        cells = _cells(view, method)
        text = _each(cells, "seed", lambda cell: {run.seed for run in cell.runs})
        if view.heading.support_sets:
            sets = _each(cells, "support set", lambda cell: {run.subset for run in cell.runs})
            text = f"{sets} with {text} each"
        if view.repeated:
            repeats = _each(cells, "repeat", lambda cell: {run.repeat for run in cell.runs})
            text = f"{repeats} of {text}"
        return text

    if counts := _grouped(view, runs):
        parts = [f"{text} for {labels}" for text, labels in counts.items()]
        yield f"On each dataset we run {'; '.join(parts if len(parts) > 1 else counts)}."
    if view.repeated:
        yield f"Each repeat has its own split{' and pre-training' if _pretrains(view) else ''}."
    else:
        yield "Each dataset has one test split, on which intervals and tests are conditional."

    def shares(method: str) -> str:
        cells = _cells(view, method)
        cells = [cell for cell in cells if len({run.seed for run in cell.runs}) > 1]
        shared = any(cell.recipe and cell.recipe.shared_pretraining for cell in cells)
        return "All seeds on a split share one pre-training" if shared else ""

    yield from (f"{text} for {labels}." for text, labels in _grouped(view, shares).items())

    def lacks(method: str) -> str:
        return listed([view.title(d) for d in view.datasets if (d, method) not in view.scores])

    for titles, labels in _grouped(view, lacks).items():
        yield f"There are no scores of {labels} on {titles}."
    cells = [cell for (_, method), cell in view.cells.items() if method in view.methods]
    cells = [cell for cell in cells if cell.dataset in view.datasets]
    failed = [cell.method for cell in cells for run in cell.runs if run.is_failure]
    pending = [cell.method for cell in cells for run in cell.runs if run.status == "pending"]
    for names, verb in ((failed, "failed"), (pending, "did not finish")):
        if names:
            whose = listed([*map(view.label, dict.fromkeys(names))])
            count = counted(len(names), "run")
            yield f"{count} of {whose} {verb}, and no score is imputed for those."
    if view.failed:
        yield "A method ranks last on a dataset where any of its runs failed."


def _parameters(view: View) -> Iterator[str]:
    for method in _scored(view):
        if "[" in method and method not in view.label(method):
            yield f"{view.label(method)} is {method.replace(',', ', ')}."

    def departures(method: str) -> str:
        return "; ".join(dict.fromkeys(w for cell in _cells(view, method) for w in cell.departures))

    for ways, labels in _grouped(view, departures).items():
        yield f"For {labels}, the profile departs from the full protocol: {ways}."
    yield from information.mixed_versions(view)
    how = tables.how_tuned(view)
    if how:
        yield f"Hyperparameters are {how[0].lower()}{how[1:]}"
    else:
        yield "The benchmark tunes no hyperparameters in these runs."


def _statistics(view: View, bibliography: Bibliography, with_diagram: bool) -> Iterator[str]:
    metrics = listed([metric.title for metric in view.shown_metrics])
    over = "support sets and seeds" if view.heading.support_sets else "seeds"
    yield escape(
        f"{metrics} {'is' if len(view.shown_metrics) == 1 else 'are'} given as the mean and the "
        f"standard deviation over {'repeats' if view.repeated else over}."
    )
    if view.comparisons:
        repeats = {comparison.repeats for comparison, _ in view.comparisons.values()}
        tests = []
        if max(repeats) > 1:
            source = bibliography.cite("fewtab:nadeau-bengio")
            tests.append(
                f"a paired {REPEATED_TEST}, by a larger term than Nadeau and Bengio's{source}"
            )
        if 1 in repeats:
            test = "a paired t-test over seeds"
            if view.heading.support_sets:
                test = "a paired t-test that takes support sets and seeds as crossed random effects"
            tests.append(f"{test} where they share one repeat" if tests else test)
        yield (
            f"On each dataset, methods are compared with {escape(view.label(view.against))} in "
            f"{', or in '.join(tests)}."
        )
        yield (
            rf"Tests are two-sided at the 5\% level, after Holm's correction"
            f"{bibliography.cite('fewtab:holm')} over the table's "
            f"{counted(len(view.comparisons), 'comparison')}."
        )
        if view.claimed.keys() & view.comparisons.keys():
            yield AS_CLAIMS
    if with_diagram:
        yield (
            "Across datasets we compare mean ranks by Friedman's and Nemenyi's tests"
            f"{bibliography.cite('fewtab:demsar')}."
        )


def _grouped(view: View, describe: Callable[[str], str]) -> dict[str, str]:
    """Each description that is not empty, with the labels of the methods that have it."""
    labels: defaultdict[str, list[str]] = defaultdict(list)
    for method in _scored(view):
        labels[describe(method)].append(view.label(method))
    return {text: listed(names) for text, names in labels.items() if text}


def _each(cells: list[Cell], noun: str, drawn: Callable[[Cell], set[int]]) -> str:
    counts = _between(len(drawn(cell)) for cell in cells)
    return f"{counts} {noun}{'' if counts == '1' else 's'}"


def _between(counts: Iterable[int]) -> str:
    ordered = sorted(set(counts))
    return " to ".join(f"{count:,}" for count in dict.fromkeys(ordered[:1] + ordered[-1:]))
