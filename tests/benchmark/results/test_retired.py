"""Stored results of `leaderboard`, an experiment that fewtab no longer has.

The fixture holds the whole manifest, and two methods' cells on two datasets at 5 shots.
"""

import shutil
from pathlib import Path

import fewtab
from fewtab.config import experiment


def test_results_of_a_removed_experiment_still_open_and_give_a_report(cli):
    assert "leaderboard" not in experiment.names()
    shutil.copytree(Path(__file__).with_name("retired"), "results")
    runs = fewtab.export("leaderboard")
    assert set(runs["method"]) == {"svm", "carryover"}
    assert (runs["metric"] == "accuracy").sum() == 40
    assert cli("report", "leaderboard")[0] == 0
    report = Path("reports/leaderboard/laptop.md").read_text("utf-8")
    assert "SVM" in report
    assert "Carryover" in report
