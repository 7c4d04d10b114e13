import io
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.benchmark.reporting.pages import linked
from tests.helpers import command, write

SMALL = ["run", "tabtoken-table1", "-d", "iris", "-m", "svm", "--subsets", "3"]


def test_run_prints_the_table_and_export_the_runs(cli):
    code, out, _ = cli(*SMALL)
    assert code == 0
    assert "SVM" in out
    assert Path(out.splitlines()[-1].removeprefix("Report: ")).is_file()
    table = pd.read_csv(io.StringIO(cli("export", "tabtoken-table1")[1]))
    assert (
        ",".join(table.columns[:9])
        == "dataset,setting,method,seed,subset,status,metric,value,profile"
    )
    accuracy = table.query("method == 'svm' and metric == 'accuracy'").groupby("setting")["value"]
    assert [f"{part.mean():.4f} ± {part.std():.4f}" in out for _, part in accuracy] == [True, True]


def test_a_report_is_rebuilt_byte_for_byte_without_torch_or_datasets(cli):
    cli(*SMALL)
    before = {path: path.read_bytes() for path in Path("reports").rglob("*.*")}
    shutil.rmtree("reports")
    program = "import sys; sys.modules['torch'] = sys.modules['fewtab.datasets'] = None\n"
    subprocess.run(
        [sys.executable, "-c", program + "from fewtab.cli import main; main()", "report"],
        check=True,
    )
    after = {path: path.read_bytes() for path in Path("reports").rglob("*.*")}
    assert b"tabtoken-table1/laptop.md" in after.pop(Path("reports/README.md"))
    assert after == before
    assert {path.suffix[1:] for path in before} == {"md", "png", "pdf", "svg", "tex", "bib", "csv"}


def test_a_dry_run_counts_and_writes_nothing(cli):
    assert "12 runs: 0 stored, 12 to run" in cli(*SMALL, "--dry-run")[1]
    assert not Path("results").exists()
    cli(*SMALL)
    assert "16 runs: 12 stored, 4 to run" in cli(*SMALL[:-1], "5", "--dry-run")[1]


def test_other_shots_and_profiles_are_stored_apart(cli):
    cli(*SMALL)
    cli(*SMALL, "--shots", "3")
    cli(*SMALL, "--profile", "paper")
    laptop, paper = (
        cli("export", "tabtoken-table1", "--profile", p)[1] for p in ("laptop", "paper")
    )
    assert "iris,3-shot,svm" in laptop
    assert "iris,5-shot,svm" in laptop
    assert "3-shot" not in paper


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run dmo", "Did you mean demo"),
        ("run demo -d wyne", "Did you mean wine"),
        ("run demo -m svn", "Did you mean svm"),
        ("run demo -d wine --shots 7", "class '2' has 6 rows"),
        ("run demo -d colon", "projectdatasphere.org.*FEWTAB_DATA as colon.csv"),
        ("run demo -m tests.plugins:NeedsMore", "pip install no-such-package"),
        ("run demo --seeds 0", "--seeds"),
        ("run gated-table1 --shots 3", "few-shot protocol"),
        ("run absent.toml", "Cannot read absent.toml"),
        ("report", "holds no results"),
        ("export demo", "holds no laptop results of demo"),
        ("run demo -m xtab", "weights iter_2k.ckpt are missing; run: fewtab fetch xtab"),
        ("fetch stroke", "Kaggle"),
        ("run demo --metric acuracy", "Did you mean accuracy"),
        ("run demo -d wine --metric mae", "mae is for regression"),
        ("run demo --repeats 0", "--repeats"),
        ("run demo --revalidate --fresh", "Leave out --fresh"),
        ("run demo --revalidate", "no results to revalidate"),
    ],
)
def test_bad_input_exits_with_2_before_any_work(cli, arguments, message):
    code, _, error = cli(*arguments.split())
    assert code == 2
    assert pd.Series([error]).str.contains(message).item()
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methods = [", "is not TOML"),
        ("metods = []", "metods: Extra inputs"),
        ("[[settings]]\n[[settings]]", "two settings have one name"),
        ("[parameters]\ntabtokn = { beta = 0 }", "Did you mean tabtoken"),
        ("[[settings]]\nprotocol.kind = 'fewsht'", "Did you mean fewshot"),
        ("[[settings]]\nprotocol.shots = 0", "shots: Input should be greater than 0"),
        ("[[settings]]\nmetric = 'auc'", "Unknown metric 'auc'"),
        ("settings = []", "at least 1 item"),
        (
            "methods = ['linear']\n[[settings]]\ncompare_to = 'svm'",
            "Unknown method of 5-shot 'svm'",
        ),
        (
            "[[claims]]\nsetting = '5-shot'\nbetter = []\nworse = []\ndatasets = ['wnie']",
            "mean wine",
        ),
        ("[spaces.svm]\nCC = [1]", "Unknown parameter of svm 'CC'"),
        ("[spaces.svm]\nC = { low = -1, high = 1 }", "greater than 0"),
        ("[[settings]]\ncompare_to = 'svn'", "Did you mean svm"),
    ],
)
def test_a_fault_in_an_experiment_file_is_named(cli, text, message):
    code, _, error = cli("run", write("e.toml", text), "-d", "iris", "-m", "svm")
    assert (code, message in error) == (2, True)


def test_list_gives_the_name_first_and_whether_it_can_run(cli):
    lines = dict(line.split(maxsplit=1) for line in cli("list", "datasets")[1].splitlines())
    assert lines["wine"] == "ready (bundled)"
    assert lines["eye"] == "downloads from OpenML (id 1044)"
    assert ["demo", "ready:"] in [
        line.split()[:2] for line in cli("list", "experiments")[1].splitlines()
    ]


def test_list_has_the_protocols_and_metrics(cli):
    assert "official-folds" in cli("list", "protocols")[1]
    assert "Brier score (lower is better)" in cli("list", "metrics")[1]


def test_several_shots_are_several_settings_each_with_its_own_methods(cli):
    text = "[[settings]]\nmethods = ['svm']\n[[settings]]\nprotocol.shots = 3\nmethods = ['linear']"
    experiment = write("e.toml", f"references = []\ndatasets = ['iris']\n{text}")
    cli("run", experiment, "--shots", 5, "--shots", 3, "--subsets", 1)
    table = pd.read_csv(io.StringIO(cli("export", "e")[1]))
    ran = set(zip(table["setting"], table["method"], strict=True))
    assert ran == {("5-shot", "svm"), ("3-shot", "linear")}


def test_list_counts_an_upstream_table_among_an_experiments_datasets(cli):
    lines = dict(line.split(maxsplit=1) for line in cli("list", "experiments")[1].splitlines())
    assert lines["tabtoken-table2"].startswith("0 of 3 datasets at hand")


def test_help_and_planning_import_nothing_heavy():
    def imported(*arguments):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "fewtab", *arguments],
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0
        return {line.split()[-1] for line in done.stderr.splitlines()}

    assert not imported("--help") & {"numpy", "pydantic"}
    planning = imported("run", "tabtoken-table1", "-d", "synthetic", "--dry-run", "--device", "cpu")
    assert "numpy" in planning
    assert not planning & {"torch", "sklearn", "xgboost", "catboost", "openml"}


def test_with_no_network_table_1_says_so_once_and_goes_on():
    done = command("run", "tabtoken-table1", timeout=30)
    assert done.returncode == 0
    assert done.stderr.count("Going on without") == done.stderr.count("Downloading") == 1
    assert "fewtab fetch volume" in linked("setup", "reports/tabtoken-table1/laptop.md")


def test_a_dry_run_names_what_is_missing(cli):
    out = cli("run", "tabtoken-table16", "--dry-run")[1]
    assert "Missing: scene has not been downloaded" in out


def test_a_report_is_written_again_only_when_its_inputs_or_files_have_changed(cli, monkeypatch):
    from fewtab.reporting import report

    written, write = [], report.write
    monkeypatch.setattr(report, "write", lambda *given: written.append(1) or write(*given))
    monkeypatch.setattr("fewtab.reporting.plots.canvas.save", lambda *_, **__: None)
    arguments = ["run", "fewshot", "-d", "wine", "-m", "svm", "--subsets", 2]
    first, page = cli(*arguments)[1], Path("reports/fewshot/laptop.md")
    assert (cli(*arguments)[1], len(written)) == (first, 1)
    page.unlink()
    assert (cli(*arguments)[1], page.exists()) == (first, True)
    assert "Linear" in cli(*arguments, "-m", "linear")[1]
    assert "F1" in cli(*arguments, "--metric", "f1")[1]
