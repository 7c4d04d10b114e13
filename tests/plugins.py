"""Methods with one trait or fault each, for tests that run jobs in their own process."""

import numpy as np

from fewtab import Method, Ranking

SEEN = []
BROKEN = set()


def uniform(train):
    classes = len(train.target.classes)
    return lambda rows: np.full((len(rows), classes), 1 / classes)


class Spy(Method):
    """Keeps all that it is shown."""

    note: int = 0
    fit_only = ("note",)

    def pretrain(self, upstream, context):
        SEEN.append(("pretrain", upstream, context))
        return {"mean": upstream.numbers.mean(axis=0)}

    def fit(self, train, context):
        SEEN.append(("fit", train, context))

        def predict(rows):
            SEEN.append(("predict", rows, None))
            return uniform(train)(rows)

        return predict


class EveryRow(Spy):
    rowwise = False


class Reader(Spy):
    reads = ("upstream", "unlabelled")


class RawReader(Spy):
    reads = ("frame", "upstream", "unlabelled")


class Logger(Method):
    def pretrain(self, upstream, context):
        for loss in (2, np.inf):
            context.log(loss=loss)
        return {}

    def fit(self, train, context):
        context.log(seed=context.seed)
        return uniform(train)

    def fit_many(self, trains, contexts):
        return [self.fit(*pair) for pair in zip(trains, contexts, strict=True)]


class Noise(Method):
    """Draws from NumPy's global generator, as careless code does."""

    def fit(self, train, context):
        weights = np.random.normal(size=(train.one_hot().shape[1], len(train.target.classes)))
        return lambda rows: Ranking((rows.one_hot() @ weights).argmax(1), rows.one_hot() @ weights)


class Flaky(Method):
    def fit(self, train, context):
        SEEN.append(context.seed)
        if context.seed in BROKEN:
            raise ValueError(f"cannot open {__file__}")
        return uniform(train)


class FlakyStack(Flaky):
    def fit_many(self, trains, contexts):
        return [self.fit(*pair) for pair in zip(trains, contexts, strict=True)]


class Greedy(Method):
    def fit(self, train, context):
        return uniform(train)

    def fit_many(self, trains, contexts):
        if len(trains) > 4:
            raise MemoryError
        SEEN.append(len(trains))
        return [uniform(train) for train in trains]


class Vandal(Method):
    """Uses its inputs, then wipes them if told to."""

    wipe: bool = False

    def pretrain(self, upstream, context):
        return {"gain": np.ones(1)}

    def fit(self, train, context):
        gain = context.pretrained.state["gain"]
        centre = train.numbers[train.y == 1].mean(axis=0) * gain

        def predict(rows):
            margin = rows.numbers @ centre
            for array in (rows.numbers, train.numbers, train.y, gain) if self.wipe else ():
                array[...] = 0
            return Ranking(margin > 0, np.column_stack([-margin, margin]))

        return predict


class BadPretraining(Spy):
    def pretrain(self, upstream, context):
        raise RuntimeError("diverged")


class Narrow(Spy):
    max_classes = 2
    max_columns = 3


class NeedsMore(Spy):
    requires = {"no_such_package": "pip install no-such-package"}  # noqa: RUF012


class Dial(Method):
    """Its predictions are best at a shift of 0. It fails above 0.8."""

    shift: float = 0.5
    other: int = 0

    def fit(self, train, context):
        if self.shift > 0.8:
            raise ValueError("diverged")
        if len(SEEN) in BROKEN:
            raise KeyboardInterrupt

        def predict(rows):
            SEEN.append((self.shift, len(rows)))
            return np.full(len(rows), context.validation.y.mean() + self.shift)

        return predict
