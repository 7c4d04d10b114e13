"""A change that can move a score fails here until its part's version is raised."""

import json
import math

import pytest

from fewtab.planning.versions import VERSIONS
from tests.golden.observed import PARTS
from tests.golden.record import path_of

TOLERANCE = {"nn": 2e-4}


def agree(one, other, tolerance):
    if isinstance(one, dict) and isinstance(other, dict):
        one, other = list(map(list, one.items())), list(map(list, other.items()))
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(agree, one, other, [tolerance] * len(one)))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=tolerance, abs_tol=tolerance)
    return one == other


def differences(part):
    """A new entry, such as a new metric's, moves no stored score, and so is no difference."""
    recorded = json.loads(path_of(part).read_text("utf-8"))
    now, tolerance = json.loads(json.dumps(PARTS[part]())), TOLERANCE.get(part, 1e-5)
    return [name for name in recorded if not agree(recorded[name], now.get(name), tolerance)]


@pytest.mark.parametrize("part", VERSIONS)
def test_a_version_gives_what_it_gave_when_it_was_recorded(part):
    assert path_of(part).exists(), "Run: python -m tests.golden.record"
    assert differences(part) == [], (
        f"Scores can move. If that is meant, raise {part!r} in fewtab/planning/versions.py, "
        "and run: python -m tests.golden.record"
    )


@pytest.mark.parametrize(
    ("part", "target", "changed"),
    [
        ("splits", "fewtab.protocols.fewshot.of_repeat", lambda repeat: ("repeat", repeat)),
        ("seeding", "fewtab.planning.seeding.stream", lambda **named: len(str(named))),
        ("preprocessing", "fewtab.protocols.standardising.LIMIT", 1.0),
    ],
)
def test_a_planted_change_fails_its_own_part_and_no_other(monkeypatch, part, target, changed):
    monkeypatch.setattr(target, changed)
    others = {"splits", "seeding", "scoring", "estimators"} - {part}
    if part == "preprocessing":
        others.remove("splits")  # whose noise is a share of the standardised numbers' spread
    assert differences(part) != []
    assert [other for other in sorted(others) if differences(other)] == []
