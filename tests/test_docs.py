import re
from pathlib import Path

import pytest

from fewtab import experiment, registry
from fewtab.datasets.catalogue import catalogue
from tests.helpers import run, scores, write

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)[1]


def test_the_example_method_runs_and_learns(inline):
    write("nearest.py", example("plugins.md", "python"))
    assert scores(run("nearest.py:NearestMean[temperature=2]", datasets=["wine"])).min() > 0.8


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
