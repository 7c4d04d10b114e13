"""Narrowing results to chosen methods and datasets, with another baseline or other labels."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import NoReturn

from fewtab.config import groups
from fewtab.config.figures import Curve, Figure
from fewtab.plugins import specs
from fewtab.results.cell import Cell
from fewtab.results.schema import Heading, Results
from fewtab.results.selection import NEWER
from fewtab.utils.errors import InputError, unknown


@dataclass(frozen=True)
class Choice:
    """The names that the user typed. An empty list of methods or datasets selects them all."""

    methods: Sequence[str] = ()
    datasets: Sequence[str] = ()
    against: str | None = None
    #: Pairs of a method and its label.
    labels: Sequence[tuple[str, str]] = ()

    def __bool__(self) -> bool:
        """Whether anything was chosen."""
        return bool(self.methods or self.datasets or self.labels) or self.against is not None


EVERYTHING = Choice()


def narrowed(shown: Results, choice: Choice) -> Results:
    """Return a copy of results from `selection.shown` with only the chosen cells, in that order.

    The copy has no claims, because a verdict holds only for the family of tests that the experiment
    declared.
    """
    stored = [cell for cell in shown.cells if any(run.status != "unavailable" for run in cell.runs)]
    methods = [_method(text, shown, stored) for text in choice.methods]
    datasets = [
        name for text in choice.datasets for name in _datasets(text, shown, stored, methods)
    ]
    against = None if choice.against is None else _method(choice.against, shown, stored)
    if methods and against:
        methods.append(against)
    rows = list(dict.fromkeys(row for name in methods for row in (name, f"{name} ({NEWER})")))
    cells = [
        cell
        for cell in shown.cells
        if (not rows or cell.method in rows) and (not datasets or cell.dataset in datasets)
    ]
    _refuse_empty(cells, stored, methods, datasets)
    given: dict[str, str] = {}
    for text, label in choice.labels:
        if given.setdefault(method := _method(text, shown, stored), label) != label:
            raise InputError(f"{method} has two labels: {given[method]!r} and {label!r}.")
    description = {
        "claims": (),
        "labels": _labels(shown.description.labels, given, {cell.method for cell in cells}),
        "figures": tuple(_relabelled(figure, given) for figure in shown.description.figures),
    }
    changes = {"cells": cells, "description": shown.description.model_copy(update=description)}
    baselines = _baselines(against, cells) if against else {}

    def heading(name: str, old: Heading) -> Heading:
        order = {"methods": rows or old.methods, "datasets": datasets or old.datasets}
        return old.model_copy(update=order | {"compare_to": baselines.get(name, old.compare_to)})

    settings = {name: heading(name, old) for name, old in shown.settings.items()}
    return shown.model_copy(update=changes | {"settings": settings})


def parse_label(text: str) -> tuple[str, str]:
    """Split `METHOD=Text` into the method and its label.

    >>> parse_label("svm[C=2,sizes=[8]]=SVM, C=2")
    ('svm[C=2,sizes=[8]]', 'SVM, C=2')
    """
    for position, character in enumerate(text):
        method = text[:position]
        if character == "=" and method.strip() and method.count("[") == method.count("]"):
            return method.strip(), text[position + 1 :]
    raise InputError(f"Cannot read the label {text!r}. Write --label 'METHOD=Text'.")


def _method(text: str, shown: Results, stored: list[Cell]) -> str:
    """Return the row that `text` names: by its name, its label, or the text given to `run -m`."""
    names = {cell.method for cell in stored}
    labels = {name: label for name, label in shown.description.labels.items() if name in names}
    if text in names:
        return text
    if len(labelled := [name for name, label in labels.items() if label == text]) == 1:
        return labelled[0]
    spec = specs.parse(text)
    if ":" in spec.target:
        return _from_source(spec, stored) or _refuse("method", spec.name, names, shown)
    if spec.name in names:
        return spec.name
    variants = [name for name in names if name.startswith(f"{text}[")]
    return variants[0] if len(variants) == 1 else _refuse("method", spec.name, names, shown)


def _from_source(spec: specs.Spec, stored: list[Cell]) -> str | None:
    """Return the row of the class that `file.py:Name` or `module:Name` refers to.

    Two files may each have a class of one name. Their rows are then `Name` and `Name (file.py)`.
    """
    sources: dict[str, set[str]] = {}
    for cell in stored:
        if f"{cell.method} (".startswith(f"{spec.name} (") and NEWER not in cell.method:
            sources.setdefault(cell.method, set()).update(cell.provenance.sources)
    typed = PurePath(spec.target)
    for parts in (len(typed.parts), 1):
        rows = [
            row
            for row, known in sources.items()
            if not known or any(PurePath(s).parts[-parts:] == typed.parts[-parts:] for s in known)
        ]
        if len(rows) == 1:
            return rows[0]
    if not sources:
        return None
    rows = [f"{row!r} is from {', '.join(sorted(known))}" for row, known in sources.items()]
    raise InputError(f"Name the row that {spec.target} stands for: {'; '.join(rows)}.")


def _datasets(text: str, shown: Results, stored: list[Cell], methods: list[str]) -> list[str]:
    """Return one dataset, or those of a group on which any of the chosen methods has a score."""
    if not groups.is_group(text):
        return [_dataset(text, shown, stored)]
    scored = {c.dataset for c in stored if c.scored and (not methods or c.method in methods)}
    listed = dict.fromkeys(name for one in shown.settings.values() for name in one.datasets)
    pairs = {cell.dataset for cell in stored if cell.upstream and "upstream" not in cell.protocol}
    datasets = [name for name in listed if name in scored]
    return groups.members(text, datasets, shown.description.design_datasets, pairs)


def _dataset(text: str, shown: Results, stored: list[Cell]) -> str:
    """Return the dataset that `text` names by its name, title or the file given to `run -d`."""
    names = {cell.dataset for cell in stored}
    if text in names:
        return text
    found = sorted(
        name
        for name in names
        if name.partition(":")[0] == PurePath(text).name
        or shown.datasets.get(name, [""])[0] == text
    )
    if len(found) > 1:
        raise InputError(f"{text} could be {' or '.join(found)}. Name one.")
    return found[0] if found else _refuse("dataset", text, names, shown)


def _refuse(kind: str, name: str, known: Collection[str], shown: Results) -> NoReturn:
    place = f"the {shown.profile} results of {shown.experiment}"
    if any(name == getattr(cell, kind) for cell in shown.cells):
        others = ", ".join(sorted(known)) or "none"
        raise InputError(f"{name} was unavailable in {place}, and has no runs. Stored: {others}.")
    raise InputError(f"In {place}: {unknown(kind, name, known)}")


def _refuse_empty(
    cells: list[Cell], stored: list[Cell], methods: list[str], datasets: list[str]
) -> None:
    """Raise if a chosen method or dataset has no runs, so that it does not vanish silently."""
    ran = {id(cell) for cell in stored}
    for method in methods:
        if not any(cell.method == method and id(cell) in ran for cell in cells):
            raise InputError(f"{method} has no runs on {' or '.join(datasets)}.")
    for dataset in datasets:
        if not any(cell.dataset == dataset and cell.scored for cell in cells):
            raise InputError(f"{dataset} has no scores of {' or '.join(methods) or 'any method'}.")


def _baselines(against: str, cells: list[Cell]) -> dict[str, str]:
    """Make `against` the baseline of each setting in which it has scores."""
    scored = [cell for cell in cells if cell.method == against and cell.scored]
    if not scored:
        raise InputError(f"Nothing can be tested against {against}, which has no scores here.")
    if any(cell.reference for cell in scored):
        raise InputError(f"Nothing can be tested against {against}, which is a reference row.")
    return {cell.setting: against for cell in scored}


def _labels(
    old: Mapping[str, str], given: Mapping[str, str], rows: Iterable[str]
) -> dict[str, str]:
    for method, label in given.items():
        if not (isinstance(label, str) and label.strip() and label.isprintable()):
            raise InputError(f"The label of {method} must be one line of text, and is {label!r}.")
    labels = {**old, **{method: label.strip() for method, label in given.items()}}
    labels |= {f"{method} ({NEWER})": f"{labels[method]} ({NEWER})" for method in given}
    counts = Counter(labels.get(row, row) for row in rows)
    for method in given:
        if counts[labels[method]] > 1:
            raise InputError(f"Two methods would have the label {labels[method]!r}.")
    return labels


def _relabelled(figure: Figure, given: Mapping[str, str]) -> Figure:
    """Return the figure with each single-method curve renamed to that method's new label."""
    if not isinstance(figure, Curve):
        return figure
    series = {
        given.get(methods[0], name) if len(set(methods)) == 1 else name: methods
        for name, methods in figure.series.items()
    }
    distinct = len(series) == len(figure.series)
    return figure.model_copy(update={"series": series}) if distinct else figure
