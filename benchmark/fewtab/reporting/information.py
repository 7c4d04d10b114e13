"""What went into a row besides its training rows: validation rows, tuning, and its versions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from fewtab.reporting.document import Block, Grid, Text
from fewtab.reporting.view import View
from fewtab.results.cell import Cell
from fewtab.utils.words import counted, listed

CROSS_VALIDATION = "by cross-validation within each support set"
ON_VALIDATION_ROWS = "on labelled validation rows, and so with more labels than the shots"


def sentences(view: View) -> Iterator[str]:
    """For the legend."""
    if view.heading.protocol.get("score_on") == "validation":
        yield "These scores are on validation rows, for development."
        yield "A repeat's test rows are unused in it, but other repeats may validate on them."
    yield from mixed_versions(view)
    tuned: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for key in view.scores if view.heading.support_sets else ():
        if how := _how_tuned(view.cells[key]):
            tuned[how][view.label(key[1])] = None
    for how, labels in tuned.items():
        yield f"{listed([*labels])} {'is' if len(labels) == 1 else 'are'} tuned {how}."


def mixed_versions(view: View) -> Iterator[str]:
    for method, versions in view.mixed.items():
        places = "; another on ".join(listed([*map(view.title, part)]) for part in versions)
        yield (
            f"The scores of {view.label(method)} mix versions that differ in code, parameters or "
            f"tuning: one ran on {places}."
        )


def searched_on(view: View) -> str:
    if view.heading.support_sets:
        return f"{ON_VALIDATION_ROWS}, by the mean over the first support sets"
    return "on the first seed's validation rows"


def cross_validation(view: View) -> Iterator[Block]:
    """The parameters that each cell's runs chose most often."""
    rows, tuned, budgets = [], set(), set()
    for dataset, method in view.comparable:
        cell = view.cells[dataset, method]
        choices = [one for repeat in cell.repeats.values() for one in repeat.choices.values()]
        if choices and cell.recipe and cell.recipe.tuning:
            ((text, count),) = Counter(map(worded, choices)).most_common(1)
            share = f"{count} of {counted(len(choices), 'run')}"
            rows.append([*map(Text, (view.label(method), view.title(dataset), text, share))])
            tuned.add(method)
            budgets.add(cell.recipe.tuning.trials)
    if not rows:
        return
    text = (
        f"Chosen for each run {CROSS_VALIDATION}, in up to five folds, "
        f"from at most {' or '.join(map(str, sorted(budgets)))} trials."
    )
    searched = {m for (_, m), cell in view.cells.items() if _how_tuned(cell) == ON_VALIDATION_ROWS}
    if untuned := [view.label(m) for m in view.compared if m not in tuned | searched]:
        text += f" Not tuned: {listed(untuned)}."
    yield Text(text)
    yield Grid(["Method", "Dataset", "Most often chosen", "By"], rows)


def worded(parameters: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in parameters.items()
    )


def _how_tuned(cell: Cell) -> str:
    if not (cell.recipe and cell.recipe.tuning):
        return ""
    return CROSS_VALIDATION if cell.recipe.tuning.on == "support" else ON_VALIDATION_ROWS
