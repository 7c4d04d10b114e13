"""Results with chosen scores, for testing what is computed from them."""

import numpy as np

from fewtab.config.description import Description
from fewtab.evaluation.metrics import METRICS
from fewtab.results.cell import Cell, Recipe, Repeat
from fewtab.results.runs import Run
from fewtab.results.schema import Heading, Results


def recipe(**fields):
    return Recipe(**{"class_name": "Method", "code": "code", "parameters": "none"} | fields)


def cell(method, table, dataset="d", metric="accuracy", split="one", repeat=None, **more):
    """`table` is support sets x seeds, or one such for each repeat, with NaN for a failed run.

    `metric` is the key of the scores, and `repeat` has further fields of every `Repeat`.
    """
    table = np.array(table, dtype=float, ndmin=3)
    runs = [
        Run(number, seed, subset, "failed", {}, 0.0, "Boom")
        if np.isnan(value)
        else Run(number, seed, subset, "ok", {metric: float(value)})
        for (number, subset, seed), value in np.ndenumerate(table)
    ]
    repeats = {
        number: Repeat(split=f"{split} {number}" if number else split, **repeat or {})
        for number in range(len(table))
        if split
    }
    regression = metric in METRICS and METRICS[metric].tasks == ("regression",)
    fields = {
        "setting": "5-shot",
        "protocol": {"kind": "fewshot"},
        "recipe": recipe(),
        "repeats": repeats,
        "facts": {"task": "regression" if regression else "binary"},
    }
    return Cell(dataset=dataset, method=method, runs=runs, **fields | more)


def unscored(method, status, message="a reason", dataset="d"):
    """A cell whose dataset or method could not be had."""
    run = Run(0, 0, 0, status, {}, 0.0, message)
    return Cell(dataset=dataset, setting="5-shot", method=method, runs=[run])


def with_scores(made, **tables):
    """A copy of a cell with further metrics: a table as for `cell`, one number, or None."""
    runs = []
    for run in made.runs:
        scores = dict(run.scores)
        for key, table in tables.items():
            if np.ndim(table):
                scores[key] = float(np.array(table, ndmin=3)[run.repeat, run.subset, run.seed])
            else:
                scores[key] = table
        runs.append(run._replace(scores=scores) if run.status == "ok" else run)
    return made.model_copy(update={"runs": runs})


def results(*cells, compare_to=None, metric="accuracy", metrics=None, **description):
    """`metric` leads every setting, and `metrics` are the stored ones of users."""
    heading = Heading(
        protocol={"kind": "fewshot"},
        support_sets=True,
        metric=metric,
        compare_to=compare_to,
        methods=[],
        datasets=[],
    )
    settings = dict.fromkeys(["5-shot", *(made.setting for made in cells)])
    return Results(
        experiment="e",
        profile="laptop",
        description=Description(title="Trial", **description),
        paper_counts=(10, 30),
        settings={name: heading.model_copy() for name in settings},
        datasets={made.dataset: (made.dataset, "made up") for made in cells},
        metrics=metrics or {},
        cells=list(cells),
    )


def duel(gain, error, dataset="d", level=0.5, subsets=10, **more):
    """Cells of `a` and `b`, whose paired difference has exactly this mean and standard error."""
    noise = np.linspace(-1, 1, subsets)[:, None]
    noise *= subsets**0.5 / noise.std(ddof=1)
    base = np.full((subsets, 1), float(level))
    return [
        cell("a", base + gain + error * noise, dataset, **more),
        cell("b", base, dataset, **more),
    ]
