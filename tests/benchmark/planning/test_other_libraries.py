"""Stored baselines stay in use when the installed libraries are not the ones that made them."""

from pathlib import Path

import pytest

from fewtab.plugins import sources
from fewtab.results.store import Store
from tests.helpers import cell_of, run

TOML = "methods = ['svm']\nreferences = ['constant']"
WITH_LINEAR = TOML.replace("'svm'", "'svm', 'linear'")


@pytest.fixture
def before(inline, monkeypatch):
    """The results of a command that was run before NumPy was upgraded."""
    results, real = run(toml=TOML), sources.version
    monkeypatch.setattr(sources, "version", lambda name: "99.0" if name == "numpy" else real(name))
    return results


def upgraded():
    """Return the method of each stored cell that was made with the new NumPy."""
    cells = Store(Path("results"), "trial", "laptop").read().cells
    return sorted(cell.method for cell in cells if cell.recipe.libraries["numpy"] == "99.0")


@pytest.mark.parametrize(("named", "toml"), [(["linear"], TOML), ([], WITH_LINEAR)])
def test_adding_a_method_refits_no_stored_baseline(before, named, toml):
    after = run(*named, toml=toml)
    assert upgraded() == ["linear"]
    for method in ("svm", "constant"):
        assert cell_of(after, method) == cell_of(before, method)


@pytest.mark.parametrize(
    ("named", "options", "again"),
    [
        (["svm"], {}, ["svm"]),
        ([], {"fresh": True}, ["constant", "svm"]),
        ([], {"revalidate": True}, ["constant", "svm"]),
        ([], {"toml": f"{TOML}\n[parameters]\nsvm = {{ C = 2 }}"}, ["svm"]),
    ],
)
def test_the_installed_libraries_are_used_where_asked_for(before, named, options, again):
    run(*named, **{"toml": TOML} | options)
    assert upgraded() == again


def test_a_cell_never_mixes_two_versions(before):
    old, new = cell_of(before, "svm"), cell_of(run(toml=TOML, subsets=3), "svm")
    assert upgraded() == ["svm"] and len(new.scored) == 3
    assert not {*old.repeats[0].made_by.values()} & {*new.repeats[0].made_by.values()}
