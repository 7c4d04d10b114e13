import os
import subprocess
import sys
from pathlib import Path

import pytest

import fewtab
from fewtab.checking import check
from fewtab.statistics import summary
from tests.helpers import command, run, scores, write

EXAMPLES = Path(__file__).parents[1] / "examples"
NEAREST = f"{EXAMPLES}/nearest_mean.py:NearestMean"
TRANSFER = f"{EXAMPLES}/token_transfer.py:TokenTransfer"
STACKED = f"{EXAMPLES}/stacked_transfer.py:Stacked"
WARM = f"{EXAMPLES}/warm_ridge.py:WarmRidge"


@pytest.mark.parametrize("method", [NEAREST, TRANSFER, STACKED, WARM])
def test_it_passes_the_checks(method):
    assert {finding.state for finding in check(method)} == {"ok", "skipped"}


def test_the_method_from_scratch_learns(inline):
    assert scores(run(NEAREST, datasets=["wine"])).min() > 0.8


def test_the_transfer_method_knows_the_task_before_any_shot(inline):
    found = scores(run(f"{TRANSFER}[epochs=5,fit_epochs=0]", datasets=["synthetic"]))
    assert found.min() > 0.5  # chance is 0.25


def test_the_stacked_method_gains_from_the_upstream_rows(inline):
    found = scores(run(STACKED, "linear", datasets=["synthetic"], subsets=4))
    assert found["Stacked"].mean() > found["linear"].mean() + 0.05


def test_the_tutorials_method_learns_from_its_pretraining_alone(inline):
    found = scores(run(f"{WARM}[penalty=1e9]", datasets=["digits"]))
    assert found.min() > 0.4  # chance is 0.1


@pytest.mark.slow
def test_the_package_adds_a_method_a_dataset_and_an_experiment(monkeypatch):
    install = "-m pip install --quiet --no-index --no-deps --no-build-isolation --target site"
    subprocess.run([sys.executable, *install.split(), EXAMPLES / "plugin"], check=True)
    points = "".join(f"[fewtab.{k}]\nbroken = absent:X\n" for k in ("datasets", "experiments"))
    write("site/broken-1.dist-info/entry_points.txt", points)
    write("site/broken-1.dist-info/METADATA", "Name: broken\nVersion: 1")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)

    done = command("run", "moon-shots", "--subsets", "3", "--seeds", "1")
    assert done.returncode == 0, done.stderr
    means = summary(fewtab.export("moon-shots")).set_index(["dataset", "method"])["mean"]
    assert means["moons", "neighbours"] > 0.6
    for kind, name in [("datasets", "moons"), ("experiments", "moon-shots")]:
        lines = dict(line.split(maxsplit=1) for line in command("list", kind).stdout.splitlines())
        assert lines[name].startswith("ready")
        assert "cannot be imported" in lines["broken"]


def test_a_module_in_the_current_folder_reaches_the_workers():
    write("mine/methods.py", (EXAMPLES / "nearest_mean.py").read_text("utf-8"))
    program = "from fewtab.cli import main; main()"  # -I leaves the folder off the path
    arguments = ["run", "fewshot", "-d", "iris", "-m", "mine.methods:NearestMean", "--jobs", "1"]
    subprocess.run([sys.executable, "-I", "-c", program, *arguments], check=True)
    assert set(fewtab.export("fewshot")["status"]) == {"ok"}
