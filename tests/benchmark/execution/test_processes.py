"""The real command with real workers."""

from collections import Counter

import pandas as pd

from fewtab.execution.progress import Progress
from tests.helpers import TINY, command, exported, write

SIZE = ["--seeds", "4", "--subsets", "3"]


def test_one_worker_and_two_give_the_same_scores():
    write("e.toml", 'datasets = ["wine"]\nreferences = []')
    methods = [part for method in (TINY[3], TINY[6]) for part in ("-m", method)]
    for jobs in "12":
        done = command(
            "run", "e.toml", *methods, *SIZE, "--jobs", jobs, "--results", jobs, "--fresh"
        )
        assert done.returncode == 0, done.stderr
    pd.testing.assert_frame_equal(exported("1"), exported("2"), check_exact=True)


def test_time_left_prices_each_method_by_its_own_runs():
    progress = Progress(
        Counter({("fit", "quick", "a"): 100, ("fit", "slow", "a"): 1, ("fit", "slow", "b"): 9}), 2
    )
    progress.advance(("fit", "quick", "a"), 50, seconds=1)
    progress.advance(("fit", "slow", "a"), 1, seconds=11)
    assert progress.seconds_left() == (1 + 9 * 11) / 2
