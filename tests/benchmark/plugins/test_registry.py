from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from fewtab import Context, fit_estimator
from fewtab.plugins import registry, sources, specs
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.utils.errors import InputError
from tests.helpers import command, dataset, frame, write


def load(text):
    return registry.load(specs.parse(text)).method


def test_parameters_are_literals_or_plain_words():
    spec = specs.parse("m[a=1, b=all-hard, c=true, d='x,y', e=[1,2], f=1e-3]")
    assert spec.parameters == {
        "a": 1,
        "b": "all-hard",
        "c": True,
        "d": "x,y",
        "e": [1, 2],
        "f": 1e-3,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tabtokn", "Did you mean tabtoken"),
        ("tabtoken[bata=0]", "Did you mean beta"),
        ("tabtoken[beta=-1]", "beta: Input should be greater than or equal to 0"),
        ("tabtoken[width=30]", "multiple of heads"),
        ("tabtoken[beta=0", "name.key=value"),
        ("tabtoken[0]", "name.key=value"),
        ("tabtoken[beta=0,beta=1]", "each key once"),
        ("tabtoken[beta=0 width=8]", "name.key=value"),
        ("tabtoken[beta=0)+(1]", "name.key=value"),
        ("tabtoken[beta=0#,width=8]", "name.key=value"),
        ("x" * 300 + ".py:Class", "no file"),
        ("absent.py:Class", "no file absent.py"),
        ("absent:Class", "Class cannot be imported"),
        ("pathlib:Path", "neither a fewtab.Method nor"),
        ("sklearn.svm:SVC[kernal=rbf]", "Did you mean kernel"),
        ("sklearn.svm:SVC[random_state=1]", "--base-seed"),
        ("sklearn.preprocessing:StandardScaler", "neither a classifier nor"),
    ],
)
def test_a_bad_method_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_where_file_names_ignore_case_a_class_is_not_taken_for_a_module(monkeypatch):
    write("shapes/__init__.py", "class Model: pass")
    write("shapes/model.py", "import torch")
    monkeypatch.syspath_prepend(".")
    is_file = Path.is_file
    monkeypatch.setattr(Path, "is_file", lambda path: is_file(path.with_name(path.name.lower())))
    found = sources.dependencies([("mine", Path(write("mine.py", "from shapes import Model")))])
    assert (list(found.modules), found.libraries) == (["mine", "shapes"], {})


def test_a_preset_keeps_its_values_under_further_parameters():
    method = load("tabtoken-warm[beta=0]")
    assert (method.top, method.beta) == ("kept", 0)


def test_an_estimator_gets_one_hot_rows_and_the_seed():
    data = FewShotSplit(dataset(), FewShot()).data("train", 0, [0])
    train, test = data.trains[0], data.test
    ours = load("sklearn.ensemble:RandomForestClassifier[n_estimators=3]").fit(train, Context(7))
    direct = RandomForestClassifier(3, random_state=7).fit(train.one_hot(), train.y)
    assert np.array_equal(ours(test), direct.predict_proba(test.one_hot()))


def test_probabilities_cover_a_class_that_training_lacked():
    data = FewShotSplit(dataset(frame(classes=3)), FewShot()).data("train", 0, [0])
    train = data.trains[0].take(np.flatnonzero(data.trains[0].y != 1))
    p = fit_estimator(RandomForestClassifier(5, random_state=0), train)(data.test)
    direct = RandomForestClassifier(5, random_state=0).fit(train.one_hot(), train.y)
    assert not p[:, 1].any()
    assert np.array_equal(p[:, [0, 2]], direct.predict_proba(data.test.one_hot()))


@pytest.mark.parametrize("lacking", [1, None])
def test_an_estimator_that_predicts_minus_one_is_not_scored_as_the_last_class(lacking):
    class Abstaining:
        def fit(self, x, y):
            pass

        def predict(self, x):
            return np.full(len(x), -1)

    data = FewShotSplit(dataset(frame(classes=3)), FewShot()).data("train", 0, [0])
    train = data.trains[0].take(np.flatnonzero(data.trains[0].y != lacking))
    with pytest.raises(ValueError, match="predicted -1, which is not a class"):
        fit_estimator(Abstaining(), train)(data.test)


def test_a_plugin_that_cannot_be_imported_is_named_and_the_others_work(tmp_path, monkeypatch):
    write("site/bad-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: bad\nVersion: 1\n")
    write("site/bad-1.dist-info/entry_points.txt", "[fewtab.methods]\nrotten = rotten:Method\n")
    write("site/rotten.py", "raise OSError('no licence')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    lines = dict(line.split(maxsplit=1) for line in command("list", "methods").stdout.splitlines())
    assert "no licence" in lines["rotten"]
    assert lines["svm"] == "ready"
    write("e.toml", 'datasets = ["iris"]\nmethods = ["rotten", "svm"]\nreferences = []')
    done = command("run", "e.toml", "--subsets", "2")
    assert (done.returncode, "rotten cannot be imported" in done.stderr) == (0, True)
    assert "iris,5-shot,svm,0,1,ok" in command("export", "e").stdout


def test_a_package_installed_to_a_folder_is_a_library_and_a_file_beside_it_is_not(monkeypatch):
    for folder in ("target/theirs", "target/theirs-1.2.dist-info"):
        Path(folder).mkdir(parents=True)
    write("target/theirs/__init__.py", "")
    write("target/theirs-1.2.dist-info/RECORD", "theirs/__init__.py,,\n")
    write("target/theirs-1.2.dist-info/METADATA", "Name: theirs\nVersion: 1.2\n")
    write("target/beside.py", "import theirs\n")
    monkeypatch.syspath_prepend(Path("target").resolve())
    found = sources.dependencies([("beside", None)])
    assert ([*found.modules], found.libraries) == (["beside"], {"theirs": "1.2"})
