"""Collects warnings about how far a dataset's scores can be trusted. The report repeats them."""

from collections.abc import Iterator

import numpy as np

from fewtab.datasets.dataset import Dataset
from fewtab.protocols.base import Split

FEW_TEST_ROWS = 100
MOST_CLASSES_NAMED = 5


def cautions(
    dataset: Dataset, upstream: Dataset | None, splits: list[Split], on_validation: bool = False
) -> list[str]:
    """Return the warnings for a dataset, given one split per repeat.

    For a user's table, this also logs how it was split.
    """
    split, tables = splits[0], [dataset, *([upstream] if upstream else [])]
    found = list(_undefined_metrics(splits))
    if any(table.own for table in tables):
        found += [*_few_test_rows(split), *split.review()]
    if on_validation:
        found = [warning.replace("test rows", "validation rows") for warning in found]
    if upstream and upstream.sample:
        found.append(f"The upstream table is only a sample: {upstream.name}.")
    return [*(warning for table in tables for warning in table.warnings), *found]


def _few_test_rows(split: Split) -> Iterator[str]:
    if len(split.test) < FEW_TEST_ROWS:
        yield (
            f"{split.dataset.name} leaves only {len(split.test)} test rows, so other rows may rank "
            "the methods differently. Intervals and tests allow for that only with --repeats."
        )


def _undefined_metrics(splits: list[Split]) -> Iterator[str]:
    dataset = splits[0].dataset
    classes, present = dataset.target.classes, [np.unique(dataset.y[s.test]) for s in splits]
    lacking = [labels for labels in present if len(labels) < (len(classes) or 2)]
    if not lacking:
        return
    rows = "the test rows"
    if len(splits) > 1:
        rows += f" of {len(lacking)} of the {len(splits)} repeats"
    if not classes:
        yield f"{dataset.name}: {rows} all have one target value, so R² is undefined there."
        return
    absent = [repr(name) for i, name in enumerate(classes) if any(i not in one for one in lacking)]
    if len(absent) > MOST_CLASSES_NAMED:
        absent[MOST_CLASSES_NAMED:] = [f"{len(absent) - MOST_CLASSES_NAMED} more"]
    effect = "AUROC, AUPRC and balanced accuracy cover only the other classes"
    if min(map(len, lacking)) < 2:
        effect = "AUROC and AUPRC are undefined, and the other metrics see only one class"
    yield f"{dataset.name}: {rows} lack the class {' or '.join(absent)}, so {effect}."
