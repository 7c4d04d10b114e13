"""The tutorial, followed to the letter."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fewtab
from tests.latex import checked_text, needs_latex

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:[Ss]ave (?:it|this) as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
BASELINES = Path("results/tutorial")


def script():
    """Its commands, and between them the files that it tells the reader to save."""
    parts = []
    for file, language, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text("utf-8")):
        assert file or language == "sh", text
        parts.append(f"cat > {file} <<'END'\n{text}END\n" if file else text)
    return "".join(parts)


@pytest.mark.slow
@needs_latex
def test_it_leads_to_a_pdf_and_refits_no_baseline():
    shutil.copytree(ROOT / BASELINES, BASELINES)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-exc", script()],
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
    (mine,) = {method for method, _ in means.index if method.startswith("Prototypes")}
    datasets = ["iris", "wine", "breast-cancer", "digits", "synthetic"]
    for method, label in [(mine, "Soft prototypes"), ("xgboost", "XGBoost")]:
        row = re.search(rf"{label}\D*((?:0\.\d+ ?± ?0\.\d+\D*){{5}})", text)[1]
        shown = [float(mean) for mean in re.findall(r"(0\.\d+) ?±", row)]
        assert shown == pytest.approx(means[method][datasets].tolist(), abs=5.1e-4)
    assert re.search(r"Soft prototypes \(\d\.\d\d\)", text) and "CD = 3.37" in text
    assert "Mengye Ren" in text and "†" not in text and "‡" not in text
