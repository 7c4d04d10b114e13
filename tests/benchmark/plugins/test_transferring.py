"""The parameter `transfer`, with which any method or estimator uses the upstream table."""

from dataclasses import replace

import numpy as np
import pytest

from fewtab import Context, InputError, Method, Target, Unsupported
from fewtab.plugins import registry, specs
from tests.baselines.test_blend import one_useful_column, quality
from tests.baselines.test_few_rows import blobs, table
from tests.helpers import cell_of, run, scores, statuses, write

WAYS = pytest.mark.parametrize("way", ["pooled", "stacked"])


def method_of(text):
    return registry.load(specs.parse(text)).method


def fitted(method, upstream, train):
    names = {column.name for column in upstream.columns}
    shared = tuple(column.name for column in train.columns if column.name in names)
    return method.fit(train, Context(0, upstream=upstream, shared=shared))


@WAYS
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", ["linear", "svm"])
def test_the_upstream_table_helps(way, classes, name):
    upstream, train, test = (one_useful_column(n, classes, n) for n in (600, 12, 900))

    def score(predict):
        found = predict(test)
        hard = np.eye(classes)[found.labels] if hasattr(found, "labels") else found
        return quality(lambda _: hard, test)

    alone = score(method_of(name).fit(train, Context(0)))
    assert score(fitted(method_of(f"{name}[transfer={way}]"), upstream, train)) > alone + 0.03


def tables_given(upstream, train, limit=None, **parameters):
    seen = []

    class Spy(Method):
        max_rows = limit

        def fit(self, train, context):
            seen.append(train)
            assert context.upstream is None
            return lambda rows: np.broadcast_to(train.prior(), (len(rows), *train.prior().shape))

    fitted(registry.build(Spy, specs.Spec("spy", parameters)), upstream, train)
    return seen


def test_pooled_rows_have_the_support_sets_classes_and_fit_within_the_methods_limit():
    y, ones = np.int64(np.arange(500) < 100), np.ones(500)
    upstream = table(y, 2, a=ones, old=ones, c=np.full(500, 2))
    train = table(np.arange(10) % 2, 2, new=ones[:10], a=2 * ones[:10], c=np.full(10, 3))
    (both,) = tables_given(upstream, train, limit=110, transfer="pooled")
    assert np.bincount(both.y).tolist() == [55, 55]
    assert both.with_codes()[[0, -1]].tolist() == [[0, 0, 1, 2], [1, 1, 2, 3]]


def test_a_pooled_target_takes_the_support_sets_level_and_scale():
    train = replace(blobs(10, 0), y=np.arange(10.0) * 100)
    (both,) = tables_given(blobs(300, 0), train, transfer="pooled", transfer_rows=200)
    assert len(both) == 210
    assert [both.y.mean(), both.y.std()] == pytest.approx([train.y.mean(), train.y.std()])


def test_only_stacking_can_use_another_target():
    upstream = replace(one_useful_column(600, 0, 0), target=Target("other"))
    train = one_useful_column(12, 2, 1)
    first, second = tables_given(upstream, train, transfer="stacked")
    assert (first.target, second.target) == (upstream.target, train.target)
    assert len(second.columns) == len(train.columns) + 1
    with pytest.raises(Unsupported):
        fitted(method_of("linear[transfer=pooled]"), upstream, train)


@pytest.mark.parametrize("name", ["tabpfn", "tabicl"])
def test_one_command_runs_a_model_with_published_weights_both_ways(inline, tiny_weights, name):
    results = run(f"{name}[n_estimators=1,transfer={{pooled,stacked}}]", subsets=1)
    assert list(statuses(results).values()) == [["ok"], ["ok"]]
    assert all(cell.reads == ("upstream",) and cell.recipe.files for cell in results.cells)
    assert scores(results, "log_loss").nunique() == 2


def test_without_its_weights_the_wrapped_method_says_how_to_get_them(inline):
    with pytest.raises(InputError, match="fewtab fetch tabicl"):
        run("tabicl[transfer=pooled]")


def test_an_estimator_takes_it_beside_its_own_arguments(inline):
    results = run("sklearn.ensemble:ExtraTreesClassifier[n_estimators=3,transfer=stacked]")
    assert list(statuses(results).values()) == [["ok", "ok"]]


def test_the_wrapped_methods_code_and_parameters_are_in_the_key(inline):
    keys = set()
    for shift in (0, 1):
        source = f"""
            from fewtab_baselines.linear import Linear

            class Mine(Linear):
                shift: int = {shift}
        """
        name = f"{write(f'mine{shift}.py', source)}:Mine[transfer=pooled]"
        keys.add(cell_of(run(name, replace=True), "Mine[transfer=pooled]").key)
    assert len(keys) == 2


@pytest.mark.parametrize(
    "text", ["carryover[transfer=pooled]", "constant[transfer=pooled]", "linear[transfer=both]"]
)
def test_it_is_refused_where_it_means_nothing(text):
    with pytest.raises(InputError, match="transfer"):
        method_of(text)
