"""Every built-in experiment, at a tiny size, on made-up tables with the real ones' columns."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewtab.config import experiment
from fewtab.config.options import Request
from fewtab.datasets import loading
from fewtab.datasets.catalogue.conforming import conform
from fewtab.datasets.catalogue.entries import lookup
from fewtab.datasets.catalogue.fingerprints import feature_names
from fewtab.execution import runner
from fewtab.planning import methods
from fewtab.plugins import registry, specs
from tests.benchmark.reporting.pages import every_page, prose, write_report
from tests.helpers import FURTHER, TINY

SMALL = {spec.base: spec.parameters for spec in map(specs.parse, TINY + FURTHER)}
SMALL["tabtoken-new-head"] = SMALL["tabtoken"]
TOO_SMALL = "too few for 100 shots|shots in all, not 512"


def made_up(entry):
    rng = np.random.default_rng(len(entry.name))
    names = feature_names(entry) or feature_names(lookup("diabetes"))
    y = np.arange(360) % 2
    table = pd.DataFrame(rng.integers(3, size=(360, len(names))) + y[:, None], columns=names)
    if entry.name == "stroke":
        table = table.assign(gender=np.array(["Male", "Female"])[y], smoking_status="smokes")
    unchecked = entry.model_copy(update={"shape": (0, 0), "classes": {}, "header": True})
    return replace(conform(unchecked, table.assign(**{entry.target or "y": y})), warnings=())


@pytest.fixture
def tiny(inline, tiny_weights, monkeypatch):
    load, complete = loading.Loader._load, methods._completed

    def small(typed, *rest):
        spec = complete(typed, *rest)
        sizes = SMALL.get(typed.base, {}).items()
        shrunk = {key: value for key, value in sizes if key not in (*typed.parameters, "beta")}
        return specs.Spec(spec.target, spec.parameters | shrunk)

    def table(self, entry):
        return load(self, entry) if entry.bundled or entry.made_from else made_up(entry)

    monkeypatch.setattr(methods, "_completed", small)
    monkeypatch.setattr(loading.Loader, "_load", table)


@pytest.mark.parametrize("name", experiment.built_in())
def test_it_runs_and_reports_every_method_and_figure(tiny, name):
    listed = experiment.read(experiment.locate(name))
    firsts = [(setting.datasets or listed.datasets or ["iris"]) for setting in listed.settings]
    simple = "eye", "jm1-to-pc3"  # made-up tables can stand in for these
    datasets = tuple({next((n for n in simple if n in ns), ns[0]): None for ns in firsts})
    apart = Path("made-up")  # in the default folder, the arena would show the committed results too
    outcome = runner.run(Request(name, datasets, seeds=1, subsets=2, trials=1, results=apart))
    cells = outcome.results.cells
    assert {
        (c.method, r.message)
        for c in cells
        for r in c.runs
        if r.status != "ok" and not c.reference and not re.search(TOO_SMALL, r.message)
    } == set()
    ran = {(cell.setting, cell.method) for cell in cells}
    assert {(c.setting, m) for c in listed.claims for m in (*c.better, *c.worse)} <= ran
    assert {(p.setting, method) for p in listed.published for method in p.figures} <= ran

    path = write_report(outcome.results).path
    text = every_page(path)
    assert len(prose(path.read_text("utf-8")).split()) <= 600
    pictures = re.findall(r"!\[.*\]\((.*)\)", text)
    assert all(path.with_name(Path(picture).name).is_file() for picture in pictures)
    assert sum("-figure-" in picture for picture in pictures) == sum(
        f.kind != "ranks" for f in listed.figures
    )
    assert ("published figure follows" in text) == bool(listed.published or listed.published_data)


@pytest.mark.parametrize("name", experiment.built_in())
def test_it_has_both_profiles_and_the_paper_profile_can_be_planned(name):
    profiles = set(experiment.read(experiment.locate(name)).profiles)
    assert profiles >= {"laptop", "paper"} or name == "demo"
    datasets = ("iris",) if name in ("fewshot", "supervised") else ()
    plan = runner.prepare(Request(name, datasets, profile="paper"), offline=True).plan
    assert plan.cells
    assert not any(planned.cell.departures for planned in plan.cells)


def test_no_experiment_is_named_in_the_harness():
    for path in Path(registry.__file__).parents[1].rglob("*.py"):
        assert not re.search(
            r"(tabtoken|gated)-(table|figure|data|tuning)", path.read_text("utf-8")
        )
