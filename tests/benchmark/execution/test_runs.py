"""What methods are shown, and what is kept, reused and recomputed."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewtab import Table
from fewtab.config.options import Request
from fewtab.planning.plan import plan
from fewtab.utils.hashing import digest, stream
from tests import plugins
from tests.helpers import TINY, dataset, frame, run, scores, statuses

pytestmark = pytest.mark.usefixtures("inline")

SPY, NOISE = "tests.plugins:Spy", "tests.plugins:Noise"


@pytest.fixture(autouse=True)
def seen():
    plugins.SEEN.clear()
    plugins.BROKEN.clear()
    return lambda stage: [call[1:] for call in plugins.SEEN if call[0] == stage]


def test_a_method_sees_only_what_the_protocol_allows(tables, seen):
    tables["iris"] = dataset()
    run(SPY)
    ((upstream, context),) = seen("pretrain")
    assert {column.name for column in upstream.columns} == {"n0", "c1", "n2"}
    assert (context.shared, context.validation.columns) == ((), upstream.columns)
    for support, context in seen("fit"):
        assert (len(support), context.validation, context.shared) == (10, None, ("n2",))
    assert [isinstance(rows, Table) for rows, _ in seen("predict")] == [False, False]


def test_equal_test_rows_are_predicted_once_unless_the_method_objects(tables, seen):
    tables["iris"] = dataset(frame("cc"))
    run(SPY, "tests.plugins:EveryRow", subsets=1)
    few, every = sorted(len(rows) for rows, _ in seen("predict"))
    assert few <= 16
    assert every == 80


def test_pretraining_is_done_once_and_reused(seen):
    run(SPY, f"{SPY}[note=1]", seeds=3)
    run(SPY, shots=(3,), results=Path("elsewhere"))
    assert len(seen("pretrain")) == 1


def test_under_the_paper_profile_each_seed_has_its_own_pretraining(seen):
    run(SPY, seeds=3, profile="paper")
    assert len({context.seed for _, context in seen("pretrain")}) == 3


def test_a_second_call_computes_nothing_even_from_a_copy_of_the_results(seen):
    first = run(SPY)
    shutil.rmtree("cache")
    plugins.SEEN.clear()
    assert run(SPY) == first
    assert not plugins.SEEN
    run(SPY, fresh=True)
    assert (len(seen("pretrain")), len(seen("fit"))) == (1, 2)


def test_a_narrower_run_adds_and_deletes_nothing():
    run(NOISE, "svm", seeds=2, subsets=3)
    stored = run("linear", NOISE, subsets=1)
    assert {name: len(runs) for name, runs in statuses(stored).items()} == {
        "Noise": 6,
        "svm": 3,
        "linear": 1,
    }


def test_order_company_and_resuming_change_no_score(monkeypatch):
    methods = [NOISE, TINY[5], TINY[6]]
    together = scores(run(*methods, seeds=2, subsets=3), "auroc")
    monkeypatch.setenv("FEWTAB_CACHE", "other")
    for method in reversed(methods):
        run(method, subsets=1, results=Path("piecemeal"))
    piecemeal = scores(run(*methods, seeds=2, subsets=3, results=Path("piecemeal")), "auroc")
    assert piecemeal.to_dict() == pytest.approx(together.to_dict())
    assert together.nunique() > 6


def test_the_base_seed_moves_the_methods_and_never_the_split():
    first = run(NOISE, "svm")
    second = run(NOISE, "svm", base_seed=1, results=Path("elsewhere"))
    assert first.cells[0].split == second.cells[0].split
    assert scores(first, "auroc")["svm"].equals(scores(second, "auroc")["svm"])
    assert not scores(first, "auroc")["Noise"].equals(scores(second, "auroc")["Noise"])


def test_a_deterministic_method_runs_once_a_support_set_but_for_each_supervised_seed():
    assert len(statuses(run("linear", seeds=3))["linear"]) == 2
    stored = run("linear", seeds=3, toml="[[settings]]\nprotocol.kind = 'supervised'")
    assert [len(cell.runs) for cell in stored.cells] == [2, 3]


@pytest.mark.parametrize("name", ["Flaky", "FlakyStack"])
def test_one_failure_in_300_spares_the_rest_and_alone_is_tried_again(name):
    unlucky = stream(base=0, dataset="iris", seed=3, subset=17)
    plugins.BROKEN.add(unlucky)
    (cell,) = run(f"tests.plugins:{name}", seeds=10, subsets=30).cells
    (failed,) = (made for made in cell.runs if made.status != "ok")
    assert (len(cell.runs), failed[:5]) == (300, (0, 3, 17, "failed", {}))
    assert 'File "plugins.py"' in failed.message
    assert failed.message.endswith("ValueError: cannot open plugins.py\n")
    plugins.BROKEN.clear()
    plugins.SEEN.clear()
    assert statuses(run(f"tests.plugins:{name}", seeds=10, subsets=30))[name] == ["ok"] * 300
    assert [unlucky] == plugins.SEEN


def test_a_stack_is_halved_until_it_fits_in_memory():
    assert statuses(run("tests.plugins:Greedy", subsets=16))["Greedy"] == ["ok"] * 16
    assert plugins.SEEN == [4] * 4


def test_a_failed_pretraining_fails_its_runs_with_the_traceback():
    stored = run("tests.plugins:BadPretraining", "svm")
    assert statuses(stored) == {"BadPretraining": ["failed"] * 2, "svm": ["ok"] * 2}
    assert "RuntimeError: diverged" in stored.cells[0].runs[0].message


def test_writing_into_the_inputs_reaches_no_other_run(tables):
    tables["iris"] = dataset()
    found = scores(run("tests.plugins:Vandal[wipe=true]", "tests.plugins:Vandal", subsets=4))
    assert found["Vandal[wipe=True]"].equals(found["Vandal"])
    assert found.min() > 0.6


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (frame(classes=3), "at most 2 classes, and this table has 3"),
        (frame("n" * 9), "at most 3 columns"),
    ],
)
def test_a_table_beyond_a_methods_limit_is_unsupported_before_pretraining(tables, table, reason):
    tables["iris"] = dataset(table)
    (cell,) = run("tests.plugins:Narrow").cells
    assert all(made.status == "unsupported" and reason in made.message for made in cell.runs)
    assert not plugins.SEEN


def test_a_listed_method_or_dataset_that_is_missing_is_stored_as_unavailable():
    toml = """
        datasets = ["colon"]
        stand_ins = { colon = "iris" }
        methods = ["svm", "tests.plugins:NeedsMore"]
        references = []
    """
    found = {cell.address[::2]: cell.runs[0] for cell in run(toml=toml, datasets=()).cells}
    assert found["iris", "svm"].status == "ok"
    assert found["colon", "svm"].status == found["iris", "NeedsMore"].status == "unavailable"
    assert "pip install no-such-package" in found["iris", "NeedsMore"].message


def test_damaged_cache_files_are_made_again(seen):
    first = scores(run(SPY))
    for path in Path("cache").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-1] + b"!")
    assert scores(run(SPY, results=Path("elsewhere"))).equals(first)
    assert (len(seen("pretrain")), len(seen("fit"))) == (2, 4)


def test_results_hold_provenance_and_no_path_of_this_machine(tmp_path):
    plugins.BROKEN.add(stream(base=0, dataset="iris", seed=0, subset=0))
    cell = run(f"{plugins.__file__}:Noise", "tests.plugins:Flaky", "xgboost").cells[-1]
    (origin,) = cell.provenance.origins
    assert origin.hardware and origin.libraries["xgboost"].count(".") >= 2
    files = Path("results/trial/laptop").glob("*.gz")
    text = "".join(gzip.decompress(path.read_bytes()).decode() for path in files)
    text += Path("results/trial/laptop/experiment.json").read_text("utf-8")
    assert "Traceback" in text
    for folder in (tmp_path, Path(plugins.__file__).parent, Path(np.__file__).parents[1]):
        assert str(folder) not in text


def test_a_method_is_given_only_what_it_says_that_it_reads(tables, seen):
    tables["iris"] = dataset()
    cells = run(SPY, "tests.plugins:Reader", subsets=1).cells
    given = {context.upstream is not None: context for _, context in seen("fit")}
    assert (given[False].upstream, given[False].unlabelled) == (None, None)
    upstream, unlabelled = given[True].upstream, given[True].unlabelled
    assert (len(upstream), len(unlabelled), hasattr(unlabelled, "y")) == (204, 52, False)
    assert [cell.reads for cell in cells] == [("upstream", "unlabelled"), ()]


def test_each_run_and_pretraining_stores_its_own_curves():
    (cell,) = run("tests.plugins:Logger").cells
    seeds = [stream(base=0, dataset="iris", seed=0, subset=subset) for subset in (0, 1)]
    assert [made.curves for made in cell.runs] == [{"seed": [seed]} for seed in seeds]
    assert cell.repeats[0].pretrainings[0].curves == {"loss": [2.0, float("inf")]}


def test_the_device_is_in_the_key_only_of_a_method_that_can_use_it(said):
    request = Request("fewshot", ("iris",), ("svm", "tabtoken"), device="cuda")
    cpu, cuda = ([cell.cell for cell in plan(request, device).cells] for device in ("cpu", "cuda"))
    assert [one.key == other.key for one, other in zip(cpu, cuda, strict=True)][:2] == [True, False]
    assert "no CUDA path, and run on the CPU: svm, constant" in said.text


coordinates = st.dictionaries(st.sampled_from(["base", "seed", "subset"]), st.integers(0, 3))


@given(coordinates, coordinates)
def test_keys_and_streams_follow_named_values_and_not_their_order(one, other):
    backwards = dict(reversed(other.items()))
    assert (stream(**one) == stream(**backwards)) == (one == other)
    assert (digest(one) == digest(backwards)) == (one == other)
