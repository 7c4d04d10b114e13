"""The tutorial, followed to the letter."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fewtab
from fewtab.reporting.plots import canvas
from tests.latex import checked_text, needs_latex

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:[Ss]ave (?:it|this) as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
BASELINES = Path("results/tutorial")
PAPER, ARENA = (ROOT / "docs/tutorial.md").read_text("utf-8").split("## Rate it in the arena")


def script(page):
    """Its commands, and between them the files that it tells the reader to save."""
    parts = []
    for file, language, text in BLOCK.findall(page):
        assert file or language == "sh", text
        parts.append(f"cat > {file} <<'END'\n{text}END\n" if file else text)
    return "".join(parts)


@pytest.mark.slow
@needs_latex
def test_it_leads_to_a_pdf_and_refits_no_baseline():
    shutil.copytree(ROOT / BASELINES, BASELINES)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-exc", script(PAPER)],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    for file in BASELINES.rglob("*.json.gz"):
        assert ("my-paper" / file).read_bytes() == file.read_bytes(), file

    text = checked_text(Path("my-paper/paper.pdf"))
    runs = fewtab.export("tutorial", results="my-paper/results").query("metric == 'accuracy'")
    means = runs.groupby(["method", "dataset"])["value"].mean()
    (mine,) = {method for method, _ in means.index if method.startswith("WarmRidge")}
    datasets = ["iris", "wine", "breast-cancer", "digits", "synthetic"]
    for method, label in [(mine, "Warm ridge"), ("xgboost", "XGBoost")]:
        row = re.search(rf"{label}\D*((?:0\.\d+ ?± ?0\.\d+\D*){{5}})", text)[1]
        shown = [float(mean) for mean in re.findall(r"(0\.\d+) ?±", row)]
        assert shown == pytest.approx(means[method][datasets].tolist(), abs=5.1e-4)
    assert re.search(r"Warm ridge \(\d\.\d\d\)", text) and "CD = 3.37" in text
    assert "Ilja Kuzborskij" in text and "†" not in text and "‡" not in text


def test_its_method_is_the_one_in_examples():
    (code,) = (text for _, language, text in BLOCK.findall(PAPER) if language == "python")
    assert code in (ROOT / "examples/warm_ridge.py").read_text("utf-8")


@pytest.mark.slow
def test_it_leads_on_to_a_rating_in_the_arena(cli, real_data, monkeypatch):
    """Each command is kept to one task, and the folder has no copy of the baselines."""
    monkeypatch.setattr(canvas, "save", lambda *_, **__: None)
    shutil.copy(ROOT / "examples/warm_ridge.py", ".")
    for line in script(ARENA).replace("-d group:pairs", "").splitlines():
        code, printed, errors = cli(*shlex.split(line)[1:], "-d", "cardio-to-framingham")
        assert code == 0 and "WarmRidge" in printed, errors
    assert not Path("results/arena").exists()
    page = Path("reports/arena-local/laptop.md").read_text("utf-8")
    assert "WarmRidge" in page and "Linear" in page
