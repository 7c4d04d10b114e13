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
from website import build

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


def test_the_example_of_a_papers_table_gives_that_table(cli, inline):
    counts = "[[settings]]\nprotocol = { kind = 'fewshot', shots = 5 }\n"
    counts += "[profiles.laptop]\nseeds = 1\nsubsets = 3\nparameters.tabtoken = { epochs = 1 }\n"
    Path("mine.toml").write_text(
        f"title = 'Mine'\n{example('reports.md', 'toml')}{counts}", "utf-8"
    )
    assert cli("run", "mine.toml")[0] == 0
    page = Path("reports/mine/laptop.md").read_text("utf-8")
    assert "Does CTR help?" in page
    assert re.search(
        r"^\| Without CTR \|.*\n\| tabtoken \|.*\(0\.9\d*\).*\(0\.8\d*\)", page, re.MULTILINE
    )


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


def stage(folder, files):
    """Write a small project, and copy its pages as the site's build does."""
    for name, text in files.items():
        (folder / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "project" / name).write_text(text, "utf-8")
    pages = build.Pages(folder / "project", set(files), folder / "pages")
    pages.copy_published()
    return pages


def build_site(folder, files):
    """Return the exit code of building a small project's site, without the API reference."""
    stage(folder, files)
    settings = build.read_settings()
    del settings["project"]["nav"], settings["project"]["plugins"]
    return build.run_zensical(folder, settings)


def test_the_site_shows_markdown_as_github_does(tmp_path):
    pytest.importorskip("zensical")
    text = (
        "# The harness's page\n\n| A | B |\n|---|--:|\n"
        "| m\\[x\\](y) \\| \\$1 \\~2 \\&lt; \\<b\\> | `a\\|b` |\n\n"
        "Steps:\n1. One\n\n   ```sh\n   f[0](x)\n   ```\n\n2. Two\n   - Inner\n\n"
        "[Top](#the-harnesss-page), [code](src/a.py) and [all of it](src).\n"
    )
    assert build_site(tmp_path, {"README.md": text, "src/a.py": "answer = 42"}) == 0
    page = (tmp_path / "site/index.html").read_text("utf-8")
    cells = re.findall(r"<td.*?>(.*?)</td>", page)
    assert cells == ["m[x](y) | $1 ~2 &amp;lt; &lt;b&gt;", "<code>a|b</code>"]
    steps = re.search(r"<ol>(.*?)</ol>", page, re.DOTALL)[1]
    assert "<pre" in steps and "<ul>\n<li>Inner" in steps
    assert 'source/src/a.py.html"' in page and 'source/src.html"' in page
    assert "answer" in (tmp_path / "site/source/src/a.py.html").read_text("utf-8")


@pytest.mark.parametrize("link", ["docs/page.md#gone", "#gone"])
def test_a_broken_anchor_fails_the_site(tmp_path, link):
    pytest.importorskip("zensical")
    assert build_site(tmp_path, {"README.md": f"[Go]({link})", "docs/page.md": "# Page"}) != 0


@pytest.mark.parametrize("link", ["[Go](gone.md)", "[Go](src/gone.py)", "![Plot](gone.png)"])
def test_a_broken_link_fails_the_site(tmp_path, link):
    with pytest.raises(SystemExit, match=r"README\.md links to .*gone"):
        stage(tmp_path, {"README.md": link})


def test_the_site_finds_every_report(tmp_path):
    names = ["README", "t2/study", "t2/study-details/tests", "t10/laptop", "nightly"]
    names = [f"reports/{name}.md" for name in names]
    pages = stage(tmp_path, dict.fromkeys(names, "# Title"))
    assert list(build.listed(pages.report_navigation())) == names
