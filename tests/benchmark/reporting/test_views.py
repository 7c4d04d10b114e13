"""`fewtab report` and `fewtab.report` on some of the stored methods and datasets."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import fewtab
from fewtab.results.narrowing import parse_label
from fewtab.results.store import Store
from tests.benchmark.reporting.pages import every_page, row, text_of
from tests.helpers import write
from tests.made_up import cell, recipe, results, unscored, with_scores

RNG = np.random.default_rng(1)
MEANS = {"low": 0.5, "middle": 0.6, "high": 0.7, "top": 0.8}
#: Ten support sets of one seed, so that the test is the paired t-test.
SCORES = {(d, m): RNG.normal(mean, 0.03, (10, 1)) for d in "def" for m, mean in MEANS.items()}
CLAIM = {"setting": "5-shot", "better": ["top"], "worse": ["low"], "datasets": ["d"]}
VIEW = Path("reports/e/view/laptop.md")


def made_up(*more, **description):
    cells = [
        with_scores(cell(method, table, dataset), log_loss=1 - table)
        for (dataset, method), table in SCORES.items()
    ]
    oracle = cell("oracle", [[1.0]], reference=True, seedless=True)
    return results(*cells, oracle, *more, compare_to="low", **description)


def store(stored):
    Store(Path("results"), stored.experiment, stored.profile).add(stored)


@pytest.fixture
def stored():
    more = unscored("absent", "unavailable"), cell("lone", SCORES["d", "low"])
    store(made_up(*more, claims=[CLAIM], labels={"middle": "Middling"}))


def files(*folders):
    found = (path for folder in folders for path in Path(folder).rglob("*.*"))
    return {path: path.read_bytes() for path in found if "view" not in path.parts}


def test_a_view_has_what_was_chosen_in_that_order_and_changes_nothing_else(stored, cli):
    assert cli("report")[0] == 0
    before = files("results", "reports")
    code, out, _ = cli(
        *["report", "e", "-m", "top", "-m", "Middling", "-d", "f", "-d", "d"],
        *["--against", "high", "--label", "top=Mine & *yours*"],
    )
    assert (code, files("results", "reports")) == (0, before)
    assert f"Report: {VIEW}" in out and "Mine & *yours*" in out
    text = VIEW.read_text("utf-8")
    header, _, *rows = text[text.index("| Method") :].partition("\n\n")[0].splitlines()
    assert header == "| Method | f ↑ | d ↑ | Runs |"
    assert [line.split(" | ")[0] for line in rows] == [
        r"| Mine \& \*yours\*",
        "| Middling",
        "| high",
    ]
    top = SCORES["f", "top"]
    assert rows[0].split(" | ")[1] == f"**{top.mean():.4f} ± {top.std(ddof=1):.4f} ▲**"
    assert row(text, "Middling")[0].endswith("▼")
    assert "top beats low" in every_page()
    assert "beat" not in every_page(VIEW)


def test_tests_and_ranks_are_over_the_chosen_family(stored):
    scores = fewtab.report("e", ["d", "e"], ["top", "middle"], against="high").scores()
    tested = scores[scores["method"] != "high"]
    pairs = [(SCORES[d, m], SCORES[d, "high"]) for d, m in tested[["dataset", "method"]].values]
    tests = [stats.ttest_rel(one.ravel(), other.ravel()) for one, other in pairs]
    plain = np.array([test.pvalue for test in tests])
    holm = np.empty(4)
    holm[plain.argsort()] = np.maximum.accumulate(np.sort(plain) * [4, 3, 2, 1])
    assert tested["p"].tolist() == pytest.approx(holm)
    assert tested["difference"].tolist() == pytest.approx([(a - b).mean() for a, b in pairs])
    lows = [test.confidence_interval().low for test in tests]
    assert tested["difference_low"].tolist() == pytest.approx(lows)
    assert tested["winner"].tolist() == [1, -1, 1, -1]
    assert dict(scores[["method", "mean_rank"]].values) == {"top": 1, "high": 2, "middle": 3}
    assert scores[scores["method"] == "high"]["p"].isna().all()


def test_without_the_usual_baseline_the_first_method_chosen_is_tested_against(stored):
    assert set(fewtab.report("e", methods=["top", "high"]).scores()["against"]) == {"top"}
    assert set(fewtab.report("e", methods=["top", "low"]).scores()["against"]) == {"low"}


def test_a_view_in_another_metric_has_its_direction(stored):
    view = fewtab.report("e", "d", ["top", "low"], metric="log_loss")
    loss = 1 - SCORES["d", "top"]
    assert view.table().loc["top", "d ↓"] == f"{loss.mean():.4f} ± {loss.std(ddof=1):.4f} ▲"
    assert view.scores()["mean_rank"].tolist() == [1, 2]


def test_a_metric_alone_leads_the_full_report(stored, cli):
    assert cli("report", "e", "--metric", "log_loss")[0] == 0
    text = Path("reports/e/laptop.md").read_text("utf-8")
    assert "| Method | d ↓ |" in text and "top beats low" in every_page() and not VIEW.exists()


def test_python_writes_nothing_until_asked_and_then_what_the_command_does(stored, cli):
    view = fewtab.report("e", methods="top", against="low", labels={"top": "Mine"})
    assert "Mine" in repr(view) and not Path("reports").exists()
    cli("report", "e", "-m", "top", "--against", "low", "--label", "top=Mine")
    assert view.write("mine").read_bytes() == VIEW.read_bytes()


def test_a_reference_has_numbers_but_no_rank_or_test(stored):
    oracle = fewtab.report("e", "d").scores().set_index("method").loc["oracle"]
    assert (oracle["mean"], oracle["ranked"], oracle["winner"]) == (1, False, 0)
    assert math.isnan(oracle["mean_rank"]) and math.isnan(oracle["p"])


def test_it_says_where_the_baseline_has_no_scores(stored, said):
    view = fewtab.report("e", methods="top", against="lone")
    for place in (said.text, view.write().read_text("utf-8")):
        assert "Nothing is tested on e and f, where lone has no scores" in place
    assert view.scores().dropna(subset="p")["dataset"].tolist() == ["d"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "tpo"], "top"),
        (["-m", "absent"], "absent was unavailable"),
        (["-d", "g"], "In the laptop results of e"),
        (["-m", "lone", "-m", "top", "-d", "e"], "lone has no runs on e"),
        (["-m", "lone", "-d", "d", "-d", "e"], "e has no scores of lone"),
        (["--against", "oracle"], "reference row"),
        (["--against", "lone", "-d", "e"], "lone, which has no scores here"),
        (["--against", ""], ""),
        (["--label", "top"], "METHOD=Text"),
        (["--label", "top= "], "one line of text"),
        (["--label", "top=a\nb"], "one line of text"),
        (["--label", "top=low"], "Two methods would have the label 'low'"),
        (["--label", "top=A", "--label", "top=B"], "two labels"),
        (["--label", "nobody=A"], "nobody"),
        (["-m", "top", "--metric", "acuracy"], "accuracy"),
    ],
)
def test_a_bad_choice_is_refused_before_anything_is_written(stored, cli, arguments, message):
    code, _, error = cli("report", "e", *arguments)
    assert code == 2 and message in error and "Traceback" not in error
    assert not Path("reports").exists()


@pytest.mark.parametrize(
    "arguments",
    [{"methods": 3}, {"labels": ["top=A"]}, {"labels": {"top": 1}}, {"against": ["low"]}],
)
def test_python_refuses_arguments_of_the_wrong_type(stored, arguments):
    with pytest.raises(fewtab.InputError):
        fewtab.report("e", **arguments)


def test_without_an_experiment_only_those_that_have_the_names_get_a_view(stored, cli):
    store(results(cell("other", [[0.5]])).model_copy(update={"experiment": "second"}))
    assert cli("report", "-m", "top")[0] == 0
    assert [*Path("reports").rglob("laptop.md")] == [VIEW]


def test_one_of_several_settings_must_be_named():
    store(made_up(cell("low", [[0.25]], setting="9-shot")))
    view = fewtab.report("e")
    with pytest.raises(fewtab.InputError, match="'5-shot', '9-shot'"):
        view.table()
    with pytest.raises(fewtab.InputError, match="7-shot"):
        view.figure(setting="7-shot")
    assert view.table("9-shot").to_numpy().tolist() == [["0.2500"]]


def test_an_edited_method_keeps_both_its_rows_under_its_label():
    newer = cell("top", [[0.1]], recipe=recipe(code="edited"), requested=2)
    text = text_of(made_up(newer), methods=["top"], datasets=["d"], labels=[("top", "Mine")])
    assert "§" in row(text, "Mine")[0]
    assert row(text, "Mine (newer, fewer runs)")[0].startswith("0.1000")


def test_a_method_and_a_table_are_found_as_they_were_typed_for_run(inline):
    code = """
        from fewtab_baselines.linear import Linear

        class Mine(Linear):
            tag: int = {}
    """
    sources = [f"{write(f'{name}.py', code.format(tag))}:Mine" for tag, name in enumerate("ab")]
    for source in (*sources, "svm[ C = 2 ]"):
        fewtab.run("fewshot", "iris", source, subsets=2, reports=None)
    view = fewtab.report("fewshot", "Iris", [*reversed(sources), "svm[ C = 2 ]"])
    assert view.table().index.tolist() == ["Mine (b.py)", "Mine", "svm[C=2]"]


def test_a_label_is_split_at_the_first_equals_sign_outside_brackets():
    assert parse_label("a.py:A[x=1,y=[2]]=x=1") == ("a.py:A[x=1,y=[2]]", "x=1")
