import inspect
import json
import re
import shlex
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest
from typer.testing import CliRunner

import fewtab
import fewtab.statistics
from fewtab import cli
from fewtab.config import experiment
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.evaluation.metrics import BUILT_IN
from fewtab.nn import Schedule
from fewtab.plugins import registry
from tests.helpers import frame, run

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]}


def example(page, language):
    return examples(page, language)[0]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


def test_the_example_method_and_metric_are_those_in_examples():
    names = ("nearest_mean.py", "stacked_transfer.py", "worst_class.py")
    for code, name in zip(examples("plugins.md", "python"), names, strict=True):
        assert code in (ROOT / "examples" / name).read_text("utf-8")


def test_the_example_metric_runs(inline):
    metric = f"{ROOT}/examples/worst_class.py:worst_recall"
    runs = fewtab.run("fewshot", "wine", "svm", subsets=2, metric=metric, reports=None)
    means = runs.groupby(["method", "metric"])["value"].mean()
    assert means["constant", "worst_recall"] == 0
    assert 0 < means["svm", "worst_recall"] <= means["svm", "balanced_accuracy"]


def public(module):
    for name in module.__all__:
        value = getattr(module, name)
        if getattr(value, "__module__", "").startswith("fewtab") and callable(value):
            yield value


@pytest.mark.parametrize("module", [fewtab, fewtab.nn, fewtab.statistics])
def test_every_public_name_documents_its_arguments_and_what_it_returns(module):
    for value in public(module):
        text = value.__doc__ or ""
        assert text, value
        if inspect.isfunction(value):
            signature = inspect.signature(value)
            assert [name for name in signature.parameters if f"{name}:" not in text] == [], value
            returns = signature.return_annotation not in (None, "None")
            assert "Returns:" in text or "Yields:" in text or not returns, value


def test_every_name_of_the_first_release_still_imports():
    released = json.loads(Path(__file__).with_name("released_names.json").read_text("utf-8"))
    for address, parameters in released.items():
        value = resolve_name(address)
        if parameters:
            assert list(inspect.signature(value).parameters)[: len(parameters)] == parameters


@pytest.fixture
def own_tables():
    """The files that the pages speak of."""
    names = {"n0": "age", "c1": "town", "n2": "income", "n3": "visits", "c4": "zip", "y": "label"}
    frame(seed=1).drop(columns="c4").rename(columns=names).to_csv("old.csv", index=False)
    new = frame(rows=60).drop(columns="n0").rename(columns=names).assign(id=range(60))
    new.to_csv("new.csv", index=False)


def test_the_python_page_runs(own_tables, inline, monkeypatch):
    tabtoken = import_module("fewtab_methods.tabtoken").TabToken
    monkeypatch.setattr(tabtoken, "schedule", lambda *_: Schedule(2, 99, 1e-3, 0))
    names = {}
    for code in examples("python.md", "python"):
        exec(code, names)
    assert set(names["runs"]["status"]) == {"ok"}
    assert len(names["predictions"]) == 40


def test_the_commands_for_own_tables_plan_their_runs(own_tables):
    for line in "".join(examples("own-tables.md", "sh")).splitlines():
        arguments = [*shlex.split(line, comments=True)[1:], "--dry-run"]
        assert "to run" in CliRunner().invoke(cli.app, arguments).stdout


@pytest.mark.parametrize("page", ["running.md", "tuning.md"])
def test_the_example_experiment_runs(inline, page):
    results = run(toml=example(page, "toml"), datasets=["wine"])
    assert {made.status for cell in results.cells for made in cell.runs} == {"ok"}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("experiments.md", experiment.built_in()),
        ("data.md", catalogue()),
        ("methods.md", registry.installed()),
        ("protocols.md", BUILT_IN),
    ],
)
def test_everything_built_in_is_documented(page, names):
    text = PAGES[page].read_text("utf-8") + PAGES["protocols.md"].read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", PAGES[page].read_text("utf-8"))
    assert [link for link in links if not (PAGES[page].parent / link).exists()] == []
