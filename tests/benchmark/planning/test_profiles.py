"""What a profile may leave out or change, and which cells share their checkpoints."""

import pytest

from fewtab.config.options import Request
from fewtab.planning.plan import plan
from fewtab.utils.errors import InputError
from tests.helpers import write

FILE = """
datasets = ["iris", "wine", "digits"]
methods = ["svm", "linear", "xgboost"]
references = []

[profiles.study]
repeats = 4
protocol = { scaling = "support" }
dataset_repeats = { wine = 2, digits = 0 }
counts = { linear = { skip = ["wine"] }, xgboost = { skip = "all" } }
"""


def planned(text=FILE, **options):
    return plan(Request(write("e.toml", text), **{"profile": "study"} | options)).cells


def repeats(**options):
    return {(p.cell.dataset, p.cell.method): len(p.cell.repeats) for p in planned(**options)}


def test_a_profile_cuts_repeats_and_leaves_cells_out():
    assert repeats() == {("iris", "svm"): 4, ("iris", "linear"): 4, ("wine", "svm"): 2}


def test_what_the_user_names_is_run_all_the_same():
    assert repeats(datasets=("digits",), methods=("xgboost",)) == {("digits", "xgboost"): 4}
    assert repeats(datasets=("wine",), repeats=3) == {("wine", "svm"): 3}


@pytest.mark.parametrize("old", ["wine = 2", '["wine"]'])
def test_a_misspelt_dataset_in_a_profile_is_refused(old):
    with pytest.raises(InputError, match="wnie"):
        planned(FILE.replace(old, old.replace("wine", "wnie")))


def test_a_profiles_protocol_gives_way_to_the_settings():
    assert planned()[0].cell.protocol == {"kind": "fewshot", "scaling": "support"}
    assert planned(profile="paper")[0].cell.protocol == {"kind": "fewshot"}
    own = FILE + '[[settings]]\nprotocol = { scaling = "pool" }'
    assert planned(own)[0].cell.protocol == {"kind": "fewshot"}


def test_a_profile_without_tuning_says_so():
    text = """
    spaces.linear.C = [0.1, 1.0]
    settings = [{ protocol = { kind = "supervised" } }]
    profiles.study.tune = false
    """
    (cell,) = planned(text, datasets=("iris",), methods=("linear",))
    assert (cell.recipe.tuning, cell.cell.departures) == (None, ["no tuning"])


def test_tabtokens_readings_share_their_checkpoints_and_a_control_has_its_own():
    methods = "tabtoken", "tabtoken-warm", "tabtoken-new-head", "tabtoken-new-head[beta=0]"
    cells = planned(datasets=("iris",), methods=methods)
    first, warm, new_head, control = (set(cell.pretrainings) for cell in cells)
    assert first == warm == new_head and len(first) == 4 and not first & control
    assert len({cell.cell.key for cell in cells}) == 4


def test_a_method_can_be_kept_to_the_design_datasets():
    text = 'design_datasets = ["wine"]' + FILE.replace('skip = "all"', 'only = "design_datasets"')
    assert [p.cell.dataset for p in planned(text) if p.cell.method == "xgboost"] == ["wine"]


def test_a_setting_can_have_its_own_counts_for_some_methods_and_datasets():
    text = """
        references = []
        datasets = ["iris", "wine"]
        methods = ["svm", "linear"]
        settings = [{ protocol.shots = 1 }, { protocol.shots = 2 }]
        [profiles.laptop]
        subsets = 2
        setting_counts = [{setting = "2-shot", methods = ["svm"], datasets = ["wine"], subsets = 7}]
    """
    cells = plan(Request(write("e.toml", text))).cells
    assert {c.cell.address: len(c.runs) for c in cells if len(c.runs) != 2} == {
        ("wine", "2-shot", "svm"): 7
    }
    for right, wrong in [
        ('"2-shot"', '"2-shots"'),
        ('["svm"]', '["svn"]'),
        ('["wine"]', '["wyne"]'),
    ]:
        with pytest.raises(InputError, match="Did you mean"):
            plan(Request(write("e.toml", text.replace(right, wrong))))


def test_a_setting_can_skip_cells_unless_the_user_names_their_method():
    text = """
        references = []
        datasets = ["iris", "wine"]
        methods = ["svm", "linear"]
        settings = [{ protocol.shots = 1 }, { protocol.shots = 2 }]
        [profiles.study]
        repeats = 1
        setting_counts = [{setting = "2-shot", methods = ["svm"], datasets = ["wine"], skip = true}]
    """
    skipped = "wine", "2-shot", "svm"
    for options, count, is_run in [
        ({}, 7, False),
        ({"datasets": ("wine",)}, 3, False),
        ({"methods": ("svm",)}, 4, True),
    ]:
        found = {one.cell.address for one in planned(text, **options)}
        assert (len(found), skipped in found) == (count, is_run)


def test_a_setting_can_lower_the_repeats_of_some_cells():
    text = """
        references = []
        datasets = ["iris", "wine"]
        methods = ["svm", "linear"]
        settings = [{ protocol.shots = 2 }]
        [profiles.study]
        repeats = 3
        setting_counts = [
            { setting = "2-shot", methods = ["svm"], datasets = ["wine"], repeats = 1 },
            { setting = "2-shot", methods = ["linear"], repeats = 9 },
        ]
    """
    made = plan(Request(write("e.toml", text), profile="study"))
    assert len(made.cells) == 4
    for one in made.cells:
        dataset, setting, method = one.cell.address
        expected = 1 if (dataset, method) == ("wine", "svm") else 3
        assert len({run.id.repeat for run in one.runs}) == expected
        assert made.manifest.scope.repeats_of(dataset, method, setting) == expected
