"""What each versioned part of the harness gives on fixed inputs.

Each function passes through its own part only, so that a change fails that part's test. Rows and
seeds are exact. Other numbers are compared with a tolerance, as processors round differently.
"""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import one_hot

from fewtab import Column, Context, Method, Ranking, RowSplit, Table, Target, fit_estimator, nn
from fewtab.config.options import Request
from fewtab.core import calling
from fewtab.core.generators import generators_restored
from fewtab.core.scaling import scale_of
from fewtab.datasets.dataset import Dataset, normalise
from fewtab.evaluation.metrics import RMSE
from fewtab.evaluation.predictions import Truth, checked
from fewtab.evaluation.scoring import score
from fewtab.execution.batches import batches
from fewtab.execution.tuning import Search
from fewtab.planning import seeding
from fewtab.planning.plan import plan
from fewtab.plugins.sklearn_adapter import adapt
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.supervised import Supervised
from fewtab.results.cell import Trial, Tuning
from fewtab.utils.hashing import digest

ROWS = np.arange(300)
TASKS = {"binary": 2, "multiclass": 3, "regression": 0}


def wave(step):
    """Numbers in [0, 1) that no library's generator decides."""
    return ROWS * step % 101 / 101


def labels(classes):
    return ROWS * 7 % 11 % classes if classes else 40 + 9 * wave(13)


def dataset(classes, **more):
    y = labels(classes)
    frame = pd.DataFrame({f"n{step}": step * wave(step) + y for step in (3, 17, 29, 41)})
    frame.insert(2, "c", np.array(list("abcd"))[ROWS % 4].astype(object))
    frame.loc[::13, ["n29", "c"]] = np.nan
    frame.loc[295:, "c"] = "late"
    categorical = ["c", "y"] if classes else ["c"]
    return Dataset("d", *normalise("d", frame.assign(y=y), "y", categorical), **more)


def table(classes, rows=slice(60)):
    y = labels(classes)
    numbers = np.column_stack([wave(3), wave(17)]) + ((y - y.mean()) / y.std())[:, None]
    codes = np.column_stack([2 + ROWS % 3, 2 + ROWS // 2 % 2])
    columns = Column("a"), Column("b"), Column("c", tuple("xyz")), Column("d", tuple("uv"))
    target = Target("y", tuple("pqr"[:classes]))
    return Table(numbers.astype(np.float32), codes, columns, y, target).take(ROWS[rows])


def listed(*parts):
    return digest([np.asarray(part).tolist() for part in parts])


def floats(*arrays):
    return [float(f"{value:.7g}") for array in arrays for value in np.ravel(array)]


def splits():
    found = {}
    variants = {
        "default": {},
        "other fractions": {"shots": 2, "pool_fraction": 0.5, "upstream_fraction": 0.3},
        "partition 2": {"partition": 2},
        "random partition": {"partition": "random", "overlap": "none"},
    }
    for task, classes in TASKS.items():
        data = dataset(classes)
        for repeat in (0, 1):
            for name, parameters in variants.items():
                split = FewShotSplit(data, FewShot(**parameters), 40, None, 50, repeat)
                rows = *split.rows.values(), split.upstream_rows, *map(split.support, range(30))
                columns = split.columns, split.upstream_columns
                found[f"{task}, {name}, repeat {repeat}"] = split.key, listed(*rows, *columns)
            for kind in ("gated", "upstream"):
                split = Supervised(split=kind).split(data, repeat)
                rows = [part for seed in range(10) for part in split.rows(seed)]
                found[f"{task}, {kind}, repeat {repeat}"] = split.key, listed(split.test, *rows)
    numbered = replace(dataset(0), labels=pd.Series(ROWS * 1.0, name="y"))
    held = RowSplit(numbered, ROWS[:200], ROWS[200:]).data("train", 0, [0], True).validation
    mixed, _ = FewShot(upstream_labels="shuffled").split(numbered, 0).upstream()
    noisy, clean = (FewShot(upstream_noise=x).split(numbered, 0).upstream()[0] for x in (0.5, 0))
    noise = (noisy.numbers - clean.numbers)[:5, 0] / clean.numbers[:, 0].std()
    other = FewShotSplit(dataset(2), FewShot(upstream="d", downstream_rows="all"), other=numbered)
    return found | {
        "validation rows of a RowSplit": listed(held.y),
        "shuffled labels": listed(mixed.y),
        "noise": floats(noise),
        "another upstream table": other.key,
        "published test rows": Supervised().split(dataset(2, test_rows=50), 1).key,
    }


def preprocessing():
    def described(rows):
        return [repr(rows.columns), listed(rows.codes), *floats(rows.numbers[:14])]

    split = FewShotSplit(replace(dataset(2), as_published=True), FewShot())
    split.rows = {"upstream": ROWS[:99], "pool": ROWS[150:200], "test": ROWS[286:]}
    split.upstream_rows, split.validation_rows, split.test = ROWS[:99], ROWS[99:150], ROWS[286:]
    supervised = RowSplit(dataset(0), ROWS[:150], ROWS[286:], ROWS[150:200]).data("train", 0, [0])
    tables = dict(zip(["upstream", "validation"], split.upstream(), strict=True))
    tables["pool"], tables["supervised test rows"] = split.unlabelled(), supervised.test
    for source in ("all-training-rows", "upstream-shared"):
        tables[f"test rows for {source}"] = split.data(source, 0, [0]).test
    return {name: described(rows) for name, rows in tables.items()}


class Draws(Method):
    def pretrain(self, upstream, context):
        return {"draws": np.array(self.fit(upstream, context))}

    def fit(self, train, context):
        return [context.seed, random.randrange(999), np.random.randint(999), torch.initial_seed()]


def given_seeds(planned):
    jobs = (batch.job({}) for batch in batches(planned))
    return [[*run, seed] for job in jobs for run, seed in job.seeds.items()]


def seeds():
    found = {}
    for profile, base_seed in [("laptop", 0), ("paper", 3)]:
        counts = {"repeats": 2, "seeds": 2, "subsets": 2}
        request = Request("fewshot", ("iris",), ("tabtoken",), (), profile, **counts)
        planned = plan(replace(request, base_seed=base_seed)).cells[0]
        found[f"{profile} runs"] = given_seeds(planned)
        found[f"{profile} pre-training"] = list(planned.pretrainings.values())
        found[f"{profile} tuning"] = [seeding.for_tuning(planned.recipe, r) for r in (0, 1)]
    own_table = plan(Request("fewshot", (dataset(0).features,), ("svm",), reading={"target": "n3"}))
    found["a user's table"] = given_seeds(own_table.cells[0])[0][-1]
    with generators_restored():
        found["fit"] = list(calling.fit(Draws(), [table(2)] * 2, [Context(5), Context(6)]))
        found["pretrain"] = calling.pretrain(Draws(), table(2), Context(7))["draws"].tolist()
    return found


def scoring():
    found = {}
    for task, classes in TASKS.items():
        test = table(classes)
        weights = np.exp(test.numbers[:, :1].round() * np.arange(classes) / 2)  # with ties
        predictions = {"numbers": 44 + 2 * test.numbers[:, 0]}
        if classes:
            predictions = {"probabilities": weights / weights.sum(axis=1, keepdims=True)}
            predictions["ranking"] = Ranking(weights.argmax(axis=1), weights)
        truth = Truth(test.y, np.arange(len(test)), test.target.classes)
        for name, prediction in predictions.items():
            scores = score(truth, checked(prediction, len(test), classes))
            found |= {f"{task}, {name}, {metric}": value for metric, value in scores.items()}
    return found


def estimators():
    from sklearn.linear_model import Ridge, RidgeClassifier
    from sklearn.naive_bayes import GaussianNB

    test, lacking = table(3, slice(60, 63)), table(3).take(np.flatnonzero(table(3).y != 1))
    ranking = adapt(RidgeClassifier, {}).fit(table(2), Context(0))(test)
    return {
        "one-hot rows": floats(test.one_hot()),
        "priors and scale": floats(table(3).prior(), table(0).prior(), scale_of(table(0))),
        "a missing class": floats(fit_estimator(GaussianNB(), lacking)(test)),
        "a ranking": floats(ranking.labels, ranking.scores),
        "standard target": floats(fit_estimator(Ridge(), table(0), standard_target=True)(test)),
    }


class Transformers(nn.TransformerMethod):
    top: str = "ClsTransformer"

    def network(self, stack, train, contexts):
        top = getattr(nn, self.top)(stack, self.layout(), train.target.outputs)
        return nn.Network(nn.Tokenizer(stack, train.columns, self.width), top)

    def penalty(self, network, stack, batch):
        membership = one_hot(batch.y, 2).float()
        return nn.ctr(network.tokenizer(batch.numbers, batch.codes).mean(2), membership)


class Residual(nn.TokenMethod):
    def network(self, stack, train, contexts):
        sizes = train.target.outputs, 1, 8, 2.0, 0.2, 0.1
        network = self.combined(stack, train, lambda n: nn.ResNet(stack, n, *sizes))
        # Batch normalisation cancels this bias. Its gradient is rounding, which Adam magnifies.
        network.top[1].first.bias.requires_grad_(False)
        return network


class Tabular(nn.TabTransformerMethod):
    def head(self, stack, inputs, outputs):
        return nn.MLP(stack, [inputs, 8, outputs], dropout=0.1, activation=self.activation)


def networks():
    schedule = {"epochs": 3, "fit_epochs": 3, "batch_size": 32, "select": "log_loss"}
    schedule |= {"learning_rate": 0.01, "fit_learning_rate": 0.01}
    sizes = {"width": 8, "heads": 2, "layers": 1}
    methods = {
        "CLS transformer": (Transformers(**sizes, **schedule), 2),
        "mean transformer": (Transformers(top="MeanTransformer", **sizes, **schedule), 2),
        "ResNet": (Residual(width=8, **schedule), 0),
        "TabTransformer": (Tabular(**sizes, **schedule), 3),
    }
    found = {}
    for name, (method, classes) in methods.items():
        test, supports = (
            table(classes, slice(100, 103)),
            [table(classes, slice(i, i + 12)) for i in (0, 12)],
        )
        stacked = method.fit_many(supports, [Context(1), Context(2)])
        found[f"{name}, stacked"] = floats(*(predict(test) for predict in stacked))
        context = Context(3, validation=table(classes, slice(60, 100)))
        found[f"{name}, validated"] = floats(method.fit(table(classes), context)(test))
    return found


def tuning():
    space = {"rate": {"low": 0.01, "high": 1.0, "log": True}, "kind": ["a", "b"]}
    space["depth"] = {"low": 1, "high": 9, "log": False}
    search = Search(Tuning(space=space, trials=12, metric="rmse"), RMSE, 4, [])
    while parameters := search.ask():
        search.tell(Trial(parameters, abs(parameters["rate"] - 0.1) + parameters["depth"], 0, ""))
    return {
        "trials": [trial.parameters for trial in search.trials],
        "best": search.best().parameters,
    }


PARTS = {
    "splits": splits,
    "preprocessing": preprocessing,
    "seeding": seeds,
    "scoring": scoring,
    "estimators": estimators,
    "nn": networks,
    "tuning": tuning,
}
