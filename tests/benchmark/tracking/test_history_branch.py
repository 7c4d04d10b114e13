from contextlib import chdir
from pathlib import Path

import pytest

from fewtab import InputError
from fewtab.results.cell import Origin
from fewtab.tracking import history, history_branch
from fewtab.tracking.history import Night
from tests.repositories import commit, git, state, with_remote

FOLDER, BRANCH = Path("results/e"), "nights"
ORIGIN = Origin(date="", fewtab="", commit="", python="", hardware="")


@pytest.fixture(autouse=True)
def remote():
    address = with_remote("one", {"notes.txt": ""})
    for name in ("two", "reader"):
        git(".", "clone", "--quiet", "--depth", "1", address, name)
    return Path("remote.git").resolve()


def record(day, results=""):
    empty = {"scores": [], "ratios": {}, "findings": [], "differences": []}
    night = Night(
        time=f"2026-01-0{day} 02:17:00", origin=ORIGIN, seconds=1, results=results, **empty
    )
    history.append(FOLDER, night)


def night(clone, day, results=""):
    with chdir(clone), history_branch.shared(FOLDER, BRANCH):
        record(day, results)


def days(clone="reader"):
    with chdir(clone):
        history_branch.fetch(FOLDER, BRANCH)
        return [int(night.time[9]) for night in history.read(FOLDER, Night)]


def test_nights_from_several_clones_make_one_history_in_order_and_touch_no_checkout():
    with chdir("two"):
        record(2)  # This night is older than the branch.
    _, before = state("two")
    night("one", 1)
    night("one", 3)
    night("two", 4)
    assert days() == days() == days("one") == [1, 2, 3, 4]
    assert state("two")[1] == before


@pytest.mark.parametrize("earlier", [[], [1]])
def test_a_night_whose_push_loses_a_race_is_not_lost(earlier, monkeypatch):
    for day in earlier:
        night("one", day)
    make, other = history_branch._commit, Path("two").resolve()

    def overtaken(*arguments):
        monkeypatch.setattr(history_branch, "_commit", make)
        night(other, 2, "of the same second")
        return make(*arguments)

    monkeypatch.setattr(history_branch, "_commit", overtaken)
    night("one", 2)
    assert days() == [*earlier, 2, 2]


def test_a_refused_push_is_an_error_and_the_next_night_makes_up_for_it(remote):
    hook = remote / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(InputError, match="could not be pushed"):
        night("one", 1)
    hook.unlink()
    night("one", 2)
    assert days() == [1, 2]


def test_a_night_is_pushed_though_an_error_follows_it():
    def without_baseline():
        with chdir("one"), history_branch.shared(FOLDER, BRANCH):
            record(1)
            raise InputError("There is no baseline.")

    with pytest.raises(InputError, match="no baseline"):
        without_baseline()
    assert days() == [1]


@pytest.mark.parametrize("branch", ["main", "", "a:b", "*"])
def test_a_branch_that_cannot_hold_the_history_is_refused_before_the_night(branch, cli, remote):
    before = git(remote, "show-ref")
    with chdir("one"):
        code, _, error = cli("nightly", "--branch", branch)
    assert (code, "branch" in error, git(remote, "show-ref")) == (2, True, before)
    assert not Path("one/results").exists()


def test_a_damaged_night_on_the_branch_is_named_and_spoils_no_history():
    night("one", 1)
    git("two", "fetch", "--quiet", "origin", BRANCH)
    git("two", "checkout", "--quiet", "FETCH_HEAD")
    commit("two", {"e/20260102-abc.json": "{"})
    git("two", "push", "--quiet", "origin", f"HEAD:{BRANCH}")
    with pytest.raises(InputError, match=r"20260102-abc\.json"):
        days("one")
    assert len(history.read("one" / FOLDER, Night)) == 1
