import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fewtab import cli
from fewtab.config import experiment
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.nn import Schedule
from fewtab.plugins import registry
from tests.helpers import frame, run

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def example(page, language):
    return examples(page, language)[0]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


def test_the_example_method_is_the_one_in_examples():
    assert example("plugins.md", "python") in (ROOT / "examples/nearest_mean.py").read_text("utf-8")


@pytest.fixture
def own_tables():
    """The files that the pages speak of."""
    names = {"n0": "age", "c1": "town", "n2": "income", "n3": "visits", "c4": "zip", "y": "label"}
    frame(seed=1).drop(columns="c4").rename(columns=names).to_csv("old.csv", index=False)
    new = frame(rows=60).drop(columns="n0").rename(columns=names).assign(id=range(60))
    new.to_csv("new.csv", index=False)


def test_the_python_page_runs(own_tables, inline, monkeypatch):
    monkeypatch.setattr(
        "fewtab_methods.tabtoken.TabToken.schedule", lambda *_: Schedule(2, 99, 1e-3, 0)
    )
    names = {}
    for code in examples("python.md", "python"):
        exec(code, names)
    assert set(names["runs"]["status"]) == {"ok"}
    assert len(names["predictions"]) == 40


def test_the_commands_for_own_tables_plan_their_runs(own_tables):
    for line in "".join(examples("own-tables.md", "sh")).splitlines():
        arguments = [*shlex.split(line, comments=True)[1:], "--dry-run"]
        assert "to run" in CliRunner().invoke(cli.app, arguments).stdout


def test_the_example_experiment_runs(inline):
    results = run(toml=example("running.md", "toml"), datasets=["wine"])
    assert {own.status for cell in results.cells for own in cell.runs} == {"ok"}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("experiments.md", experiment.built_in()),
        ("data.md", catalogue()),
        ("methods.md", registry.installed()),
    ],
)
def test_everything_built_in_is_documented(page, names):
    text = PAGES[page].read_text("utf-8") + PAGES["protocols.md"].read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)", PAGES[page].read_text("utf-8"))
    assert [link for link in links if not (PAGES[page].parent / link).exists()] == []
