import os

import numpy as np
import pytest

from fewtab import InputError, Method, Unsupported
from fewtab.checking import check
from fewtab.plugins import registry, specs
from tests.helpers import command, write

#: The first two have random weights here. The others learn too little from so few rows.
AT_CHANCE = ("orca", "tabicl", "tabpfn", "scarf", "tabret")


class Sound(Method):
    """A linear model. Each subclass breaks it in one way."""

    tasks = ("regression",)

    def fit(self, train, context):
        x, mean = train.one_hot().astype(float), train.y.mean()
        weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ (train.y - mean))
        return lambda rows: self.spoil(rows.one_hot() @ weights + mean, rows, train, context)

    def spoil(self, answers, rows, train, context):
        return answers


def spoilt(spoil, **traits):
    return type(
        "Spoilt", (Sound,), {"spoil": staticmethod(spoil), "__module__": __name__, **traits}
    )


def wipe(answers, rows, train, context):
    rows.numbers[:] = 0
    return answers


def noise(train, seed=None):
    return 0.01 * train.y.std() * np.random.default_rng(seed).random()


Column = spoilt(lambda y, *_: y[:, None])
Unseeded = spoilt(lambda y, rows, train, context: y + noise(train))
Seeded = spoilt(lambda y, rows, train, c: y + noise(train, c.seed), deterministic=True)
Transductive = spoilt(lambda y, *_: 0.9 * y + 0.1 * y.mean())
Wiping = spoilt(wipe)
Scaled = spoilt(lambda y, rows, train, context: (y - train.y.mean()) / (train.y.std() or 1))
Dividing = spoilt(lambda y, rows, train, context: y + 0 / train.numbers.std(0).prod())
Overflowing = spoilt(lambda y, rows, *_: y + 0 * np.exp(rows.numbers).sum(1))
NeedsCodes = spoilt(lambda y, rows, *_: y + 0 * rows.codes[:, 0])
Mirrored = spoilt(lambda y, rows, train, context: 2 * train.y.mean() - y)


Flat = spoilt(lambda y, rows, train, context: np.full(len(y), train.y.mean()))


class Slow(Sound):
    """It learns, or is mirrored, only with steps."""

    steps: int = 1
    quick = {"steps": 0}  # noqa: RUF012

    def spoil(self, answers, rows, train, context):
        return train.y.mean() + self.steps * (answers - train.y.mean())


class SlowMirrored(Slow):
    steps: int = -1


class Shuffled(Sound):
    def fit_many(self, trains, contexts):
        return [self.fit(train, contexts[0]) for train in trains[::-1]]


class Logits(Method):
    tasks = ("binary",)

    def fit(self, train, context):
        return lambda rows: np.ones((len(rows), 2))


class LastTask(Sound):
    tasks = ("binary", "regression")

    def fit(self, train, context):
        if train.target.classes:
            return lambda rows: np.full((len(rows), 2), 0.5)
        return Unseeded().fit(train, context)


class Unsaveable(Sound):
    def pretrain(self, upstream, context):
        return {"model": object()}


class Never(Method):
    def fit(self, train, context):
        raise Unsupported("no")


def troubles(text):
    return {
        f.check: f"{f.state} {f.detail}" for f in check(text) if f.state not in ("ok", "skipped")
    }


@pytest.mark.parametrize("name", [*registry.installed(), f"{__name__}:Sound"])
def test_every_built_in_method_passes(tiny_weights, name):
    if name not in AT_CHANCE:
        assert troubles(name) == {}
        return
    quick = registry.load(specs.parse(name)).method.quick  # in brackets, to spare a full training
    assert troubles(specs.Spec(name, quick).name).keys() <= {"it beats chance"}


def test_a_method_with_quick_parameters_is_trained_in_full_to_beat_chance():
    assert ("it beats chance", "ok", "") in check(f"{__name__}:Slow")


def test_the_command_caps_threads():
    program = """
        import threadpoolctl
        from fewtab import Method
        class M(Method):
            def fit(self, train, context):
                raise OSError({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
    """
    many = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    done = command("check", f"{write('m.py', program)}:M", env=os.environ | many)
    assert "OSError: {1}" in done.stdout


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "title", "message"),
    [
        ("Column", "regression predictions", "shape (48, 1)"),
        ("Logits", "binary predictions", "sum to 1"),
        ("Unseeded", "the same seed gives the same answers", "FAILED"),
        ("LastTask", "the same seed gives the same answers", "FAILED"),
        ("Seeded", "`deterministic` is true", "Remove `deterministic`"),
        ("Transductive", "`rowwise` is true", "rowwise = False"),
        ("Shuffled", "stacked and looped fitting agree", "differ"),
        ("Wiping", "inputs are left unchanged", "predict wrote"),
        ("Scaled", "targets near 1e6 and 1e-6", "standard units"),
        ("Dividing", "constant and empty columns", "NaN"),
        ("Overflowing", "huge, missing and unknown test values", "NaN"),
        ("NeedsCodes", "only numeric columns", "test_checking.py, line"),
        ("Mirrored", "it beats chance", "doubtful"),
        ("SlowMirrored", "it beats chance", "doubtful"),
        ("Flat", "it beats chance", "doubtful"),
        ("Unsaveable", "regression predictions", "numeric arrays"),
        ("Never", "runs at all", "none of these"),
    ],
)
def test_a_broken_method_fails_the_check_for_its_fault(name, title, message):
    assert message in troubles(f"{__name__}:{name}")[title]


def test_the_command_exits_with_1_on_a_failure():
    write("m.py", "from fewtab import Method\nclass M(Method):\n def fit(self, t, c): pass")
    done = command("check", "m.py:M")
    assert (done.returncode, "must return a function" in done.stdout) == (1, True)
    assert command("check", "svm").returncode == 0


def test_misspelt_tasks_are_named(monkeypatch):
    monkeypatch.setattr(Sound, "tasks", "regression")
    with pytest.raises(InputError, match="must be a tuple of some of"):
        troubles(f"{__name__}:Sound")
