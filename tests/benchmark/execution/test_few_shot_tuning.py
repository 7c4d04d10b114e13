import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from fewtab import Column, InputError, Table, Target
from fewtab.execution.cross_validation import folds
from fewtab.execution.tuning import candidates
from fewtab.plugins import specs
from fewtab.protocols.fewshot import FewShot
from fewtab.results.cell import Tuning
from tests import plugins
from tests.benchmark.reporting.pages import all_of
from tests.helpers import TRANSFORMER, dataset, frame, run, scores

NEIGHBOURS = "sklearn.neighbors:KNeighborsRegressor"
SPACE = "references = []\nspaces.KNeighborsRegressor.n_neighbors = [2, 3, 4, 99]\n"
TWELVE = "[[settings]]\nprotocol.shots = 12\n"
VALIDATION = 'tune_on = "validation"\n'


@pytest.fixture(autouse=True)
def table(tables):
    plugins.SEEN.clear()
    tables["iris"] = dataset(frame(classes=0), regression=True)
    return tables["iris"]


def rmse(k, train, test):
    model = KNeighborsRegressor(k).fit(train.one_hot(), train.y)
    return np.sqrt(np.mean((model.predict(test.one_hot()) - test.y) ** 2))


@pytest.mark.parametrize("scaling", ["pool", "support"])
def test_each_run_takes_what_scikit_learns_cross_validation_prefers(table, scaling):
    results = run(NEIGHBOURS, toml=f"{SPACE}{TWELVE}protocol.scaling = '{scaling}'", subsets=6)
    (cell,), chosen = results.cells, []
    data = FewShot(shots=12, scaling=scaling).split(table, 0).data("train", 0, range(6))
    for train in data.trains:
        fold_of = np.empty(12)
        for number, rows in enumerate(folds(train)):
            fold_of[rows.held] = number
        given = {"X": train.one_hot(), "y": train.y, "cv": PredefinedSplit(fold_of)}
        misses = {
            k: cross_val_predict(KNeighborsRegressor(k), **given) - train.y for k in (2, 3, 4)
        }
        chosen.append(min(misses, key=lambda k: np.mean(misses[k] ** 2)))
    assert len(set(chosen)) > 1
    assert cell.repeats[0].choices == {f"0 {i}": {"n_neighbors": k} for i, k in enumerate(chosen)}
    for subset, k in enumerate(chosen):
        toml = f"references = []\n{TWELVE}protocol.scaling = '{scaling}'"
        plain = run(f"{NEIGHBOURS}[n_neighbors={k}]", toml=toml, subsets=6, results=Path(str(k)))
        assert cell.runs[subset].scores == plain.cells[0].runs[subset].scores
    text = all_of(results)
    assert "is tuned by cross-validation within each support set" in text
    assert f"(in {max(map(chosen.count, chosen))} of 6 runs) |" in text


def test_a_search_on_validation_rows_scores_the_first_support_sets_there(table):
    results = run(NEIGHBOURS, toml=VALIDATION + SPACE + TWELVE, trials=12)
    (cell,), split = results.cells, FewShot(shots=12).split(table, 0)
    data = split.tuning_data()
    assert data.test.y.tolist() == table.y[split.rows["validation"]].tolist()
    means = {k: np.mean([rmse(k, train, data.test) for train in data.trains]) for k in (2, 3, 4)}
    tried = {trial.parameters["n_neighbors"]: trial.score for trial in cell.repeats[0].trials}
    assert tried.pop(99) is None and tried == pytest.approx(means)
    best, data = min(means, key=means.get), split.data("train", 0, [1])
    assert cell.runs[1].scores["rmse"] == pytest.approx(rmse(best, data.trains[0], data.test))
    assert "is tuned on labelled validation rows, and so with more labels" in all_of(results)


@pytest.mark.parametrize("where", ["", VALIDATION])
def test_poisoned_test_rows_move_no_choice(tables, table, where):
    toml, spoilt = where + SPACE + TWELVE, frame(classes=0)
    (clean,) = run(NEIGHBOURS, toml=toml, trials=4).cells
    spoilt.loc[FewShot().split(table, 0).test, ["n2", "y"]] = 1e5
    tables["iris"] = dataset(spoilt, regression=True)
    (dirty,) = run(NEIGHBOURS, toml=toml, trials=4).cells
    made = [(r.choices, [t[:2] for t in r.trials]) for r in (clean.repeats[0], dirty.repeats[0])]
    assert any(made[0]) and made[0] == made[1]
    assert dirty.runs[0].scores["rmse"] > 1000


@pytest.mark.parametrize("where", ["", VALIDATION])
def test_trials_share_the_untuned_checkpoint_and_get_it(tables, where):
    tables["iris"] = dataset()
    run("tests.plugins:Spy")
    toml = f"{where}references = []\nspaces.Spy.note = [1, 2]"
    (cell,) = run("tests.plugins:Spy", toml=toml, trials=2).cells
    fits = [context for stage, _, context in plugins.SEEN if stage == "fit"]
    assert [stage for stage, *_ in plugins.SEEN].count("pretrain") == 1
    assert len(fits) > 6 and all(c.pretrained and c.shared and not c.validation for c in fits)
    assert {made.status for made in cell.runs} == {"ok"}


def test_stacked_networks_are_tuned_and_more_subsets_keep_the_earlier_choices(tables):
    tables["iris"] = dataset()
    toml = "references = []\nspaces.tabtoken.fit_learning_rate = [1e-9, 0.02]"
    method = f"tabtoken[{TRANSFORMER.replace('fit_epochs=2', 'fit_epochs=15')}]"
    run(method, toml=toml, subsets=1)
    shutil.rmtree("cache/jobs")
    resumed, whole = (
        run(method, toml=toml, subsets=3),
        run(method, toml=toml, subsets=3, fresh=True),
    )
    choices = resumed.cells[0].repeats[0].choices
    assert list(choices.values()) == [{"fit_learning_rate": 0.02}] * 3
    assert scores(resumed).equals(scores(whole))


def test_a_run_fails_only_where_every_candidate_does():
    toml = "references = []\nspaces.KNeighborsRegressor.n_neighbors = [98, 99]"
    (cell,) = run(NEIGHBOURS, toml=toml).cells
    assert [(made.status, "n_neighbors" in made.message) for made in cell.runs] == [
        ("failed", True)
    ] * 2


def test_one_shot_is_not_tuned_and_the_report_says_so(tables):
    tables["iris"] = dataset()
    results = run("linear", toml="references = []\nspaces.linear.C = [0.1, 9.0]", shots=(1,))
    assert results.cells[0].recipe.tuning is None
    assert "linear is not tuned in 1-shot: one shot leaves none to hold out." in all_of(results)


@pytest.mark.parametrize(
    ("method", "toml", "message"),
    [
        ("tabtoken", "spaces.tabtoken.width = [8, 16]", "width is not in its `fit_only`"),
        (
            "linear",
            "spaces.linear.C = [1.0]\n[[settings]]\nprotocol.kind='supervised'\ntune_on='support'",
            "supervised has no support sets",
        ),
        (
            "linear",
            VALIDATION + "spaces.linear.C = [1.0]\n[[settings]]\n"
            "protocol = { upstream = 'wine', downstream_rows = 'all' }",
            "iris has no validation rows",
        ),
    ],
)
def test_tuning_that_cannot_be_done_is_refused(method, toml, message):
    with pytest.raises(InputError, match=message):
        run(method, toml=toml)


def test_folds_divide_each_class_evenly_and_stay_as_they_are():
    y = np.arange(6) % 2
    support = Table(np.zeros((6, 1)), np.zeros((6, 0)), (Column("x"),), y, Target("y", ("a", "b")))
    assert [sorted(y[held]) for _, held in folds(support)] == [[0, 1]] * 3
    # A change here moves scores, and needs a new version of `tuning`.
    assert [held.tolist() for _, held in folds(support)] == [[2, 3], [4, 5], [0, 1]]


def test_candidates_are_the_whole_grid_or_distinct_points_in_range():
    def drawn(trials, **space):
        return candidates(Tuning(space=space, trials=trials, metric="rmse"), seed=0)

    assert drawn(4, b=[1, 2], a=["x"]) == [{"a": "x", "b": 1}, {"a": "x", "b": 2}]
    assert {one["k"] for one in drawn(9, k={"low": 1, "high": 3, "log": False})} == {1, 2, 3}
    values = np.log10([one["c"] for one in drawn(400, c={"low": 1e-3, "high": 10.0, "log": True})])
    assert values.min() >= -3 and values.max() <= 1 and abs(np.median(values) + 1) < 0.3
    assert drawn(2, k=list(range(100))) == [{"k": 75}, {"k": 15}]  # as for the folds


@pytest.mark.parametrize(("asked", "on"), [("", None), ('tune_on = "support"', "support")])
def test_beside_a_supervised_setting_a_few_shot_one_is_tuned_only_on_request(asked, on):
    supervised = "[[settings]]\nprotocol.kind = 'supervised'"
    cells = run(NEIGHBOURS, toml=f"{SPACE}{TWELVE}{asked}\n{supervised}", trials=2).cells
    tunings = {cell.setting: cell.recipe.tuning and cell.recipe.tuning.on for cell in cells}
    assert tunings == {"12-shot": on, "supervised": "validation"}


def test_a_grid_is_one_line_in_a_command_or_a_file():
    names = ["xgboost[max_depth=1,n_estimators=3]", "xgboost[max_depth=2,n_estimators=3]"]
    grid = "xgboost[max_depth={1, 2}, n_estimators=3]"
    assert [cell.method for cell in run(grid).cells] == names
    listed = run(toml=f"references = []\nmethods = ['{grid}']", results=Path("other"))
    assert listed.settings["5-shot"].methods == names == [cell.method for cell in listed.cells]


def test_dictionaries_and_quoted_braces_are_no_grid_and_a_huge_one_is_refused():
    plain = ("m[a={'x': 1, 'y': 2}]", "m[a='{1,2}']", "m[a={}]")
    assert specs.expand(plain) == plain
    assert specs.expand(["m[a={[1, 2], [3]}]"]) == ("m[a=[1, 2]]", "m[a=[3]]")
    with pytest.raises(InputError, match="has 1,024"):
        specs.expand([f"m[{','.join(f'a{i}={{0,1}}' for i in range(10))}]"])
