"""Where two OpenMP libraries clash, a method runs on one thread in the user's process too."""

import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fewtab
from fewtab.sklearn_api import threads
from tests.helpers import frame, write

METHOD = """
    import numpy as np
    from threadpoolctl import threadpool_info
    from fewtab import Method

    def note():
        with open("threads", "a") as file:
            print(max(pool["num_threads"] for pool in threadpool_info()), file=file)

    class Counts(Method):
        def pretrain(self, upstream, context):
            note()
            return {"nothing": np.zeros(1)}

        def fit(self, train, context):
            note()
            return lambda rows: note() or np.full((len(rows), 2), 0.5)
"""


@pytest.mark.parametrize(("clashes", "expected"), [(True, "1"), (False, "2")])
def test_the_limit_covers_each_call_and_is_then_lifted(monkeypatch, clashes, expected):
    monkeypatch.setattr(threads, "OPENMP_CLASHES", clashes)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    table, method = frame(), f"{write('counts.py', METHOD)}:Counts"
    x, y = table.drop(columns="y"), table["y"]
    with threadpool_limits(2):
        fewtab.Classifier(fewtab.pretrain(method, x, y)).fit(x, y).predict(x)
        assert max(pool["num_threads"] for pool in threadpool_info()) == 2
    assert Path("threads").read_text().split() == [expected] * 4  # `fit` predicts once too
    assert os.environ["OMP_NUM_THREADS"] == "2"
