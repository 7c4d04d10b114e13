import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewtab.evaluation.metrics import AUROC, F1, MAE, Metric
from fewtab.results.schema import StoredMetric
from fewtab.results.store import Store
from tests.benchmark.reporting.pages import all_of, entries, linked, page_of, row, section, text_of
from tests.made_up import cell, results, with_scores

NOISE = np.random.default_rng(0).normal(0, 0.01, (10, 1))
NOISE -= NOISE.mean()
COST = Metric(name="cost", title="Cost | each", higher_is_better=False, decimals=1)
STORED = {"cost": StoredMetric(key="cost@1", definition=COST)}


def cells():
    """a has the better accuracy and RMSE, and b is better in all else."""
    return [
        with_scores(cell("a", 0.8 + NOISE), f1=0.4 + NOISE, auroc=0.6, **{"cost@1": 30.0}),
        with_scores(cell("b", 0.7 - NOISE), f1=0.5 - NOISE, auroc=0.9, **{"cost@1": 20.0}),
        with_scores(cell("a", 2 + NOISE, "r", "rmse"), mae=1.5, **{"cost@1": 3.0}),
        with_scores(cell("b", 3 - NOISE, "r", "rmse"), mae=1.25, **{"cost@1": 2.0}),
    ]


def means(text, name):
    return [entry.strip("*").split()[0] for entry in row(text, name)[:2]]


def test_each_dataset_leads_with_the_first_asked_metric_that_suits_its_task():
    stored = results(*cells())
    assert means(text_of(stored), "b") == ["0.7000", "3.000"]
    assert means(text_of(stored, F1), "b") == ["0.5000", "3.000"]
    assert means(text_of(stored, MAE), "b") == ["0.7000", "1.250"]
    text = all_of(stored, MAE, F1, AUROC)
    assert means(text, "b") == ["0.5000", "1.250"]
    assert all(entry.startswith("**") and "▲" in entry for entry in row(text, "b")[:2])
    assert row(section(text, "AUROC (↑)"), "b") == ["**0.9000 ± 0.0000 ▲**", "10"]
    assert means(section(text, "Accuracy (↑)"), "b") == ["0.7000"]
    assert means(section(text, "RMSE (↓)"), "b") == ["3.000"]


def test_a_setting_led_by_a_regression_metric_shows_accuracy_for_classification():
    assert means(text_of(results(*cells(), metric="mae")), "b") == ["0.7000", "1.250"]


def test_further_asked_metrics_are_printed_too(cli):
    Store(Path("results"), "e", "laptop").add(results(*cells()))
    out = cli("report", "e", "--metric", "f1", "--metric", "auroc")[1]
    leading, further = out.split("AUROC (↑)\n")
    assert "0.5000 ±" in leading and "0.9000 ± 0.0000" in further


def test_claims_and_published_figures_keep_the_settings_metric():
    stored = results(
        *cells(),
        claims=[{"setting": "5-shot", "better": ["a"], "worse": ["b"], "datasets": ["d"]}],
        published=[{"source": "a paper", "setting": "5-shot", "figures": {"a": {"d": 0.75}}}],
    )
    for text in (all_of(stored), all_of(stored, F1)):
        claim = entries(text, "a beats b", "Claim")
        assert (claim["Metric"], claim["Verdict"]) == ("Accuracy", "**supported**")
        assert claim["Our gain"].startswith("+0.1000 (") and "by 10.0 points of accuracy" in text
        published = section(text, "More published figures")
        assert row(published, "a") == [f"0.8000 ± {NOISE.std(ddof=1):.4f} (0.75)"]
        assert "our mean accuracy" in published


def test_a_users_metric_needs_no_code_and_a_report_needs_neither_torch_nor_datasets():
    Store(Path("results"), "e", "laptop").add(results(*cells(), metrics=STORED))
    script = """if True:
        import sys
        from pathlib import Path
        from fewtab.analysis.selection import select
        from fewtab.reporting import report
        from fewtab.results import locating

        (stored,) = locating.find(Path("results"), "e", "laptop")
        report.write(select(stored, metrics=["cost"]), Path("reports"))
        assert not {"torch", "fewtab.datasets"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    text = Path("reports/e/laptop.md").read_text("utf-8")
    assert row(text, "b") == ["**20.0 ± 0.0 ▲**", "**2.0 ± 0.0 ▲**", "10"]
    assert r"mean Cost \| each (↓)" in text


def test_a_stored_metric_has_a_table_without_being_asked_for():
    text = page_of(results(*cells(), metrics=STORED), "metrics")
    assert means(section(text, r"Cost \| each (↓)"), "b") == ["20.0", "2.0"]


def test_a_cell_that_lacks_the_metric_says_so():
    stale = with_scores(cell("stale", 0.9 + NOISE), **{"cost@0": 1.0})  # before an edit
    ranking = with_scores(cell("ranking", 0.9 + NOISE), **{"cost@1": None})
    cost = replace(COST, needs="probabilities")
    stored = {"cost": StoredMetric(key="cost@1", definition=cost)}
    text = text_of(results(*cells(), stale, ranking, metrics=stored), cost)
    assert (row(text, "stale")[0], row(text, "ranking")[0]) == ("not stored", "undefined")
    assert "is not stored for runs of stale on d. A report never refits" in text
    assert "is undefined in runs of ranking on d." in text


def test_a_leading_metric_that_is_undefined_is_named_and_the_others_are_shown():
    lacking = [with_scores(cell(m, x + NOISE), auroc=None) for m, x in (("a", 0.8), ("b", 0.2))]
    claims = [{"setting": "5-shot", "better": ["a"], "worse": ["b"], "datasets": ["d"]}]
    whole = with_scores(cell("a", 0.8 + NOISE, "e"), auroc=0.6)
    text = text_of(results(*lacking, whole, metric="auroc", claims=claims))
    assert row(text, "Method")[:2] == ["d, Accuracy ↑", "e, AUROC ↑"]
    assert means(text, "a") == ["0.8000", "0.6000"]
    assert "AUROC is undefined in runs of a and b on d." in text
    assert "Accuracy is shown in the place of AUROC on d." in text
    assert row(linked("tests"), "all claims") == [*"0001"]


def test_an_asked_metric_that_no_cell_has_or_suits_is_named():
    text = text_of(results(cell("a", 0.8 + NOISE)), F1, MAE)
    for sentence in ("F1 is not stored for runs of a on d.", "MAE suits the task of no dataset"):
        assert sentence in text
