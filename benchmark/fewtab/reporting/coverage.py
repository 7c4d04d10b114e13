"""What a report rests on: how many splits, how much of a study, and which stored methods."""

from collections.abc import Iterator
from typing import NamedTuple

from fewtab.reporting.document import Block, Text
from fewtab.reporting.view import View, unavailable, unsupported
from fewtab.results.cell import Cell
from fewtab.results.schema import Results
from fewtab.utils.words import counted, listed


class Gap(NamedTuple):
    """A cell that lacks runs which its profile plans."""

    view: View
    dataset: str
    method: str
    #: With a score.
    repeats: int


def opening(views: list[View]) -> Iterator[Block]:
    """For the top of a report."""
    if not any(view.scores for view in views) or views[0].results.description.only_data:
        return
    yield from _one_split(views)
    yield from incomplete(views)


def incomplete(views: list[View]) -> Iterator[Block]:
    """Where a study lacks runs, which."""
    if views[0].results.profile == "study" and (found := gaps(views)):
        yield Text("The study is incomplete.", bold=True)
        yield Text(" ".join(_incomplete(found)))


def outdated(views: list[View]) -> Iterator[Block]:
    """Name the datasets whose scores were made before the safeguards against leaks."""
    listed_as_outdated = views[0].results.description.outdated_datasets
    titles = {
        view.title(dataset): None
        for view in views
        for (dataset, _), cell in view.cells.items()
        if dataset in listed_as_outdated and cell.scored
        if any(origin.fewtab == "0.1.0" for origin in cell.provenance.origins)
    }
    if titles:
        yield Text(f"The scores on {counted(len(titles), 'task')} are out of date.", bold=True)
        yield Text(
            "They were made before fewtab kept copies, groups and later rows out of training, and "
            "before it blanked constant columns. They still count in the ratings, and may be too "
            f"high. These tasks are {listed(list(titles))}."
        )


def unavailable_methods(cells: list[Cell]) -> set[str]:
    """Those that could run nowhere. A task that a method does not support shows nothing."""
    supported = [cell for cell in cells if not unsupported(cell)]
    return {c.method for c in supported} - {c.method for c in supported if not unavailable(c)}


def gaps(views: list[View]) -> list[Gap]:
    """Leaving aside datasets and methods that cannot be had, and runs that failed."""
    found = []
    cells = [cell for view in views for cell in view.cells.values()]
    never = unavailable_methods(cells)
    for view in views:
        # A rated experiment is about all its methods. Without support sets, no reference runs.
        all_due = view.results.description.rated_against and view.heading.support_sets
        scope = view.results.scope
        lacking = {key for key, cell in view.cells.items() if unavailable(cell)}
        absent = {dataset for dataset, _ in lacking} - {*view.datasets}
        for dataset in (name for name in _planned_datasets(view) if name not in absent):
            for method in view.heading.methods:
                key, planned = (dataset, method), scope.repeats_of(dataset, method)
                # Reference rows are listed for every setting, and run only in some.
                is_due = key in view.cells or _is_claimed(view, method) or method in view.methods
                is_due |= bool(all_due) and method not in never
                if is_due and key not in lacking and _lacks_runs(view.cells.get(key), planned):
                    found.append(Gap(view, dataset, method, view.repeats.get(key, 0)))
    return found


def without_hidden(results: Results) -> Results:
    """Without the experiment's `hidden_methods`, and with a note where any is stored."""
    description = results.description
    hidden = {cell.method for cell in results.cells} & {*description.hidden_methods}
    if not hidden:
        return results
    note = (
        f"Stored, and no part of this report: {listed(sorted(hidden))}. "
        "The option -m of fewtab report shows any stored method."
    )
    changes = {
        "cells": [cell for cell in results.cells if cell.method not in hidden],
        "description": description.model_copy(update={"notes": (*description.notes, note)}),
    }
    return results.model_copy(update=changes)


def shares_a_checkpoint(cell: Cell) -> bool:
    return bool(cell.recipe and cell.recipe.shared_pretraining)


def _one_split(views: list[View]) -> Iterator[Block]:
    single = [(view, key) for view in views for key, count in view.repeats.items() if count == 1]
    if not single:
        return
    if len(single) == sum(len(view.repeats) for view in views):
        text = "This report rests on one split of each dataset"
    else:
        methods = listed([*dict.fromkeys(view.label(method) for view, (_, method) in single)])
        datasets = listed([*dict.fromkeys(view.title(dataset) for view, (dataset, _) in single)])
        text = f"Some scores rest on one split: among those of {methods} on {datasets}"
    if any(shares_a_checkpoint(view.cells[key]) for view, key in single):
        text += ", and on one checkpoint where seeds share it"
    yield Text(f"{text}. Another could give other results.", bold=True)


def _planned_datasets(view: View) -> list[str]:
    """A heading also lists stand-ins, which run only where they are needed."""
    if view.results.description.rated_against:
        samples = {f"{name}-sample" for name in view.heading.datasets}
        stand_ins = samples - {dataset for dataset, _ in view.cells}
        return [name for name in view.heading.datasets if name not in stand_ins]
    claims = (c for c in view.results.description.claims if c.setting == view.setting)
    claimed = [dataset for claim in claims for dataset in claim.datasets]
    known = {*claimed, *(dataset for dataset, _ in view.cells)}
    return [name for name in view.heading.datasets if name in known]


def _is_claimed(view: View, method: str) -> bool:
    claims = view.results.description.claims
    return any(c.setting == view.setting and method in (*c.better, *c.worse) for c in claims)


def _lacks_runs(cell: Cell | None, planned: int) -> bool:
    if cell is None:
        return planned > 0
    if unsupported(cell):
        return False
    pending = any(run.status == "pending" for run in cell.runs)
    return pending or len({run.repeat for run in cell.runs}) < planned


def _incomplete(found: list[Gap]) -> Iterator[str]:
    if short := sum(gap.repeats > 0 for gap in found):
        yield f"Runs are missing in {counted(short, 'cell')}."
    if empty := [gap for gap in found if not gap.repeats]:
        datasets = [g.view.title(g.dataset) for g in empty if g.dataset not in g.view.datasets]
        methods = [g.view.label(g.method) for g in empty if g.dataset in g.view.datasets]
        if datasets:
            yield f"No scores yet, in at least one setting: {listed([*dict.fromkeys(datasets)])}."
        if methods:
            yield f"Not yet run on every dataset: {listed([*dict.fromkeys(methods)])}."
    yield "A comparison uses only the repeats and runs that both of its methods have."
