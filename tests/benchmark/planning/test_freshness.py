import logging
import sys
from pathlib import Path

import pytest

from fewtab.planning import freshness
from fewtab.plugins import registry, sources, specs
from fewtab.reporting.view import View
from fewtab.utils.errors import InputError
from tests.helpers import command, frame, run, scores, write


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("fewtab"), "propagate", True)
    caplog.set_level(logging.INFO, "fewtab")
    return caplog


def made_by(text):
    method, module = registry.load(specs.parse(text))
    return freshness.made_by(method, text, freshness.method_dependencies(method, module))


def test_a_method_depends_on_what_it_imports_and_on_no_other_method_or_report_code():
    svm, tabtoken = made_by("svm"), made_by("tabtoken")
    common = {"fewtab.scoring", "fewtab.protocols.encoding", "fewtab.execution.jobs"}
    assert common | {"fewtab_baselines.svm"} <= svm["code"].keys()
    assert (
        common | {"fewtab.nn.transformer", "fewtab_methods.tabtoken.reuse"}
        <= tabtoken["code"].keys()
    )
    foreign = ("fewtab.reporting", "fewtab.statistics", "fewtab.cli", "fewtab_baselines.linear")
    foreign += ("fewtab.experiment", "fewtab.figures", "fewtab.results")
    assert not [name for name in svm["code"] | tabtoken["code"] if name.startswith(foreign)]
    assert "torch" in tabtoken["libraries"].keys() - svm["libraries"].keys()


def test_imports_are_followed_through_packages_functions_and_named_files(monkeypatch, tmp_path):
    write("pack/__init__.py", "")
    write("pack/method.py", "def fit():\n    from . import helper\n    import scipy.special")
    write("pack/helper.py", "TABLE = 'table.toml'")
    write("pack/unused.py", "")
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for text in ("one", "two"):
        write("pack/table.toml", text)
        sources._read.cache_clear()
        found.append(sources.dependencies([("pack.method", None)]))
    assert (list(found[0].code), list(found[0].libraries)) == (
        ["pack", "pack.helper", "pack.method"],
        ["scipy"],
    )
    assert [name for name, own in found[0].code.items() if own != found[1].code[name]] == [
        "pack.helper"
    ]


def test_an_edited_helper_is_recomputed_with_the_reason():
    write("mine/choice.py", "LABEL = 0")
    write(
        "mine/method.py",
        """
        import numpy as np
        from choice import LABEL
        from fewtab import Method

        class Always(Method):
            def fit(self, train, context):
                return lambda rows: np.eye(3)[[LABEL] * len(rows)]
        """,
    )
    write(
        "e.toml", 'datasets = ["wine"]\nmethods = ["mine/method.py:Always", "svm"]\nreferences = []'
    )
    arguments = ["run", "e.toml", "--seeds", "1", "--subsets", "1", "--jobs", "1"]
    assert f"{12 / 36:.4f}" in command(*arguments).stdout
    write("mine/choice.py", "LABEL = 0 + 1")
    again = command(*arguments)
    assert (
        "Recomputing Always on wine (5-shot): the code of choice changed.\n1 runs to make"
        in again.stderr
    )
    assert f"{14 / 36:.4f}" in again.stdout


def test_an_edited_data_file_is_recomputed_and_never_paired_with_the_old(inline, data_folder, said):
    frame("nnn").to_csv(data_folder / "brfss.csv", index=False)
    before = run("svm", "linear", datasets=["brfss"])
    frame("nnn", seed=1).to_csv(data_folder / "brfss.csv", index=False)
    after = run("svm", datasets=["brfss"])
    assert "the data or its split changed" in said.text
    assert not scores(before)["svm"].equals(scores(after)["svm"])
    assert after.cells[1] == before.cells[1]
    assert after.cells[0].split != after.cells[1].split


def test_another_parameter_or_library_is_recomputed_with_the_reason(inline, said, monkeypatch):
    run("xgboost", "svm")
    run("xgboost", "svm", toml="references = []\n[parameters]\nsvm = { C = 2 }")
    assert "C was 1.0 and is 2.0" in said.text
    real = sources.version
    monkeypatch.setattr(sources, "version", lambda name: "99" if name == "xgboost" else real(name))
    run("xgboost")
    assert f"xgboost was {real('xgboost')} and is 99" in said.text
    assert said.text.count("Recomputing") == 2
    assert Path("results/trial/laptop.json.gz").exists()


def test_one_and_one_point_zero_are_different_parameters(inline, said):
    toml = "references = []\n[parameters]\nDecisionTreeClassifier = {{ max_features = {} }}"
    first, second = (
        run("sklearn.tree:DecisionTreeClassifier", toml=toml.format(n)) for n in ("1", "1.0")
    )
    assert "Recomputing" in said.text
    assert first.cells[0].key != second.cells[0].key


ALWAYS = """
    import numpy as np
    from fewtab import Method

    def make(label):
        class Model(Method):
            def fit(self, train, context):
                return lambda rows: np.eye(3)[[label] * len(rows)]
        return Model
"""


def test_classes_of_one_name_never_share_scores(inline):
    write("factory.py", ALWAYS + "\n    One, Two = make(0), make(1)")
    run("factory.py:One", datasets=["wine"])
    found = scores(run("factory.py:Two", datasets=["wine"])).groupby("method").mean()
    assert found.to_dict() == {"One": 12 / 36, "Two": 14 / 36}


def test_a_helper_hidden_by_another_plugins_is_refused(inline, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    for label, name in enumerate("AB"):
        write(f"{name}/twin.py", f"LABEL = {label}")
        write(f"{name}/m.py", ALWAYS + f"\n    from twin import LABEL\n    {name} = make(LABEL)")
    with pytest.raises(InputError, match="imports twin, but another module of that name hides"):
        run("A/m.py:A", "B/m.py:B")


def test_cells_of_an_earlier_protocol_are_marked_and_never_lead(inline):
    toml = "[[settings]]\nname = 'main'\nprotocol = {{ kind = 'fewshot', shots = {} }}"
    run("svm", toml=toml.format(1), datasets=["iris", "wine"])
    results = run("linear", toml=toml.format(2))
    current = View(results, results.frame(), "main").comparable
    assert {key for key, own in current.items() if not own.reference} == {("iris", "linear")}
