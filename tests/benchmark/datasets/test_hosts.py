"""Hosts that are slow, rate-limited or absent."""

import hashlib
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from fewtab.datasets.catalogue.entries import Entry, catalogue
from fewtab.datasets.download import hosts, published
from fewtab.datasets.loading import Loader
from fewtab.utils.errors import InputError, Unavailable
from tests.benchmark.datasets.stand_in import BUSY, CUT, DROP, TRICKLE, StandIn, rate_limit

TRIES = hosts.RETRY.total + 1
SUITE = "openml:suite:9"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses between tries, which take no time here."""
    made = []
    monkeypatch.setattr(hosts, "time", SimpleNamespace(sleep=made.append))
    return made


@pytest.fixture
def github(monkeypatch):
    """Serves the tables a, b and c. The table a2 is made from the file of a."""
    with StandIn() as server:
        monkeypatch.setenv("FEWTAB_GITHUB_SERVER", server.url)
        for name in ("a", "a2", "b", "c"):
            content = f"{name[0]},y\n1,2\n3,4\n".encode()
            server.replies[f"/{name[0]}"] = [(200, content)]
            source = {"url": f"{published.GITHUB}/{name[0]}", "files": ["table.csv"]}
            source["sha256"] = hashlib.sha256(content).hexdigest()
            entry = Entry(name=name, title=name, credit="", regression=True, **source)
            monkeypatch.setitem(catalogue(), name, entry)
        yield server


@pytest.fixture
def openml(monkeypatch):
    with StandIn() as server:
        monkeypatch.setenv("FEWTAB_OPENML_SERVER", server.url)
        server.publish_suite(9, [2])
        yield server


def loadable(*names):
    """Return the tables that one command gets."""
    loader, found = Loader(), []
    for name in names:
        try:
            found.append(loader.load(name).name)
        except Unavailable:
            continue
    return found


@pytest.mark.parametrize(
    "fault", [BUSY, DROP, CUT, (429, b""), rate_limit("soon"), (200, b"other")]
)
def test_a_passing_fault_is_tried_again_after_ever_longer_pauses(github, pauses, fault):
    github.replies["/a"][:0] = [fault] * (TRIES - 1)
    assert loadable("a") == ["a"]
    assert pauses == [0, 2, 4, 8]


def test_retry_after_is_obeyed_in_seconds_and_as_a_date(github, openml, pauses):
    date = formatdate(time.time() + 50, usegmt=True)
    github.replies["/a"][:0] = [rate_limit(17), (503, b"", {"Retry-After": date})]
    openml.replies["/study/9"].insert(0, rate_limit(9))
    assert loadable("a") == ["a"] and Loader().expand(SUITE) == ["openml:task:2"]
    assert pauses[::2] == [17, 9] and 20 < pauses[1] <= 50


@pytest.mark.parametrize(
    ("faults", "requests"), [([rate_limit(3600)], 1), ([rate_limit(1)] * TRIES, TRIES)]
)
def test_a_rate_limit_ends_the_requests_and_the_next_command_goes_on(
    github, pauses, said, faults, requests
):
    github.replies["/b"][:0] = faults
    assert loadable("a", "b", "c", "a2") == ["a", "a2"]
    assert github.asked == ["/a", *["/b"] * requests]
    assert sum(pauses) < 60 and github.host in said.text
    github.asked.clear()
    assert loadable("a", "b", "c", "a2") == ["a", "b", "c", "a2"]
    assert github.asked == ["/b", "/c"]


@pytest.mark.parametrize("fault", [BUSY, DROP, (404, b""), TRICKLE])
def test_one_bad_file_does_not_cost_the_hosts_others(github, monkeypatch, fault):
    monkeypatch.setenv("FEWTAB_DOWNLOAD_SECONDS", "1")
    github.replies["/a"] = github.replies["/c"] = [fault]
    assert loadable("a", "a", "b", "c") == ["b"]
    assert "/c" in github.asked


def test_a_host_that_fails_two_files_in_a_row_is_left_alone(github):
    github.replies["/a"] = github.replies["/b"] = [BUSY]
    assert loadable("a", "b", "c") == []
    assert github.asked == ["/a"] * TRIES + ["/b"] * TRIES


def test_a_silent_host_is_named_is_waited_for_once_and_costs_no_other_host(
    github, openml, monkeypatch
):
    monkeypatch.setattr(hosts, "SILENCE_SECONDS", 1)
    openml.replies["/data/1044"] = [None]
    loader = Loader()
    for name in ("eye", "htru"):
        with pytest.raises(Unavailable, match=f"{openml.host}.*fewtab fetch {name}"):
            loader.load(name)
    assert openml.asked == ["/data/1044"]
    assert len(loader.load("a").y) == 2


def test_a_host_that_refuses_connections_is_not_tried_again(github, pauses):
    assert loadable("eye", "volume", "a") == ["a"]
    assert pauses == []


@pytest.mark.parametrize("seconds", ["soon", "0", "nan"])
def test_a_bad_time_limit_is_refused(github, monkeypatch, seconds):
    monkeypatch.setenv("FEWTAB_DOWNLOAD_SECONDS", seconds)
    with pytest.raises(InputError, match="FEWTAB_DOWNLOAD_SECONDS"):
        Loader().load("a")
    assert not github.asked
