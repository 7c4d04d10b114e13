"""An option is obeyed or refused, and a count past its limit is refused before any work."""

import pytest
from pydantic import Field

import fewtab
from fewtab import InputError, Method
from fewtab.config import experiment
from fewtab.config.options import Request
from fewtab.datasets.loading import Loader
from fewtab.planning.plan import plan
from fewtab.plugins import registry, specs
from tests.helpers import write

SUPERVISED = "[[settings]]\nprotocol.kind = 'supervised'\n"
MIXED = f"[[settings]]\n{SUPERVISED}methods = ['linear']"
FIGURE = "[[figures]]\ntitle = 't'\nsetting = '5-shot'\n"


def saved(text):
    return write("e.toml", f"datasets = ['wine']\nmethods = ['svm']\nreferences = []\n{text}")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"spaces.svm.C = [1, 2]\n{MIXED}", "", "The space of svm would tune nothing"),
        (f"profiles.laptop.spaces.svm.C = [1, 2]\n{MIXED}", "", "svm would tune nothing"),
        (f"spaces.svm.C = [1]\n{SUPERVISED}metric = 'log_loss'", "", "svm gives no probabilities"),
        ("", "--target a --target b", "--target takes one value"),
        ("", "-m svm[C=1] -m svm[C='1']", "would be stored as svm[C=1]"),
        ("profiles.laptop.seeds = true", "", "not true or false"),
        ("stand_ins.wyne = 'iris'", "", "Did you mean wine"),
        (f"{FIGURE}kind = 'roc'\ncolumns = ['a']", "", "takes no columns"),
        (f"{FIGURE}kind = 'tokens'\ncolumns = ['a']\nnoise = ['b']", "", "among them"),
        ("[[published]]\nsource = 's'\nsetting = '5-shot'\nfigures.svm.wine = inf", "", "finite"),
        (
            "[[settings]]\nprotocol = { overlap = 'none', downstream_columns = 'all' }",
            "",
            "has no effect",
        ),
    ],
)
def test_what_would_be_ignored_or_misread_is_refused(cli, text, options, message):
    code, _, error = cli("run", saved(text), *options.split(), "--dry-run")
    assert (code, message in error) == (2, True), error


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "--seeds 2 --seeds 3", "The last counts: 3"),
        (SUPERVISED, "--subsets 2", "--subsets has no effect"),
        (SUPERVISED, "--trials 2", "--trials has no effect"),
        ("", "--trials 2", "--trials has no effect"),
        ("", "-m xgboost:XGBClassifier[lambda=0.1]", "does not list lambda"),
    ],
)
def test_an_option_that_a_script_may_always_give_is_warned_of(cli, text, options, message):
    code, _, error = cli("run", saved(text), *options.split(), "--dry-run")
    assert (code, message in error) == (0, True), error


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "--seeds 1000000", "10000"),
        ("", "--subsets 10001", "10000"),
        ("", "--repeats 1001", "1000"),
        ("", "--jobs 99999999", "10000"),
        (SUPERVISED, "--trials 10001", "10000"),
        ("profiles.laptop.counts.svm.subsets = 1000000000000", "", "10000"),
        ("", "--repeats 1000 --subsets 1001", "1,001,000 runs"),
        (SUPERVISED, "--repeats 1000 --seeds 600 -d wine -d iris", "1,200,000 runs"),
    ],
)
def test_a_count_past_its_limit_is_refused_before_any_data_is_loaded(
    cli, monkeypatch, text, options, message
):
    monkeypatch.delattr(Loader, "load")
    code, _, error = cli("run", saved(text), *options.split(), "--dry-run")
    assert (code, message in error) == (2, True), error


def test_python_has_the_same_limits():
    with pytest.raises(InputError, match=r"seeds: .* 10000"):
        fewtab.run("demo", seeds=10**6)


@pytest.mark.parametrize(
    "text", ["[[settings]]\nnmae = 'a'", "spaces.svm.C = { low = 1 }", "spaces.svm.C = []"]
)
def test_one_fault_in_a_file_is_reported_as_one(text):
    with pytest.raises(InputError) as refusal:
        experiment.read(experiment.locate(saved(text)))
    assert ";" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "shared"),
    [("", True), ("seeds = 2", True), ("shared_pretraining = false", False)],
)
def test_a_profiles_table_changes_only_what_it_states(text, shared):
    read = experiment.read(experiment.locate(saved(f"[profiles.laptop]\n{text}")))
    assert read.profile("laptop").shared_pretraining is shared
    assert not read.profile("paper").shared_pretraining


@pytest.mark.parametrize(("shots", "method"), [(2, "svm"), (3, "svm"), (4, "linear")])
def test_shots_take_their_own_setting_or_else_the_first(shots, method):
    text = (
        "[[settings]]\nprotocol.shots = 2\n[[settings]]\nprotocol.shots = 4\nmethods = ['linear']"
    )
    (planned,) = plan(Request(saved(text), shots=(shots,))).cells
    assert planned.cell.address == ("wine", f"{shots}-shot", method)


class Ridge(Method):
    strength: float = Field(default=1, alias="lambda")

    def fit(self, train, context):
        raise NotImplementedError


def test_a_parameter_may_be_named_as_a_python_keyword():
    assert registry.load(specs.parse(f"{__name__}:Ridge[lambda=0.1]")).method.strength == 0.1


def test_an_estimator_takes_its_open_arguments_but_no_misspelling():
    method = registry.load(specs.parse("xgboost:XGBClassifier[eta=0.5,verbosity=0]")).method
    assert (method.arguments, method.unchecked) == ({"eta": 0.5, "verbosity": 0}, ["eta"])
    with pytest.raises(InputError, match="Did you mean max_depth"):
        registry.load(specs.parse("xgboost:XGBClassifier[max_dept=2]"))


@pytest.mark.parametrize(
    ("requires", "message"),
    [
        ({"no_such_package.part": "get it"}, "no_such_package.part is not installed; run: get it"),
        ({"json.no_such_part": "get it"}, "is not installed"),
        (["numpy"], "requires must give"),
        ({".part": "get it"}, "requires must give"),
    ],
)
def test_requires_may_name_a_module_within_a_package(monkeypatch, requires, message):
    monkeypatch.setattr(Ridge, "requires", requires)
    with pytest.raises(InputError, match=message):
        registry.available(specs.parse(f"{__name__}:Ridge"))
