"""Recognises a method after an edit of its parameters, which are part of its name."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from fewtab.results import selection
from fewtab.results.schema import Results


def successors(before: Collection[str], now: Collection[str]) -> dict[str, str]:
    """Return the new name of each method whose name is gone, where that is unambiguous.

    Two names belong together if they name one method, and each is the other's closest match.

    >>> successors(["m[steps=60]", "svm"], ["m[steps=61]", "knn"])
    {'m[steps=60]': 'm[steps=61]'}
    >>> successors(["m[steps=60]"], ["m[steps=61]", "m[steps=62]"])
    {}
    """
    gone = [name for name in before if name not in now]
    added = [name for name in now if name not in before]
    matches = {old: _closest(old, added) for old in gone}
    return {old: new for old, new in matches.items() if new and _closest(new, gone) == old}


def aligned(baseline: Results, results: Results) -> tuple[Results, Results]:
    """Return the cells last asked for on each side, with today's names in the baseline."""
    baseline, results = selection.latest(baseline), selection.latest(results)
    before, now = _methods(baseline), _methods(results)
    names = {place: successors(methods, now[place]) for place, methods in before.items()}
    cells = [
        cell.model_copy(update={"method": names[cell.address[:2]].get(cell.method, cell.method)})
        for cell in baseline.cells
    ]
    return baseline.model_copy(update={"cells": cells}), results


def _methods(results: Results) -> defaultdict[tuple[str, str], list[str]]:
    methods = defaultdict(list)
    for cell in results.cells:
        methods[cell.dataset, cell.setting].append(cell.method)
    return methods


def _closest(name: str, candidates: Iterable[str]) -> str | None:
    """Return the name of the same method that differs in the fewest parameters, unless two tie."""
    base, parameters = _parts(name)
    distances = {
        other: len(parameters ^ theirs)
        for other in candidates
        for its_base, theirs in [_parts(other)]
        if its_base == base
    }
    nearest = [other for other, size in distances.items() if size == min(distances.values())]
    return nearest[0] if len(nearest) == 1 else None


def _parts(name: str) -> tuple[str, set[str]]:
    base, _, parameters = name.partition("[")
    return base, set(parameters.removesuffix("]").split(",")) - {""}
