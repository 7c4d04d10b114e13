"""`-d group:NAME`, and which tasks are scored on validation rows."""

import pytest

import fewtab
from fewtab.config.options import Request
from fewtab.planning.plan import plan
from fewtab.utils.errors import InputError
from tests.helpers import frame, write

FILE = """
datasets = ["iris", "wine", "digits", "htru", "a-to-b", "b-to-a"]
design_datasets = ["wine", "digits", "htru", "a-to-b", "synthetic"]
methods = ["linear", "knn"]
references = []
tables = { a = { source = "a.csv", target = "y" }, b = { source = "b.csv", target = "y" } }
pairs.a-to-b = { upstream.table = "a", downstream.table = "b" }
pairs.b-to-a = { upstream.table = "b", downstream.table = "a" }
settings = [{ protocol = { kind = "fewshot", shots = 5 } }]

[profiles.laptop]
seeds = 1
subsets = 2
dataset_repeats = { digits = 0 }
counts.knn.only = "pairs"
"""
DEVELOPMENT = {"wine", "htru", "a-to-b"}


@pytest.fixture(autouse=True)
def files(monkeypatch):
    monkeypatch.setenv("FEWTAB_OFFLINE", "1")
    write("e.toml", FILE)
    for seed, name in enumerate("ab"):
        frame(seed=seed).to_csv(f"{name}.csv", index=False)


def cells(*datasets, **options):
    return [one.cell for one in plan(Request("e.toml", datasets, **options)).cells]


def tasks(*datasets, **options):
    return {cell.dataset for cell in cells(*datasets, **options)}


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        (["group:development"], DEVELOPMENT),
        (["group:held-out"], {"iris", "b-to-a"}),
        (["group:pairs"], {"a-to-b", "b-to-a"}),
        (["group:split"], {"iris", "wine", "htru"}),
        (["group:development:pairs"], {"a-to-b"}),
        (["group:pairs", "group:held-out", "digits"], {"a-to-b", "b-to-a", "iris", "digits"}),
    ],
)
def test_a_group_names_the_experiments_tasks(named, expected):
    assert tasks(*named) == expected


def test_groups_run_as_the_experiments_own_list_does():
    def keys(*datasets):
        return {(cell.address, cell.key) for cell in cells(*datasets)}

    assert keys("group:pairs", "group:split") == keys()
    assert {cell.dataset for cell in cells("group:development") if cell.method == "knn"} == {
        "a-to-b"
    }
    with pytest.raises(InputError, match="htru"):
        cells("group:pairs", "htru")


def test_validation_rows_of_a_held_out_task_are_scored_only_on_request():
    assert tasks(score_on="validation") == DEVELOPMENT
    assert tasks("group:pairs", score_on="validation") == {"a-to-b"}
    assert tasks("group:held-out:pairs", "iris", score_on="validation") == {"b-to-a", "iris"}


@pytest.mark.parametrize("text", ["group:pears", "group:", "group:pairs:split"])
def test_an_unknown_or_empty_group_is_refused(text):
    with pytest.raises(InputError, match="group"):
        cells(text)


def test_a_view_takes_the_scored_tasks_of_a_group(inline):
    fewtab.run("e.toml", ["group:split", "group:pairs"], reports=None)
    for group, expected in [("development", {"wine", "a-to-b"}), ("held-out:pairs", {"b-to-a"})]:
        assert set(fewtab.report("e.toml", f"group:{group}").scores()["dataset"]) == expected
