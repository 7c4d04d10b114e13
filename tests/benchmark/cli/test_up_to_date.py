"""A built-in experiment with nothing to do is not planned again, until anything changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fewtab.cli import up_to_date
from fewtab.config import experiment
from fewtab.execution import devices, runner

SMALL = 'datasets = ["wine"]\nmethods = ["svm"]\nreferences = []\n[profiles.laptop]\nsubsets = 3\n'
STORED, PAGE = Path("results/small/laptop/svm.json.gz"), Path("reports/small/laptop.md")


def write(path, text="x"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.fixture
def plans(monkeypatch, tmp_path, data_folder):
    """One item for each time that a command plans. `small` is built in, in a package of its own."""
    write("site/shipped/__init__.py", "")
    write("site/shipped/small.toml", SMALL)
    sys.path.append(str(tmp_path / "site"))
    monkeypatch.setattr(up_to_date, "BUILT_IN_PACKAGES", ("shipped",))
    monkeypatch.setattr(experiment, "BUILT_IN", tmp_path / "site/shipped")
    monkeypatch.setattr("fewtab.reporting.plots.canvas.save", lambda *_, **__: None)
    found, plan = [], runner.plan
    monkeypatch.setattr(runner, "plan", lambda *given: found.append(1) or plan(*given))
    return found


def test_it_prints_what_planning_would(cli, plans):
    cli("run", "small")
    quick = cli("run", "small")
    assert len(plans) == 1
    cli("cache", "--prune")
    assert cli("run", "small") == quick
    assert len(plans) == 2 and "0 runs to make" in quick[2] and "svm" in quick[1].lower()


def edit_and_restore_the_time():
    path = Path("site/shipped/small.toml")
    before = path.stat()
    path.write_text(SMALL.replace("3", "4"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "code": lambda _: write("site/shipped/__init__.py", "x = 1"),
    "experiment": lambda _: edit_and_restore_the_time(),
    "library": lambda _: write("site/new-1.0.dist-info/METADATA", "Name: new"),
    "egg": lambda _: write("site/new-1.0.egg-info/PKG-INFO", "Name: new"),
    "data": lambda _: write("data/arena/heart.csv"),
    "download": lambda _: write("cache/datasets/1/eye"),
    "weights": lambda _: write("cache/weights/model.ckpt"),
    "references": lambda _: write("fewtab.bib", ""),
    "results": lambda _: STORED.unlink(),
    "report": lambda _: PAGE.unlink(),
    "environment": lambda patch: patch.setenv("FEWTAB_OFFLINE", "1"),
    "device": lambda patch: patch.setattr(devices, "_working_gpus", lambda: (["cuda:0"], "")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_plans_again_after_a_change(cli, plans, monkeypatch, change):
    cli("run", "small")
    CHANGES[change](monkeypatch)
    assert cli("run", "small")[0] == 0
    assert len(plans) == 2 and STORED.exists() and PAGE.exists()


def test_results_behind_a_link_are_watched_too(cli, plans):
    cli("run", "small")
    STORED.parent.symlink_to(STORED.parent.rename("elsewhere").resolve())
    cli("run", "small")
    STORED.unlink()
    cli("run", "small")
    assert STORED.exists()


def test_results_and_reports_may_share_a_folder(cli, plans):
    for _ in range(2):
        cli("run", "small", "--results", "mine", "--reports", "mine")
    assert len(plans) == 1


def test_another_command_in_between_counts_as_a_change(cli, plans):
    cli("run", "small")
    cli("run", "small", "-m", "linear")
    assert "linear" in cli("run", "small")[1].lower()


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["small", "-m", "svm"], SMALL),
        (["small", "--fresh"], SMALL),
        (["site/shipped/small.toml"], SMALL),
        (["small", "--trials", "2"], SMALL),  # which warns that nothing is tuned
        (["small"], SMALL.replace('"wine"', '"wine", "colon"')),  # which is not at hand
        (["small"], SMALL.replace('"svm"', '"svm", "sklearn.svm:SVC[C=-1]"')),  # which fails
    ],
)
def test_some_commands_always_plan(cli, plans, arguments, text):
    write("site/shipped/small.toml", text)
    for _ in range(2):
        assert cli("run", *arguments)[0] != 2
    assert len(plans) == 2


def test_a_data_folder_that_is_gone_is_no_error_where_none_is_needed(cli, plans, data_folder):
    shutil.rmtree(data_folder)
    assert cli("run", "small")[0] == 0


def test_checking_imports_neither_pandas_nor_a_method():
    program = (
        "import sys; from fewtab.cli import up_to_date as u\n"
        "assert u.inputs_digest(u.Request('demo'), u.Path('reports'))\n"
        "assert not {'pandas', 'scipy', 'torch', 'fewtab_methods'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
