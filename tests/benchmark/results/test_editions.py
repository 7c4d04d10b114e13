"""A row holds one version of its method."""

import numpy as np
import pytest

from fewtab.results.cell import Tuning
from fewtab.results.editions import earlier_versions
from tests.made_up import cell, recipe

SCORES = np.full((1, 2, 1), 0.5)
TUNING = Tuning(space={"C": [1, 2]}, trials=2, metric="accuracy", on="support")
CONFIG = "file|plugin||config.json"


def made(dataset, requested, state="1", **changes):
    fields = {"tuning": TUNING, "seed_name": dataset} | changes
    more = {"recipe": recipe(**fields), "requested": requested, "inputs": {CONFIG: state}}
    return cell("a", SCORES, dataset, **more)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"code": "new"}, "its code changed"),
        ({"state": "2"}, "the file config.json changed"),
        ({"tuning": TUNING.model_copy(update={"trials": 3})}, "its tuning changed"),
    ],
)
def test_the_cells_from_before_an_edit_get_a_row_of_their_own(change, reason):
    cells = [made("d", 1), made("e", 2, **change), made("f", 1)]
    notes, (remark,) = earlier_versions(cells)
    assert [notes.get(id(one)) for one in cells] == ["earlier version", None, "earlier version"]
    assert "on d, f" in remark and remark.endswith(f"Since then, {reason}.")


@pytest.mark.parametrize(
    "change",
    [
        {"device": "cuda"},
        {"tuning": None},
        {"tuning": TUNING.model_copy(update={"metric": "rmse"})},
    ],
)
def test_what_the_machine_or_the_dataset_decides_is_no_other_version(change):
    assert earlier_versions([made("d", 1), made("e", 2, **change)]) == ({}, [])
