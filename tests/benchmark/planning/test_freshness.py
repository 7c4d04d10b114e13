"""What makes stored runs stale, and what does not."""

import subprocess
import sys
from pathlib import Path

import pytest

import fewtab
from fewtab import statistics
from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.planning import versions
from fewtab.plugins import registry, sources, specs
from fewtab.utils.errors import InputError
from tests.helpers import cell_of, frame, run, scores, write

pytestmark = pytest.mark.usefixtures("inline")

METHOD = """
    import numpy as np
    from {helper} import label
    from fewtab import Method

    class Always(Method):
        def fit(self, train, context):
            return lambda rows: np.eye(3)[[label(1)] * len(rows)]
"""
HELPER = "def label(n):\n    return n - 1"
ALWAYS = "mine/method.py:Always"
#: Accuracy on wine's test rows, for a method that always answers one class.
SHARES = [12 / 36, 14 / 36, 10 / 36]


@pytest.fixture(autouse=True)
def plugin():
    write("mine/method.py", METHOD.format(helper="choice"))
    write("mine/choice.py", HELPER)
    yield
    for name in ("choice", "twin", "tools", "tools.labels"):
        sys.modules.pop(name, None)


def left_to_run(*methods, **options):
    request = Request("trial.toml", ("wine",), methods, seeds=1, subsets=2, **options)
    return sum(len(planned.todo) for planned in runner.prepare(request).plan.cells)


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


def test_a_method_depends_on_what_it_imports_and_on_no_other_method():
    svm, tabtoken = (registry.load(specs.parse(name)) for name in ("svm", "tabtoken"))
    assert set(svm.dependencies.modules) == {"fewtab_baselines", "fewtab_baselines.svm"}
    assert "fewtab_methods.tabtoken.reuse" in tabtoken.dependencies.modules
    assert not [name for name in tabtoken.dependencies.modules if "carryover" in name]
    assert (list(svm.code.libraries), svm.code.uses_nn) == (["numpy", "sklearn"], False)
    assert (list(tabtoken.code.libraries), tabtoken.code.uses_nn) == (["numpy", "torch"], True)


def test_imports_are_followed_through_packages_functions_and_named_files(monkeypatch, tmp_path):
    write("pack/__init__.py", "")
    write("pack/method.py", "def fit():\n    from . import helper\n    import scipy.special")
    write("pack/helper.py", "TABLE = 'table.toml'")
    write("pack/unused.py", "")
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for text in ("one", "two"):
        write("pack/table.toml", text)
        found.append(sources.dependencies([("pack.method", None)]))
    assert sorted(found[0].modules) == ["pack", "pack.helper", "pack.method"]
    assert list(found[0].libraries) == ["scipy"]
    assert found[0].code_digest() != found[1].code_digest()


@pytest.mark.parametrize(
    ("path", "old", "new", "stale"),
    [
        ("mine/method.py", "class Always", "# A comment.\nclass Always", False),
        ("mine/method.py", "context):", 'context):\n        """A docstring."""', False),
        ("mine/method.py", "np.eye(3)", "np.eye(\n3,\n)", False),
        (
            "mine/method.py",
            "import numpy as np\nfrom choice import label",
            "from choice import label\nimport numpy as np",
            False,
        ),
        ("mine/choice.py", "n - 1", "(n-1)  # first", False),
        ("mine/method.py", "label(1)", "label(2)", True),
        ("mine/method.py", "label(1)", "label(True)", True),
        ("mine/choice.py", "n - 1", "n - 0", True),
    ],
)
def test_only_an_edit_that_can_move_a_score_makes_runs_stale(path, old, new, stale):
    run(ALWAYS, datasets=["wine"])
    edit(path, old, new)
    assert left_to_run(ALWAYS) == (2 if stale else 0)


def test_a_moved_method_or_helper_makes_nothing_stale():
    run(ALWAYS, datasets=["wine"])
    write("other/place.py", METHOD.format(helper="tools.labels"))
    write("other/tools/__init__.py", '"""Helpers."""')
    write("other/tools/labels.py", HELPER)
    assert left_to_run("other/place.py:Always") == 0
    assert [cell.method for cell in run("other/place.py:Always", datasets=["wine"]).cells] == [
        "Always"
    ]


@pytest.mark.parametrize(
    ("library", "change", "stale"),
    [
        ("numpy", lambda exact: exact.rpartition(".")[0] + ".99", False),
        ("torch", lambda exact: exact.partition("+")[0], False),
        ("torch", lambda exact: exact.partition("+")[0] + "+cu130", False),
        ("scipy", lambda exact: "99.0", False),  # which this method does not import
        ("numpy", lambda exact: "2.99.0", True),
    ],
)
def test_a_library_counts_by_its_minor_version(monkeypatch, library, change, stale):
    edit("mine/choice.py", "def label", "def unused():\n    import torch\ndef label")
    run(ALWAYS, datasets=["wine"])
    real = sources.version
    monkeypatch.setattr(sources, "version", lambda n: change(real(n)) if n == library else real(n))
    assert left_to_run(ALWAYS) == (2 if stale else 0)


@pytest.mark.parametrize(("part", "stale"), [("splits", True), ("nn", False), ("tuning", False)])
def test_a_raised_version_reaches_the_cells_that_pass_through_its_part(monkeypatch, part, stale):
    run(ALWAYS, datasets=["wine"])
    monkeypatch.setitem(versions.VERSIONS, part, 2)
    assert left_to_run(ALWAYS) == (2 if stale else 0)


def test_runs_from_another_processor_are_reused_and_paired(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fewtab.results.provenance.hardware", lambda device: "another processor")
        run("svm", datasets=["wine"])
    assert left_to_run("svm") == 0
    results = run("svm", "linear", datasets=["wine"], subsets=3)
    assert len({origin.hardware for origin in cell_of(results, "svm").provenance.origins}) == 2
    assert len(statistics.comparisons(results.frame(), "svm")) == 1


def test_an_edited_helper_is_recomputed_in_the_same_process_with_the_reason(said):
    options = {"seeds": 1, "subsets": 1, "reports": None}
    experiment = write("e.toml", "references = []")
    for label in (0, 1, 2):
        write("mine/choice.py", f"def label(n):\n    return {label}")
        runs = fewtab.run(experiment, "wine", [ALWAYS, "svm"], fresh=label == 2, **options)
        found = runs.query("method == 'Always' and metric == 'accuracy'")["value"]
        assert found.tolist() == [SHARES[label]]
    assert "Recomputing Always on wine (5-shot): the code of choice changed." in said.text
    assert said.text.count("Recomputing") == 1


def test_an_edit_in_the_same_process_reaches_real_workers():
    program = f"""if True:
        import pathlib, fewtab
        for label in (0, 1):
            pathlib.Path("mine/choice.py").write_text(f"def label(n): return {{label}}")
            small = dict(seeds=1, subsets=1, jobs=1, reports=None)
            runs = fewtab.run("e.toml", "wine", "{ALWAYS}", **small)
            print(runs.query("metric == 'accuracy'")["value"].item())"""
    write("e.toml", "references = []")
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert list(map(float, done.stdout.split())) == SHARES[:2], done.stderr


def test_an_edited_data_file_is_recomputed_and_never_paired_with_the_old(data_folder, said):
    frame("nnn").to_csv(data_folder / "brfss.csv", index=False)
    before = run("svm", "linear", datasets=["brfss"])
    frame("nnn", seed=1).to_csv(data_folder / "brfss.csv", index=False)
    after = run("svm", datasets=["brfss"])
    assert "the data or its split changed" in said.text
    assert not scores(before)["svm"].equals(scores(after)["svm"])
    assert cell_of(after, "linear") == cell_of(before, "linear")
    assert cell_of(after, "svm").split != cell_of(after, "linear").split


def test_another_parameter_or_library_is_recomputed_with_the_reason(said, monkeypatch):
    run("xgboost", "svm")
    run("xgboost", "svm", toml="references = []\n[parameters]\nsvm = { C = 2 }")
    assert "C was 1.0 and is 2.0" in said.text
    real = sources.version
    monkeypatch.setattr(sources, "version", lambda name: "99" if name == "xgboost" else real(name))
    run("xgboost")
    assert f"xgboost was {sources.minor_version(real('xgboost'))} and is 99" in said.text
    assert said.text.count("Recomputing") == 2


def test_one_and_one_point_zero_are_different_parameters(said):
    toml = "references = []\n[parameters]\nDecisionTreeClassifier = {{ max_features = {} }}"
    first, second = (
        run("sklearn.tree:DecisionTreeClassifier", toml=toml.format(n)) for n in ("1", "1.0")
    )
    assert "Recomputing" in said.text
    assert first.cells[0].key != second.cells[0].key


def test_two_paths_that_end_alike_are_different_parameters(tmp_path):
    reader = "path: str\n    def fit(self, train, context):"
    edit("mine/method.py", "def fit(self, train, context):", reader)
    edit("mine/method.py", "label(1)", "int(open(self.path).read())")
    for label in (0, 1):
        write(f"run{label}/w.txt", str(label))
        toml = f"references = []\n[parameters]\nAlways.path = '{tmp_path}/run{label}/w.txt'"
        (cell,) = run(ALWAYS, toml=toml, datasets=["wine"]).cells
        assert cell.runs[0].scores["accuracy"] == SHARES[label]
        assert cell.provenance.parameters == {"path": "w.txt"}


FACTORY = """
    import numpy as np
    from fewtab import Method

    def make(label):
        class Model(Method):
            def fit(self, train, context):
                return lambda rows: np.eye(3)[[label] * len(rows)]
        return Model
"""


def test_classes_of_one_name_never_share_scores():
    write("factory.py", FACTORY + "\n    One, Two = make(0), make(1)")
    run("factory.py:One", datasets=["wine"])
    found = scores(run("factory.py:Two", datasets=["wine"])).groupby("method").mean()
    assert found.to_dict() == {"One": SHARES[0], "Two": SHARES[1]}


def test_a_helper_hidden_by_another_plugins_is_refused():
    for label, name in enumerate("AB"):
        write(f"{name}/twin.py", f"LABEL = {label}")
        write(f"{name}/m.py", FACTORY + f"\n    from twin import LABEL\n    {name} = make(LABEL)")
    with pytest.raises(InputError, match="imports twin, but another module of that name hides"):
        run("A/m.py:A", "B/m.py:B")


def test_cells_of_an_earlier_protocol_are_marked_and_never_lead():
    toml = "[[settings]]\nname = 'main'\nprotocol = {{ kind = 'fewshot', shots = {} }}"
    run("svm", toml=toml.format(5), datasets=["wine"])
    fewtab.run(write("trial.toml", toml.format(1)), "wine", "linear", subsets=2)
    text = Path("reports/trial/laptop.md").read_text("utf-8")
    assert "linear has the best mean on Wine." in text
    assert "†" in next(line for line in text.splitlines() if line.startswith("| svm"))


@pytest.mark.parametrize("agrees", [True, False])
def test_revalidating_reruns_a_sample_and_keeps_the_cell_only_if_it_agrees(cli, agrees):
    counts = ["-d", "wine", "-m", ALWAYS, "--seeds", "2", "--subsets", "10"]
    run(ALWAYS, datasets=["wine"], seeds=2, subsets=10, repeats=2)
    edit("mine/choice.py", "n - 1", "0 * n" if agrees else "n")
    code, _, said = cli("run", "trial.toml", *counts, "--revalidate")
    assert (code, "3 runs to make again" in said) == (0 if agrees else 1, True)
    assert ("Always has changed: on wine (5-shot) accuracy was" in said) != agrees
    assert left_to_run(ALWAYS, repeats=2) == (0 if agrees else 4)
    (cell,) = runner.prepare(Request("trial.toml", ("wine",), (ALWAYS,))).store.read().cells
    assert len(cell.scored) == 40
    assert [record.runs for record in cell.provenance.revalidations] == ([3] if agrees else [])
    assert ("of 40 runs" in cli("export", "trial", "--predictions", "p")[2]) is True


def test_another_parameter_is_never_revalidated(cli):
    run("svm", datasets=["wine"])
    write("trial.toml", "references = []\n[parameters]\nsvm = { C = 1.000001 }")
    assert (
        "0 runs to make again"
        in cli("run", "trial.toml", "-d", "wine", "-m", "svm", "--revalidate")[2]
    )
    assert left_to_run("svm") == 2


def test_choosing_another_of_two_packages_that_look_alike_is_an_edit():
    for number in (0, 1):
        write(f"mine/v{number}/__init__.py", "from .model import LABEL")
        write(f"mine/v{number}/model.py", f"LABEL = {number}")
    write("mine/choice.py", "import v0, v1\ndef label(n):\n    return v0.LABEL")
    run(ALWAYS, datasets=["wine"])
    edit("mine/choice.py", "v0.LABEL", "v1.LABEL")
    assert left_to_run(ALWAYS) == 2


def test_an_excluded_parameter_is_in_the_key_and_a_sets_order_is_not():
    fields = "    c: int = Field(1, exclude=True)\n    tags: frozenset[int] = frozenset()\n"
    edit("mine/method.py", "class Always(Method):\n", f"class Always(Method):\n{fields}")
    edit("mine/method.py", "import numpy as np", "import numpy as np\nfrom pydantic import Field")
    run(f"{ALWAYS}[tags=[0, 8]]", datasets=["wine"])
    assert list(frozenset([0, 8])) != list(frozenset([8, 0]))
    assert (left_to_run(f"{ALWAYS}[tags=[8, 0]]"), left_to_run(f"{ALWAYS}[tags=[0, 8], c=2]")) == (
        0,
        2,
    )


@pytest.mark.filterwarnings("ignore:Field name")
@pytest.mark.parametrize("name", ["devices", "reads", "tasks"])
def test_a_parameter_with_the_name_of_a_declaration_is_refused(name):
    edit("mine/method.py", "(Method):\n", f"(Method):\n    {name}: int = 1\n")
    with pytest.raises(InputError, match=f"Always.{name} cannot be a parameter"):
        registry.load(specs.parse(ALWAYS))
