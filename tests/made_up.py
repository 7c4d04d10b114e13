"""Results with chosen scores, for testing what is computed from them."""

import numpy as np

from fewtab.config.experiment import Description
from fewtab.results.runs import Run
from fewtab.results.schema import Cell, Heading, Results


def cell(method, table, dataset="d", metric="accuracy", **more):
    """`table` is support sets x seeds, with NaN for a run that failed."""
    runs = [
        Run(seed, subset, "failed", {}, 0.0, "Boom")
        if np.isnan(value)
        else Run(seed, subset, "ok", {metric: float(value)})
        for (subset, seed), value in np.ndenumerate(np.array(table))
    ]
    made_by = {"conditions": {"base_seed": 0}, "libraries": {}}
    fields = {"split": "one", "protocol": {"kind": "fewshot"}, "made_by": made_by} | more
    return Cell(dataset=dataset, setting="5-shot", method=method, runs=runs, **fields)


def results(*cells, compare_to=None, **description):
    heading = Heading(
        protocol={"kind": "fewshot"},
        metric="accuracy",
        compare_to=compare_to,
        methods=[],
        datasets=[],
    )
    return Results(
        experiment="e",
        profile="laptop",
        description=Description(title="Trial", **description),
        paper_counts=(10, 30),
        settings={"5-shot": heading},
        datasets={own.dataset: (own.dataset, "made up") for own in cells},
        cells=list(cells),
    )
