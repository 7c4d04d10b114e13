"""From an empty cache and three unreliable hosts to a plugin beside the committed results."""

import gzip
import io
import shutil
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fewtab.datasets.catalogue import files
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.download import hosts
from fewtab.results import locating, selection
from fewtab.results.store import Store
from fewtab.statistics.comparability import can_pair
from tests.benchmark.datasets.stand_in import BUSY, CUT, DROP, StandIn, rate_limit
from tests.helpers import write

RESULTS = Path(__file__).parents[1] / "results"
ON_OPENML = {"eye", "cardio", "htru", "elevators", "super", "adult"}
ON_GITHUB = {"pima", "rotterdam", "gbsg"}
#: The datasets of each experiment that those tables, and UCI's Volume, make up.
SERVED = {
    "tabtoken-table1": {"eye", "cardio", "htru", "elevators", "super", "volume"},
    "arena": {"adult", "pima", "rotterdam", "gbsg", "rotterdam-to-gbsg"},
}
#: It fits what `linear` fits, so on our splits it must get the committed scores of `linear`.
PLUGIN = """
    from fewtab_baselines.linear import Linear

    class Mine(Linear):
        pass
"""


def shuffled(name, paths=None):
    entry = catalogue()[name]
    return files.read(entry, paths or files.find(entry)).sample(frac=1, random_state=0)


def publish(openml, uci, github):
    for name in ON_OPENML:
        entry, table = catalogue()[name], shuffled(name).rename(columns=str)
        target = entry.target if entry.header else table.columns[-1]
        openml.publish(entry.openml, table, target, parquet=True)
    openml.replies[f"/{catalogue()['htru'].openml}.arff"] = [(404, b"")]

    volume, content = catalogue()["volume"], io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for part, path in zip(volume.parts, files.find(volume), strict=True):
            text = shuffled("volume", [path]).to_csv(header=False, index=False)
            archive.writestr(f"Dataset/{part}", text)
    uci.replies[f"/{volume.uci}"] = [(200, content.getvalue())]

    for entry in map(catalogue().get, ON_GITHUB):  # a checksum pins these files, rows and all
        (path,) = files.find(entry)
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            github.replies[urlsplit(entry.url).path] = [(200, file.read())]

    for server in (openml, uci, github):
        for replies in server.replies.values():
            replies[:0] = [BUSY, DROP, CUT, rate_limit(0)]


def run_and_pair(cli, experiment):
    """Run the plugin, and return the datasets on which it has the committed splits and scores."""
    size = "--repeats", 1, "--subsets", 2
    code, _, errors = cli("run", experiment, "--profile", "study", "-m", "mine.py:Mine", *size)
    assert code == 0, errors
    committed = selection.shown(Store(RESULTS, experiment, "study").read())
    linear = {cell.address[:2]: cell for cell in committed.cells if cell.method == "linear"}
    (stored,) = locating.find(Path("results"), experiment, "study")
    mine = [cell for cell in stored.cells if cell.method == "Mine" and cell.scored]
    for cell in mine:
        theirs = linear[cell.address[:2]]
        assert can_pair(cell, theirs, stored.settings[cell.setting]), cell.address
        expected = {run.id: run.scores for run in theirs.runs}
        for run in cell.runs:
            name = "accuracy" if "accuracy" in run.scores else "rmse"
            assert run.scores[name] == pytest.approx(expected[run.id][name], rel=2e-3)
    return {cell.dataset for cell in mine}


@pytest.mark.slow
def test_a_plugin_pairs_with_the_committed_results(real_data, cli, monkeypatch):
    monkeypatch.setattr(hosts, "RETRY", hosts.RETRY.new(backoff_factor=0))
    monkeypatch.setattr("fewtab.cli.printing.updated_report", lambda *_: "")  # it takes a minute
    write("mine.py", PLUGIN)
    for experiment in SERVED:
        shutil.copytree(RESULTS / experiment / "study", Path("results", experiment, "study"))

    with StandIn() as openml, StandIn() as uci, StandIn() as github:
        publish(openml, uci, github)
        monkeypatch.delenv("FEWTAB_DATA")
        for name, server in [("OPENML", openml), ("UCI", uci), ("GITHUB", github)]:
            monkeypatch.setenv(f"FEWTAB_{name}_SERVER", server.url)

        uci.replies[f"/{catalogue()['volume'].uci}"].insert(0, rate_limit(3600))
        assert run_and_pair(cli, "tabtoken-table1") == SERVED["tabtoken-table1"] - {"volume"}
        assert len(uci.asked) == 1
        openml.asked.clear()
        assert run_and_pair(cli, "tabtoken-table1") == SERVED["tabtoken-table1"]
        assert not [path for path in openml.asked if path.endswith((".arff", ".pq"))]
        assert run_and_pair(cli, "arena") == SERVED["arena"]
