"""What a method that declares `frame` is given."""

import numpy as np
import pandas as pd
import pytest

import fewtab
from fewtab import Method
from fewtab.checking import check
from fewtab.protocols.fewshot import FewShot
from fewtab.utils.hashing import shuffled
from tests import plugins
from tests.benchmark.reporting.pages import text_of
from tests.helpers import dataset, frame, run

RAW = "tests.plugins:RawReader"


class Scribbler(Method):
    tasks = ("binary",)
    reads = ("frame",)

    def fit(self, train, context):
        train.frame["mine"] = 1
        return plugins.uniform(train)


@pytest.fixture(autouse=True)
def seen():
    plugins.SEEN.clear()
    return lambda wanted: [given for stage, *given in plugins.SEEN if stage == wanted]


def test_every_table_has_its_own_raw_rows_and_no_more(tables, seen):
    raw = frame("ncncnc")
    split = FewShot().split(dataset(raw), 0)
    raw.loc[split.test[:2], "c5"], raw.loc[split.test[1], ["n2", "c3", "n4"]] = ["x", "y"], np.nan
    raw.loc[split.test[0], ["n2", "c3", "n4"]] = np.nan
    tables["iris"] = dataset(raw)
    results = run(RAW, subsets=1)
    ((upstream, before),), ((train, context),) = seen("pretrain"), seen("fit")
    pool = split.rows["pool"]
    first, last = ["n0", "c1", "n2", "c3"], ["n2", "c3", "n4", "c5"]
    for given, rows, columns in [
        (upstream, split.rows["upstream"], first),
        (before.validation, split.rows["validation"], first),
        (context.upstream, split.rows["upstream"], first),
        (context.unlabelled, pool[shuffled(np.arange(len(pool)), "unlabelled")], last),
        (train, split.support(0), last),
    ]:
        expected = raw.loc[rows, columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(given.frame, expected, check_dtype=False)
        assert "category" not in set(map(str, given.frame.dtypes))
    ((test, _),) = seen("predict")
    assert not hasattr(test, "y") and test.frame.index.tolist() == list(range(len(split.test)))
    assert {"x", "y"} <= set(test.frame["c5"])  # two rows that encoding makes equal
    assert np.corrcoef(test.numbers[:, 0], test.frame["n2"].fillna(0.5))[0, 1] > 0.999
    text = text_of(results)
    assert "| RawReader (reads frame, upstream, unlabelled) |" in text


@pytest.mark.parametrize("kind", ["fewshot", "supervised"])
def test_a_method_beside_it_that_does_not_declare_it_gets_no_frame(tables, seen, kind):
    tables["iris"] = dataset()
    toml = f"references = []\n[[settings]]\nprotocol.kind = '{kind}'"
    run(RAW, "tests.plugins:Reader", toml=toml, subsets=1)
    for stage in ("fit", "predict"):
        assert [given.frame is None for given, _ in seen(stage)] == [False, True]
    _, context = seen("fit")[1]
    others = context.upstream, context.unlabelled, context.validation
    assert {rows.frame for rows in others if rows is not None} == {None}


def test_upstream_noise_is_in_the_frame_too():
    split = FewShot(upstream_noise=1).split(dataset(), 0).with_frames()
    upstream, _ = split.upstream()
    assert np.corrcoef(upstream.numbers[:, 0], upstream.frame["n0"])[0, 1] > 0.99999


def test_an_estimator_gives_the_frame_and_the_unlabelled_rows(seen):
    x = pd.DataFrame({"age": [20, 30, 40, 50], "job": ["cook", "pilot", None, "cook"]})
    fewtab.Classifier(RAW).fit(x[:2], [0, 1], unlabelled=x[2:]).predict(x[3:])
    ((train, context),) = seen("fit")
    assert train.frame.to_dict("list") == {"age": [20, 30], "job": ["cook", "pilot"]}
    assert context.unlabelled.frame["age"].tolist() == [20, 30, 40, 50]
    assert seen("predict")[-1][0].frame.to_dict("list") == {"age": [50], "job": ["cook"]}


def test_the_check_sees_a_write_into_the_frame():
    failed = [one.check for one in check(f"{__file__}:Scribbler") if one.state == "FAILED"]
    assert failed == ["inputs are left unchanged"]
