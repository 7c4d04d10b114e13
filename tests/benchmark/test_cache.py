"""A cache entry that cannot be used counts as absent."""

from pathlib import Path

import pytest

from fewtab.utils import cache
from tests.helpers import run, scores


def as_a_folder(path):
    path.unlink()
    path.mkdir()


def as_a_loop(path):
    path.unlink()
    path.symlink_to(path.name)


def in_another_format(path):
    cache.put(str(path.relative_to("cache")), b'{"runs": 1}')


@pytest.mark.parametrize("spoil", [as_a_folder, as_a_loop, in_another_format])
def test_the_runs_of_an_unreadable_entry_are_made_again(inline, said, spoil):
    first = run("svm", results=Path("first"))
    (path,) = Path("cache/jobs").glob("*/*")
    spoil(path)
    said.clear()
    assert scores(run("svm")).equals(scores(first))
    assert path.name in said.text and "2 runs to make" in said.text
