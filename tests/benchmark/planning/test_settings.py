"""`--setting` runs a part of the cells that the whole command has."""

from pathlib import Path

import pytest

import fewtab
from fewtab.config.options import Request
from fewtab.planning.plan import plan
from tests.helpers import write

EXPERIMENT = """
datasets = ["iris"]
methods = ["svm"]
references = []
[spaces.svm]
C = [0.1, 1.0]
[[settings]]
protocol = { kind = "fewshot", shots = 2 }
[[settings]]
protocol = { kind = "fewshot", shots = 3 }
methods = ["linear"]
[[settings]]
name = "whole table"
protocol = { kind = "supervised" }
datasets = ["wine"]
"""
TWO, THREE = ("iris", "2-shot", "svm"), ("iris", "3-shot", "linear")


@pytest.fixture(autouse=True)
def experiment():
    write("e.toml", EXPERIMENT)


def keys(**options):
    return {one.cell.address: one.cell.key for one in plan(Request("e.toml", **options)).cells}


@pytest.mark.parametrize(
    ("options", "addresses"),
    [
        ({"settings": ("2-shot",)}, [TWO]),
        ({"settings": ("3-shot", "2-shot")}, [TWO, THREE]),
        ({"settings": ("2-shot",), "shots": (3,)}, [THREE]),
        ({"settings": ("2-shot",), "shots": (4,)}, [("iris", "4-shot", "svm")]),
        (
            {"settings": ("3-shot",), "score_on": "validation"},
            [("iris", "3-shot, scored on validation rows", "linear")],
        ),
    ],
)
def test_a_picked_setting_has_the_cells_that_it_has_in_the_whole_command(options, addresses):
    whole = keys(**options | {"settings": ()})
    assert len(whole) > len(addresses)
    assert keys(**options) == {address: whole[address] for address in addresses}


def test_the_command_and_python_run_only_that_setting(cli):
    assert cli("run", "e.toml", "--setting", "2-shot", "--subsets", 2)[0] == 0
    assert set(fewtab.export("e.toml")["setting"]) == {"2-shot"}
    runs = fewtab.run("e.toml", setting="3-shot", subsets=2, reports=None)
    assert set(runs["setting"]) == {"3-shot"}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--setting", "whole tabel"], "whole table"),
        (["--setting", "whole table", "--shots", 3], "--shots"),
        (["--setting", "2-shot", "-d", "wine"], "wine"),
    ],
)
def test_a_setting_that_cannot_run_is_refused(cli, options, named):
    code, _, error = cli("run", "e.toml", *options)
    assert code == 2 and named in error
    assert not Path("results").exists()
