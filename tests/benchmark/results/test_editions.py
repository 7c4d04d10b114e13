"""A row holds one version of its method."""

import numpy as np
import pytest

from fewtab.results.cell import Tuning
from fewtab.results.editions import earlier_versions
from fewtab.results.selection import shown
from tests.made_up import cell, recipe, results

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


def test_an_edit_shows_in_the_settings_that_were_not_run_again():
    other = {"setting": "20-shot", "protocol": {"kind": "fewshot", "shots": 20}}
    cells = [made("d", 1).model_copy(update=other), made("d", 2, code="new")]
    notes, (remark,) = earlier_versions(cells)
    assert [notes.get(id(one)) for one in cells] == ["earlier version", None]
    assert remark.endswith("Since then, its code changed.")


def test_two_settings_may_tune_one_version_on_different_rows():
    cells = [made("d", 1), made("e", 2, tuning=TUNING.model_copy(update={"on": "validation"}))]
    assert earlier_versions(cells)[0]
    cells[1].setting = "supervised"
    assert earlier_versions(cells) == ({}, [])


def scored(*cells):
    return {(c.dataset, c.method): bool(c.scored) for c in shown(results(*cells)).cells}


def failed(dataset, requested, **changes):
    return cell("a", SCORES * np.nan, dataset, recipe=recipe(**changes), requested=requested)


def test_a_failure_from_before_an_edit_does_not_count_against_the_new_version():
    found = scored(failed("d", 1), made("e", 2, code="new"))
    assert found == {("d", "a (earlier version)"): False, ("e", "a"): True}


def test_a_failure_of_the_new_version_is_not_hidden_by_the_scores_of_the_old():
    found = scored(made("d", 1), failed("d", 2, code="new"), made("e", 2, code="new"))
    assert found == {("d", "a (earlier version)"): True, ("d", "a"): False, ("e", "a"): True}
